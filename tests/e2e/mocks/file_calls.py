"""Makes file calls in an empty folder and prints how each went, to compare two systems."""

from __future__ import annotations

import ctypes
import errno
import os
import pty
import signal
import stat
import subprocess
import threading
from collections.abc import Callable

libc = ctypes.CDLL(None, use_errno=True)
NEW = os.O_WRONLY | os.O_CREAT


def show(call: Callable[..., object], *arguments: object, **options: object) -> None:
    try:
        call(*arguments, **options)
        print(call.__name__, "ok")
    except OSError as error:
        print(call.__name__, errno.errorcode[error.errno or 0])


def write(path: str, flags: int = NEW) -> None:
    fd = os.open(path, flags, 0o666)
    print(path[:20], os.get_blocking(fd), os.get_inheritable(fd), os.write(fd, b"text"))
    os.close(fd)


def ring(*_: object) -> None:
    raise OSError(errno.ETIME, "alarm")


os.umask(0o027)
os.makedirs("d/e")
for target, name in [("d/e", "to-e"), ("new", "dangling"), ("loop", "loop"), ("f", "to-f")]:
    os.symlink(target, name)
for path in ["f", "f/", "f/x", "d", "", "no/x", "no/", "to-e/../g", "dangling", "loop", "n" * 300]:
    show(write, path)
for flags in [NEW | os.O_EXCL, NEW | os.O_NOFOLLOW, os.O_WRONLY | os.O_APPEND]:
    show(write, "to-f", flags)
show(write, "missing", os.O_WRONLY)
os.umask(0o002)
for path in ["d", "m/", "to-f", ".", "/", "/usr", "d//n", "f/x"]:
    show(os.mkdir, path)
for path in ["d", "m/", "to-e", "to-e/", "f", "d/n/.", "no"]:
    show(os.rmdir, path)
for path in ["d", "f/", "to-e/", "no", "loop"]:
    show(os.unlink, path)
for old, new in [("no", "x"), ("f", "d"), ("d", "d/e/x"), ("new", "x/"), ("new", "d/g")]:
    show(os.rename, old, new)
show(os.link, "to-f", "link-to-link", follow_symlinks=False)
show(os.link, "f", "d/g")
show(os.link, "d", "x")
show(os.truncate, "to-f", 2)
show(os.truncate, "d", 2)
show(os.chmod, "to-f", 0o604)
show(os.fchmod, 99, 0o600)
print(libc.renameat2(-100, b"f", -100, b"d/g", 2), libc.mkdir(None, 0), ctypes.get_errno())

folder = os.open("d", os.O_RDONLY)
nameless = os.open("d", os.O_TMPFILE | os.O_WRONLY, 0o666)
os.fchmod(nameless, 0o640)
show(os.link, f"/proc/self/fd/{nameless}", "named", dst_dir_fd=folder, follow_symlinks=True)
os.dup2(os.memfd_create("memory"), 50)
os.dup2(os.pipe()[1], 51)
for path in ["/dev/fd/50", "/proc/thread-self/fd/51", "/dev/null", "/dev/full"]:
    show(write, path)
show(os.open, "f", os.O_RDONLY | os.O_CREAT)

os.mkfifo("fifo")
show(write, "fifo", os.O_WRONLY | os.O_NONBLOCK)
signal.signal(signal.SIGALRM, ring)
signal.setitimer(signal.ITIMER_REAL, 0.2)
show(write, "fifo")
writer = threading.Thread(target=write, args=["fifo"])
writer.start()
received = subprocess.check_output("touch meanwhile; cat fifo", shell=True)
writer.join()
print(received, flush=True)

child, terminal = pty.fork()
if child == 0:
    os.write(os.open("/dev/tty", os.O_WRONLY), b"own terminal")
    os._exit(0)
print(os.read(terminal, 99))

libc.prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
show(write, "undumpable")

for parent, folders, files in sorted(os.walk(".")):
    for name in sorted(folders + files):
        info = os.lstat(f"{parent}/{name}")
        size = info.st_size if name in files else ""
        print(parent, name, stat.filemode(info.st_mode), size)
print("end")
