#include "analysis/lines.h"

#include <math.h>
#include <string.h>

#include "analysis/findings.h"
#include "analysis/overview.h"
#include "analysis/stall_reasons.h"
#include "base/hash.h"
#include "run/sources.h"

#define NOTABLE 0.1 // of a kernel's cycles; less is never a finding
enum { MOST_REASONS = 64, ISSUED = 0 };

struct instruction {
    const char *function, *file, *text;
    uint64_t line, order;
    int64_t offset; // -1 if unknown
};

// Of an instruction, a line or a kernel.
struct sums {
    const struct instruction *instruction; // for a line, its first
    uint64_t cycles, samples, executions, lanes;
    uint64_t by_reason[MOST_REASONS];
};

struct entry_sums {
    struct map instructions; // by id
    bool is_sampled, is_counted;
};

struct analysis {
    const struct selection *selection;
    struct run *run;
    struct arena arena;
    struct sources sources;
    struct map instructions;
    const char *reasons[MOST_REASONS];
    size_t reason_count;
    struct entry_sums *entries;
    bool lacks_cycles; // the samples' period is unknown, so they stand in for the cycles
};

typedef ARRAY(struct sums *) sums_list;

static const struct instruction *find_instruction(struct analysis *analysis, uint64_t id) {
    struct instruction *instruction = map_get(&analysis->instructions, id);
    if (instruction) return instruction;
    struct rows *row = run_query(
        analysis->run, "SELECT function, file, text, line, offset FROM instructions WHERE id = ?",
        "i", id);
    if (!rows_next(row)) {
        run_mark_damaged(analysis->run, "a sample has no instruction");
        return NULL;
    }
    struct instruction found = {row_keep(row, 0),
                                row_keep(row, 1),
                                row_keep(row, 2),
                                row_count(row, 3),
                                id,
                                row_is_null(row, 4) ? -1 : (int64_t)row_count(row, 4)};
    instruction = arena_copy(&analysis->arena, &found, sizeof found);
    return instruction && map_put(&analysis->instructions, id, instruction) ? instruction : NULL;
}

// NULL after a failure.
static struct sums *sums_in(struct analysis *analysis, struct map *map, uint64_t key,
                            const struct instruction *instruction) {
    struct sums *sums = map_get(map, key);
    if (sums) return sums;
    sums = instruction ? ARENA_NEW(&analysis->arena, struct sums, 1) : NULL;
    if (sums && map_put(map, key, sums)) {
        sums->instruction = instruction;
        return sums;
    }
    run_mark_out_of_memory(analysis->run);
    return NULL;
}

static size_t reason_number(struct analysis *analysis, struct rows *row, int column) {
    const char *name = row_is_null(row, column) ? "unknown" : row_text(row, column);
    for (size_t at = 0; at < analysis->reason_count; at++)
        if (strcmp(analysis->reasons[at], name) == 0) return at;
    const char *kept =
        analysis->reason_count < MOST_REASONS ? arena_string(&analysis->arena, name) : NULL;
    if (!kept) run_mark_damaged(analysis->run, "it has too many reasons for stalls");
    if (kept) analysis->reasons[analysis->reason_count++] = kept;
    return analysis->reason_count - 1;
}

static struct sums *sums_of_row(struct analysis *analysis, struct entry_sums *entry,
                                struct rows *row) {
    return sums_in(analysis, &entry->instructions, row_count(row, 0),
                   find_instruction(analysis, row_count(row, 0)));
}

static void add_launch(struct analysis *analysis, const struct run_launch *launch) {
    struct entry_sums *entry = &analysis->entries[launch->entry->index];
    struct rows *row = run_query(
        analysis->run,
        "SELECT instruction, reason, samples, cycles FROM stalls WHERE process = ? AND launch = ?",
        "ii", launch->process, launch->number);
    for (struct sums *sums; rows_next(row) && (sums = sums_of_row(analysis, entry, row));) {
        uint64_t weight = row_count(row, analysis->lacks_cycles ? 2 : 3);
        sums->by_reason[reason_number(analysis, row, 1)] += weight;
        sums->samples += row_count(row, 2);
        sums->cycles += weight;
        entry->is_sampled = true;
    }
    row = run_query(
        analysis->run,
        "SELECT instruction, waves, lanes FROM executions WHERE process = ? AND launch = ?", "ii",
        launch->process, launch->number);
    for (struct sums *sums; rows_next(row) && (sums = sums_of_row(analysis, entry, row));) {
        sums->executions += row_count(row, 1);
        sums->lanes += row_count(row, 2);
        entry->is_counted = true;
    }
}

