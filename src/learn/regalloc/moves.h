// What is done to a function before greedy sees it.
#ifndef KERNHONE_LEARN_REGALLOC_MOVES_H
#define KERNHONE_LEARN_REGALLOC_MOVES_H

#include "learn/regalloc/routine.h"

enum region_shape {
    REGION_WHOLE,   // so nothing is split
    REGION_LOOP,    // the loop numbered `first`
    REGION_USES,    // from the position `first` to `last`, in one block
    REGION_GAP,     // likewise, but between uses
    REGION_ONWARDS, // from the position `first` through all that it dominates
    REGION_SHAPES,
};

// The part of a function in which a live range becomes a range of its own.
struct code_region {
    enum region_shape shape;
    uint32_t first, last;
};

// A colour is one of these, or LLVM's number for a register.
enum { COLOUR_GREEDYS = 0, COLOUR_MEMORY = UINT16_MAX };

struct range_move {
    uint32_t range;
    struct code_region region;
    uint32_t colour;
};

struct range_moves {
    ARRAY(struct range_move) list; // the regions of one range have no position in common
};

// The slots of a block that lie in a region. They may be none.
struct slot_span region_in_block(const struct routine *routine, const struct code_region *region,
                                 const struct machine_block *block);
bool region_contains(const struct routine *routine, const struct code_region *region,
                     uint32_t position);

// Whether the later move undoes the earlier.
bool move_replaces(const struct routine *routine, const struct range_move *later,
                   const struct range_move *earlier);

void moves_free(struct range_moves *moves);

#endif
