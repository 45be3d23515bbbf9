// Numbers as spreadsheets spell them: 1234.5, 1,234.5, 1.234,5, 1 234,5, 1'234.5, 1,2345E+03.
#ifndef KERNHONE_RUN_IMPORT_NUMBER_H
#define KERNHONE_RUN_IMPORT_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

struct number {
    double real;
    bool is_count;  // it is whole, not negative, and fits
    uint64_t count; // exact, where a double would not be
    uint64_t step;  // what its last written digit is worth, or 1 if that is less
};

// False if the text is no number when `decimal_mark`, a point or a comma, is the decimal mark.
bool number_parse(const char *text, char decimal_mark, struct number *number);

#endif
