// Works through many files of IR or source at once, for `embed` and `train`. Each file is compiled
// if need be and read in a process of its own, since LLVM can crash on a damaged one.
#ifndef KERNHONE_CLI_IR_BATCH_H
#define KERNHONE_CLI_IR_BATCH_H

#include "cli/arguments.h"
#include "learn/embed/library.h"

// How sources are compiled, and how many at once.
extern const struct option ir_batch_options[];

struct ir_batch {
    const struct embed_library *library; // set by ir_batch_prepare
    uint64_t jobs;                       // likewise

    void *context;
    // In the file's own process: writes its result.
    bool (*work)(void *context, const char *path, const struct text *ir, FILE *result,
                 struct error *error);
    // In the command's process, in the order of the operands. Giving false ends the batch.
    bool (*take)(void *context, const void *result, size_t size, struct error *error);
    // In place of `take`, once the reason has been printed. May be NULL.
    void (*note_failure)(void *context, const char *path, const char *reason);

    size_t failure_count;
};

// Checks the command line, and loads the embedding library.
bool ir_batch_prepare(struct ir_batch *batch, struct arguments *arguments, struct error *error);

// Runs over the command's operands. A file that fails is counted, and the rest go on.
bool ir_batch_run(struct ir_batch *batch, struct arguments *arguments, struct error *error);

#endif
