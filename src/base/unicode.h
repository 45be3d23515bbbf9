// Text from users' programs and files, which may be in any encoding or in none.
#ifndef KERNHONE_BASE_UNICODE_H
#define KERNHONE_BASE_UNICODE_H

#include <stddef.h>
#include <stdint.h>

#include "base/text.h"

enum { REPLACEMENT_CHARACTER = 0xfffd };

// Takes one character from a zero-terminated string that is not at its end. A byte that starts no
// valid UTF-8 sequence is taken alone, as the replacement character.
uint32_t unicode_take(const char **next);

// Appends the string as valid UTF-8.
void unicode_add_valid(struct text *text, const char *string);

// Appends the string so that a terminal shows it and does not obey it: control characters and
// changes of direction become the replacement character. `keep` lists controls that are let
// through.
void unicode_add_harmless(struct text *text, const char *string, const char *keep);

// Turns a text file as people save it into plain UTF-8 with LF: from UTF-16 or with a byte-order
// mark, with CR LF or CR, with no-break spaces. False if it is not text, or memory ran out.
bool unicode_decode_file(struct text *file);

// The columns that a terminal gives a character, or a string without controls.
int unicode_width(uint32_t character);
size_t unicode_string_width(const char *string);

// How many of the string's bytes fit in `columns`.
size_t unicode_prefix(const char *string, size_t columns);

#endif
