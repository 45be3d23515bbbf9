// Hands out runs of pages from a fixed range. It does no locking.
#ifndef KERNHONE_COLLECT_NVIDIA_POOL_H
#define KERNHONE_COLLECT_NVIDIA_POOL_H

#include <stdbool.h>
#include <stdint.h>

enum { POOL_PAGES = 16384 };

// A zeroed struct is a pool with every page free.
struct pool {
    bool taken[POOL_PAGES];
    uint32_t next, taken_count;
};

// Runs taken one after another mostly lie side by side, so that one copy reads many.
bool pool_take(struct pool *pool, uint32_t page_count, uint32_t *first_page);
void pool_give_back(struct pool *pool, uint32_t first_page, uint32_t page_count);

#endif
