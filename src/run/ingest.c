#include "run/ingest.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "run/ingest_state.h"
#include "run/samples.h"

enum { LARGEST_SOURCE = 16 << 20 };

static const struct {
    const char *name, *origin, *counted_on;
} collectors[COLLECTOR_COUNT] = {
    [COLLECTOR_NVIDIA] = {"nvidia", "measured", "machine-code"},
    [COLLECTOR_CUPTI] = {"cupti", "measured", "machine-code"},
    [COLLECTOR_CPU] = {"cpu", "measured", "machine-code"},
    [COLLECTOR_EMULATOR] = {"emulator", "emulated", "ir"},
    [COLLECTOR_PROBES] = {"probes", "measured", "ir"},
    [COLLECTOR_EMULATED_PROBES] = {"probes in the emulator", "emulated", "ir"},
};

bool take_strings(struct spool_record *record, const char **strings, size_t count) {
    for (size_t at = 0; at < count; at++)
        if (!(strings[at] = record_take_string(record))) return false;
    return true;
}

static bool take_kernel(struct ingest *ingest, struct spool_record *record) {
    struct kernel_record kernel;
    const char *strings[4];
    if (!record_take(record, &kernel, sizeof kernel) || kernel.collector >= COLLECTOR_COUNT ||
        !take_strings(record, strings, COUNT_OF(strings)))
        return false;
    run_execute(ingest->run, "INSERT OR IGNORE INTO kernels VALUES(?, ?, ?, ?, ?, ?, ?)", "itttttt",
                kernel.id, strings[0], strings[1], strings[2], strings[3],
                collectors[kernel.collector].origin, collectors[kernel.collector].counted_on);
    return true;
}

static const struct line_table *line_table_of(struct ingest *ingest, uint64_t code) {
    struct line_table *table = map_get(&ingest->line_tables, code);
    if (table) return table;
    char path[PATH_MAX];
    spool_code_path(path, ingest->folder, code);
    struct text cubin = {0};
    struct error error;
    if (file_read(path, SIZE_MAX, &cubin, &error))
        table = line_table_read(cubin.bytes, cubin.length);
    text_free(&cubin);
    if (table && !map_put(&ingest->line_tables, code, table)) {
        line_table_free(table);
        run_mark_out_of_memory(ingest->run);
        return NULL;
    }
    return table;
}

// Reports quote the source as it was at the run. One that has changed since it was compiled would
// show the wrong lines, so it is left out.
static void keep_source(struct ingest *ingest, const struct source_line *source) {
    uint64_t key = hash_string(0, source->file);
    if (map_get(&ingest->sources, key) || !map_put(&ingest->sources, key, ingest)) return;
    const char *path = path_join(&ingest->arena, ingest->program_folder, source->file);
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return;
    struct text contents = {0};
    struct error error;
    if (source->file_size && source->file_size != (uint64_t)status.st_size) {
        text_format(&contents, "%s has changed since it was compiled, so it is not quoted", path);
        run_add_note(ingest->run, NOTE_REMARK, 0, text_string(&contents));
    } else if (file_read(path, LARGEST_SOURCE, &contents, &error)) {
        run_execute(ingest->run, "INSERT OR IGNORE INTO sources VALUES(?, ?)", "tb", source->file,
                    text_string(&contents), contents.length);
    }
    text_free(&contents);
}

void ingest_locate(struct ingest *ingest, uint64_t code, const char *function, uint64_t offset,
                   struct source_line *source) {
    const struct line_table *table = code ? line_table_of(ingest, code) : NULL;
    if (table) line_table_find(table, function, (uint32_t)offset, source);
    if (*source->file) keep_source(ingest, source);
}

static bool take_launch(struct ingest *ingest, struct spool_record *record) {
    struct launch_record launch;
    const char *ranges;
    if (!record_take(record, &launch, sizeof launch) || !take_strings(record, &ranges, 1))
        return false;
    run_execute(
        ingest->run, "INSERT OR IGNORE INTO launches VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "iiiiiiiiiiit", ingest->process, launch.number, launch.kernel, launch.kernel_number,
        launch.tally, (uint64_t)launch.grid[0], (uint64_t)launch.grid[1], (uint64_t)launch.grid[2],
        (uint64_t)launch.block[0], (uint64_t)launch.block[1], (uint64_t)launch.block[2], ranges);
    return true;
}

static bool take_note(struct ingest *ingest, struct spool_record *record) {
    uint64_t kernel = 0;
    const char *text;
    bool of_kernel = record->type == RECORD_UNPROBED || record->type == RECORD_UNCOUNTED;
    if ((of_kernel && !record_take(record, &kernel, sizeof kernel)) ||
        !take_strings(record, &text, 1))
        return false;
    run_add_note(ingest->run,
                 record->type == RECORD_UNPROBED                          ? NOTE_UNPROBED
                 : record->type == RECORD_UNCOUNTED                       ? NOTE_UNCOUNTED
                 : record->type == RECORD_FAULT && !ingest->is_second_run ? NOTE_FAULT
                                                                          : NOTE_REMARK,
                 kernel, text);
    return true;
}

static bool take_samples(struct ingest *ingest, struct spool_record *record) {
    return samples_take(ingest->run, record);
}

static void keep_sampled_sources(struct ingest *ingest) {
    struct rows *rows =
        run_query(ingest->run, "SELECT DISTINCT file FROM cpu_frames WHERE line", "");
    while (rows_next(rows))
        if (row_text(rows, 0))
            keep_source(ingest, &(struct source_line){.file = row_text(rows, 0)});
}

