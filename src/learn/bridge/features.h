// The features of the next question. Their memory is kept from one question to the next, so a
// compiler that asks thousands allocates only for the first few. A zeroed struct is empty.
#ifndef KERNHONE_BRIDGE_FEATURES_H
#define KERNHONE_BRIDGE_FEATURES_H

#include "learn/bridge/runner.h"

struct stored_feature {
    uint64_t name_hash;
    size_t name_at, values_at; // in `bytes`, which moves as it grows
};

struct features {
    ARRAY(struct tensor) tensors;
    ARRAY(struct stored_feature) stored;
    struct text bytes;
    bool faulty;
    struct error fault; // the first
};

// Checks and copies a feature. All of them together may take `limit` bytes.
void features_put(struct features *features, const char *name, enum kernhone_type type,
                  const void *values, size_t rank, const size_t *shape, size_t limit);

// Gives them to a question, or reports the first fault. They last until the next is put.
bool features_take(struct features *features, struct question *question, struct error *error);

// Forgets them, and any fault.
void features_clear(struct features *features);
void features_free(struct features *features);

#endif
