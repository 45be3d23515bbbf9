#include "run/import/readings.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/demangle.h"
#include "base/hash.h"

const char *readings_keep(struct readings *readings, const char *string) {
    if (!string || !*string) return NULL;
    uint64_t key = hash_string(0, string);
    char *kept = map_get(&readings->strings, key);
    if (!kept && (!(kept = arena_string(&readings->arena, string)) ||
                  !map_put(&readings->strings, key, kept)))
        readings->failed = true;
    return kept;
}

static const char *keep_formatted(struct readings *readings, const char *format,
                                  va_list arguments) {
    char message[2048];
    vsnprintf(message, sizeof message, format, arguments);
    return readings_keep(readings, message);
}

void readings_remark(struct readings *readings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = keep_formatted(readings, format, arguments);
    va_end(arguments);
    readings->failed |= !message || !ARRAY_PUSH(&readings->remarks, message);
}

void readings_loss(struct readings *readings, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = keep_formatted(readings, format, arguments);
    va_end(arguments);
    readings->failed |= !message || !ARRAY_PUSH(&readings->losses, message);
}

static void note_holding(struct readings *readings, enum import_subject subject) {
    readings->holds |= 1u << subject;
    readings->taken++;
}

// A copy of the item, which the map then has under this key.
static void *keep_in(struct readings *readings, struct map *map, uint64_t key, const void *item,
                     size_t size) {
    void *kept = arena_copy(&readings->arena, item, size);
    if (kept && map_put(map, key, kept)) return kept;
    readings->failed = true;
    return NULL;
}

struct process *readings_process(struct readings *readings, const char *key, uint64_t pass) {
    key = readings_keep(readings, key);
    ARRAY_EACH (process, &readings->processes)
        if ((*process)->key == key) return *process;
    struct process fresh = {.key = key, .pass = pass, .process_id = UNKNOWN};
    struct process *process = arena_copy(&readings->arena, &fresh, sizeof fresh);
    if (process && ARRAY_PUSH(&readings->processes, process)) return process;
    readings->failed = true;
    return NULL;
}

// Tools name the kernel's descriptor, and each has its own way to demangle that.
static const char *keep_name(struct readings *readings, const char *name, const char **symbol) {
    static const char *const endings[] = {" [clone .kd]", " (.kd)", ".kd"};
    if (!name) return NULL;
    size_t length = strlen(name);
    for (size_t at = 0; at < COUNT_OF(endings); at++)
        if (ends_with(name, endings[at])) length = strlen(name) - strlen(endings[at]);
    struct arena scratch = {0};
    name = arena_copy(&scratch, name, length);
    if (name && starts_with(name, "_Z")) {
        *symbol = readings_keep(readings, name);
        name = demangle(&scratch, name);
    }
    readings->failed |= !name;
    name = readings_keep(readings, name);
    arena_release(&scratch);
    return name;
}

static void learn(uint64_t *known, uint64_t told) {
    if (*known == UNKNOWN) *known = told;
}

static void merge_facts(struct dispatch_facts *known, const struct dispatch_facts *told) {
    learn(&known->agent, told->agent);
    learn(&known->stream, told->stream);
    learn(&known->correlation, told->correlation);
    learn(&known->registers, told->registers);
    learn(&known->shared_bytes, told->shared_bytes);
    learn(&known->scratch_bytes, told->scratch_bytes);
    if (known->grid[1] != UNKNOWN || told->grid[0] == UNKNOWN) return;
    memcpy(known->grid, told->grid, sizeof known->grid);
    memcpy(known->block, told->block, sizeof known->block);
}

