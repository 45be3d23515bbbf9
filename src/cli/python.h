// Commands that are written in Python.
#ifndef KERNHONE_CLI_PYTHON_H
#define KERNHONE_CLI_PYTHON_H

#include "base/arena.h"
#include "base/error.h"

// For users' own code, which needs their packages: KERNHONE_PYTHON, else python3 in PATH, else that
// of the environment that Kernhone was built beside or installed into.
const char *python_find_users(struct arena *arena, struct error *error);

// Becomes `python -m MODULE WORDS...`, with Kernhone's package in reach and KERNHONE_PROGRAM naming
// this program. `words` ends with NULL. It returns only on failure, with STATUS_ERROR.
int python_run(struct arena *arena, const char *module, const char *const *words,
               struct error *error);

#endif
