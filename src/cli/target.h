// What a command runs: an existing program, or one that it builds from sources.
#ifndef KERNHONE_CLI_TARGET_H
#define KERNHONE_CLI_TARGET_H

#include "cli/arguments.h"

#define TARGET_USAGE "[options] FILE.cu|FILE.hip ... [-- ARGS]\n[options] -- PROGRAM [ARGS]"

extern const struct option target_options[];

enum device { DEVICE_AUTO, DEVICE_GPU, DEVICE_EMULATOR };

struct target {
    bool counts;             // set by the caller: on an AMD GPU the command needs probes
    enum device device;      // auto only for an existing program, which decides for itself
    const char *arch_name;   // NULL to leave it to the program
    const char *const *line; // the program and its arguments, ending with NULL
    const char *name;        // for messages
    const char *description; // as the user would type it
    const char *build_line;  // NULL for an existing program
};

// Sets the request's flags from -I, -D and --cflags. False when memory runs out.
struct build_request;
bool target_gather_flags(struct arguments *arguments, struct build_request *request);

// Builds the program if need be; the compiler's messages go to stderr. With `allows_cpu`, plain C
// and C++ are built by the system's compiler, with no GPU's runtime.
bool target_prepare(struct target *target, struct arguments *arguments, bool allows_cpu,
                    struct error *error);

#endif
