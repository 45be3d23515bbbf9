// NumPy's file format, version 1.0.
#ifndef KERNHONE_BASE_NPY_H
#define KERNHONE_BASE_NPY_H

#include <stdint.h>
#include <stdio.h>

// `type` is such as "<f8". With no columns the array is flat. Its values are to follow, row by row.
void npy_write_head(FILE *file, const char *type, uint64_t rows, uint64_t columns);

#endif
