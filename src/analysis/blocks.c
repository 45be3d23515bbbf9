#include "analysis/blocks.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/findings.h"
#include "analysis/overview.h"
#include "analysis/places.h"
#include "base/text.h"
#include "base/unicode.h"
#include "run/sources.h"

#define WELL_FILLED 0.75 // with more of its lanes active, code is not called divergent
#define LEAST_WASTE 0.05 // of a kernel's instructions; less is never a finding
#define UNEVEN 1.5       // the busiest unit's waves over the mean

struct block {
    const char *function, *file;
    uint64_t number, first_line, last_line, size;
    json_t *opcodes;
};

struct sums {
    uint64_t executions, lanes, cycles;
    uint64_t instructions; // each counts once for a wave
    double lane_instructions;
};

struct block_sums {
    const struct block *block;
    struct sums sums;
};

struct unit_sums {
    uint64_t unit, thread_blocks, waves;
};

struct analysis {
    const struct selection *selection;
    struct run *run;
    struct arena arena;
    struct sources sources;
    struct map blocks;
    bool has_all_thread_blocks;

    // Of the entry at hand.
    const struct entry *entry;
    double wave_size;
    ARRAY(struct block_sums) counted;
    ARRAY(struct unit_sums) units;
    struct sums total;
};

static void add_opcode(json_t *opcodes, const char *name, uint64_t count) {
    document_put_count(opcodes, name, document_get_count(opcodes, name) + count);
}

static void parse_opcodes(struct block *block, const char *lines) {
    struct text valid = {0};
    unicode_add_valid(&valid, lines ? lines : "");
    block->opcodes = json_object();
    for (char *rest = valid.bytes, *line; (line = strsep(&rest, "\n"));) {
        char *space = strrchr(line, ' ');
        if (!space) continue;
        *space = '\0';
        uint64_t count = (uint32_t)strtoul(space + 1, NULL, 10);
        add_opcode(block->opcodes, line, count);
        block->size += count;
    }
    text_free(&valid);
}

static void read_blocks(struct analysis *analysis) {
    struct rows *rows = run_query(
        analysis->run,
        "SELECT id, function, file, number, first_line, last_line, opcodes FROM blocks", "");
    while (rows_next(rows)) {
        struct block *block = ARENA_NEW(&analysis->arena, struct block, 1);
        if (!block || !map_put(&analysis->blocks, row_count(rows, 0), block)) {
            run_mark_out_of_memory(analysis->run);
            return;
        }
        *block = (struct block){
            .function = row_is_null(rows, 1) ? "" : row_keep(rows, 1),
            .file = row_keep(rows, 2),
            .number = row_count(rows, 3),
            .first_line = (uint32_t)row_count(rows, 4),
            .last_line = (uint32_t)row_count(rows, 5),
        };
        parse_opcodes(block, row_text(rows, 6));
    }
}

static void add_sums(struct sums *total, const struct sums *part) {
    total->executions += part->executions;
    total->lanes += part->lanes;
    total->cycles += part->cycles;
    total->instructions += part->instructions;
    total->lane_instructions += part->lane_instructions;
}

static void add_blocks(struct analysis *analysis, struct map *positions,
                       const struct tally_use *use) {
    struct rows *rows = run_query(
        analysis->run, "SELECT block, executions, lanes, cycles FROM block_counts WHERE tally = ?",
        "i", use->tally);
    while (rows_next(rows)) {
        const struct block *block = map_get(&analysis->blocks, row_count(rows, 0));
        uint64_t executions = row_count(rows, 1), lanes = row_count(rows, 2);
        if (!block || lanes < executions || (double)lanes > MAX_LANES * (double)executions) {
            run_mark_damaged(analysis->run, "a basic block's count is impossible");
            return;
        }
        if (!executions) continue;
        size_t position = (size_t)map_get(positions, (uintptr_t)block);
        if (!position &&
            (!ARRAY_PUSH(&analysis->counted, (struct block_sums){.block = block}) ||
             !map_put(positions, (uintptr_t)block, (void *)(position = analysis->counted.count)))) {
            run_mark_out_of_memory(analysis->run);
            return;
        }
        uint64_t times = use->launches;
        struct sums sums = {executions * times, lanes * times, row_count(rows, 3) * times,
                            executions * times * block->size,
                            (double)(lanes * times) * (double)block->size};
        add_sums(&analysis->counted.items[position - 1].sums, &sums);
        add_sums(&analysis->total, &sums);
    }
}

