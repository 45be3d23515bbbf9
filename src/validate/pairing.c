#include "validate/pairing.h"

#include <string.h>

static void aim(const struct pairing *pairing, struct pair *pair, uint64_t address) {
    const struct captured_memory *memory = capture_find_memory(pairing->launch, address);
    if (!memory || pair->is_found) return;
    *pair = (struct pair){pair->array, true, (uint32_t)(memory - pairing->launch->memories),
                          (int64_t)(address - memory->base), false};
}

static uint64_t address_of(const struct pairing *pairing, const struct pair *pair) {
    return pairing->launch->memories[pair->memory].base + (uint64_t)pair->origin;
}

static uint64_t translate(const void *context, uint64_t pointer) {
    const struct pairing *pairing = context;
    const struct arrays *arrays = &pairing->expectation->arrays;
    // A pointer may lie just past the end of its array.
    const struct array *array = arrays_at(arrays, pointer) ?: arrays_at(arrays, pointer - 1);
    const struct pair *pair = array ? &pairing->pairs.items[array - arrays->list.items] : NULL;
    return pair && pair->is_found ? address_of(pairing, pair) + (pointer - array->pointer) : 0;
}

struct comparison pairing_inputs(const struct pairing *pairing, const struct pair *pair) {
    const struct expectation *expectation = pairing->expectation;
    const struct array *array = pair->array;
    return (struct comparison){
        .extent = expectation_extent(expectation, array, MARK_READ),
        .expected = expectation_source(expectation, array,
                                       &expectation->launch->memories[array->memory].before),
        .actual = {.blob = &pairing->launch->memories[pair->memory].before, .origin = pair->origin},
        .equal_nan = true,
        .translate = translate,
        .context = pairing,
    };
}

struct comparison pairing_outputs(const struct pairing *pairing, const struct pair *pair,
                                  struct replayer *replayer, bool varied) {
    const struct expectation *expectation = pairing->expectation;
    const struct array *array = pair->array;
    const struct blob *expected = varied ? &expectation->varied[array->memory]
                                         : &expectation->launch->memories[array->memory].after;
    return (struct comparison){
        .extent = expectation_extent(expectation, array, MARK_WRITTEN),
        .expected = expectation_source(expectation, array, expected),
        .actual = {.replayer = replayer, .memory = pair->memory, .origin = pair->origin},
        .survey = varied ? &array->varied_outputs : &array->outputs,
        .skips_infinite = varied,
        .translate = translate,
        .context = pairing,
    };
}

static bool begin(struct pairing *pairing, const struct expectation *expectation,
                  const struct captured_launch *launch, struct error *error) {
    *pairing = (struct pairing){.expectation = expectation, .launch = launch};
    ARRAY_EACH (array, &expectation->arrays.list)
        if (!ARRAY_PUSH(&pairing->pairs, (struct pair){.array = array}))
            return FAIL_NO_MEMORY(error);
    return true;
}

bool pairing_with_itself(struct pairing *pairing, const struct expectation *expectation,
                         struct error *error) {
    if (!begin(pairing, expectation, expectation->launch, error)) return false;
    ARRAY_EACH (pair, &pairing->pairs) aim(pairing, pair, pair->array->pointer);
    return true;
}

enum likeness { LIKE_NAME, LIKE_PLACE_IN_STRUCT, LIKE_ORDER, LIKENESS_COUNT };

static bool are_alike(const struct pairing *pairing, const struct root *wanted,
                      const struct root *own, enum likeness likeness) {
    if (likeness == LIKE_NAME) return wanted->is_named && strcmp(wanted->name, own->name) == 0;
    if (likeness == LIKE_PLACE_IN_STRUCT)
        return strchr(wanted->number, '+') && strcmp(wanted->number, own->number) == 0;
    bool has_spare = pairing->arrays.roots.count > pairing->expectation->arrays.roots.count;
    return !has_spare || !pairing->arrays.list.items[own->array].is_scratch;
}

