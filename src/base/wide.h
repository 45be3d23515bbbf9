// WIDE_VECTORS builds a static function twice, and the loader picks the AVX2 one where it can run.
#ifndef KERNHONE_BASE_WIDE_H
#define KERNHONE_BASE_WIDE_H

#include <limits.h> // says which C library this is

// The pick is made before ThreadSanitizer has started, and would crash in it.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDE_VECTORS
#endif

#endif
