// A collector marks each byte that the reference's replay touches. Where none can see everything
// (on AMD GPUs, and for NVIDIA's tensor copies) the rest is found by experiment: an array is
// poisoned whole, and if the results stay right, then what has lost its poison was written and not
// read.
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "validate/judgement.h"
#include "validate/reference.h"

enum { MOST_EXPERIMENTS = 64, WATCH_SECONDS = 60 };

static struct {
    uint8_t marks[WINDOW_BYTES], before[WINDOW_BYTES], after[WINDOW_BYTES];
} buffers;

struct work {
    struct reference *reference;
    struct expectation *expectation;
    struct error *error;
};

// Changes the marks of some bytes, which `at` places in their memory.
typedef bool editor(const struct work *work, const struct array *array, int64_t at, uint8_t *marks,
                    size_t size);

static bool edit_marks(const struct work *work, const struct array *array, editor *edit) {
    struct blob *marks = &work->expectation->marks[array->memory];
    int64_t origin = array_origin(work->expectation->launch, array);
    int64_t begin = origin + array->bounds.begin, end = origin + array->bounds.end;
    for (int64_t at = begin / CHUNK_BYTES * CHUNK_BYTES; at < end; at += CHUNK_BYTES) {
        size_t size = LEAST(marks->size - (uint64_t)at, CHUNK_BYTES);
        int64_t from = MOST(at, begin), to = LEAST(at + CHUNK_BYTES, end);
        if (!blob_read(marks, at, buffers.marks, size, work->error) ||
            !edit(work, array, from, buffers.marks + (from - at), (size_t)(to - from)) ||
            !blob_write(marks, (uint64_t)at, buffers.marks, size, work->error))
            return false;
    }
    return true;
}

// Gives the marks of all the bytes together.
static uint8_t all_marks(const uint8_t *marks, size_t size) {
    uint8_t all = 0;
    for (size_t at = 0; at < size; at++) all |= marks[at];
    return all;
}

static void widen_bounds(struct bounds *bounds, uint64_t *bytes, enum mark mark, int64_t offset,
                         size_t size) {
    uint32_t count = 0;
    for (size_t at = 0; at < size; at++) count += (buffers.marks[at] & mark) != 0;
    if (!count) return;
    size_t first = 0, end = size;
    while (!(buffers.marks[first] & mark)) first++;
    while (!(buffers.marks[end - 1] & mark)) end--;
    if (!*bytes) bounds->begin = offset + (int64_t)first;
    bounds->end = offset + (int64_t)end;
    *bytes += count;
}

static bool tally(const struct work *work, struct array *array) {
    const struct blob *marks = &work->expectation->marks[array->memory];
    int64_t origin = array_origin(work->expectation->launch, array);
    array->read_bytes = array->written_bytes = 0;
    array->read = array->written = (struct bounds){0, 0};
    for (int64_t at = array->bounds.begin; at < array->bounds.end; at += WINDOW_BYTES) {
        size_t size = (size_t)LEAST(array->bounds.end - at, WINDOW_BYTES);
        if (blob_is_blank(marks, origin + at, size)) continue;
        if (!blob_read(marks, origin + at, buffers.marks, size, work->error)) return false;
        widen_bounds(&array->read, &array->read_bytes, MARK_READ, at, size);
        widen_bounds(&array->written, &array->written_bytes, MARK_WRITTEN, at, size);
    }
    return true;
}

// What the collector saw -------------------------------------------------------------------------

// What changed in the program was written, whether or not that was seen.
static bool mark_memory(const struct work *work, uint32_t index, struct replayer *watcher) {
    const struct captured_memory *memory = &work->expectation->launch->memories[index];
    struct blob *marks = &work->expectation->marks[index];
    if (!blob_make(marks, work->reference->store, memory->size, &work->reference->arena,
                   work->error))
        return false;
    for (uint64_t at = 0; at < memory->size; at += WINDOW_BYTES) {
        size_t size = LEAST(memory->size - at, WINDOW_BYTES);
        if (!watcher)
            memset(buffers.marks, 0, size);
        else if (!replayer_read_marks(watcher, index, at, buffers.marks, size, work->error))
            return false;
        uint8_t everywhere = MARK_WRITTEN;
        for (size_t byte = 0; byte < size; byte++) everywhere &= buffers.marks[byte];
        if (!everywhere && memcmp(memory->before.chunks + at / CHUNK_BYTES,
                                  memory->after.chunks + at / CHUNK_BYTES,
                                  blob_chunk_count(size) * sizeof *memory->before.chunks) != 0) {
            if (!blob_read(&memory->before, (int64_t)at, buffers.before, size, work->error) ||
                !blob_read(&memory->after, (int64_t)at, buffers.after, size, work->error))
                return false;
            for (size_t byte = 0; byte < size; byte++)
                buffers.marks[byte] |=
                    buffers.before[byte] != buffers.after[byte] ? MARK_WRITTEN : 0;
        }
        if (!blob_write(marks, at, buffers.marks, size, work->error)) return false;
    }
    return true;
}

