#include "analysis/metrics_inputs.h"

#include <math.h>
#include <string.h>

#define NO_CHIP "the run does not describe its GPU"
#define NO_SHAPE "the launch's shape was not recorded"
#define NO_COUNTS "its accesses were not counted"

// In the order of the columns of the queries below.
enum {
    TIMING_INPUTS = 3,
    GRID_BLOCKS = TIMING_INPUTS,
    BLOCK_THREADS,
    LAUNCH_INPUTS,
    COUNT_INPUTS = 11,
    FIRST_CHIP_INPUT = LAUNCH_INPUTS + COUNT_INPUTS,
    WAVE_SIZE = FIRST_CHIP_INPUT,
    TRANSACTION_BYTES,
    MOST_WAVES,
    MOST_BLOCKS,
    MOST_SHARED_BYTES,
    DIES = MOST_SHARED_BYTES + 2,
};

static const struct known_input {
    const char *name, *meaning, *why_unknown;
} known_inputs[] = {
    {"traced_nanoseconds", "the launch's end less its start",
     "the launch's timestamps are absent, or too coarse to give a duration"},
    {"registers", "vector registers for each thread", "its registers were not recorded"},
    {"shared_bytes", "shared memory for each block", "its shared memory was not recorded"},
    [GRID_BLOCKS] = {"grid_blocks", "blocks in the grid", NO_SHAPE},
    [BLOCK_THREADS] = {"block_threads", "threads in a block", NO_SHAPE},

    {"global_transactions", "of all global sites", NO_COUNTS},
    {"global_ideal", "the ideal transactions of all global sites", NO_COUNTS},
    {"load_transactions", "of the global loads", NO_COUNTS},
    {"load_ideal", "the ideal transactions of the global loads", NO_COUNTS},
    {"store_transactions", "of the global stores", NO_COUNTS},
    {"store_ideal", "the ideal transactions of the global stores", NO_COUNTS},
    {"local_transactions", "of all local sites", NO_COUNTS},
    {"shared_requests", "of all shared sites", NO_COUNTS},
    {"shared_transactions", "of all shared sites", NO_COUNTS},
    {"shared_ideal", "the ideal transactions of all shared sites", NO_COUNTS},
    {"counted_flops", "each basic block's operations, times the lanes that ran it",
     "its basic blocks were not counted"},

    [WAVE_SIZE] = {"wave_size", "lanes in a warp (wave)", NO_CHIP},
    [TRANSACTION_BYTES] = {"transaction_bytes", "the size of a sector or line", NO_CHIP},
    [MOST_WAVES] = {"most_waves", "that a multiprocessor can hold", NO_CHIP},
    [MOST_BLOCKS] = {"most_blocks", "that a multiprocessor can hold", NO_CHIP},
    [MOST_SHARED_BYTES] = {"most_shared_bytes", "that a multiprocessor can hold", NO_CHIP},
    {"multiprocessors", "on the GPU (compute units)", NO_CHIP},
    [DIES] = {"dies", "on the GPU (XCDs)", NO_CHIP},
    {"clock_megahertz", "the GPU's highest clock", NO_CHIP},
    {"memory_gigabytes_per_second", "the peak of device memory",
     "the peak bandwidth of this GPU is not known"},
};

static const struct known_input *find_known(const char *name) {
    for (size_t at = 0; at < COUNT_OF(known_inputs); at++)
        if (strcmp(known_inputs[at].name, name) == 0) return &known_inputs[at];
    return NULL;
}

const char *input_why_unknown(const char *name) {
    const struct known_input *known = find_known(name);
    return known ? known->why_unknown : NULL;
}

const char *input_meaning(const char *name) {
    const struct known_input *known = find_known(name);
    return known ? known->meaning : NULL;
}

static double number_in(struct rows *row, int column) {
    return row_is_null(row, column) ? NAN : row_real(row, column);
}

// The caller fills it in.
static double *remember(struct input_reader *reader, struct map *map, uint64_t key, size_t count) {
    double *numbers = ARENA_NEW(&reader->arena, double, count);
    if (numbers && map_put(map, key, numbers)) return numbers;
    run_mark_out_of_memory(reader->run);
    return NULL;
}

#define TOTAL(column, condition) "total(CASE WHEN " condition " THEN " column " END), "
#define GLOBAL "space = 'global'"

static const double *counts_of(struct input_reader *reader, uint64_t tally) {
    double *counts = map_get(&reader->counts, tally);
    if (counts || !(counts = remember(reader, &reader->counts, tally, COUNT_INPUTS))) return counts;
    // clang-format off
    struct rows *row = run_query(reader->run, "SELECT "
        TOTAL("transactions", GLOBAL) TOTAL("ideal", GLOBAL)
        TOTAL("transactions", GLOBAL " AND access = 'load'")
        TOTAL("ideal", GLOBAL " AND access = 'load'")
        TOTAL("transactions", GLOBAL " AND access = 'store'")
        TOTAL("ideal", GLOBAL " AND access = 'store'")
        TOTAL("transactions", "space = 'local'") TOTAL("requests", "space = 'shared'")
        TOTAL("transactions", "space = 'shared'") TOTAL("ideal", "space = 'shared'")
        "(SELECT sum(1.0 * lanes * flops) FROM block_counts JOIN blocks ON blocks.id = block"
        " WHERE tally = ?1)"
        " FROM counts JOIN sites ON sites.id = site WHERE tally = ?1", "i", tally);
    // clang-format on
    bool found = rows_next(row);
    for (int at = 0; at < COUNT_INPUTS; at++) counts[at] = found ? number_in(row, at) : NAN;
    return counts;
}

