// A growing list of words, such as a command line, that lives in an arena. Running out of memory
// sets `failed` and drops what follows, so a user checks once, at the end.
#ifndef KERNHONE_TOOLCHAIN_WORDS_H
#define KERNHONE_TOOLCHAIN_WORDS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"

struct words {
    struct arena *arena;
    const char **items; // ends with NULL, unless there are none
    size_t count, capacity;
    bool failed;
};

// The word is not copied. NULL stands for a word that memory ran out for.
void words_add(struct words *words, const char *word);
void words_add_array(struct words *words, const char *const *items, size_t count);
#define WORDS_ADD(words, ...)                                                                      \
    words_add_array(words, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))
// `list` ends with NULL, and may be NULL.
void words_add_list(struct words *words, const char *const *list);
void words_append(struct words *words, const struct words *more);

// Adds the words of `line`, which end at white space or at one of `separators`. Quotes and
// backslashes work as in a shell; nothing is expanded. A quote left open is a usage error.
bool words_split(struct words *words, const char *line, const char *separators,
                 struct error *error);

bool words_contain(const struct words *words, const char *word);

// Where the words of a file begin.
const char *past_byte_order_mark(const char *contents);

#endif