// Gives the worker that holds the marks. On a GPU that may fail, or be too slow, and it gives NULL.
static bool watch(const struct work *work, struct replayer **watcher) {
    struct reference *reference = work->reference;
    struct expectation *expectation = work->expectation;
    if (!(*watcher = reference->replays.watcher)) return true;
    struct pairing plain = {.expectation = expectation, .launch = expectation->launch};
    struct watched watched = {0};
    bool is_only_way = *watcher == &reference->replays.reference;
    if (!is_only_way) (*watcher)->seconds = WATCH_SECONDS;
    bool staged = staging_write(&(struct staging){.pairing = &plain}, *watcher, work->error);
    double started = now_seconds();
    if (staged && replayer_watch(*watcher, &watched, work->error)) {
        if (is_only_way) expectation->seconds = now_seconds() - started;
        expectation->transactions = watched.transactions;
        expectation->has_lost_update = watched.lost_update;
        return true;
    }
    if (is_only_way) return false;
    judgement_remark(reference->document, "the reference's accesses could not be watched: %s",
                     work->error->message);
    *watcher = reference->replays.watcher = NULL;
    return true;
}

// Experiments ------------------------------------------------------------------------------------

static bool mark_as_read(const struct work *work, const struct array *array, int64_t at,
                         uint8_t *marks, size_t size) {
    (void)work, (void)array, (void)at;
    for (size_t byte = 0; byte < size; byte++) marks[byte] |= MARK_READ;
    return true;
}

// A number that changed was written whole, though some of its bytes may be as they were.
static bool mark_whole_scalars(const struct work *work, const struct array *array, int64_t at,
                               uint8_t *marks, size_t size) {
    int64_t begin = at - array_origin(work->expectation->launch, array);
    if (!(all_marks(marks, size) & MARK_WRITTEN)) return true;
    for (struct walk walk = {.layout = array->layout, .begin = begin, .end = begin + (int64_t)size};
         walk_next(&walk);) {
        size_t bytes = scalars[walk.field->scalar].bytes;
        for (uint64_t count = 0; bytes > 1 && count < walk.count; count++) {
            uint8_t *own = marks + (walk.first - begin) + count * walk.stride,
                    written = all_marks(own, bytes) & MARK_WRITTEN;
            for (size_t byte = 0; byte < bytes; byte++) own[byte] |= written;
        }
    }
    return true;
}

static bool mark_unpoisoned(const struct work *work, const struct array *array, int64_t at,
                            uint8_t *marks, size_t size) {
    if (!blob_read(&work->expectation->launch->memories[array->memory].after, at, buffers.before,
                   size, work->error) ||
        !replayer_read(&work->reference->replays.reference, array->memory, at, buffers.after, size,
                       work->error))
        return false;
    for (size_t byte = 0; byte < size; byte++)
        marks[byte] |= buffers.after[byte] != poison_for(buffers.before[byte]) ? MARK_WRITTEN : 0;
    return true;
}

static bool renew(const struct work *work, struct array *array) {
    return tally(work, array) &&
           reference_survey(work->reference, work->expectation, array, false, work->error);
}

static bool guess_input(const struct work *work, struct array *array) {
    array->is_guessed = true;
    return edit_marks(work, array, mark_as_read) && renew(work, array);
}

