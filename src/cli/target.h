// What a command runs: an existing program, or one that it builds from sources.
#ifndef KERNHONE_CLI_TARGET_H
#define KERNHONE_CLI_TARGET_H

#include "cli/arguments.h"

#define TARGET_USAGE "[options] FILE.cu|FILE.hip ... [-- ARGS]\n[options] -- PROGRAM [ARGS]"

extern const struct option target_options[];

enum device { DEVICE_AUTO, DEVICE_GPU, DEVICE_EMULATOR };

struct target {
    bool counts;               // set by the caller: on an AMD GPU the command needs probes
    bool is_captured;          // likewise: it is built with types, and is one of several sides
    const struct target *peer; // likewise, or NULL: its device and chip are the defaults
    enum device device;        // auto only for an existing program, which decides for itself
    const char *arch_name;     // NULL to leave it to the program
    const char *const *line;   // the program and its arguments, ending with NULL
    const char *name;          // for messages
    const char *description;   // as the user would type it
    const char *build_line;    // NULL for an existing program
    const char *diagnostics;   // what the compiler printed, also after a failure; may be NULL
};

// Sets the request's flags from -I, -D and --cflags. False when memory runs out.
struct build_request;
bool target_gather_flags(struct arguments *arguments, struct build_request *request);
// Builds, and shows the compiler's messages.
struct build_result;
bool target_build(struct target *target, const struct build_request *request, struct arena *arena,
                  struct build_result *result, struct error *error);

// Builds the program if need be; the compiler's messages go to stderr. With `allows_cpu`, plain C
// and C++ are built by the system's compiler, with no GPU's runtime.
bool target_prepare(struct target *target, struct arguments *arguments, bool allows_cpu,
                    struct error *error);

#endif
