// Numbers as JSON spells them, whatever the host program's locale. A question may hold hundreds,
// and the C library's conversions would cost many times the trip through a pipe.
#ifndef KERNHONE_BRIDGE_DECIMAL_H
#define KERNHONE_BRIDGE_DECIMAL_H

#include <stdint.h>

// Room for any number, and for what the writers scribble past its end.
enum { DECIMAL_ROOM = 32 };

// Each gives the end of what it wrote, and adds no terminator. A real reads back as the same value
// of its type, and never as an integer. Infinity is 1e999; NaN must not be given.
char *decimal_write_integer(char *out, int64_t value);
char *decimal_write_float(char *out, float value);
char *decimal_write_double(char *out, double value);

// Reads the number at the start of a zero-terminated string, correctly rounded, and gives its end.
// NULL if there is none. Python's NaN, Infinity and -Infinity count as numbers.
const char *decimal_read(const char *string, double *value);

#endif
