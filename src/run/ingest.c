#include "run/ingest.h"

#include <dirent.h>
#include <endian.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"
#include "model/cost.h"
#include "run/line_table.h"
#include "run/samples.h"
#include "run/spool.h"

enum { LARGEST_SOURCE = 16 << 20 };

static const struct {
    const char *name, *origin, *counted_on;
} collectors[COLLECTOR_COUNT] = {
    [COLLECTOR_NVIDIA] = {"nvidia", "measured", "machine-code"},
    [COLLECTOR_CPU] = {"cpu", "measured", "machine-code"},
    [COLLECTOR_EMULATOR] = {"emulator", "emulated", "ir"},
    [COLLECTOR_PROBES] = {"probes", "measured", "ir"},
    [COLLECTOR_EMULATED_PROBES] = {"probes in the emulator", "emulated", "ir"},
};

struct ingest {
    struct run *run;
    const char *folder;
    const char *program_folder; // where relative paths start
    uint64_t process;
    struct map line_tables; // by the id of their code
    struct map sources;     // hashes of the paths already seen
    struct arena arena;
};

static bool take_strings(struct spool_record *record, const char **strings, size_t count) {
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

static bool take_site(struct ingest *ingest, struct spool_record *record) {
    struct site_record site;
    const char *strings[2];
    if (!record_take(record, &site, sizeof site) || site.kind.space >= SPACE_COUNT ||
        site.kind.access >= ACCESS_COUNT || site.kind.operation >= OPERATION_COUNT ||
        !take_strings(record, strings, COUNT_OF(strings)))
        return false;
    const char *function = strings[1];
    struct source_line source = {.file = strings[0], .line = site.line, .column = site.column};
    const struct line_table *table = site.code ? line_table_of(ingest, site.code) : NULL;
    if (table) line_table_find(table, function, site.offset, &source);
    if (*source.file) keep_source(ingest, &source);
    run_execute(ingest->run, "INSERT OR IGNORE INTO sites VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                "iitpptitttp", site.id, site.kernel, source.file, (uint64_t)source.line,
                (uint64_t)source.column, function, (uint64_t)site.offset,
                space_name(site.kind.space), access_name(site.kind.access),
                operation_name(site.kind.operation), (uint64_t)site.kind.bytes);
    return true;
}

static bool take_tally(struct ingest *ingest, struct spool_record *record) {
    uint64_t tally;
    if (!record_take(record, &tally, sizeof tally)) return false;
    while (record->next < record->end) {
        struct site_count count;
        struct pattern *worst = &count.worst;
        if (!record_take(record, &count, offsetof(struct site_count, worst.addresses)) ||
            (worst->lane_mask && !record_take(record, worst->addresses, sizeof worst->addresses)))
            return false;
        uint32_t active[MAX_LANES];
        size_t lanes = 0;
        EACH_LANE (lane, worst->lane_mask) active[lanes++] = htole32(worst->addresses[lane]);
        run_execute(ingest->run, "INSERT OR IGNORE INTO counts VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
                    "iiiiippb", tally, count.site, count.requests, count.transactions, count.ideal,
                    (uint64_t)worst->waste, worst->lane_mask, lanes ? active : NULL,
                    lanes * sizeof *active);
    }
    return true;
}

static bool take_allocation(struct ingest *ingest, struct spool_record *record) {
    struct allocation_record allocation;
    const char *strings[2];
    if (!record_take(record, &allocation, sizeof allocation) || !take_strings(record, strings, 2))
        return false;
    run_execute(ingest->run, "INSERT OR IGNORE INTO allocations VALUES(?, ?, ?, ?, ?, ?, ?)",
                "iiiiitt", allocation.id, ingest->process, allocation.number, allocation.base,
                allocation.size, strings[0], strings[1]);
    return true;
}

static bool take_pages(struct ingest *ingest, struct spool_record *record) {
    uint64_t tally = 0;
    record_take(record, &tally, sizeof tally);
    for (struct page_count page; record_take(record, &page, sizeof page);)
        run_execute(ingest->run, "INSERT OR IGNORE INTO pages VALUES(?, ?, ?, ?, ?)", "iiiii",
                    tally, page.allocation, page.page, page.reads, page.writes);
    return record->next == record->end;
}

static bool take_block(struct ingest *ingest, struct spool_record *record) {
    struct block_record block;
    const char *strings[3];
    if (!record_take(record, &block, sizeof block) || !take_strings(record, strings, 3))
        return false;
    if (*strings[1]) keep_source(ingest, &(struct source_line){.file = strings[1]});
    run_execute(ingest->run, "INSERT OR IGNORE INTO blocks VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
                "iititppt", block.id, block.kernel, strings[0], (uint64_t)block.number, strings[1],
                (uint64_t)block.first_line, (uint64_t)block.last_line, strings[2]);
    return true;
}

static bool take_block_counts(struct ingest *ingest, struct spool_record *record) {
    uint64_t tally = 0;
    record_take(record, &tally, sizeof tally);
    for (struct block_count count; record_take(record, &count, sizeof count);)
        if (count.block)
            run_execute(ingest->run, "INSERT OR IGNORE INTO block_counts VALUES(?, ?, ?, ?, ?)",
                        "iiiip", tally, count.block, count.executions, count.lanes, count.cycles);
    return record->next == record->end;
}

static bool take_placements(struct ingest *ingest, struct spool_record *record) {
    uint64_t tally = 0;
    record_take(record, &tally, sizeof tally);
    for (struct placement place; record_take(record, &place, sizeof place);)
        run_execute(ingest->run, "INSERT OR IGNORE INTO placements VALUES(?, ?, ?, ?)", "iipi",
                    tally, place.unit, place.thread_blocks, place.waves);
    return record->next == record->end;
}

static bool take_log(struct ingest *ingest, struct spool_record *record) {
    struct log_record log;
    if (!record_take(record, &log, sizeof log)) return false;
    run_execute(ingest->run, "INSERT INTO request_log VALUES(?, ?, ?, ?)", "iiib", ingest->process,
                log.launch, log.count, record->next, (size_t)(record->end - record->next));
    return true;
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
    if ((record->type != RECORD_FAULT && !record_take(record, &kernel, sizeof kernel)) ||
        !take_strings(record, &text, 1))
        return false;
    run_add_note(ingest->run,
                 record->type == RECORD_FAULT      ? NOTE_FAULT
                 : record->type == RECORD_UNPROBED ? NOTE_UNPROBED
                                                   : NOTE_UNCOUNTED,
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

static bool (*const takers[RECORD_TYPE_COUNT])(struct ingest *, struct spool_record *) = {
    [RECORD_KERNEL] = take_kernel,
    [RECORD_SITE] = take_site,
    [RECORD_TALLY] = take_tally,
    [RECORD_LAUNCH] = take_launch,
    [RECORD_UNPROBED] = take_note,
    [RECORD_UNCOUNTED] = take_note,
    [RECORD_FAULT] = take_note,
    [RECORD_SAMPLES] = take_samples,
    [RECORD_ALLOCATION] = take_allocation,
    [RECORD_PAGES] = take_pages,
    [RECORD_BLOCK] = take_block,
    [RECORD_BLOCK_COUNTS] = take_block_counts,
    [RECORD_PLACEMENTS] = take_placements,
    [RECORD_LOG] = take_log,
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
    run_execute(ingest->run, "INSERT INTO processes VALUES(?, ?, ?, ?)", "iitt", ingest->process,
                (uint64_t)header->process_id, header->program, collectors[header->collector].name);
    bool sound = true;
    for (struct spool_record record; sound && spool_read(&reader, &record);)
        sound = takers[record.type](ingest, &record);
    note_loss(ingest, header, !sound || reader.cut_short);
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

void run_ingest(struct run *run, const char *spool_folder) {
    struct ingest ingest = {
        .run = run, .folder = spool_folder, .program_folder = run_fact(run, "folder")};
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
