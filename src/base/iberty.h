// libiberty's demangler. conda-forge has the library, with GCC, but not its header.
#ifndef KERNHONE_BASE_IBERTY_H
#define KERNHONE_BASE_IBERTY_H

#if __has_include(<libiberty/demangle.h>)
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#else
enum {
    DMGL_NO_OPTS = 0,
    DMGL_PARAMS = 1 << 0,
    DMGL_ANSI = 1 << 1,
    DMGL_RET_DROP = 1 << 6,
    DMGL_NO_RECURSE_LIMIT = 1 << 18,
};
char *cplus_demangle_v3(const char *mangled, int options);
#endif

#endif
