#include "analysis/follower.h"

bool follower_next(struct follower *follower, const struct run_launch *launch) {
    while (follower->state != FOLLOWER_ENDED) {
        if (follower->state == FOLLOWER_SPENT && !rows_next(follower->rows)) break;
        // SQLite orders numbers as signed.
        int64_t found = (int64_t)row_count(follower->rows, 0), wanted = (int64_t)launch->process;
        if (found == wanted) {
            found = (int64_t)row_count(follower->rows, 1);
            wanted = (int64_t)launch->number;
        }
        follower->state = found > wanted ? FOLLOWER_AHEAD : FOLLOWER_SPENT;
        if (found >= wanted) return found == wanted;
    }
    follower->state = FOLLOWER_ENDED;
    return false;
}
