#include "learn/embed/train/transe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"
#include "learn/embed/tile.h"

enum { HELD_OUT_EVERY = 10, CORRUPTION_TRIES = 8 };

struct model {
    const struct transe_settings *settings;
    struct arena arena;
    uint64_t random;

    struct triplet *triplets; // shuffled; the first `training_count` are trained on
    size_t training_count;
    double *cumulative_weight; // of those
    struct map known;          // those, by key_of
    uint32_t *occurring, occurring_count;

    // Rows of `width` tiles. The columns past the dimension stay zero.
    size_t width;
    struct tile *entities, *relations, *true_gap, *false_gap;
};

// SplitMix64.
static uint64_t random_bits(struct model *model) {
    uint64_t bits = model->random += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

static double random_fraction(struct model *model) {
    return (double)(random_bits(model) >> 11) * 0x1p-53;
}

static uint64_t key_of(const struct triplet *triplet) {
    return (uint64_t)triplet->head << 40 | (uint64_t)triplet->tail << 16 | triplet->relation;
}

TILE_INLINE double length_of(const struct tile *row, size_t width) {
    struct tile squares = {0};
    for (size_t tile = 0; tile < width; tile++)
        for (size_t column = 0; column < TILE_WIDTH; column++)
            squares.at[column] += row[tile].at[column] * row[tile].at[column];
    double sum = 0;
    for (size_t column = 0; column < TILE_WIDTH; column++) sum += squares.at[column];
    return sqrt(sum);
}

WIDE_VECTORS static void normalise(struct tile *row, size_t width) {
    double length = length_of(row, width), factor = length > 0 ? 1 / length : 0;
    for (size_t tile = 0; tile < width; tile++)
        for (size_t column = 0; column < TILE_WIDTH; column++) row[tile].at[column] *= factor;
}

static struct tile *random_rows(struct model *model, size_t count) {
    struct tile *rows = ARENA_NEW(&model->arena, struct tile, count * model->width);
    for (size_t row = 0; rows && row < count; row++) {
        struct tile *tiles = &rows[row * model->width];
        for (size_t at = 0; at < model->settings->dimension; at++)
            tiles[at / TILE_WIDTH].at[at % TILE_WIDTH] = 2 * random_fraction(model) - 1;
        normalise(tiles, model->width);
    }
    return rows;
}

static bool learn_triplets(struct model *model, const struct facts *facts) {
    bool *occurs = ARENA_NEW(&model->arena, bool, facts->entity_count);
    if (!occurs) return false;
    double total = 0;
    for (size_t at = 0; at < model->training_count; at++) {
        struct triplet *triplet = &model->triplets[at];
        // Loads and stores outnumber atomics by millions, and would leave those untrained.
        model->cumulative_weight[at] = total += sqrt(sqrt((double)triplet->count));
        occurs[triplet->head] = occurs[triplet->tail] = true;
        if (!map_put(&model->known, key_of(triplet), triplet)) return false;
    }
    for (uint32_t entity = 0; entity < facts->entity_count; entity++)
        if (occurs[entity]) model->occurring[model->occurring_count++] = entity;
    return true;
}

static bool start_model(struct model *model, const struct facts *facts, size_t held_out) {
    struct arena *arena = &model->arena;
    model->random = model->settings->seed;
    model->width = tile_count(model->settings->dimension);
    model->training_count = facts->count - held_out;
    model->entities = random_rows(model, facts->entity_count);
    model->relations = random_rows(model, facts->relation_count);
    model->true_gap = ARENA_NEW(arena, struct tile, model->width);
    model->false_gap = ARENA_NEW(arena, struct tile, model->width);
    model->triplets = ARENA_NEW(arena, struct triplet, facts->count);
    model->cumulative_weight = ARENA_NEW(arena, double, facts->count);
    model->occurring = ARENA_NEW(arena, uint32_t, facts->entity_count);
    if (!model->entities || !model->relations || !model->true_gap || !model->false_gap ||
        !model->triplets || !model->cumulative_weight || !model->occurring)
        return false;
    for (size_t at = 0; at < facts->count; at++) {
        size_t other = random_bits(model) % (at + 1);
        model->triplets[at] = model->triplets[other];
        model->triplets[other] = facts->triplets[at];
    }
    return learn_triplets(model, facts);
}

static void free_model(struct model *model) {
    map_free(&model->known);
    arena_release(&model->arena);
}

static const struct triplet *draw_triplet(struct model *model) {
    size_t low = 0, high = model->training_count - 1;
    double mark = random_fraction(model) * model->cumulative_weight[high];
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (model->cumulative_weight[middle] > mark)
            high = middle;
        else
            low = middle + 1;
    }
    return &model->triplets[low];
}

