// The source files that a run keeps, by line.
#ifndef KERNHONE_RUN_SOURCES_H
#define KERNHONE_RUN_SOURCES_H

#include "base/map.h"
#include "run/run.h"

// Zero all but `run`.
struct sources {
    struct run *run;
    struct arena arena;
    struct map files;
};

// A line, counted from 1, without its ending or a byte-order mark. NULL if the run lacks it.
const char *sources_line(struct sources *sources, const char *file, uint64_t line);
void sources_free(struct sources *sources);

#endif
