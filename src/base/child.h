// Runs another program and waits for it. Nothing goes through a shell.
#ifndef KERNHONE_BASE_CHILD_H
#define KERNHONE_BASE_CHILD_H

#include <stdbool.h>

#include "base/error.h"
#include "base/text.h"

struct child_options {
    const char *const *arguments;   // ends with NULL; the first is searched in PATH
    const char *const *environment; // NAME=value to add or replace, ending with NULL; may be NULL
    struct text *output;            // if set, stdout is appended here
    struct text *errors;            // if set, stderr is appended here; may be `output`
    bool output_to_stderr;          // otherwise stdout is inherited
    bool detached;                  // it reads and writes /dev/null
    double timeout_seconds;         // 0 for none
};

struct child_result {
    int status; // as a shell gives it: the exit code, or 128 + signal
    int signal; // the signal that ended it, or 0
    bool timed_out;
    int interruption; // the last signal that the caller was spared, or 0
};

// Returns when the child has ended, even if its own children live on. Meanwhile SIGINT, SIGQUIT,
// SIGTERM and SIGHUP go to the child and spare the caller. At the timeout the child and its
// descendants get SIGTERM, and two seconds later SIGKILL.
// False only if it could not be started; the error's kind says why.
bool child_run(const struct child_options *options, struct child_result *result,
               struct error *error);

#endif
