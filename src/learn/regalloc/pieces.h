// The places where a live range can be split, and what each piece would be.
#ifndef KERNHONE_LEARN_REGALLOC_PIECES_H
#define KERNHONE_LEARN_REGALLOC_PIECES_H

#include "learn/regalloc/accounts.h"
#include "learn/regalloc/moves.h"

enum { PIECES_OF_A_SHAPE = 8, MOST_PIECES = PIECES_OF_A_SHAPE * (REGION_SHAPES - 1) };

// A range's part in a region. Each pair is of what lies outside it, then inside.
struct piece {
    struct code_region region;
    float border; // the frequency of the copies that split it off
    float use_cost[2], memory_cost[2], copy_cost[2], calls[2];
    float burden, blocked; // what others pay inside it; and where it has a register
    uint32_t slots[2], held_slots[2];
    int32_t peak_pressure;
    bool is_written;
    float promise; // a first guess at what there is to gain
};

struct pieces {
    struct piece list[MOST_PIECES]; // the most promising first
    size_t count;
};

static inline struct slot_span span_meet(struct slot_span one, struct slot_span other) {
    uint32_t start = MOST(one.start, other.start), end = LEAST(one.end, other.end);
    return (struct slot_span){start, MOST(start, end)};
}

// The part of one of a range's spans that lies in a region.
struct slot_span span_in_region(const struct routine *routine, struct slot_span span,
                                const struct code_region *region);

// False if a copy on the region's border would not be legal.
bool piece_measure(struct piece *piece, const struct accounts *accounts, uint32_t range,
                   struct code_region region);

// The most promising of each shape, among the legal ones.
void pieces_find(struct pieces *pieces, const struct accounts *accounts, uint32_t range);

#endif