static void add_units(struct analysis *analysis, struct map *positions,
                      const struct tally_use *use) {
    struct rows *rows = run_query(
        analysis->run, "SELECT unit, thread_blocks, waves FROM placements WHERE tally = ?", "i",
        use->tally);
    while (rows_next(rows)) {
        uint64_t number = (uint32_t)row_count(rows, 0);
        size_t position = (size_t)map_get(positions, number);
        if (!position &&
            (!ARRAY_PUSH(&analysis->units, (struct unit_sums){.unit = number}) ||
             !map_put(positions, number, (void *)(position = analysis->units.count)))) {
            run_mark_out_of_memory(analysis->run);
            return;
        }
        struct unit_sums *unit = &analysis->units.items[position - 1];
        unit->thread_blocks += row_count(rows, 1) * use->launches;
        unit->waves += row_count(rows, 2) * use->launches;
    }
}

static int in_code_order(const void *left, const void *right) {
    const struct block *a = ((const struct block_sums *)left)->block;
    const struct block *b = ((const struct block_sums *)right)->block;
    int order = a->function && b->function ? strcmp(a->function, b->function) : 0;
    return order ? order : COMPARE(a->number, b->number);
}

static int in_unit_order(const void *left, const void *right) {
    return COMPARE(((const struct unit_sums *)left)->unit, ((const struct unit_sums *)right)->unit);
}

static void sum_entry(struct analysis *analysis, const struct entry *entry) {
    struct map blocks = {0}, units = {0}; // the position of each, from 1
    analysis->entry = entry;
    analysis->wave_size = entry->kernel->arch->rules.wave_size;
    analysis->counted.count = analysis->units.count = 0;
    analysis->total = (struct sums){0};
    for (const struct tally_use *use = entry->tallies; use; use = use->next) {
        add_blocks(analysis, &blocks, use);
        add_units(analysis, &units, use);
    }
    map_free(&blocks);
    map_free(&units);
    ARRAY_SORT(&analysis->counted, in_code_order);
    ARRAY_SORT(&analysis->units, in_unit_order);
}

static double percent(uint64_t part, uint64_t whole) {
    return whole ? 100 * (double)part / (double)whole : NAN;
}

static void put_sums(json_t *item, const struct analysis *analysis, const struct sums *sums) {
    document_put_count(item, "executions", sums->executions);
    document_put_count(item, "active_lanes", sums->lanes);
    document_put_real(item, "branchiness",
                      1 - (double)sums->lanes / (analysis->wave_size * (double)sums->executions));
    document_put_count(item, "instructions", sums->instructions);
    document_put_position(item, "cycles", sums->cycles);
}

static json_t *describe_block(const struct analysis *analysis, const struct block_sums *counted) {
    const struct block *block = counted->block;
    json_t *item = json_object();
    document_put_text(item, "function", block->function);
    document_put_count(item, "block", block->number);
    document_put_text(item, "file", block->file);
    document_put_position(item, "first_line", block->first_line);
    document_put_position(item, "last_line", block->last_line);
    put_sums(item, analysis, &counted->sums);
    document_put_real(item, "instruction_percent",
                      percent(counted->sums.instructions, analysis->total.instructions));
    document_put_real(item, "time_percent", percent(counted->sums.cycles, analysis->total.cycles));
    document_put(item, "opcodes", json_incref(block->opcodes));
    return item;
}

static json_t *describe_unit(const struct unit_sums *unit) {
    json_t *item = json_object();
    struct unit parts = unit_of((uint32_t)unit->unit);
    document_put_count(item, "die", parts.die);
    document_put_count(item, "engine", parts.engine);
    document_put_count(item, "compute_unit", parts.compute_unit);
    // A unit on which waves ran has had a thread block, so 0 is never right.
    document_put_position(item, "thread_blocks", unit->thread_blocks);
    document_put_count(item, "waves", unit->waves);
    return item;
}

