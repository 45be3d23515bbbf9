// Takes a spool into a run file.
#ifndef KERNHONE_RUN_INGEST_H
#define KERNHONE_RUN_INGEST_H

#include "run/run.h"

// Whatever is whole in the folder's files is kept, with the source files that it names. What is
// not leaves a note.
void run_ingest(struct run *run, const char *spool_folder);

// Adds what a second run of the program measured to the first one's launches. They are matched by
// the order of the processes and each kernel's count of launches.
void run_ingest_second(struct run *run, const char *spool_folder);

// Keeps a source file, if it can be read. `size` is what it had when it was compiled, or 0.
void run_keep_source(struct run *run, const char *file, uint64_t size);

#endif
