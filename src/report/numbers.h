// Numbers as people read them. Each result lives to the end of the enclosing block.
#ifndef KERNHONE_REPORT_NUMBERS_H
#define KERNHONE_REPORT_NUMBERS_H

#include <stdint.h>

enum { LONGEST_NUMBER_TEXT = 64 };
#define NUMBER_BUFFER ((char[LONGEST_NUMBER_TEXT]){0})

// A size in memory: "64 KiB", or "1.5 MiB".
#define IN_BYTES(count) format_bytes(NUMBER_BUFFER, count)
const char *format_bytes(char *buffer, uint64_t count);

// Three figures, or all before the point, in a unit as documents name it: "us" gives "1.25 ms",
// "Percent" gives "12.5%", "Bytes" gives "3.20 GB", and a count or NULL gives the number alone.
#define IN_UNIT(number, unit) format_in_unit(NUMBER_BUFFER, number, unit)
const char *format_in_unit(char *buffer, double number, const char *unit);

#endif
