// A command line of nvcc, hipcc or clang, understood and put in clang's terms.
#ifndef KERNHONE_TOOLCHAIN_INVOCATION_H
#define KERNHONE_TOOLCHAIN_INVOCATION_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"
#include "model/arch.h"
#include "toolchain/language.h"
#include "toolchain/words.h"

// Where the work stops. Of several that are asked for, the last in this list wins.
enum stage {
    STAGE_PROGRAM,
    STAGE_OBJECT,      // -c, -dc
    STAGE_ARCHIVE,     // -lib
    STAGE_DEVICE_LINK, // -dlink
    STAGE_IMAGE,       // -cubin, -fatbin, -ptx, --genco: device code to be loaded as a module
    STAGE_HOST_TEXT,   // -E, -M, -S, -fsyntax-only: the flag itself is among the host's
};

// What the linker sees, in order: sources, which stand for their objects, other files, and flags.
struct input {
    const char *word;
    enum language language;
};

struct invocation {
    enum stage stage;
    const char *output;       // NULL for the default
    const char *image_ending; // of the default output of STAGE_IMAGE
    enum vendor vendor;
    const char *arch_name; // with its suffix, if any; arch_find knows it
    bool relocatable;      // device code may refer to other files

    struct input *inputs;
    size_t input_count;
    struct words flags;        // for every run of clang
    struct words host_flags;   // and for host code and linking alone
    struct words device_flags; // and for device code alone
    struct words runtimes;     // -l flags for the vendors' runtimes, which the emulator replaces
    struct words libraries;    // and for their other libraries, which need a GPU
};

// `arguments` ends with NULL. Flags that are not known here are taken to be clang's. When no flag
// tells the vendor, the sources do. `arch_name`, unless NULL, overrides any in the arguments.
bool invocation_parse(struct arena *arena, const char *const *arguments, const char *arch_name,
                      struct invocation *invocation, struct error *error);

#endif