static json_t *describe_entry(const struct analysis *analysis) {
    const struct run_kernel *kernel = analysis->entry->kernel;
    bool is_emulated = kernel->origin && strcmp(kernel->origin, "emulated") == 0;
    bool is_machine_code = kernel->counted_on && strcmp(kernel->counted_on, "machine-code") == 0;
    json_t *item = counted_entry_describe(analysis->selection, analysis->entry);
    document_put_count(item, "wave_size", kernel->arch->rules.wave_size);
    put_sums(item, analysis, &analysis->total);
    document_put_real(item, "active_lane_percent",
                      100 * analysis->total.lane_instructions /
                          (analysis->wave_size * (double)analysis->total.instructions));
    document_put_text(item, "time_reason",
                      analysis->total.cycles     ? NULL
                      : is_emulated              ? "the emulator does not model time"
                      : !analysis->counted.count ? "no basic block was counted"
                                                 : "the collector read no clock");
    json_t *opcodes = document_put(item, "opcodes", json_object()), *count;
    json_t *blocks = document_put(item, "blocks", json_array());
    ARRAY_EACH (counted, &analysis->counted) {
        document_append(blocks, describe_block(analysis, counted));
        const char *name;
        json_object_foreach (counted->block->opcodes, name, count)
            add_opcode(opcodes, name,
                       (uint64_t)json_integer_value(count) * counted->sums.executions);
    }
    json_t *units =
        document_put(item, "placement", analysis->units.count ? json_array() : json_null());
    ARRAY_EACH (unit, &analysis->units) document_append(units, describe_unit(unit));
    document_put_text(item, "placement_reason",
                      analysis->units.count ? NULL
                      : is_emulated         ? "the emulator has no compute units"
                      : is_machine_code     ? "that needs --probes"
                                            : "the collector saw no wave's compute unit");
    return item;
}

// Findings ---------------------------------------------------------------------------------------

// The cost of each is the instructions that full waves on a full chip would have saved.
static bool costs_enough(const struct analysis *analysis, struct finding *finding, double cost) {
    if (!(cost >= LEAST_WASTE * (double)analysis->total.instructions && cost >= 1 && cost < 0x1p62))
        return false;
    finding->cost = json_integer(llround(cost));
    finding->unit = "wasted instructions";
    return true;
}

// The lanes that an average wave starts with.
static double lanes_at_hand(const struct analysis *analysis) {
    const struct entry *entry = analysis->entry;
    return entry->waves > 0 ? entry->threads / entry->waves : analysis->wave_size;
}

static void find_short_waves(const struct analysis *analysis, json_t *findings) {
    double lanes = lanes_at_hand(analysis);
    char advice[100];
    snprintf(advice, sizeof advice, "make the thread block's size a multiple of %.0f",
             analysis->wave_size);
    struct finding finding = {.kind = "short-waves", .advice = advice};
    if (costs_enough(analysis, &finding,
                     (double)analysis->total.instructions * (1 - lanes / analysis->wave_size)))
        document_append(findings,
                        finding_format(&finding,
                                       "thread blocks do not fill their waves: on average a wave "
                                       "starts with %.3g of %.0f lanes",
                                       lanes, analysis->wave_size));
}

static void find_idle_units(const struct analysis *analysis, json_t *findings) {
    const struct arch *arch = analysis->entry->kernel->arch;
    size_t used = analysis->units.count;
    if (!used || !analysis->has_all_thread_blocks) return;
    double waves = 0, most = 0, instructions = (double)analysis->total.instructions;
    ARRAY_EACH (unit, &analysis->units) {
        waves += (double)unit->waves;
        if ((double)unit->waves > most) most = (double)unit->waves;
    }
    double mean = waves / (double)used;
    struct finding few = {.kind = "idle-units",
                          .advice = "launch more and smaller thread blocks, or give one launch the "
                                    "work of several"};
    struct finding uneven = {.kind = "uneven-placement",
                             .advice = "the launch lasts as long as its busiest unit: use smaller "
                                       "thread blocks, or a multiple of the number of units"};
    // The chip in use may be a smaller one than the table's, so a margin is left.
    if (4 * used <= arch->multiprocessors &&
        costs_enough(analysis, &few, instructions * (1 - (double)used / arch->multiprocessors)))
        document_append(findings,
                        finding_format(&few,
                                       "most of the chip is idle: waves ran on %zu compute "
                                       "unit%s, and the %s has %u",
                                       used, plural(used), arch->chip, arch->multiprocessors));
    else if (most >= UNEVEN * mean &&
             costs_enough(analysis, &uneven, instructions * (1 - mean / most)))
        document_append(findings,
                        finding_format(&uneven,
                                       "work is spread unevenly: the busiest compute unit "
                                       "ran %.0f waves, and the mean is %.1f",
                                       most, mean));
}

static int in_source_order(const void *left, const void *right) {
    const struct block *a = ((const struct block_sums *)left)->block;
    const struct block *b = ((const struct block_sums *)right)->block;
    int order = strcmp(a->file ? a->file : "", b->file ? b->file : "");
    if (!order) order = COMPARE(a->first_line, b->first_line);
    if (!order) order = COMPARE(a->last_line, b->last_line);
    return order || a->first_line ? order : in_code_order(left, right);
}

static bool is_well_filled(const struct analysis *analysis, const struct sums *sums) {
    return (double)sums->lanes > WELL_FILLED * lanes_at_hand(analysis) * (double)sums->executions;
}

