// The recent runs, in the user's cache folder.
//
// While a run is recorded it is a locked folder, ID.spool, with the collectors' files and a run
// file that holds only what was known at the start. Then it becomes ID.run, by a rename. If
// Kernhone dies in between, whoever next opens the run finishes it, marked as partial.
#ifndef KERNHONE_RUN_STORE_H
#define KERNHONE_RUN_STORE_H

#include "base/arena.h"
#include "run/run.h"

enum { STORE_KEEPS_RUNS = 50 };

struct fact {
    const char *name, *value; // lists end with a NULL name
};

struct recording {
    struct arena arena;
    const char *id, *spool_folder, *path;
    const char *copy; // where the user wants the run too, or NULL
    int lock;
};

// `copy` must outlive the recording. A file there is replaced only if it is a run file.
bool recording_begin(struct recording *recording, const struct fact *facts, const char *copy,
                     struct error *error);
// Takes in the spool, lets `complete` add to the run, and gives it back open for reading. If only
// the copy could not be written, that is told in `*copy_error`, which is otherwise untouched.
typedef void run_completer(struct run *run, void *context);
struct run *recording_finish(struct recording *recording, run_completer *complete, void *context,
                             struct error *copy_error, struct error *error);
// In place of recording_finish, for a program that never started.
void recording_discard(struct recording *recording);

// `name` is a path or an id; NULL for the latest run.
struct run *store_open(const char *name, struct error *error);

#endif
