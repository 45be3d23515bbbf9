// A command is one file that defines `const struct command command_NAME`, and a row in commands.c.
// Parsing and help are made from these tables.
#ifndef KERNHONE_CLI_COMMAND_H
#define KERNHONE_CLI_COMMAND_H

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

// Tables of options end with an empty row.
struct option {
    const char *name;  // "--kernel", or "-I"
    const char *value; // what its value is called in the help; NULL for a flag
    const char *help;
    bool repeats; // otherwise the last one given counts
};

enum operands {
    OPERANDS_NONE,
    OPERANDS_WORDS,   // any number; "--" only ends the options
    OPERANDS_PROGRAM, // words, then after "--" a program or its arguments
    OPERANDS_RAW,     // nothing is parsed, not even --help: all are words
};

enum {
    STATUS_ERROR = -1, // print the error, and exit as its kind says
    STATUS_FINDINGS = 1,
    STATUS_USAGE = 2,
    STATUS_TIMED_OUT = 124,
    STATUS_FAILED = 125,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
};

struct arguments;

struct command {
    const char *name;
    const char *summary; // one line
    const char *usage;   // what follows the name; a line for each form
    enum operands operands;
    const struct option *options[8];       // tables, ending with NULL
    const struct command *const *subjects; // what may follow its name, ending with NULL; or NULL
    // Gives the exit status, or STATUS_ERROR.
    int (*run)(struct arguments *arguments, struct error *error);
};

// Ends with NULL.
extern const struct command *const commands[];

// A usage error, with the nearest name, if there is no such command.
const struct command *command_find(const char *name, struct error *error);

void help_overview(FILE *file);
void help_command(FILE *file, const struct command *command);

// Prints "kernhone: " and a message on stderr. Users' text in it cannot steer the terminal.
void complain(const char *format, ...) PRINTF_LIKE(1);

// Shows what is being waited for, on stderr if that is a terminal. NULL takes it away.
void progress(const char *activity);

#endif
