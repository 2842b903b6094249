"""Runs a script as __main__, as if it lay in the working folder."""

import os
import sys


def report(error: BaseException, path: str) -> None:
    """Prints a traceback without this file's frame, or the folder that the script is kept in."""
    import traceback

    frames = error.__traceback__.tb_next if error.__traceback__ else None
    text = "".join(traceback.format_exception(type(error), error, frames))
    sys.stderr.write(text.replace(os.path.dirname(path) + os.sep, ""))


def main() -> None:
    del sys.argv[0]
    path = sys.argv[0]
    sys.path[0] = os.getcwd()
    sys.dont_write_bytecode = True  # nothing is left in the project

    script = type(sys)("__main__")
    script.__file__ = path
    sys.modules["sluice_launch"] = sys.modules["__main__"]
    sys.modules["__main__"] = script
    try:
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec")
        exec(code, script.__dict__)
    except Exception as error:
        if sys.excepthook is not sys.__excepthook__:
            raise
        report(error, path)
        sys.exit(1)


main()
