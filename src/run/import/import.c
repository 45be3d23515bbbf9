// Finds the files, and tells from their paths which process and which pass each belongs to.
#include "run/import/import.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/unicode.h"
#include "run/import/readers.h"

#define LARGEST_FILE (4ull << 30)
#define THREAD_TRACE "ui_output_agent_"
enum { DEEPEST_FOLDER = 6 };

const char *const import_commands[] = {"trace", "lines", "metrics", NULL};

// Where a process was written in several formats, the first of these is read.
enum format { FORMAT_RESULTS, FORMAT_TABLE, FORMAT_DATABASE, FORMAT_CODE };

struct found_file {
    const char *path;
    const char *owner; // its folder and the start of its name, or the name of its thread trace
    enum format format;
    bool is_named; // by the user
};

struct search {
    struct arena arena;
    ARRAY(struct found_file) files;
    struct error *error;
};

static bool has_ending(const char *path, const char *ending) {
    const char *dot = strrchr(path_name(path), '.');
    return dot && strcasecmp(dot, ending) == 0;
}

// rocprofv3 puts a prefix, by default the process's id, before the name of each kind of file.
static size_t prefix_length(const char *name) {
    static const char *const kinds[] = {
        "kernel_trace", "counter_collection", "memory_copy_trace", "marker_api", "hip_api",
        "hsa_api",      "agent_info",         "pc_sampling",       "results."};
    for (size_t at = 0; at < COUNT_OF(kinds); at++) {
        const char *kind = strstr(name, kinds[at]);
        if (kind) return (size_t)(kind - name);
    }
    return 0;
}

static bool add_file(struct search *search, const char *path, bool is_named) {
    ARRAY_EACH (other, &search->files)
        if (strcmp(other->path, path) == 0) return true;
    const char *name = path_name(path), *trace = strstr(path, THREAD_TRACE);
    struct found_file file = {path, NULL, FORMAT_TABLE, is_named};
    if (has_ending(path, ".json")) file.format = trace ? FORMAT_CODE : FORMAT_RESULTS;
    if (has_ending(path, ".db")) file.format = FORMAT_DATABASE;
    if (trace) {
        int folder = (int)(trace - path) -
                     (trace > name && starts_with(name, "stats_") ? (int)strlen("stats_") : 0);
        file.owner = arena_format(&search->arena, "%.*s%.*s", folder, path,
                                  (int)strcspn(trace, "./"), trace);
    } else {
        file.owner = arena_copy(&search->arena, path, (size_t)(name - path) + prefix_length(name));
    }
    return (file.owner && ARRAY_PUSH(&search->files, file)) || FAIL_NO_MEMORY(search->error);
}

// A thread trace's folder holds large JSON files of waves, which are of no use here.
static bool may_be_output(const char *path) {
    if (has_ending(path, ".json"))
        return !strstr(path, THREAD_TRACE) || strcmp(path_name(path), "code.json") == 0;
    return has_ending(path, ".csv") || has_ending(path, ".tsv") || has_ending(path, ".txt") ||
           has_ending(path, ".db");
}

static bool add_folder(struct search *search, const char *folder, int depth) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    bool sound = count >= 0 || FAIL_ERRNO(search->error, "cannot read %s", folder);
    for (int at = 0; at < count; at++) {
        const char *path = path_join(&search->arena, folder, entries[at]->d_name);
        struct stat status;
        if (!path) sound = FAIL_NO_MEMORY(search->error);
        if (sound && *entries[at]->d_name != '.' && stat(path, &status) == 0) {
            if (S_ISDIR(status.st_mode) && depth < DEEPEST_FOLDER)
                sound = add_folder(search, path, depth + 1);
            else if (S_ISREG(status.st_mode) && may_be_output(path))
                sound = add_file(search, path, false);
        }
        free(entries[at]);
    }
    free((void *)entries);
    return sound;
}

// A file that is named alone still gets the description of the GPU that was written with it.
static bool add_companions(struct search *search, const char *path) {
    const char *name = path_name(path);
    int folder = (int)(name - path), prefix = (int)prefix_length(name);
    const char *companions[] = {
        arena_format(&search->arena, "%.*sagent_info.csv", folder + prefix, path),
        arena_format(&search->arena, "%.*ssysinfo.csv", folder, path),
    };
    for (size_t at = 0; at < COUNT_OF(companions); at++)
        if (companions[at] && file_exists(companions[at]) &&
            !add_file(search, companions[at], false))
            return false;
    return true;
}

static bool add_path(struct search *search, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return FAIL_ERRNO(search->error, "cannot read %s", path);
    if (S_ISDIR(status.st_mode)) return add_folder(search, path, 0);
    return add_file(search, path, true) && add_companions(search, path);
}

// rocprofiler-compute's joined table comes before the parts that it was joined from.
static int in_reading_order(const void *left, const void *right) {
    const struct found_file *a = left, *b = right;
    int order = strverscmp(a->owner, b->owner);
    if (!order) order = COMPARE(a->format, b->format);
    if (!order) order = ends_with(b->path, "pmc_perf.csv") - ends_with(a->path, "pmc_perf.csv");
    return order ? order : strverscmp(a->path, b->path);
}

