// Where a command's result goes: --format and --output.
#ifndef KERNHONE_CLI_OUTPUT_H
#define KERNHONE_CLI_OUTPUT_H

#include <stdio.h>

#include "base/file.h"
#include "cli/arguments.h"

// The row for --output; each command words its own row for --format.
#define OUTPUT_OPTION                                                                              \
    {.name = "--output",                                                                           \
     .value = "FILE",                                                                              \
     .help = "write here, not to stdout; its ending picks the format"}

struct output {
    const char *format; // one of the command's
    const char *path;   // NULL for stdout
    FILE *file;         // between output_begin and output_end
    bool colour;        // likewise: whether that is a terminal which wants it
    bool replaces;      // else the file is written in place
    struct replacement replacement;
};

// Checks both options before any work is done, and writes nothing. `formats` ends with NULL.
// Without --format, it is the one that the file's ending names, else the first. The file may not be
// one of the command's operands.
bool output_prepare(struct output *output, struct arguments *arguments, const char *const *formats,
                    struct error *error);
bool output_is(const struct output *output, const char *format);

// An existing file is replaced only once all has been written.
bool output_begin(struct output *output, struct error *error);
bool output_end(struct output *output, struct error *error);
// In place of output_end: leaves an existing file as it was.
void output_abandon(struct output *output);

// Checks that `option` names a file that could be written, and that is none of the operands.
bool output_check_target(struct arguments *arguments, const char *option, struct error *error);

#endif