static void add_sums(struct sums *total, const struct sums *part) {
    total->cycles += part->cycles;
    total->samples += part->samples;
    total->executions += part->executions;
    total->lanes += part->lanes;
    for (size_t at = 0; at < MOST_REASONS; at++) total->by_reason[at] += part->by_reason[at];
}

static int hottest_first(const void *left, const void *right) {
    const struct sums *a = *(struct sums *const *)left, *b = *(struct sums *const *)right;
    if (a->cycles != b->cycles) return COMPARE(b->cycles, a->cycles);
    if (a->instruction->offset != b->instruction->offset)
        return COMPARE(a->instruction->offset, b->instruction->offset);
    return COMPARE(a->instruction->order, b->instruction->order);
}

static sums_list sorted(struct analysis *analysis, const struct map *map) {
    sums_list list = {0};
    MAP_EACH (item, map)
        if (!ARRAY_PUSH(&list, item->value)) run_mark_out_of_memory(analysis->run);
    ARRAY_SORT(&list, hottest_first);
    return list;
}

// The reason with most cycles among those not yet `taken`; MOST_REASONS when none is left.
static size_t next_reason(const struct sums *sums, uint64_t taken) {
    size_t best = MOST_REASONS;
    for (size_t at = 0; at < MOST_REASONS; at++)
        if (!(taken >> at & 1) &&
            sums->by_reason[at] > (best < MOST_REASONS ? sums->by_reason[best] : 0))
            best = at;
    return best;
}

static void put_count_if(json_t *item, const char *key, bool known, uint64_t count) {
    document_put(item, key, known ? json_integer((json_int_t)count) : json_null());
}

static void put_sums(const struct analysis *analysis, const struct entry_sums *entry, json_t *item,
                     const struct sums *sums, uint64_t all_cycles) {
    bool has_cycles = entry->is_sampled && !analysis->lacks_cycles;
    put_count_if(item, "cycles", has_cycles, sums->cycles);
    document_put_real(item, "percent",
                      all_cycles ? 100 * (double)sums->cycles / (double)all_cycles : NAN);
    put_count_if(item, "stall_cycles", has_cycles, sums->cycles - sums->by_reason[ISSUED]);
    put_count_if(item, "samples", sums->samples || (entry->is_sampled && !sums->cycles),
                 sums->samples);
    put_count_if(item, "executions", entry->is_counted, sums->executions);
    document_put_real(item, "active_lanes",
                      sums->lanes ? (double)sums->lanes / (double)sums->executions : NAN);
    json_t *stalls = document_put(item, "stalls", json_object());
    for (size_t taken = 1 << ISSUED, at; (at = next_reason(sums, taken)) < MOST_REASONS;
         taken |= 1ull << at)
        document_put_count(stalls, analysis->reasons[at], sums->by_reason[at]);
}

static void put_place(struct analysis *analysis, json_t *item,
                      const struct instruction *instruction, bool is_line) {
    document_put_text(item, "file", instruction->file);
    document_put_position(item, "line", instruction->line);
    if (is_line) {
        document_put_text(item, "source",
                          sources_line(&analysis->sources, instruction->file, instruction->line));
        return;
    }
    document_put_text(item, "function", instruction->function);
    put_count_if(item, "offset", instruction->offset >= 0, (uint64_t)instruction->offset);
    document_put_text(item, "text", instruction->text);
}

static void find_stalls(struct analysis *analysis, json_t *findings, const sums_list *list,
                        bool are_lines, uint64_t all_cycles) {
    ARRAY_EACH (item, list) {
        const struct sums *sums = *item;
        size_t worst = next_reason(sums, 1 << ISSUED);
        if (worst == MOST_REASONS ||
            (double)sums->by_reason[worst] < NOTABLE * (double)all_cycles ||
            (!are_lines && sums->instruction->line))
            continue;
        const struct stall_reason *reason = stall_reason_find(analysis->reasons[worst]);
        if (!reason->advice) continue;
        json_t *finding = document_append(
            findings,
            finding_format(
                &(struct finding){.kind = "stall",
                                  .cost = json_integer((json_int_t)sums->by_reason[worst]),
                                  .unit = analysis->lacks_cycles ? "samples" : "cycles",
                                  .advice = reason->advice},
                "%.0f%% of the kernel's cycles wait here for %s (%s)",
                100 * (double)sums->by_reason[worst] / (double)all_cycles, reason->meaning,
                analysis->reasons[worst]));
        put_place(analysis, finding, sums->instruction, are_lines);
        document_put_text(finding, "reason", analysis->reasons[worst]);
    }
}

