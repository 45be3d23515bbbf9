// A slice of a vector. No dimension of an embedding depends on another, so a function is evaluated
// one tile at a time: its working set stays in the cache, and the loops have a fixed length.
#ifndef KERNHONE_LEARN_EMBED_TILE_H
#define KERNHONE_LEARN_EMBED_TILE_H

#include <stddef.h>

#include "base/wide.h"

enum { TILE_WIDTH = 32 };

struct tile {
    double at[TILE_WIDTH];
};

// Functions that loop over tiles are WIDE_VECTORS. Products and sums are never fused or reordered,
// so each clone gives the same bits.
#define TILE_INLINE static inline __attribute__((always_inline))

TILE_INLINE void tile_set(struct tile *restrict product, double weight,
                          const struct tile *restrict tile) {
#pragma GCC unroll 32
    for (size_t column = 0; column < TILE_WIDTH; column++)
        product->at[column] = weight * tile->at[column];
}

TILE_INLINE void tile_add(struct tile *restrict sum, double weight,
                          const struct tile *restrict tile) {
#pragma GCC unroll 32
    for (size_t column = 0; column < TILE_WIDTH; column++)
        sum->at[column] += weight * tile->at[column];
}

static inline size_t tile_count(size_t dimension) {
    return (dimension + TILE_WIDTH - 1) / TILE_WIDTH;
}

// How many of a tile's columns are part of the vector: all, except in the last.
static inline size_t tile_columns(size_t dimension, size_t tile) {
    size_t left = dimension - tile * TILE_WIDTH;
    return left < TILE_WIDTH ? left : TILE_WIDTH;
}

#endif
