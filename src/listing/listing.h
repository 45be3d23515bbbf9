// Disassembles the code that a run's collectors saved, into its `instructions`.
#ifndef KERNHONE_LISTING_LISTING_H
#define KERNHONE_LISTING_LISTING_H

#include "run/run.h"

// Lists whole each function of which the run names an instruction. Code that cannot be listed
// leaves a remark; code that is not in this folder is passed over.
void listing_add(struct run *run, const char *spool_folder);

// Divides the listed code into basic blocks, and gives each launch their counts.
void listing_add_blocks(struct run *run);

#endif