struct dispatch *readings_dispatch(struct readings *readings, struct process *process,
                                   const struct dispatch_facts *facts, bool is_counted) {
    struct dispatch fresh = {.facts = NO_DISPATCH_FACTS};
    fresh.facts.id = facts->id;
    fresh.facts.name = keep_name(readings, facts->name, &fresh.symbol);
    // Files that were put together by hand may use one id for two kernels.
    uint64_t key = facts->id;
    struct dispatch *dispatch = map_get(&process->dispatches_by_id, key);
    if (dispatch && dispatch->facts.name != fresh.facts.name) {
        key = hash_string(key, fresh.facts.name);
        dispatch = map_get(&process->dispatches_by_id, key);
    }
    if (!dispatch) {
        dispatch = keep_in(readings, &process->dispatches_by_id, key, &fresh, sizeof fresh);
        readings->failed |= dispatch && !ARRAY_PUSH(&process->dispatches, dispatch);
    }
    if (readings->failed || !dispatch) return NULL;
    merge_facts(&dispatch->facts, facts);
    struct period *period = is_counted ? &dispatch->counted : &dispatch->facts.period;
    if (!period->end) *period = facts->period;
    if (facts->name) note_holding(readings, IMPORT_TRACE);
    return dispatch;
}

void readings_counter(struct readings *readings, struct process *process, struct dispatch *dispatch,
                      const char *name, double value) {
    if (!dispatch || !name || !*name) return;
    uint64_t key = hash_string((uint64_t)(uintptr_t)dispatch, name);
    struct reading *reading = map_get(&process->readings_by_key, key);
    if (reading) {
        if (reading->file == readings->file) reading->value += value;
        return;
    }
    struct reading fresh = {readings_keep(readings, name), value, readings->file,
                            dispatch->counters};
    reading = keep_in(readings, &process->readings_by_key, key, &fresh, sizeof fresh);
    if (reading) dispatch->counters = reading;
    note_holding(readings, IMPORT_METRICS);
}

void readings_agent(struct readings *readings, struct process *process, struct agent agent) {
    agent.arch = readings_keep(readings, agent.arch);
    agent.product = readings_keep(readings, agent.product);
    readings->failed |= !ARRAY_PUSH(&process->agents, agent);
}

// The end of one of ROCm's constants, in lower case and with `joint` between its words.
static const char *keep_words(struct readings *readings, const char *constant, const char *after,
                              char joint) {
    const char *found = strcasestr(constant, after);
    char words[80];
    snprintf(words, sizeof words, "%s", found ? found + strlen(after) : constant);
    for (char *next = words; *next; next++)
        *next = (char)(*next == '_' ? joint : tolower((unsigned char)*next));
    return readings_keep(readings, *words ? words : "unknown");
}

void readings_copy(struct readings *readings, struct process *process, struct copy copy) {
    copy.kind = keep_words(readings, copy.kind ? copy.kind : "", "MEMORY_COPY_", '-');
    readings->failed |= !ARRAY_PUSH(&process->copies, copy);
    readings->has_timeline = true;
    note_holding(readings, IMPORT_TRACE);
}

void readings_span(struct readings *readings, struct process *process, struct span span) {
    span.name = readings_keep(readings, span.name);
    if (!span.period.end || !span.name) return;
    readings->failed |= !ARRAY_PUSH(&process->spans, span);
    readings->has_timeline = true;
    note_holding(readings, IMPORT_TRACE);
}

void readings_call(struct readings *readings, struct process *process, uint64_t correlation,
                   struct call call) {
    if (correlation != UNKNOWN && call.time != UNKNOWN)
        keep_in(readings, &process->calls, correlation, &call, sizeof call);
}

static void add_count(uint64_t *sum, uint64_t more) {
    *sum = *sum == UNKNOWN || more == UNKNOWN ? UNKNOWN : *sum + more;
}

