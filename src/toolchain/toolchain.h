// Builds users' sources into a program, and caches the result.
#ifndef KERNHONE_TOOLCHAIN_TOOLCHAIN_H
#define KERNHONE_TOOLCHAIN_TOOLCHAIN_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "model/arch.h"

struct build_request {
    const char *const *sources; // ends with NULL; at least one
    const char *const *flags;   // from -I and -D, one word each ("-Idir"); ends with NULL
    const char *cflags;         // from --cflags, to be split as a shell would; may be NULL
    const char *compiler;       // from --compiler; may be NULL
    const char *arch_name;      // as typed, such as sm_90a; arch_find knows it
    bool with_probes;
    bool with_types;    // with DWARF, which tells the kernels' parameters
    bool device_only;   // of one source, a module to load, in place of a program
    bool for_emulator;  // otherwise for a real GPU
    bool for_cpu;       // neither: plain C and C++, by cc or c++, with no architecture
    const char *output; // if set, the result is written there, and the cache is left alone
    bool object_only;   // with `output`: compile the one source, and do not link
};

struct build_result {
    const char *program;    // its absolute path, in the cache
    const char *build_line; // the compiler's command, for the run file
};

// Whether this names a source that Kernhone can build, by its ending.
bool toolchain_is_source(const char *path);
// Whether all are C or C++, by their endings.
bool toolchain_is_host_code(const char *const *sources);
// Whose language the sources are in. Sources that cannot be read, or of both vendors, are errors.
bool toolchain_vendor(const char *const *sources, enum vendor *vendor, struct error *error);

// The result lives in the arena. What the compiler printed is appended to `diagnostics`.
bool toolchain_build(const struct build_request *request, struct arena *arena,
                     struct build_result *result, struct text *diagnostics, struct error *error);

// The clang command that writes one source's bitcode to `output`, which may be "-": host code for C
// and C++, device code for CUDA and HIP. Of the request it uses the flags, the compiler and the
// architecture, which may be NULL; it adds no -O or -g. It ends with NULL and lives in the arena.
const char *const *toolchain_ir_command(const struct build_request *request, const char *source,
                                        const char *output, struct arena *arena,
                                        struct error *error);

// For `doctor`: whether such a build could work here. If so, `found` names the compiler and the
// headers; if not, the error says what is missing and how to get it.
bool toolchain_check(enum vendor vendor, bool for_emulator, struct text *found,
                     struct error *error);

#endif
