/* A guess, from its definition, at whether an unannotated tool only reads. It decides nothing: it
 * is what `sluice classify` proposes to a person. */
#pragma once

#include "base/json.h"

enum guess {
    GUESS_NONE,       /* nothing says that it reads, or something says that it writes */
    GUESS_READ,       /* fit to be accepted along with others */
    GUESS_OPEN_ENDED, /* it sounds like a read, but what it does is up to an argument */
};

enum harm {
    HARM_UNKNOWN,
    HARM_POSSIBLE, /* it has destructiveHint */
    HARM_DELETES,  /* by its name, its description's verb or its HTTP method */
};

/* What to warn of. No warning is no promise. */
enum harm classify_harm(yyjson_val *definition);

/* For GUESS_OPEN_ENDED, *takes is what that argument is: "SQL", "a command" or "a URL". */
enum guess classify_guess(yyjson_val *definition, const char **takes);
