// A command line, parsed by a command's tables. Options and operands may come in any order, and a
// value may follow as "--name value", "--name=value", "-I value" or "-Ivalue".
#ifndef KERNHONE_CLI_ARGUMENTS_H
#define KERNHONE_CLI_ARGUMENTS_H

#include <stdint.h>

#include "base/arena.h"
#include "cli/command.h"

struct given_option {
    const char *name;
    const char *value; // "" for a flag
};

struct arguments {
    const struct command *command;
    const char *program_name;   // as Kernhone was called: kernhone, kernhone-cc or kernhone-c++
    struct arena arena;         // for the command too; released after it
    struct given_option *given; // in order, ending with a NULL name
    const char **words;         // the operands, ending with NULL
    size_t word_count;
    const char *const *rest; // what follows "--", ending with NULL; NULL if there was no "--"
    bool wants_help;
};

// `words` follow the command's name, end with NULL, and must outlive the result.
bool arguments_parse(struct arguments *arguments, const char *const *words, struct error *error);

// The option's last value: "" for a flag, NULL if it was not given.
const char *arguments_value(const struct arguments *arguments, const char *name);
// All of its values, ending with NULL. NULL when memory runs out.
const char **arguments_values(struct arguments *arguments, const char *name);

// These leave the result alone if the option was not given, and refuse a wrong value.
bool arguments_count(const struct arguments *arguments, const char *name, uint64_t least,
                     uint64_t most, uint64_t *count, struct error *error);
bool arguments_real(const struct arguments *arguments, const char *name, double least, double most,
                    double *real, struct error *error);
// `choices` ends with NULL.
bool arguments_choice(const struct arguments *arguments, const char *name,
                      const char *const *choices, int *choice, struct error *error);

// Whether `typed` is one or two slips of the fingers away from `known`.
bool looks_like(const char *typed, const char *known);

#endif
