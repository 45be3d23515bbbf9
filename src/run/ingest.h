// Takes a spool into a run file.
#ifndef KERNHONE_RUN_INGEST_H
#define KERNHONE_RUN_INGEST_H

#include "run/run.h"

// Whatever is whole in the folder's files is kept, with the source files that it names. What is
// not leaves a note.
void run_ingest(struct run *run, const char *spool_folder);

#endif