// N + 1 under a folder pmc_N or pass_N, else 0.
static uint64_t pass_of(const char *path) {
    uint64_t pass = 0;
    for (const char *part = path, *slash; (slash = strchr(part, '/')); part = slash + 1) {
        const char *digits =
            starts_with(part, "pmc_") || starts_with(part, "pass_") ? strchr(part, '_') + 1 : part;
        if (digits > part && digits < slash && digits + strspn(digits, "0123456789") == slash)
            pass = (uint32_t)strtoul(digits, NULL, 10) + 1ull;
    }
    return pass;
}

static bool is_database(const char *path) {
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic] = "";
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    bool matches =
        file && fread(start, sizeof start, 1, file) && memcmp(start, magic, sizeof magic) == 0;
    if (file) fclose(file);
    return matches;
}

// `*fault` says what is wrong with a file that no reader was given.
static enum read_result read_file(struct readings *readings, const struct found_file *found,
                                  const char **fault, struct error *error) {
    const char *dispatch = strstr(found->path, "_dispatch_");
    // All thread traces of a pass are taken for one process's, so that their launches are in order.
    const char *key = strstr(found->owner, THREAD_TRACE) ? THREAD_TRACE : found->owner;
    struct input_file file = {
        readings, readings_process(readings, key, pass_of(found->path)), found->path,
        dispatch ? strtoull(dispatch + strlen("_dispatch_"), NULL, 10) : readings->file};
    readings->file++;
    if (!file.process) return READ_DONE;
    if (is_database(found->path)) return read_rocpd(&file, error);
    struct text text = {0};
    enum read_result result = READ_FAILED;
    if (file_read(found->path, LARGEST_FILE, &text, error)) {
        bool is_text = text.length && unicode_decode_file(&text) && text.length;
        *fault = is_text ? NULL : text.length ? "is not text" : "is empty";
        if (!is_text)
            result = READ_FOREIGN;
        else if (text.bytes[strspn(text.bytes, " \t\n")] == '{')
            result = read_json(&file, text.bytes, error);
        else
            result = read_csv(&file, text.bytes, error);
    }
    text_free(&text);
    return result;
}

static bool refuse(const char *path, const char *fault, struct error *error) {
    if (run_file_is_one(path))
        return FAIL_USAGE(error, "%s is a run file. Try kernhone report %s", path, path);
    if (has_ending(path, ".xlsx") || has_ending(path, ".xls") || has_ending(path, ".ods"))
        return FAIL(error, "%s is a workbook. Save it as CSV first", path);
    if (has_ending(path, ".att"))
        return FAIL(error,
                    "%s is a raw thread trace. Import the stats_*.csv or code.json that "
                    "rocprofv3 decoded from it",
                    path);
    if (fault) return FAIL(error, "%s %s", path, fault);
    return FAIL(error,
                "%s is not the output of rocprofv3 or rocprofiler-compute: it has no header with "
                "columns such as Kernel_Name, Counter_Name or Sample_Timestamp, and is neither "
                "rocprofv3's JSON nor its database",
                path);
}

static bool read_files(struct readings *readings, struct search *search) {
    const struct found_file *last = NULL; // that held any records
    ARRAY_SORT(&search->files, in_reading_order);
    ARRAY_EACH (file, &search->files) {
        if (last && last->format != file->format && strcmp(last->owner, file->owner) == 0) continue;
        const char *fault = NULL;
        size_t taken = readings->taken;
        enum read_result result = read_file(readings, file, &fault, search->error);
        if (readings->failed) return FAIL_NO_MEMORY(search->error);
        if (result == READ_FAILED) return false;
        if (result == READ_FOREIGN && file->is_named)
            return refuse(file->path, fault, search->error);
        if (readings->taken > taken) last = file;
    }
    return true;
}

struct readings *import_read(const char *const *paths, struct error *error) {
    struct search search = {.error = error};
    struct readings *readings = calloc(1, sizeof *readings);
    bool sound = readings || FAIL_NO_MEMORY(error);
    for (; sound && *paths; paths++) sound = add_path(&search, *paths);
    sound = sound && read_files(readings, &search);
    ARRAY_FREE(&search.files);
    arena_release(&search.arena);
    if (sound) return readings;
    import_free(readings);
    return NULL;
}

void import_free(struct readings *readings) {
    if (readings) readings_free(readings);
    free(readings);
}

bool import_holds(const struct readings *readings, enum import_subject subject) {
    return subject == IMPORT_ANY ? readings->holds : readings->holds >> subject & 1;
}

void import_store(struct readings *readings, const struct import_options *options,
                  struct run *run) {
    enum import_subject subject =
        options->subject == IMPORT_ANY ? IMPORT_METRICS : options->subject;
    while (options->subject == IMPORT_ANY && subject > IMPORT_TRACE &&
           !import_holds(readings, subject))
        subject--;
    for (enum import_subject other = IMPORT_TRACE;
         options->subject == IMPORT_ANY && other < subject; other++)
        if (other == IMPORT_TRACE ? readings->has_timeline : import_holds(readings, other))
            readings_remark(readings, "these files also hold what --show %s reports",
                            import_commands[other]);
    run_set_fact(run, "command", import_commands[subject]);
    if (!options->is_measured) run_set_fact(run, "program", readings->program);
    // Samples add launches of their own, which the other subjects have no use for.
    ARRAY_EACH (process, &readings->processes)
        if (subject != IMPORT_LINES) (*process)->sightings.count = 0;
    readings_join(readings, options->range);
    if (readings->failed)
        run_mark_out_of_memory(run);
    else
        readings_write(readings, options, subject, run);
}
