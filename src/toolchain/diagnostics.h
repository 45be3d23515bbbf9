// Reads what clang, GCC, nvcc, ptxas and the linkers print.
#ifndef KERNHONE_TOOLCHAIN_DIAGNOSTICS_H
#define KERNHONE_TOOLCHAIN_DIAGNOSTICS_H

#include "base/document.h"

// A new array, as `diagnostics` in docs/schema/build.schema.json. NULL when memory runs out.
json_t *diagnostics_parse(const char *log);

#endif