static bool pair_roots(struct pairing *pairing, struct arena *arena) {
    const struct arrays *wanted = &pairing->expectation->arrays, *own = &pairing->arrays;
    bool *is_paired = ARENA_NEW(arena, bool, wanted->roots.count + own->roots.count + 1);
    if (!is_paired) return false;
    bool *is_taken = is_paired + wanted->roots.count;
    for (enum likeness likeness = 0; likeness < LIKENESS_COUNT; likeness++)
        for (size_t at = 0; at < wanted->roots.count; at++)
            for (size_t other = 0; !is_paired[at] && other < own->roots.count; other++) {
                const struct root *root = &wanted->roots.items[at],
                                  *match = &own->roots.items[other];
                if (is_taken[other] || !are_alike(pairing, root, match, likeness)) continue;
                is_paired[at] = is_taken[other] = true;
                aim(pairing, &pairing->pairs.items[root->array],
                    own->list.items[match->array].pointer);
            }
    return true;
}

static bool pair_other(struct pairing *pairing, struct pair *pair, struct error *error) {
    const struct array *array = pair->array;
    if (array->parent == NO_ARRAY) {
        ARRAY_EACH (own, &pairing->arrays.list)
            if (memory_is_variable(&pairing->launch->memories[own->memory]) &&
                strcmp(own->name, array->name) == 0)
                aim(pairing, pair, own->pointer);
        return true;
    }
    const struct pair *parent = &pairing->pairs.items[array->parent];
    uint64_t pointer = 0;
    if (parent->is_found &&
        !blob_read(&pairing->launch->memories[parent->memory].before,
                   parent->origin + array->offset, &pointer, sizeof pointer, error))
        return false;
    aim(pairing, pair, pointer);
    return true;
}

// A variable that the reference has too is free to hold a copy, unless it is an output.
static bool is_spoken_for(const struct pairing *pairing, const struct array *own) {
    ARRAY_EACH (pair, &pairing->pairs)
        if (pair->is_found && address_of(pairing, pair) == own->pointer &&
            (pair->array->argument != NO_ARRAY || pair->array->written_bytes))
            return true;
    return false;
}

// When an input is varied, so must be its copies.
static bool pair_copies(struct pairing *pairing, struct error *error) {
    ARRAY_EACH (own, &pairing->arrays.list) {
        if (own->parent != NO_ARRAY || is_spoken_for(pairing, own)) continue;
        ARRAY_EACH (array, &pairing->expectation->arrays.list) {
            if (!array->is_varied || array->written_bytes || array->read.end > own->bounds.end)
                continue;
            struct pair pair = {.array = array};
            aim(pairing, &pair, own->pointer);
            struct comparison comparison = pairing_inputs(pairing, &pair);
            struct difference difference;
            if (!compare_arrays(&comparison, &difference, error)) return false;
            if (difference.count) continue;
            if (!ARRAY_PUSH(&pairing->pairs, pair)) return FAIL_NO_MEMORY(error);
            break;
        }
    }
    return true;
}

bool pairing_make(struct pairing *pairing, const struct expectation *expectation,
                  const struct captured_launch *launch, const struct signature *signature,
                  const struct rules *rules, struct arena *arena, struct error *error) {
    if (!begin(pairing, expectation, launch, error) ||
        !arrays_find(&pairing->arrays, launch, signature, NULL, rules, arena, error))
        return false;
    if (!pair_roots(pairing, arena)) return FAIL_NO_MEMORY(error);
    ARRAY_EACH (pair, &pairing->pairs)
        if (!pair->is_found && !pair_other(pairing, pair, error)) return false;
    return !expectation->varied || pair_copies(pairing, error);
}

void pairing_free(struct pairing *pairing) {
    arrays_free(&pairing->arrays);
    ARRAY_FREE(&pairing->pairs);
}