// Poison in an input may well crash the kernel, which is an answer too.
static bool experiment(const struct work *work, const struct pairing *pairing,
                       struct array *array) {
    struct reference *reference = work->reference;
    struct staging staging = {.pairing = pairing, .probe = array};
    if (!reference_replay(reference, &staging, work->error))
        return reference->replays.reference.trouble != TROUBLE_OWN && guess_input(work, array);
    struct blob *marks = &work->expectation->marks[array->memory];
    uint64_t *earlier = arena_copy(&reference->arena, marks->chunks,
                                   blob_chunk_count(marks->size) * sizeof *earlier);
    const struct array *changed;
    if (!earlier) return FAIL_NO_MEMORY(work->error);
    if (!edit_marks(work, array, mark_unpoisoned) || !renew(work, array) ||
        !reference_find_change(reference, &staging, &changed, work->error))
        return false;
    if (changed) marks->chunks = earlier;
    return !changed || guess_input(work, array);
}

static bool find_unseen(const struct work *work) {
    struct reference *reference = work->reference;
    struct expectation *expectation = work->expectation;
    ARRAY_EACH (array, &expectation->arrays.list)
        if (array->written_bytes &&
            (!edit_marks(work, array, mark_whole_scalars) || !renew(work, array)))
            return false;
    struct pairing pairing;
    bool done = pairing_with_itself(&pairing, expectation, work->error) &&
                reference_replay(reference, &(struct staging){.pairing = &pairing}, work->error);
    double patience = reference->replays.reference.seconds;
    reference->replays.reference.seconds = 2 + 20 * expectation->seconds;
    size_t experiments = 0;
    ARRAY_EACH (array, &expectation->arrays.list) {
        if (!done || array->read_bytes || array->is_ignored) continue;
        done = array->has_children || experiments++ >= MOST_EXPERIMENTS
                   ? guess_input(work, array)
                   : experiment(work, &pairing, array);
    }
    reference->replays.reference.seconds = patience;
    pairing_free(&pairing);
    return done;
}

// The whole --------------------------------------------------------------------------------------

static void find_depth(struct expectation *expectation) {
    double fewest = INFINITY;
    expectation->inputs = 0;
    ARRAY_EACH (array, &expectation->arrays.list) {
        const struct layout *layout = array->layout;
        if (!layout->field_count || !scalar_is_float(layout->fields->scalar)) continue;
        double bytes = scalars[layout->fields->scalar].bytes;
        expectation->inputs = MOST(expectation->inputs, (double)array->read_bytes / bytes);
        if (array_is_output(array)) fewest = LEAST(fewest, (double)array->written_bytes / bytes);
    }
    expectation->depth = expectation->inputs / fewest;
}

static bool survey_outputs(const struct work *work) {
    find_depth(work->expectation);
    ARRAY_EACH (array, &work->expectation->arrays.list)
        if (!reference_survey(work->reference, work->expectation, array, false, work->error))
            return false;
    return true;
}

bool footprint_take(struct reference *reference, struct expectation *expectation,
                    struct error *error) {
    const struct work work = {reference, expectation, error};
    const struct captured_launch *launch = expectation->launch;
    struct replayer *watcher;
    if (!(expectation->marks = ARENA_NEW(&reference->arena, struct blob, launch->memory_count + 1)))
        return FAIL_NO_MEMORY(error);
    if (!watch(&work, &watcher)) return false;
    for (uint32_t at = 0; at < launch->memory_count; at++) {
        if (!mark_memory(&work, at, watcher)) return false;
        // No hook of NVIDIA's sees the constant cache.
        const struct array whole = {.memory = at,
                                    .pointer = launch->memories[at].base,
                                    .bounds = {0, (int64_t)launch->memories[at].size}};
        if (launch->memories[at].kind == MEMORY_CONSTANT && launch->runner == RUNNER_CUDA &&
            !edit_marks(&work, &whole, mark_as_read))
            return false;
    }
    bool is_whole = watcher && !(launch->flags & LAUNCH_HAS_UNSEEN_ACCESSES);
    if (!arrays_find(&expectation->arrays, launch, expectation->signature,
                     is_whole ? expectation->marks : NULL, reference->rules, &reference->arena,
                     error))
        return false;
    ARRAY_EACH (array, &expectation->arrays.list) {
        array->is_guessed = launch->memories[array->memory].kind == MEMORY_CONSTANT &&
                            launch->runner == RUNNER_CUDA;
        if (!tally(&work, array)) return false;
    }
    if (is_whole) return survey_outputs(&work);
    // Until the inputs are known, each output may be a long sum.
    uint64_t total = 0;
    for (uint32_t at = 0; at < launch->memory_count; at++) total += launch->memories[at].size;
    expectation->inputs = (double)total / sizeof(float);
    return find_unseen(&work) && survey_outputs(&work);
}
