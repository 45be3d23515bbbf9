// Finds compilers and the vendors' headers. Whatever is missing is an error that says how to get
// it. Results live in the arena.
#ifndef KERNHONE_TOOLCHAIN_TOOLS_H
#define KERNHONE_TOOLCHAIN_TOOLS_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"
#include "model/arch.h"

// A CUDA toolkit or a ROCm installation, as far as its headers go.
struct kit {
    const char *root; // the folder that holds include/
    int major, minor;
};

enum kit_use {
    KIT_FOR_GPU,      // not the headers that scripts/setup unpacks: no library matches them
    KIT_FOR_EMULATOR, // only a major version that the emulator's runtime implements
    KIT_FOR_IR,       // any
};

// The user's kit, else the one that Kernhone was built with.
bool tools_find_kit(struct arena *arena, enum vendor vendor, enum kit_use use, struct kit *kit,
                    struct error *error);

enum compiler_kind { COMPILER_CLANG, COMPILER_NVCC, COMPILER_HIPCC, COMPILER_HOST };

struct compiler {
    const char *path;
    enum compiler_kind kind;
};

// KERNHONE_CLANG, else the clang of the LLVM release that Kernhone uses.
const char *tools_find_clang(struct arena *arena, struct error *error);

// The compiler named `wanted`, if it can do the job. When that is NULL: clang for the emulator, and
// the vendor's own for a GPU.
bool tools_find_compiler(struct arena *arena, const char *wanted, enum vendor vendor,
                         bool for_emulator, struct compiler *compiler, struct error *error);

// From a toolkit, from NVIDIA's wheel, or in PATH.
const char *tools_find_nvdisasm(struct arena *arena, struct error *error);

// One of LLVM's programs, such as llvm-nm, from the same folder as `clang`.
const char *tools_find_beside(struct arena *arena, const char *clang, const char *name,
                              struct error *error);

// Whether the library that clang's -fopenmp needs is installed.
bool tools_check_openmp(struct arena *arena, const char *clang, struct error *error);

// The library that stands in for the vendor's, within lib/kernhone.
const char *tools_emulator_runtime(enum vendor vendor);

// "CUDA" or "HIP".
const char *tools_language_name(enum vendor vendor);

#endif