static void readings_sighting(struct readings *readings, struct process *process,
                              struct sighting sighting) {
    struct instruction *instruction = &sighting.instruction;
    instruction->text = readings_keep(readings, instruction->text);
    instruction->place = readings_keep(readings, instruction->place);
    // Equal strings have been made one, so their addresses stand for them.
    uint64_t parts[] = {(uintptr_t)sighting.dispatch, sighting.dispatch_id, readings->file,
                        (uintptr_t)sighting.reason};
    uint64_t key = hash_bytes(hash_bytes(0, parts, sizeof parts), instruction, sizeof *instruction);
    struct sighting *known = map_get(&process->sightings_by_key, key);
    if (known) {
        add_count(&known->samples, sighting.samples);
        add_count(&known->cycles, sighting.cycles);
        add_count(&known->waves, sighting.waves);
        return;
    }
    known = keep_in(readings, &process->sightings_by_key, key, &sighting, sizeof sighting);
    readings->failed |= known && !ARRAY_PUSH(&process->sightings, known);
    note_holding(readings, IMPORT_LINES);
}

void readings_sample(struct readings *readings, struct process *process, uint64_t dispatch_id,
                     uint64_t time, struct instruction instruction, bool issued,
                     const char *stall) {
    const char *reason = keep_words(readings,
                                    issued  ? "issued"
                                    : stall ? stall
                                            : "",
                                    "REASON_", '_');
    readings_sighting(
        readings, process,
        (struct sighting){NULL, dispatch_id, time, instruction, reason, 1, UNKNOWN, UNKNOWN});
}

void readings_traced_row(struct readings *readings, struct process *process,
                         struct dispatch_facts *kernel, struct traced_row row) {
    const char *text = row.instruction.text ? row.instruction.text : "";
    if (*text == ';') kernel->name = readings_keep(readings, text + strspn(text, "; "));
    if (*text == ';' || !row.hits) return;
    struct dispatch *dispatch = readings_dispatch(readings, process, kernel, false);
    bool has_stall = row.stall <= row.latency && row.latency != UNKNOWN;
    const struct {
        const char *reason;
        uint64_t cycles;
    } parts[] = {
        {has_stall ? "issued" : "unknown", has_stall ? row.latency - row.stall : row.latency},
        {"stalled", has_stall ? row.stall : 0},
        {"idle", row.idle},
    };
    struct sighting sighting = {dispatch, kernel->id, UNKNOWN, row.instruction,
                                NULL,     UNKNOWN,    UNKNOWN, row.hits};
    if (row.hits != UNKNOWN) readings_sighting(readings, process, sighting);
    for (size_t at = 0; at < COUNT_OF(parts); at++) {
        sighting.reason = readings_keep(readings, parts[at].reason);
        sighting.cycles = parts[at].cycles;
        if (sighting.cycles && sighting.cycles != UNKNOWN)
            readings_sighting(readings, process, sighting);
    }
}

struct period period_between(uint64_t start, uint64_t end) {
    return start <= end && end <= INT64_MAX ? (struct period){start, end} : (struct period){0};
}

uint64_t dispatch_blocks(const struct dispatch_facts *facts, int axis) {
    if (facts->grid[0] == UNKNOWN || facts->block[0] == UNKNOWN) return 0;
    uint64_t threads = facts->grid[axis], block = facts->block[axis];
    if (threads == UNKNOWN || block == UNKNOWN) return 1;
    return block ? threads / block + (threads % block != 0) : 0;
}

void readings_free(struct readings *readings) {
    ARRAY_EACH (place, &readings->processes) {
        struct process *process = *place;
        ARRAY_FREE(&process->agents);
        ARRAY_FREE(&process->dispatches);
        ARRAY_FREE(&process->copies);
        ARRAY_FREE(&process->spans);
        ARRAY_FREE(&process->sightings);
        map_free(&process->dispatches_by_id);
        map_free(&process->calls);
        map_free(&process->sightings_by_key);
        map_free(&process->readings_by_key);
    }
    ARRAY_FREE(&readings->processes);
    ARRAY_FREE(&readings->remarks);
    ARRAY_FREE(&readings->losses);
    map_free(&readings->strings);
    arena_release(&readings->arena);
}