static const struct {
    taker *take;
    bool from_second_run; // the rest would repeat what the first run said
} takers[RECORD_TYPE_COUNT] = {
    [RECORD_KERNEL] = {take_kernel, false},
    [RECORD_SITE] = {take_site, false},
    [RECORD_TALLY] = {take_tally, false},
    [RECORD_LAUNCH] = {take_launch, false},
    [RECORD_UNPROBED] = {take_note, false},
    [RECORD_UNCOUNTED] = {take_note, false},
    [RECORD_FAULT] = {take_note, true},
    [RECORD_REMARK] = {take_note, true},
    [RECORD_SAMPLES] = {take_samples, false},
    [RECORD_ALLOCATION] = {take_allocation, false},
    [RECORD_PAGES] = {take_pages, false},
    [RECORD_BLOCK] = {take_block, false},
    [RECORD_BLOCK_COUNTS] = {take_block_counts, false},
    [RECORD_PLACEMENTS] = {take_placements, false},
    [RECORD_LOG] = {take_log, false},
    [RECORD_TIMING] = {take_timing, false},
    [RECORD_COPY] = {take_copy, false},
    [RECORD_SPAN] = {take_span, false},
    [RECORD_COUNTERS] = {take_counters, true},
    [RECORD_INSTRUCTION] = {take_instruction, true},
    [RECORD_STALLS] = {take_stalls, true},
    [RECORD_EXECUTIONS] = {take_executions, true},
};

static void note_loss(struct ingest *ingest, const struct spool_header *header, bool cut_short) {
    struct text note = {0};
    text_format(&note, "%s (process %u) ", header->program, header->process_id);
    if (header->write_errno) {
        text_format(&note, "could not go on recording: %s", strerror(header->write_errno));
        run_add_note(ingest->run, NOTE_FAULT, 0, text_string(&note));
    } else {
        text_add(&note, "ended before its last launches were read back");
    }
    if (header->write_errno || header->launches_open || cut_short)
        run_add_note(ingest->run, NOTE_PARTIAL, 0, text_string(&note));
    text_free(&note);
}

static void take_file(struct ingest *ingest, const char *path) {
    struct spool_reader reader;
    struct error error;
    if (!spool_open(&reader, path, &error)) {
        run_add_note(ingest->run, NOTE_FAULT, 0, error.message);
        run_add_note(ingest->run, NOTE_PARTIAL, 0, error.message);
        return;
    }
    const struct spool_header *header = &reader.header;
    if (!ingest->is_second_run)
        run_execute(ingest->run,
                    "INSERT INTO processes VALUES(?1, ?2, ?3, ?4, ?5, iif(?7, ?6, NULL), ?7)",
                    "iitttip", ingest->process, (uint64_t)header->process_id, header->program,
                    collectors[header->collector].name, header->host, (uint64_t)header->rank.number,
                    (uint64_t)header->rank.count);
    bool sound = true;
    for (struct spool_record record; sound && spool_read(&reader, &record);)
        if (!ingest->is_second_run || takers[record.type].from_second_run)
            sound = takers[record.type].take(ingest, &record);
    if (!ingest->is_second_run) note_loss(ingest, header, !sound || reader.cut_short);
    spool_finish(&reader);
    ingest->process++;
}

static int is_spool_file(const struct dirent *entry) {
    return ends_with(entry->d_name, SPOOL_ENDING);
}

// A collector cannot know which launch is a kernel's last, so it counts a few, of which the last
// is the random one.
static void keep_random_launches(struct run *run) {
    const char *launches = run_fact(run, "--launches");
    if (!launches || strcmp(launches, "random") != 0) return;
    run_execute(run,
                "DELETE FROM launches WHERE (process, number) NOT IN"
                " (SELECT process, max(number) FROM launches GROUP BY process, kernel)",
                "");
}

static void take_folder(struct run *run, const char *spool_folder, bool is_second_run) {
    struct ingest ingest = {.run = run,
                            .folder = spool_folder,
                            .program_folder = run_fact(run, "folder"),
                            .is_second_run = is_second_run};
    struct dirent **entries = NULL;
    int count = scandir(spool_folder, &entries, is_spool_file, alphasort);
    if (count < 0) run_add_note(run, NOTE_FAULT, 0, "the spool was removed while the program ran");
    for (int at = 0; at < count; at++) {
        const char *path = path_join(&ingest.arena, spool_folder, entries[at]->d_name);
        if (path)
            take_file(&ingest, path);
        else
            run_mark_out_of_memory(run);
        free(entries[at]);
    }
    free((void *)entries);
    keep_random_launches(run);
    keep_sampled_sources(&ingest);
    MAP_EACH (entry, &ingest.line_tables) line_table_free(entry->value);
    map_free(&ingest.line_tables);
    map_free(&ingest.sources);
    arena_release(&ingest.arena);
}

void run_ingest(struct run *run, const char *spool_folder) {
    take_folder(run, spool_folder, false);
}

void run_ingest_second(struct run *run, const char *spool_folder) {
    run_execute(run,
                "CREATE INDEX IF NOT EXISTS launches_by_kernel ON launches(kernel, kernel_number)",
                "");
    take_folder(run, spool_folder, true);
}

void run_keep_source(struct run *run, const char *file, uint64_t size) {
    struct ingest ingest = {.run = run, .program_folder = run_fact(run, "folder")};
    keep_source(&ingest, &(struct source_line){.file = file, .file_size = size});
    map_free(&ingest.sources);
    arena_release(&ingest.arena);
}
