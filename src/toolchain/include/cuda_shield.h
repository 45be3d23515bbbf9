// Before a CUDA source, clang includes more of the toolkit than nvcc does, and those headers use
// names that programs like to define, as in -DN=1024. This file comes before them and hides those
// macros; cuda_prelude.h comes after, and brings them back.
#pragma push_macro("MAT")
#undef MAT
#pragma push_macro("N")
#undef N
#pragma push_macro("T")
#undef T
#pragma push_macro("U")
#undef U
#pragma push_macro("V")
#undef V
#pragma push_macro("X")
#undef X
#pragma push_macro("X1")
#undef X1
#pragma push_macro("X2")
#undef X2
#pragma push_macro("Y")
#undef Y

// Toolkits after 13.0 use this in a header that clang 22 includes before the one that defines it.
#define _NV_RSQRT_SPECIFIER