// Compilers move earlier lines' work into the branch that needs it, so a block's first line is
// often not in the branch. This is its first that no well-filled block has too, or else its last.
static uint64_t own_line(const struct analysis *analysis, const struct block *block) {
    uint64_t line = block->first_line;
    ARRAY_EACH (counted, &analysis->counted) {
        const struct block *other = counted->block;
        if (other->first_line <= line && line <= other->last_line && block->file && other->file &&
            is_well_filled(analysis, &counted->sums) && strcmp(block->file, other->file) == 0)
            line = other->last_line + 1;
    }
    return line < block->last_line ? line : block->last_line;
}

static void describe_divergence(struct analysis *analysis, const struct block_sums *group,
                                json_t *findings) {
    const struct block *block = group->block;
    const struct sums *sums = &group->sums;
    double lanes = (double)sums->lanes / (double)sums->executions;
    bool loops =
        analysis->has_all_thread_blocks && (double)sums->executions > 2 * analysis->entry->waves;
    struct finding finding = {
        .kind = "divergence",
        .file = block->file,
        .advice = lanes < 2 ? "one lane works while the rest of its wave waits: share this work "
                              "among the lanes, and combine their results with shuffles"
                  : loops   ? "lanes skip or leave this loop at different times: give neighbouring "
                              "threads like amounts of work, as by sorting or packing it first"
                            : "lanes of one wave branch different ways: make the condition the "
                              "same for neighbouring threads, or group the data by it",
    };
    if (!costs_enough(analysis, &finding,
                      (double)sums->instructions -
                          sums->lane_instructions / lanes_at_hand(analysis)))
        return;
    finding.line = own_line(analysis, block);
    json_t *item = finding_format(
        &finding,
        "divergent code, with %.3g of %.0f lanes active: it is %.0f%% of the kernel's "
        "instructions, in %s execution%s",
        lanes, analysis->wave_size, percent(sums->instructions, analysis->total.instructions),
        GROUPED(sums->executions), plural(sums->executions));
    document_put_text(item, "source", sources_line(&analysis->sources, block->file, finding.line));
    document_append(findings, item);
}

// Copies of the same lines, as unrolling makes, are one finding. Reorders the blocks.
static void find_divergence(struct analysis *analysis, json_t *findings) {
    ARRAY_SORT(&analysis->counted, in_source_order);
    const struct block_sums *all = analysis->counted.items;
    for (size_t first = 0, at = 0; first < analysis->counted.count; first = at) {
        struct block_sums group = {.block = all[first].block};
        for (; at < analysis->counted.count && !in_source_order(&group, &all[at]); at++)
            if (!is_well_filled(analysis, &all[at].sums)) add_sums(&group.sums, &all[at].sums);
        if (group.sums.executions) describe_divergence(analysis, &group, findings);
    }
}

static void finish(struct analysis *analysis) {
    MAP_EACH (entry, &analysis->blocks) json_decref(((struct block *)entry->value)->opcodes);
    map_free(&analysis->blocks);
    ARRAY_FREE(&analysis->counted);
    ARRAY_FREE(&analysis->units);
    sources_free(&analysis->sources);
    arena_release(&analysis->arena);
}

json_t *analyse_blocks(const struct selection *selection) {
    struct analysis analysis = {.selection = selection,
                                .run = selection->run,
                                .sources.run = selection->run,
                                .has_all_thread_blocks = true};
    json_t *document = overview_document(selection, "blocks");
    for (int option = FILTER_X; option <= FILTER_Z; option++)
        analysis.has_all_thread_blocks &= !run_fact(analysis.run, filter_names[option].option);
    read_blocks(&analysis);

    struct ranking ranking = {0};
    uint64_t instructions = 0;
    double lane_instructions = 0, room = 0;
    ARRAY_EACH (entry, &selection->entries) {
        sum_entry(&analysis, *entry);
        json_t *item = describe_entry(&analysis), *findings = json_array();
        find_divergence(&analysis, findings);
        find_short_waves(&analysis, findings);
        find_idle_units(&analysis, findings);
        const struct sums *total = &analysis.total;
        double own_room = analysis.wave_size * (double)total->instructions;
        // Those with the most idle lanes come first, and of equals the busiest.
        ranking_add(&ranking, selection, item, findings,
                    own_room - total->lane_instructions - 1 / (1 + own_room));
        instructions += total->instructions;
        lane_instructions += total->lane_instructions;
        room += own_room;
    }
    document_put_count(document, "instructions", instructions);
    document_put_real(document, "active_lane_percent", 100 * lane_instructions / room);
    ranking_finish(&ranking, selection, document);
    finish(&analysis);
    return document;
}
