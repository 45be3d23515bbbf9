#include "validate/reference.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/hash.h"
#include "validate/judgement.h"
#include "validate/turns.h"

// Without --timeout. A launch that ended in its program can hang here only if it waited for the
// host.
enum { REPLAY_SECONDS = 600 };
// A shorter input is more likely coefficients, which a candidate may have built in.
enum { LEAST_VARIED_BYTES = 256 };
// Varied inputs show mistakes as large as the values themselves, and may round worse than the
// program's.
#define VARIED_LENIENCY 4

static uint64_t hash_blob(uint64_t hash, const struct blob *blob) {
    hash = hash_bytes(hash, &blob->size, sizeof blob->size);
    return hash_bytes(hash + (uintptr_t)blob->file, blob->chunks,
                      blob_chunk_count(blob->size) * sizeof *blob->chunks);
}

uint64_t launch_identity(const struct captured_launch *launch) {
    uint64_t hash = hash_blob(hash_string(0, launch->texts[TEXT_SYMBOL]), &launch->code);
    hash = hash_bytes(hash_bytes(hash, &launch->shape, sizeof launch->shape), launch->arguments,
                      launch->argument_bytes);
    for (uint32_t at = 0; at < launch->memory_count; at++)
        hash = hash_blob(hash_bytes(hash, &launch->memories[at].base, sizeof(uint64_t)),
                         &launch->memories[at].before);
    return hash;
}

bool reference_replay(struct reference *reference, const struct staging *staging,
                      struct error *error) {
    struct replayer *plain = &reference->replays.reference;
    if (!staging_write(staging, plain, error)) return false;
    double started = now_seconds();
    if (!replayer_launch(plain, error)) return false;
    struct expectation *expectation = (struct expectation *)staging->pairing->expectation;
    if (!expectation->seconds) expectation->seconds = now_seconds() - started;
    return true;
}

bool reference_find_change(struct reference *reference, const struct staging *staging,
                           const struct array **changed, struct error *error) {
    *changed = NULL;
    ARRAY_EACH (pair, &staging->pairing->pairs) {
        if (!array_is_output(pair->array)) continue;
        struct comparison comparison =
            pairing_outputs(staging->pairing, pair, &reference->replays.reference, false);
        struct difference difference;
        comparison.equal_nan = true;
        if (!compare_arrays(&comparison, &difference, error)) return false;
        if (difference.count) return (*changed = pair->array);
    }
    return true;
}

bool reference_survey(struct reference *reference, struct expectation *expectation,
                      struct array *array, bool varied, struct error *error) {
    if (!array_is_output(array)) return true;
    struct extent extent = expectation_extent(expectation, array, MARK_WRITTEN);
    struct source expected =
        expectation_source(expectation, array,
                           varied ? &expectation->varied[array->memory]
                                  : &expectation->launch->memories[array->memory].after);
    struct leniency leniency = {varied ? (struct tolerance){-1, -1} : reference->rules->tolerance,
                                expectation->depth, varied ? VARIED_LENIENCY : 1};
    struct survey *survey = varied ? &array->varied_outputs : &array->outputs;
    if (!compare_survey(&extent, &expected, &leniency, &reference->arena, survey, error))
        return false;
    // What the user allows, varied inputs allow too.
    for (size_t at = 0; varied && at < array->layout->field_count; at++) {
        struct tolerance *own = &survey->tolerances[at], given = reference->rules->tolerance;
        if (!own->rtol) continue;
        if (given.rtol > own->rtol)
            *own = (struct tolerance){own->atol * given.rtol / own->rtol, given.rtol};
        own->atol = MOST(own->atol, given.atol);
    }
    return true;
}

// A reference that does not repeat itself can judge nothing.
static bool check_replay(struct reference *reference, struct expectation *expectation,
                         const struct pairing *pairing, struct error *error) {
    struct staging staging = {.pairing = pairing, .poisons = true};
    const struct array *changed = NULL;
    for (int attempt = 0; attempt < 2; attempt++, staging.poisons = false) {
        bool ran = reference_replay(reference, &staging, error);
        if (!ran && (!staging.poisons || reference->replays.reference.trouble == TROUBLE_OWN))
            return false;
        if (ran && !reference_find_change(reference, &staging, &changed, error)) return false;
        if (ran && !changed) break;
    }
    if (changed && !changed->type_source)
        return FAIL(
            error,
            "%s differs when it runs again, and its type is unknown. Give it, as in --arg %s=float",
            SPOKEN(changed->name), changed->name);
    if (changed)
        return FAIL(error,
                    "%s differs when it runs again. It has a race, or depends on the order of "
                    "atomics or on more than its "
                    "memory, such as a texture. Widen --rtol and --atol, or give --ignore %s",
                    SPOKEN(changed->name), changed->name);
    if (staging.poisons) return true;
    judgement_remark(
        reference->document,
        "the reference's outputs were not poisoned, since its own results then change. A candidate "
        "need not write what was right already");
    ARRAY_EACH (array, &expectation->arrays.list) array->is_unpoisoned = true;
    return true;
}

