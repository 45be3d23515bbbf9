#include "report/perfetto.h"

#include <inttypes.h>

#include "analysis/trace.h"
#include "base/hash.h"

// Linux's thread ids end below this.
enum { FIRST_TRACK = 1 << 23 };

struct writer {
    FILE *file;
    struct run *run;
    uint64_t origin;
    struct map tracks; // to their ids
    bool has_events;
};

static void write_event(struct writer *writer, uint64_t process, uint64_t track, json_t *event) {
    document_put_count(event, "pid", process + 1);
    document_put_count(event, "tid", track);
    fputs(writer->has_events ? ",\n" : "\n", writer->file);
    if (json_dumpf(event, writer->file, JSON_COMPACT | JSON_REAL_PRECISION(15)) != 0 &&
        !ferror(writer->file))
        run_mark_out_of_memory(writer->run);
    writer->has_events = true;
    json_decref(event);
}

static void write_name(struct writer *writer, uint64_t process, uint64_t track, const char *kind,
                       const char *name) {
    write_event(
        writer, process, track,
        json_pack("{ss ss s{so}}", "ph", "M", "name", kind, "args", "name", document_text(name)));
}

static uint64_t track_of(struct writer *writer, uint64_t process, const char *name) {
    uint64_t key = hash_string(process, name), track = (uintptr_t)map_get(&writer->tracks, key);
    if (track) return track;
    track = FIRST_TRACK + writer->tracks.count;
    if (!map_put(&writer->tracks, key, (void *)(uintptr_t)track))
        run_mark_out_of_memory(writer->run);
    write_name(writer, process, track, "thread_name", name);
    return track;
}

// The row starts with start, end, device and stream. `order` stands in for a time that is unknown.
static void write_work(struct writer *writer, uint64_t process, struct rows *row, uint64_t order,
                       const char *category, const char *name, json_t *details) {
    bool is_timed = row && !row_is_null(row, 0) && !row_is_null(row, 1);
    char track[100];
    if (is_timed)
        snprintf(track, sizeof track, "GPU %" PRIu64 ", stream %" PRIu64, row_count(row, 2),
                 row_count(row, 3));
    else
        snprintf(track, sizeof track, "each %s in order, with no time", category);
    json_t *event = json_pack("{ss ss so so}", "ph", is_timed ? "X" : "i", "cat", category, "name",
                              document_text(name), "args", details);
    document_put_real(
        event, "ts", is_timed ? (double)(row_count(row, 0) - writer->origin) / 1e3 : (double)order);
    if (is_timed)
        document_put_real(event, "dur", (double)(row_count(row, 1) - row_count(row, 0)) / 1e3);
    write_event(writer, process, track_of(writer, process, track), event);
}

static void put_columns(json_t *details, struct rows *row, int first, const char *const *keys) {
    for (; row && *keys; keys++, first++)
        if (!row_is_null(row, first)) document_put_count(details, *keys, row_count(row, first));
}

static void write_launches(struct writer *writer, const struct selection *selection) {
    for (struct run_launch launch = {0}; selection_next_launch(selection, &launch);) {
        struct rows *row = run_query(
            writer->run,
            "SELECT start, end, device, stream, graph, registers, shared_bytes, local_bytes, ranges"
            " FROM launches LEFT JOIN timings ON (timings.process, launch) = (launches.process, "
            "number)"
            " WHERE launches.process = ? AND number = ?",
            "ii", launch.process, launch.number);
        if (!rows_next(row)) return;
        json_t *details = json_object();
        document_put_count(details, "launch", launch.number);
        document_put_format(details, "grid", "%u x %u x %u", launch.grid[0], launch.grid[1],
                            launch.grid[2]);
        document_put_format(details, "block", "%u x %u x %u", launch.block[0], launch.block[1],
                            launch.block[2]);
        put_columns(details, row, 4,
                    (const char *[]){"graph", "registers", "shared_bytes", "local_bytes", NULL});
        if (!row_is_null(row, 8)) document_put(details, "ranges", document_lines(row_text(row, 8)));
        write_work(writer, launch.process, row, launch.number, "kernel", launch.entry->kernel->name,
                   details);
    }
}

static void write_copies(struct writer *writer) {
    struct rows *row = run_query(
        writer->run, "SELECT start, end, device, stream, bytes, process, kind, ranges FROM copies",
        "");
    for (uint64_t order = 0; rows_next(row); order++) {
        json_t *details = json_object();
        put_columns(details, row, 4, (const char *[]){"bytes", NULL});
        if (!row_is_null(row, 7)) document_put(details, "ranges", document_lines(row_text(row, 7)));
        write_work(writer, row_count(row, 5), row, order, "copy", row_text(row, 6), details);
    }
}

// A range that was started, not pushed, belongs to no thread and need not nest.
static void write_spans(struct writer *writer) {
    struct rows *row =
        run_query(writer->run, "SELECT start, end, process, thread, name, rowid FROM spans", "");
    while (rows_next(row)) {
        double start = (double)(row_count(row, 0) - writer->origin) / 1e3,
               end = (double)(row_count(row, 1) - writer->origin) / 1e3;
        for (const char *phase = row_is_null(row, 3) ? "be" : "X"; *phase; phase++) {
            json_t *event =
                json_pack("{ss# ss so sf}", "ph", phase, 1, "cat", "range", "name",
                          document_text(row_text(row, 4)), "ts", *phase == 'e' ? end : start);
            if (*phase == 'X')
                document_put_real(event, "dur", end - start);
            else
                document_put_count(event, "id", row_count(row, 5));
            write_event(writer, row_count(row, 2), row_count(row, 3), event);
        }
    }
}

void report_perfetto(FILE *file, const struct selection *selection) {
    struct writer writer = {
        .file = file, .run = selection->run, .origin = trace_origin(selection->run)};
    fputs("{\"displayTimeUnit\": \"ns\", \"traceEvents\": [", file);
    struct rows *row = run_query(writer.run,
                                 "SELECT id, ifnull('rank ' || rank || ': ', '') || "
                                 "ifnull(program, 'program') FROM processes",
                                 "");
    while (rows_next(row))
        write_name(&writer, row_count(row, 0), 0, "process_name", row_text(row, 1));
    write_launches(&writer, selection);
    write_copies(&writer);
    write_spans(&writer);
    fputs("\n]}\n", file);
    map_free(&writer.tracks);
}
