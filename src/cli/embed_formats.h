// The formats of `kernhone embed`. Rows are written one by one, by several processes, and put
// together at the end: a large module has gigabytes of them, too many to hold as one document.
#ifndef KERNHONE_CLI_EMBED_FORMATS_H
#define KERNHONE_CLI_EMBED_FORMATS_H

#include <stdio.h>

#include "base/document.h"

struct vector_row {
    const char *file, *name;
    const char *symbol; // NULL for a program
    const double *values;
    size_t dimension;
    bool among_files; // whether its name alone may not tell it from another file's row
};

struct vector_table {
    const json_t *document; // all but the vectors
    size_t dimension;
    size_t bytes; // of all rows, as write_row wrote them
};

struct vector_format {
    void (*write_head)(FILE *file, const struct vector_table *table); // may be NULL
    void (*write_row)(FILE *file, const struct vector_row *row);
    size_t separator_length; // each row starts with this many bytes, which the first goes without
    const char *tail;
};

// The names end with NULL.
extern const char *const vector_format_names[];
const struct vector_format *vector_format_find(const char *name);

#endif
