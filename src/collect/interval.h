// What the filters' grammars share: intervals, and errors with a caret.
#ifndef KERNHONE_COLLECT_INTERVAL_H
#define KERNHONE_COLLECT_INTERVAL_H

#include <stdint.h>

#include "base/error.h"

struct phrase {
    const char *source; // the option, or the file and line
    const char *words, *next;
};

// Sets a usage error with a caret under `next`. Gives false.
bool phrase_refuse(const struct phrase *phrase, const char *why, struct error *error);

// N is that one alone; N:M leaves out M; either end of N:M may be left open. The end of the words
// must follow, or one of `followers`.
bool phrase_take_interval(struct phrase *phrase, const char *followers, const char *expected,
                          uint64_t *first, uint64_t *end, struct error *error);

#endif
