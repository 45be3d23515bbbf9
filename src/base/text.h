// A growing string. A zeroed struct is empty. Running out of memory sets `failed` and drops what
// follows, so a writer checks once, at the end.
#ifndef KERNHONE_BASE_TEXT_H
#define KERNHONE_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct text {
    char *bytes; // zero-terminated; NULL while nothing has been added
    size_t length, capacity;
    bool failed;
};

void text_add_bytes(struct text *text, const void *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_format(struct text *text, const char *format, ...) PRINTF_LIKE(2);
// Appends words as a shell would need them typed, with a space between. `words` ends with NULL.
void text_add_command(struct text *text, const char *const *words);

// Never NULL. Valid until the text changes.
const char *text_string(const struct text *text);
void text_clear(struct text *text);
void text_free(struct text *text);

// A count with commas between its thousands. The result lives to the end of the enclosing block.
#define GROUPED(count) group_digits((char[32]){0}, count)
const char *group_digits(char buffer[32], uint64_t count);
// The ending of a plural: "s" unless the count is 1.
const char *plural(uint64_t count);

bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);

#endif