// Variation --------------------------------------------------------------------------------------

static bool has_floats(const struct layout *layout) {
    for (size_t at = 0; at < layout->field_count; at++)
        if (scalar_is_float(layout->fields[at].scalar)) return true;
    return false;
}

static bool keep_varied(struct reference *reference, struct expectation *expectation,
                        uint32_t memory, struct error *error) {
    static char window[WINDOW_BYTES];
    struct blob *kept = &expectation->varied[memory];
    bool has_output = false;
    ARRAY_EACH (array, &expectation->arrays.list)
        has_output |= array->memory == memory && array_is_output(array);
    if (!blob_make(kept, reference->store, expectation->launch->memories[memory].size,
                   &reference->arena, error))
        return false;
    for (uint64_t at = 0; has_output && at < kept->size; at += WINDOW_BYTES) {
        size_t size = LEAST(kept->size - at, WINDOW_BYTES);
        if (!blob_is_blank(&expectation->marks[memory], (int64_t)at, size) &&
            (!replayer_read(&reference->replays.reference, memory, (int64_t)at, window, size,
                            error) ||
             !blob_write(kept, at, window, size, error)))
            return false;
    }
    return true;
}

static bool vary(struct reference *reference, struct expectation *expectation,
                 const struct pairing *pairing, struct error *error) {
    const struct captured_launch *launch = expectation->launch;
    bool any = false;
    ARRAY_EACH (array, &expectation->arrays.list)
        any |= array->is_varied = array->argument != NO_ARRAY && !array->is_ignored &&
                                  has_floats(array->layout) &&
                                  array->read_bytes >= LEAST_VARIED_BYTES;
    if (!any) return true;
    struct replayer *plain = &reference->replays.reference;
    plain->seconds = 2 + 20 * expectation->seconds;
    if (!reference_replay(reference, &(struct staging){pairing, true, true, NULL}, error)) {
        judgement_remark(reference->document,
                         "the inputs were not varied, since the reference then fails");
        return plain->trouble != TROUBLE_OWN;
    }
    if (!(expectation->varied = ARENA_NEW(&reference->arena, struct blob, launch->memory_count)))
        return FAIL_NO_MEMORY(error);
    for (uint32_t at = 0; at < launch->memory_count; at++)
        if (!keep_varied(reference, expectation, at, error)) return false;
    ARRAY_EACH (array, &expectation->arrays.list)
        if (!reference_survey(reference, expectation, array, true, error)) return false;
    return true;
}

// Each launch ------------------------------------------------------------------------------------

static bool study(struct reference *reference, struct expectation *expectation,
                  struct error *error) {
    reference->replays.reference.seconds = reference->rules->timeout ?: REPLAY_SECONDS;
    struct pairing pairing = {0};
    bool done = (expectation->signature =
                     signature_find(&reference->signatures, expectation->launch, error)) &&
                footprint_take(reference, expectation, error) &&
                pairing_with_itself(&pairing, expectation, error) &&
                check_replay(reference, expectation, &pairing, error) &&
                (!reference->rules->varies || vary(reference, expectation, &pairing, error));
    pairing_free(&pairing);
    ARRAY_EACH (array, &expectation->arrays.list)
        if (done && array_is_output(array))
            judgement_describe_output(reference->document, array->name, array->layout,
                                      array->type_source, &array->outputs);
    return done;
}

bool reference_study(struct reference *reference, struct error *error) {
    const struct capture *capture = reference->capture;
    reference->expectations =
        ARENA_NEW(&reference->arena, struct expectation *, capture->launches.count);
    if (!reference->expectations) return FAIL_NO_MEMORY(error);
    replays_serve(&reference->replays, &reference->replays.reference, capture, NULL);
    ARRAY_EACH (launch, &capture->launches) {
        uint64_t identity = launch_identity(launch);
        struct expectation **slot = &reference->expectations[launch - capture->launches.items];
        if ((*slot = map_get(&reference->distinct, identity))) continue;
        if (!(launch->flags & LAUNCH_HAS_AFTER))
            return FAIL(error, "its capture lacks its results");
        if (!(*slot = ARENA_NEW(&reference->arena, struct expectation, 1)) ||
            !map_put(&reference->distinct, identity, *slot))
            return FAIL_NO_MEMORY(error);
        (*slot)->launch = launch;
        turn_to_work();
        bool studied = study(reference, *slot, error);
        turn_end();
        if (!studied)
            return FAIL(error, "in a replay of launch %" PRIu64 ": %s", launch->number,
                        error->message);
    }
    bool will_be_timed =
        reference->rules->times && capture->launches.items->runner != RUNNER_EMULATOR;
    replays_release(&reference->replays, will_be_timed ? NULL : &reference->replays.reference);
    return true;
}

void reference_close(struct reference *reference) {
    replays_close(&reference->replays);
    MAP_EACH (entry, &reference->distinct)
        arrays_free(&((struct expectation *)entry->value)->arrays);
    map_free(&reference->distinct);
    signatures_free(&reference->signatures);
    arena_release(&reference->arena);
}