// Changes the head or the tail, to make a triplet that does not occur. False if it finds none.
static bool corrupt(struct model *model, const struct triplet *original, struct triplet *result) {
    for (int try = 0; try < CORRUPTION_TRIES; try++) {
        uint64_t bits = random_bits(model);
        *result = *original;
        *(bits & 1 ? &result->head : &result->tail) =
            model->occurring[(bits >> 1) % model->occurring_count];
        if (!map_get(&model->known, key_of(result))) return true;
    }
    return false;
}

// Sets `gap` to head + relation - tail, and gives its length.
WIDE_VECTORS static double measure(const struct model *model, const struct triplet *triplet,
                                   struct tile *gap) {
    size_t width = model->width;
    for (size_t tile = 0; tile < width; tile++) {
        tile_set(&gap[tile], 1, &model->entities[triplet->head * width + tile]);
        tile_add(&gap[tile], 1, &model->relations[triplet->relation * width + tile]);
        tile_add(&gap[tile], -1, &model->entities[triplet->tail * width + tile]);
    }
    return length_of(gap, width);
}

// Widens the gap by `amount` times itself, in each of the three vectors.
WIDE_VECTORS static void widen(struct model *model, const struct triplet *triplet,
                               const struct tile *gap, double amount) {
    size_t width = model->width;
    for (size_t tile = 0; tile < width; tile++) {
        tile_add(&model->entities[triplet->head * width + tile], amount, &gap[tile]);
        tile_add(&model->relations[triplet->relation * width + tile], amount, &gap[tile]);
        tile_add(&model->entities[triplet->tail * width + tile], -amount, &gap[tile]);
    }
    normalise(&model->entities[triplet->head * width], width);
    normalise(&model->entities[triplet->tail * width], width);
}

// Stochastic gradient descent on the margin loss, at a rate that falls to zero.
static void descend(struct model *model) {
    const struct transe_settings *settings = model->settings;
    uint64_t steps = settings->epochs * model->training_count;
    for (uint64_t step = 0; step < steps; step++) {
        const struct triplet *real = draw_triplet(model);
        struct triplet invented;
        if (!corrupt(model, real, &invented)) continue;
        double near = measure(model, real, model->true_gap);
        double far = measure(model, &invented, model->false_gap);
        if (near + settings->margin <= far) continue;
        double rate = settings->learning_rate * (1 - (double)step / (double)steps);
        if (near > 0) widen(model, real, model->true_gap, -rate / near);
        if (far > 0) widen(model, &invented, model->false_gap, rate / far);
    }
}

double *transe_train(const struct facts *facts, const struct transe_settings *settings,
                     struct error *error) {
    struct model model = {.settings = settings};
    double *rows = NULL;
    if (start_model(&model, facts, 0) &&
        (rows = calloc(facts->entity_count, settings->dimension * sizeof *rows))) {
        descend(&model);
        for (size_t entity = 0; entity < facts->entity_count; entity++)
            memcpy(rows + entity * settings->dimension, &model.entities[entity * model.width],
                   settings->dimension * sizeof *rows);
    } else {
        error_set(error, "out of memory");
    }
    free_model(&model);
    return rows;
}

static void score_triplet(struct model *model, const struct triplet *triplet,
                          struct transe_score *score) {
    double distance = measure(model, triplet, model->true_gap), harmonic = 1;
    size_t rank = 1, contenders = 1;
    for (uint32_t at = 0; at < model->occurring_count; at++) {
        struct triplet rival = *triplet;
        rival.tail = model->occurring[at];
        if (map_get(&model->known, key_of(&rival))) continue;
        harmonic += 1.0 / (double)++contenders;
        rank += measure(model, &rival, model->false_gap) <= distance;
    }
    double share = 1.0 / (double)score->held_out;
    score->reciprocal_rank += share / (double)rank;
    score->chance_reciprocal_rank += share * harmonic / (double)contenders;
    score->in_first_ten += rank <= 10 ? share : 0;
}

bool transe_evaluate(const struct facts *facts, const struct transe_settings *settings,
                     struct transe_score *score, struct error *error) {
    *score = (struct transe_score){.held_out = facts->count / HELD_OUT_EVERY};
    struct model model = {.settings = settings};
    bool ready = start_model(&model, facts, score->held_out);
    if (ready) descend(&model);
    for (size_t at = model.training_count; ready && at < facts->count; at++)
        ready = map_put(&model.known, key_of(&model.triplets[at]), &model.triplets[at]);
    for (size_t at = model.training_count; ready && at < facts->count; at++)
        score_triplet(&model, &model.triplets[at], score);
    free_model(&model);
    return ready || FAIL_NO_MEMORY(error);
}
