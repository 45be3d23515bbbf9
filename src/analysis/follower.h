// Reads a table beside the launches, in one pass, where a query for each launch would be slow.
#ifndef KERNHONE_ANALYSIS_FOLLOWER_H
#define KERNHONE_ANALYSIS_FOLLOWER_H

#include "analysis/selection.h"

// Zero all but `rows`. Their first two columns are the process and the launch, and they are in that
// order.
struct follower {
    struct rows *rows;
    enum { FOLLOWER_SPENT, FOLLOWER_AHEAD, FOLLOWER_ENDED } state;
};

enum { FOLLOWER_FIRST_COLUMN = 2 };

// Moves to the launch's next row, if it has one. Launches must be asked for in their order.
bool follower_next(struct follower *follower, const struct run_launch *launch);

#endif
