// All that a row says of its kernel and its site is worded once and kept, and numbers are written
// without printf, since a log has hundreds of millions of them.
#include "report/log.h"

#include <string.h>

#include "analysis/log.h"
#include "model/cost.h"
#include "report/csv.h"

static const char *const site_keys[] = {"file",  "line",   "column",    "offset",
                                        "space", "access", "operation", "bytes"};

struct writer {
    FILE *file;
    bool is_csv;
    struct log log;
    struct map worded; // by kernel or place
    char row[512 + 24 * MAX_LANES], *next;
};

static void add(struct writer *writer, const char *string) {
    writer->next = stpcpy(writer->next, string);
}

static inline void add_digits(struct writer *writer, uint64_t number, unsigned base) {
    char digits[20], *first = digits + sizeof digits;
    do *--first = "0123456789abcdef"[number % base];
    while (number /= base);
    writer->next = mempcpy(writer->next, first, (size_t)(digits + sizeof digits - first));
}

static void add_key(struct writer *writer, const char *key) {
    *writer->next++ = ',';
    if (writer->is_csv) return;
    *writer->next++ = '"';
    add(writer, key);
    add(writer, "\":");
}

static void add_number(struct writer *writer, const char *key, uint64_t number, bool is_known) {
    add_key(writer, key);
    if (is_known)
        add_digits(writer, number, 10);
    else if (!writer->is_csv)
        add(writer, "null");
}

static void flush_row(struct writer *writer) {
    fwrite_unlocked(writer->row, 1, (size_t)(writer->next - writer->row), writer->file);
    writer->next = writer->row;
}

// Takes over the item.
static const char *keep_words(struct writer *writer, const void *owner, json_t *item,
                              const char *const *keys, size_t key_count) {
    char *words = NULL;
    size_t size;
    FILE *file = open_memstream(&words, &size);
    for (size_t at = 0; file && at < key_count; at++) {
        const json_t *value = json_object_get(item, keys[at]);
        fputc(',', file);
        if (!writer->is_csv) fprintf(file, "\"%s\":", keys[at]);
        if (writer->is_csv)
            csv_write_cell(file, value);
        else
            json_dumpf(value ? value : json_null(), file, JSON_ENCODE_ANY);
    }
    json_decref(item);
    if (file && fclose(file) == 0 && map_put(&writer->worded, (uintptr_t)owner, words))
        return words;
    free(words);
    run_mark_out_of_memory(writer->log.selection->run);
    return "";
}

static void write_kernel_and_site(struct writer *writer) {
    const struct run_kernel *kernel = writer->log.launch.entry->kernel;
    const struct place *place = writer->log.place;
    const char *words = map_get(&writer->worded, (uintptr_t)kernel);
    if (!words)
        words = keep_words(writer, kernel, json_pack("{so}", "kernel", document_text(kernel->name)),
                           (const char *[]){"kernel"}, 1);
    fputs_unlocked(words, writer->file);
    if (!(words = map_get(&writer->worded, (uintptr_t)place)))
        words = keep_words(writer, place, place_describe(place), site_keys, COUNT_OF(site_keys));
    fputs_unlocked(words, writer->file);
}

// A mask has more bits than many readers of JSON keep, so it is text there too.
static void add_lanes(struct writer *writer, const struct logged_request *request) {
    add_key(writer, "lane_mask");
    add(writer, writer->is_csv ? "0x" : "\"0x");
    add_digits(writer, request->lane_mask, 16);
    add(writer, writer->is_csv ? "" : "\"");
    add_number(writer, "active_lanes", (uint64_t)__builtin_popcountll(request->lane_mask), true);
    add_key(writer, "addresses");
    if (!writer->is_csv) *writer->next++ = '[';
    EACH_LANE (lane, request->lane_mask) {
        if (writer->is_csv) {
            add(writer, "0x");
            add_digits(writer, request->addresses[lane], 16);
        } else {
            add_digits(writer, request->addresses[lane], 10);
        }
        *writer->next++ = writer->is_csv ? ' ' : ',';
    }
    writer->next--;
    add(writer, writer->is_csv ? "\n" : "]}\n");
}

static void write_request(struct writer *writer) {
    const struct logged_request *request = &writer->log.request;
    add(writer, writer->is_csv ? "" : "{\"process\":");
    add_digits(writer, writer->log.launch.process, 10);
    add_number(writer, "launch", writer->log.launch.number, true);
    flush_row(writer);
    write_kernel_and_site(writer);
    add_number(writer, "block_x", request->block[0], true);
    add_number(writer, "block_y", request->block[1], true);
    add_number(writer, "block_z", request->block[2], true);
    add_number(writer, "wave", request->wave, true);
    struct unit unit = unit_of(request->unit);
    add_number(writer, "die", unit.die, request->unit != UNKNOWN_UNIT);
    add_number(writer, "engine", unit.engine, request->unit != UNKNOWN_UNIT);
    add_number(writer, "compute_unit", unit.compute_unit, request->unit != UNKNOWN_UNIT);
    add_number(writer, "time_ns", request->time, request->time);
    add_lanes(writer, request);
    flush_row(writer);
}

void report_log(FILE *file, const struct selection *selection, enum log_format format) {
    struct writer writer = {.file = file, .is_csv = format == LOG_CSV};
    writer.next = writer.row;
    if (writer.is_csv) {
        fputs("process,launch,kernel", file);
        for (size_t at = 0; at < COUNT_OF(site_keys); at++) fprintf(file, ",%s", site_keys[at]);
        fputs(
            ",block_x,block_y,block_z,wave,die,engine,compute_unit,time_ns,lane_mask,active_lanes,"
            "addresses\n",
            file);
    }
    log_open(&writer.log, selection);
    while (!ferror(file) && log_next_launch(&writer.log))
        while (!ferror_unlocked(file) && log_next_request(&writer.log)) write_request(&writer);
    log_close(&writer.log);
    MAP_EACH (entry, &writer.worded) free(entry->value);
    map_free(&writer.worded);
}
