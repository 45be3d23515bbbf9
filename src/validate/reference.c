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
    double bytes = array->layout->field_count ? scalars[array->layout->fields->scalar].bytes : 1;
    struct leniency leniency = {.given = reference->rules->tolerance,
                                .depth = expectation->inputs * bytes / (double)array->written_bytes,
                                .factor = 1,
                                .is_for_varied = varied};
    return compare_survey(&extent, &expected, &leniency, &reference->arena,
                          varied ? &array->varied_outputs : &array->outputs, error);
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

static bool try_reordering(struct reference *reference, struct expectation *expectation,
                           const struct pairing *pairing, struct error *error) {
    struct replayer *plain = &reference->replays.reference;
    struct staging staging = {.pairing = pairing, .poisons = true};
    const struct array *changed = NULL;
    if (expectation->launch->runner != RUNNER_EMULATOR) return true;
    plain->seconds = 2 + 20 * expectation->seconds;
    bool ran = staging_write(&staging, plain, error) && replayer_launch_unkindly(plain, error);
    if (ran ? !reference_find_change(reference, &staging, &changed, error)
            : plain->trouble == TROUBLE_OWN)
        return false;
    if (!(expectation->bears_reordering = ran && !changed))
        judgement_remark(reference->document,
                         "the reference's results depend on the order of its warps, or on shared "
                         "memory that it never wrote. On a GPU they may change from run to run");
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

static bool choose_varied(struct reference *reference, const struct expectation *expectation,
                          struct array *array, struct error *error) {
    array->is_varied = array->argument != NO_ARRAY && !array->is_ignored &&
                       has_floats(array->layout) && array->read_bytes >= LEAST_VARIED_BYTES;
    if (!array->is_varied || array->written_bytes) return true;
    struct extent extent = expectation_extent(expectation, array, MARK_READ);
    struct source before = expectation_source(expectation, array,
                                              &expectation->launch->memories[array->memory].before);
    struct survey survey;
    if (!compare_survey(&extent, &before, &(struct leniency){.factor = 1}, &reference->arena,
                        &survey, error))
        return false;
    array->is_blank = survey.is_zero;
    return true;
}

// It leaves `varied` NULL if the reference fails, or if signs take it outside its domain.
static bool try_variation(struct reference *reference, struct expectation *expectation,
                          const struct pairing *pairing, struct error *error) {
    const struct captured_launch *launch = expectation->launch;
    struct replayer *plain = &reference->replays.reference;
    plain->seconds = 2 + 20 * expectation->seconds;
    if (!reference_replay(reference, &(struct staging){pairing, true, true, NULL}, error))
        return plain->trouble != TROUBLE_OWN;
    if (!(expectation->varied = ARENA_NEW(&reference->arena, struct blob, launch->memory_count)))
        return FAIL_NO_MEMORY(error);
    for (uint32_t at = 0; at < launch->memory_count; at++)
        if (!keep_varied(reference, expectation, at, error)) return false;
    bool is_spoilt = false;
    ARRAY_EACH (array, &expectation->arrays.list) {
        if (!reference_survey(reference, expectation, array, true, error)) return false;
        is_spoilt |= array->outputs.is_finite && !array->varied_outputs.is_finite;
    }
    if (is_spoilt && expectation->varies_signs) expectation->varied = NULL;
    return true;
}

static bool vary(struct reference *reference, struct expectation *expectation,
                 const struct pairing *pairing, struct error *error) {
    bool any = false;
    ARRAY_EACH (array, &expectation->arrays.list) {
        if (!choose_varied(reference, expectation, array, error)) return false;
        any |= array->is_varied;
    }
    for (int attempt = 0; any && attempt < 2 && !expectation->varied; attempt++) {
        expectation->varies_signs = !attempt;
        if (!try_variation(reference, expectation, pairing, error)) return false;
    }
    if (any && !expectation->varied)
        judgement_remark(reference->document,
                         "the inputs were not varied, since the reference then fails");
    return true;
}

// Whether a kernel that does nothing would fail.
static bool find_demand(struct reference *reference, const struct expectation *expectation,
                        struct error *error) {
    ARRAY_EACH (array, &expectation->arrays.list) {
        if (reference->demands_work || !array_is_output(array)) continue;
        const struct captured_memory *memory = &expectation->launch->memories[array->memory];
        struct comparison comparison = {
            .extent = expectation_extent(expectation, array, MARK_WRITTEN),
            .expected = expectation_source(expectation, array, &memory->after),
            .actual = expectation_source(expectation, array, &memory->before),
            .equal_nan = true};
        struct difference difference = {0};
        reference->demands_work =
            (expectation->varied && array->is_varied) ||
            (!array->is_unpoisoned && array->read_bytes < array->written_bytes);
        if (!reference->demands_work && !compare_arrays(&comparison, &difference, error))
            return false;
        reference->demands_work |= difference.count != 0;
    }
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
                try_reordering(reference, expectation, &pairing, error) &&
                (!reference->rules->varies || vary(reference, expectation, &pairing, error)) &&
                find_demand(reference, expectation, error);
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
