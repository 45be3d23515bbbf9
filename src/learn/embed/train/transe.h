// TransE (Bordes et al., 2013): vectors for entities and relations such that head + relation lies
// near tail for the triplets that occur, and farther by a margin for those that do not. It knows
// nothing of IR. The same triplets and settings give the same bits.
#ifndef KERNHONE_LEARN_EMBED_TRAIN_TRANSE_H
#define KERNHONE_LEARN_EMBED_TRAIN_TRANSE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct triplet {
    uint32_t head, relation, tail;
    uint64_t count; // how often it occurs
};

// Each triplet is listed once.
struct facts {
    const struct triplet *triplets;
    size_t count;
    uint32_t entity_count, relation_count;
};

struct transe_settings {
    size_t dimension;
    uint64_t epochs; // each draws as many triplets as are listed
    double margin, learning_rate;
    uint64_t seed;
};

// How well a model that never saw a tenth of the triplets ranks their tails, among the entities
// that occur and that are not other true tails.
struct transe_score {
    size_t held_out;                                // with none, the rest is not set
    double reciprocal_rank, chance_reciprocal_rank; // means
    double in_first_ten;                            // a share
};

// Gives a row of length 1 for each entity, for the caller to free. An entity that does not occur
// keeps the random direction that it started with.
double *transe_train(const struct facts *facts, const struct transe_settings *settings,
                     struct error *error);

// Trains once more, to measure it.
bool transe_evaluate(const struct facts *facts, const struct transe_settings *settings,
                     struct transe_score *score, struct error *error);

#endif