// By the place of each in known_inputs.
static const double *device_of(struct input_reader *reader, uint64_t process) {
    double *facts = map_get(&reader->devices, process);
    if (facts || !(facts = remember(reader, &reader->devices, process, COUNT_OF(known_inputs))))
        return facts;
    for (size_t at = FIRST_CHIP_INPUT; at < COUNT_OF(known_inputs); at++) {
        struct rows *row =
            run_query(reader->run, "SELECT value FROM device_facts WHERE process = ? AND name = ?",
                      "it", process, known_inputs[at].name);
        facts[at] = rows_next(row) && row_real(row, 0) > 0 ? row_real(row, 0) : NAN;
    }
    return facts;
}

// What all products of an architecture share. The number of multiprocessors is not among it.
static void set_from_table(double *numbers, enum family family, const struct arch *arch) {
    double lanes = numbers[WAVE_SIZE] = arch->rules.wave_size;
    numbers[TRANSACTION_BYTES] = 1u << arch->rules.line_shift;
    numbers[MOST_WAVES] = arch->threads_per_multiprocessor / lanes;
    numbers[MOST_BLOCKS] = arch->blocks_per_multiprocessor;
    numbers[MOST_SHARED_BYTES] = arch->shared_bytes_per_multiprocessor;
    if (!(family & (FAMILY_CDNA3 | FAMILY_CDNA4))) numbers[DIES] = 1;
}

static double volume(const uint32_t sizes[3]) {
    return sizes[0] ? (double)sizes[0] * sizes[1] * sizes[2] : NAN;
}

static void set_from_launch(struct input_reader *reader, double *numbers,
                            const struct run_launch *launch) {
    numbers[GRID_BLOCKS] = volume(launch->grid);
    numbers[BLOCK_THREADS] = volume(launch->block);
    if (!reader->timings.rows)
        reader->timings.rows =
            run_query(reader->run,
                      "SELECT process, launch, CASE WHEN end > start THEN end - start END,"
                      " registers, shared_bytes FROM timings ORDER BY process, launch",
                      "");
    if (!follower_next(&reader->timings, launch)) return;
    for (int at = 0; at < TIMING_INPUTS; at++)
        numbers[at] = number_in(reader->timings.rows, FOLLOWER_FIRST_COLUMN + at);
}

// By the place of each in known_inputs; NULL where no formula uses it.
static struct input **slots_of(struct input_reader *reader, const struct formulas *formulas) {
    struct input **slots = map_get(&reader->slots, formulas->family);
    if (slots) return slots;
    slots = ARENA_NEW(&reader->arena, struct input *, COUNT_OF(known_inputs));
    if (!slots || !map_put(&reader->slots, formulas->family, slots)) {
        run_mark_out_of_memory(reader->run);
        return NULL;
    }
    for (size_t at = 0; at < COUNT_OF(known_inputs); at++)
        slots[at] = formulas_input(formulas, known_inputs[at].name);
    return slots;
}

void inputs_read(struct input_reader *reader, struct formulas *formulas,
                 const struct run_launch *launch, struct last_tally *last) {
    const struct run_kernel *kernel = launch->entry->kernel;
    double numbers[COUNT_OF(known_inputs)];
    for (size_t at = 0; at < COUNT_OF(numbers); at++) numbers[at] = NAN;
    set_from_launch(reader, numbers, launch);
    if (formulas->family == FAMILY_COUNTED && (!last->counts || last->id != launch->tally))
        *last = (struct last_tally){launch->tally, counts_of(reader, launch->tally)};
    if (last->counts) memcpy(numbers + LAUNCH_INPUTS, last->counts, COUNT_INPUTS * sizeof *numbers);
    if (kernel->is_arch_known) set_from_table(numbers, formulas->family, kernel->arch);
    const double *facts = device_of(reader, launch->process);
    for (size_t at = FIRST_CHIP_INPUT; facts && at < COUNT_OF(numbers); at++)
        if (!isnan(facts[at])) numbers[at] = facts[at];

    ARRAY_EACH (input, &formulas->inputs) (*input)->number = NAN;
    struct input **slots = slots_of(reader, formulas);
    for (size_t at = 0; slots && at < COUNT_OF(numbers); at++)
        if (slots[at]) slots[at]->number = numbers[at];
}

void inputs_free(struct input_reader *reader) {
    map_free(&reader->counts);
    map_free(&reader->devices);
    map_free(&reader->slots);
    arena_release(&reader->arena);
}
