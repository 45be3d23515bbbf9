#include "learn/regalloc/moves.h"

static bool is_in_loop(const struct routine *routine, const struct machine_block *block,
                       uint32_t loop) {
    uint32_t around = block->loop;
    while (around != NOWHERE && around != loop) around = routine->loops.items[around].parent;
    return around == loop;
}

struct slot_span region_in_block(const struct routine *routine, const struct code_region *region,
                                 const struct machine_block *block) {
    struct slot_span all = {2 * block->label, 2 * block->last + 2}, none = {0, 0};
    if (region->shape == REGION_WHOLE) return all;
    if (region->shape == REGION_LOOP) return is_in_loop(routine, block, region->first) ? all : none;
    const struct machine_block *home = block_of(routine, region->first);
    if (region->shape != REGION_ONWARDS)
        return block == home ? (struct slot_span){2 * region->first, 2 * region->last + 2} : none;
    if (block == home) return (struct slot_span){2 * region->first, all.end};
    return home->enter < block->enter && block->leave < home->leave ? all : none;
}

bool region_contains(const struct routine *routine, const struct code_region *region,
                     uint32_t position) {
    struct slot_span inside = region_in_block(routine, region, block_of(routine, position));
    return inside.start <= 2 * position && 2 * position < inside.end;
}

bool move_replaces(const struct routine *routine, const struct range_move *later,
                   const struct range_move *earlier) {
    if (later->range != earlier->range) return false;
    ARRAY_EACH (block, &routine->blocks) {
        struct slot_span one = region_in_block(routine, &later->region, block);
        struct slot_span other = region_in_block(routine, &earlier->region, block);
        if (MOST(one.start, other.start) < LEAST(one.end, other.end)) return true;
    }
    return false;
}

void moves_free(struct range_moves *moves) {
    ARRAY_FREE(&moves->list);
}
