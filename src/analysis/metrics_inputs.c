#include "analysis/metrics_inputs.h"

#include <math.h>
#include <string.h>

#define NO_CHIP "the run does not describe its GPU"
#define NO_SHAPE "the launch's shape was not recorded"
#define NO_COUNTS "its accesses were not counted"

// In the order of the columns of the queries below.
enum {
    TIMING_INPUTS = 3,
    LAUNCH_INPUTS = TIMING_INPUTS + 2,
    COUNT_INPUTS = 11,
    FIRST_CHIP_INPUT = LAUNCH_INPUTS + COUNT_INPUTS
};

static const struct known_input {
    const char *name, *meaning, *why_unknown;
} known_inputs[] = {
    {"traced_nanoseconds", "the launch's end less its start",
     "the launch's timestamps are absent, or too coarse to give a duration"},
    {"registers", "vector registers for each thread", "its registers were not recorded"},
    {"shared_bytes", "shared memory for each block", "its shared memory was not recorded"},
    {"grid_blocks", "blocks in the grid", NO_SHAPE},
    {"block_threads", "threads in a block", NO_SHAPE},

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

    {"wave_size", "lanes in a warp (wave)", NO_CHIP},
    {"transaction_bytes", "the size of a sector or line", NO_CHIP},
    {"most_waves", "that a multiprocessor can hold", NO_CHIP},
    {"most_blocks", "that a multiprocessor can hold", NO_CHIP},
    {"most_shared_bytes", "that a multiprocessor can hold", NO_CHIP},
    {"multiprocessors", "on the GPU (compute units)", NO_CHIP},
    {"dies", "on the GPU (XCDs)", NO_CHIP},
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

static void set(struct formulas *formulas, const char *name, double number) {
    struct input *input = formulas_input(formulas, name);
    if (input) input->number = number;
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
static void set_from_table(struct formulas *formulas, const struct arch *arch) {
    double lanes = arch->rules.wave_size;
    set(formulas, "wave_size", lanes);
    set(formulas, "transaction_bytes", 1u << arch->rules.line_shift);
    set(formulas, "most_waves", arch->threads_per_multiprocessor / lanes);
    set(formulas, "most_blocks", arch->blocks_per_multiprocessor);
    set(formulas, "most_shared_bytes", arch->shared_bytes_per_multiprocessor);
    if (!(formulas->family & (FAMILY_CDNA3 | FAMILY_CDNA4))) set(formulas, "dies", 1);
}

static double volume(const uint32_t sizes[3]) {
    return sizes[0] ? (double)sizes[0] * sizes[1] * sizes[2] : NAN;
}

static void set_from_launch(struct run *run, struct formulas *formulas,
                            const struct run_launch *launch) {
    set(formulas, "grid_blocks", volume(launch->grid));
    set(formulas, "block_threads", volume(launch->block));
    struct rows *row = run_query(run,
                                 "SELECT CASE WHEN end > start THEN end - start END, registers,"
                                 " shared_bytes FROM timings WHERE process = ? AND launch = ?",
                                 "ii", launch->process, launch->number);
    if (!rows_next(row)) return;
    for (int at = 0; at < TIMING_INPUTS; at++)
        set(formulas, known_inputs[at].name, number_in(row, at));
}

void inputs_read(struct input_reader *reader, struct formulas *formulas,
                 const struct run_launch *launch) {
    const struct run_kernel *kernel = launch->entry->kernel;
    ARRAY_EACH (input, &formulas->inputs) (*input)->number = NAN;
    set_from_launch(reader->run, formulas, launch);
    const double *counts =
        formulas->family == FAMILY_COUNTED ? counts_of(reader, launch->tally) : NULL;
    for (int at = 0; counts && at < COUNT_INPUTS; at++)
        set(formulas, known_inputs[LAUNCH_INPUTS + at].name, counts[at]);
    if (kernel->arch_name && arch_find(kernel->arch_name)) set_from_table(formulas, kernel->arch);
    const double *facts = device_of(reader, launch->process);
    for (size_t at = FIRST_CHIP_INPUT; facts && at < COUNT_OF(known_inputs); at++)
        if (!isnan(facts[at])) set(formulas, known_inputs[at].name, facts[at]);
}

void inputs_free(struct input_reader *reader) {
    map_free(&reader->counts);
    map_free(&reader->devices);
    arena_release(&reader->arena);
}
