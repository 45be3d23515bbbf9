#include "base/npy.h"

#include <inttypes.h>

// A magic string, the header's length, and a header padded to 64 bytes.
void npy_write_head(FILE *file, const char *type, uint64_t rows, uint64_t columns) {
    enum { HEADER_BYTES = 128 - 10 };
    char header[HEADER_BYTES], second[32] = "";
    if (columns) snprintf(second, sizeof second, " %" PRIu64, columns);
    snprintf(header, sizeof header,
             "{'descr': '%s', 'fortran_order': False, 'shape': (%" PRIu64 ",%s), }", type, rows,
             second);
    fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, HEADER_BYTES, 0, HEADER_BYTES - 1, header);
}
