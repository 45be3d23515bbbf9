#include "collect/nvidia/pool.h"

#include <string.h>

static bool find_run(const struct pool *pool, uint32_t from, uint32_t page_count, uint32_t *first) {
    for (uint32_t page = from, free_run = 0; page < POOL_PAGES; page++) {
        free_run = pool->taken[page] ? 0 : free_run + 1;
        if (free_run < page_count) continue;
        *first = page + 1 - page_count;
        return true;
    }
    return false;
}

bool pool_take(struct pool *pool, uint32_t page_count, uint32_t *first_page) {
    if (!find_run(pool, pool->next, page_count, first_page) &&
        !find_run(pool, 0, page_count, first_page))
        return false;
    memset(pool->taken + *first_page, true, page_count);
    pool->next = *first_page + page_count;
    pool->taken_count += page_count;
    return true;
}

void pool_give_back(struct pool *pool, uint32_t first_page, uint32_t page_count) {
    memset(pool->taken + first_page, false, page_count);
    pool->taken_count -= page_count;
    if (!pool->taken_count) pool->next = 0;
}
