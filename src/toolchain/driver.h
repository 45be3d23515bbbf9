// Does with clang what nvcc or hipcc would do with an invocation, for the emulator or for a GPU.
#ifndef KERNHONE_TOOLCHAIN_DRIVER_H
#define KERNHONE_TOOLCHAIN_DRIVER_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "toolchain/invocation.h"
#include "toolchain/words.h"

// Within lib/kernhone.
#define PROBES_PLUGIN "probes/libkernhone-plugin.so"

// One build's dealings with the programs that it runs.
struct job {
    struct arena *arena;
    const char *compiler;
    bool for_emulator, with_probes;
    struct text *diagnostics; // gets what they print; if NULL, they print it themselves
    struct words *files_read; // if set, gets every source, header, object and archive used

    int status;      // after a failure: the exit status of the program that failed, else 0
    bool has_advice; // the error then says more than that program has said
};

// Runs one command. If it fails, the error is `failure`, which says what that means.
bool job_run(struct job *job, const struct words *command, const char *failure,
             struct error *error);

bool driver_run(struct job *job, const struct invocation *invocation, struct error *error);

// The command that writes the bitcode of the invocation's first input, a source, to its output.
bool driver_ir_command(struct job *job, const struct invocation *invocation, struct words *command,
                       struct error *error);

#endif