static void put_list(struct analysis *analysis, const struct entry_sums *entry, json_t *array,
                     const sums_list *list, bool are_lines, uint64_t all_cycles) {
    ARRAY_EACH (sums, list) {
        json_t *item = document_append(array, json_object());
        put_place(analysis, item, (*sums)->instruction, are_lines);
        put_sums(analysis, entry, item, *sums, all_cycles);
    }
}

static const char *why_unknown(const struct analysis *analysis, const struct entry *entry,
                               const struct entry_sums *sums) {
    if (entry->kernel->origin && strcmp(entry->kernel->origin, "emulated") == 0)
        return "the emulator has no cycles; `kernhone blocks` counts what runs";
    return !sums->is_sampled ? "it ended before a sample was taken"
           : analysis->lacks_cycles
               ? "the samples' period is unknown, so shares and stalls count samples"
           : !sums->is_counted ? "executions were not counted in this run"
                               : NULL;
}

static void rank_entry(struct analysis *analysis, struct ranking *ranking,
                       const struct entry *entry, uint64_t run_cycles) {
    struct entry_sums *own = &analysis->entries[entry->index];
    sums_list instructions = sorted(analysis, &own->instructions);
    struct map by_line = {0};
    struct sums total = {0};
    ARRAY_EACH (sums, &instructions) {
        const struct instruction *instruction = (*sums)->instruction;
        struct sums *line =
            instruction->line
                ? sums_in(analysis, &by_line, hash_string(instruction->line, instruction->file),
                          instruction)
                : NULL;
        if (line) add_sums(line, *sums);
        add_sums(&total, *sums);
    }
    sums_list lines = sorted(analysis, &by_line);
    json_t *item = entry_describe(analysis->selection, entry), *findings = json_array();
    put_sums(analysis, own, item, &total, own->is_sampled ? run_cycles : 0);
    document_put_text(item, "reason", why_unknown(analysis, entry, own));
    put_list(analysis, own, document_put(item, "lines", json_array()), &lines, true, total.cycles);
    put_list(analysis, own, document_put(item, "instructions", json_array()), &instructions, false,
             total.cycles);
    find_stalls(analysis, findings, &lines, true, total.cycles);
    find_stalls(analysis, findings, &instructions, false, total.cycles);
    ranking_add(ranking, analysis->selection, item, findings, (double)total.cycles);
    ARRAY_FREE(&lines);
    ARRAY_FREE(&instructions);
    map_free(&by_line);
    map_free(&own->instructions);
}

json_t *analyse_lines(const struct selection *selection) {
    struct analysis analysis = {.selection = selection,
                                .run = selection->run,
                                .sources.run = selection->run,
                                .reasons = {[ISSUED] = "issued"},
                                .reason_count = 1};
    json_t *document = overview_document(selection, "lines");
    analysis.entries = ARENA_NEW(&analysis.arena, struct entry_sums, selection->entries.count + 1);
    if (!analysis.entries) {
        run_mark_out_of_memory(selection->run);
        return document;
    }
    analysis.lacks_cycles =
        !rows_next(run_query(selection->run, "SELECT 1 FROM stalls WHERE cycles IS NOT NULL", ""));
    for (struct run_launch launch = {0}; selection_next_launch(selection, &launch);)
        add_launch(&analysis, &launch);
    uint64_t cycles = 0;
    for (size_t at = 0; at < selection->entries.count; at++)
        MAP_EACH (item, &analysis.entries[at].instructions)
            cycles += ((struct sums *)item->value)->cycles;
    document_put_position(document, "cycles", analysis.lacks_cycles ? 0 : cycles);
    struct ranking ranking = {0};
    ARRAY_EACH (entry, &selection->entries) rank_entry(&analysis, &ranking, *entry, cycles);
    ranking_finish(&ranking, selection, document);
    map_free(&analysis.instructions);
    sources_free(&analysis.sources);
    arena_release(&analysis.arena);
    return document;
}
