// When a launcher starts a Kernhone for each rank, all get the same command line.
#ifndef KERNHONE_CLI_RANK_FILES_H
#define KERNHONE_CLI_RANK_FILES_H

#include "cli/arguments.h"

// Changes --save and --output from NAME.END to NAME.rankN.END, unless NAME holds this rank's number
// already.
bool rank_files_rename(struct arguments *arguments, struct error *error);

#endif
