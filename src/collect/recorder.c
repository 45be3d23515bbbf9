// Memory here grows with the number of distinct kernels and sites, never with launches.
#include "collect/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>

#include "base/demangle.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "collect/filter.h"
#include "collect/ranges.h"
#include "run/spool.h"

enum { RECENT_TALLIES = 4096, MOST_FAULTS = 20 };

struct known_kernel {
    const char *name;
    uint64_t launches;
    bool wanted;
};

struct recorder {
    pthread_mutex_t lock;
    enum { UNOPENED, OPEN, ABSENT } state;
    enum collector collector;
    const char *folder;
    struct spool_writer spool;
    bool forked; // the spool is still the parent's

    struct filter filter;
    const char *range; // from --range
    bool honours_pause, paused;
    struct ranges ranges;

    struct arena arena;
    struct map kernels; // id to known_kernel
    struct map written; // the ids of the sites and notes that are in a spool
    uint64_t recent_tallies[RECENT_TALLIES];
    struct text tally;
    uint64_t launches, open_launches;
    int faults;
};

static struct recorder the_recorder = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(struct recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
}

static void unlock(struct recorder *recorder) {
    pthread_mutex_unlock(&recorder->lock);
}

static void before_fork(void) {
    lock(&the_recorder);
}

static void after_fork_in_parent(void) {
    unlock(&the_recorder);
}

static void after_fork_in_child(void) {
    the_recorder.forked = true;
    the_recorder.open_launches = 0;
    unlock(&the_recorder);
}

// A forked child gets a file of its own only once it has something to say.
static struct spool_writer *spool_of(struct recorder *recorder) {
    if (recorder->forked) {
        recorder->forked = false;
        spool_close(&recorder->spool);
        spool_create(&recorder->spool, recorder->folder, recorder->collector);
    }
    return &recorder->spool;
}

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *or_empty(const char *string) {
    return string ? string : "";
}

static bool start(struct recorder *recorder, enum collector collector) {
    const char *folder = getenv(SPOOL_VARIABLE);
    if (!folder || !*folder) return false;
    recorder->collector = collector;
    recorder->folder = arena_string(&recorder->arena, folder);
    if (!recorder->folder || !spool_create(&recorder->spool, folder, collector)) return false;

    struct filter_words words = filter_words_from_environment();
    struct error error;
    if (!filter_parse(&recorder->filter, &words, &error)) {
        spool_append(&recorder->spool, RECORD_FAULT, NULL, 0, STRINGS(error.message));
        return false;
    }
    if (words.of[FILTER_RANGE])
        recorder->range = arena_string(&recorder->arena, words.of[FILTER_RANGE]);
    recorder->paused = recorder->honours_pause = words.of[FILTER_START_PAUSED];
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    return true;
}

struct recorder *recorder_open(enum collector collector) {
    struct recorder *recorder = &the_recorder;
    lock(recorder);
    if (recorder->state == UNOPENED) recorder->state = start(recorder, collector) ? OPEN : ABSENT;
    bool open = recorder->state == OPEN;
    unlock(recorder);
    return open ? recorder : NULL;
}

bool recorder_wants_kernel(struct recorder *recorder, const char *symbol) {
    if (!recorder || !recorder->filter.kernel) return recorder;
    struct arena arena = {0};
    const char *name = demangle(&arena, symbol);
    bool wanted = !name || filter_wants_kernel(&recorder->filter, name);
    arena_release(&arena);
    return wanted;
}

static struct known_kernel *find_kernel(struct recorder *recorder, uint64_t id,
                                        const struct launch_start *start) {
    struct known_kernel *kernel = map_get(&recorder->kernels, id);
    if (kernel) return kernel;
    kernel = ARENA_NEW(&recorder->arena, struct known_kernel, 1);
    if (!kernel || !(kernel->name = demangle(&recorder->arena, start->symbol)) ||
        !map_put(&recorder->kernels, id, kernel)) {
        spool_give_up(spool_of(recorder), ENOMEM);
        return NULL;
    }
    kernel->wanted = filter_wants_kernel(&recorder->filter, kernel->name);
    struct kernel_record record = {.id = id, .collector = recorder->collector};
    spool_append(spool_of(recorder), RECORD_KERNEL, &record, sizeof record,
                 STRINGS(start->symbol, kernel->name, start->arch, or_empty(start->device)));
    return kernel;
}

bool recorder_begin_launch(struct recorder *recorder, const struct launch_start *start,
                           struct launch *launch) {
    *launch = (struct launch){0};
    if (!recorder) return false;
    struct launch_record *record = &launch->record;
    record->kernel = hash_string(hash_string(recorder->collector, start->arch), start->symbol);
    memcpy(record->grid, start->grid, sizeof record->grid);
    memcpy(record->block, start->block, sizeof record->block);

    lock(recorder);
    record->number = recorder->launches++;
    struct known_kernel *kernel = find_kernel(recorder, record->kernel, start);
    bool selected = kernel && kernel->wanted && !recorder->paused &&
                    (!recorder->range || ranges_contain(&recorder->ranges, recorder->range));
    if (selected) {
        record->kernel_number = kernel->launches++;
        selected = filter_wants_launch(&recorder->filter, kernel->name, record->kernel_number) &&
                   !spool_of(recorder)->header.write_errno;
    }
    if (selected) {
        launch->ranges = ranges_describe(&recorder->ranges);
        recorder->open_launches++;
        spool_set_launches_open(spool_of(recorder), true);
    }
    unlock(recorder);
    return selected;
}

static void close_launch(struct recorder *recorder, struct launch *launch) {
    free(launch->ranges);
    launch->ranges = NULL;
    if (recorder->open_launches && --recorder->open_launches == 0)
        spool_set_launches_open(spool_of(recorder), false);
}

static int compare_counts(const void *left, const void *right) {
    const struct site_count *a = left, *b = right;
    return COMPARE(a->site, b->site);
}

static void write_tally(struct recorder *recorder, uint64_t id, const struct site_count *counts,
                        size_t count) {
    uint64_t *recent = &recorder->recent_tallies[id % RECENT_TALLIES];
    if (*recent == id) return;
    *recent = id;
    struct text *tally = &recorder->tally;
    text_clear(tally);
    text_add_bytes(tally, &id, sizeof id);
    for (size_t at = 0; at < count; at++)
        text_add_bytes(tally, &counts[at], site_count_size(&counts[at]));
    if (tally->failed) spool_give_up(spool_of(recorder), ENOMEM);
    spool_append(spool_of(recorder), RECORD_TALLY, tally->bytes, tally->length, NULL);
}

// The counts, and the shape of the worst request but not its place: the same work on another
// buffer is the same tally.
static uint64_t hash_count(uint64_t seed, const struct site_count *count) {
    seed = hash_bytes(seed, count, offsetof(struct site_count, worst));
    uint64_t lanes = count->worst.lane_mask, others = lanes & (lanes - 1);
    if (!others) return seed;
    uint32_t step = count->worst.addresses[__builtin_ctzll(others)] -
                    count->worst.addresses[__builtin_ctzll(lanes)];
    return hash_bytes(seed, &step, sizeof step);
}

void recorder_end_launch(struct recorder *recorder, struct launch *launch,
                         struct site_count *counts, size_t count) {
    if (!recorder) return;
    if (count > 1) qsort(counts, count, sizeof *counts, compare_counts);
    struct launch_record *record = &launch->record;
    record->tally = record->kernel;
    for (size_t at = 0; at < count; at++) record->tally = hash_count(record->tally, &counts[at]);

    lock(recorder);
    write_tally(recorder, record->tally, counts, count);
    spool_append(spool_of(recorder), RECORD_LAUNCH, record, sizeof *record,
                 STRINGS(or_empty(launch->ranges)));
    close_launch(recorder, launch);
    unlock(recorder);
}

// Writing a thing twice does no harm, so running out of memory here does none.
static bool is_new(struct recorder *recorder, uint64_t id) {
    if (map_get(&recorder->written, id)) return false;
    map_put(&recorder->written, id, recorder);
    return true;
}

static void write_note(struct recorder *recorder, enum record_type type, uint64_t kernel,
                       const char *note) {
    if (is_new(recorder, hash_string(kernel + type, note)))
        spool_append(spool_of(recorder), type, &kernel, sizeof kernel, STRINGS(note));
}

void recorder_abandon_launch(struct recorder *recorder, struct launch *launch, const char *reason) {
    if (!recorder) return;
    lock(recorder);
    write_note(recorder, RECORD_UNPROBED, launch->record.kernel, reason);
    close_launch(recorder, launch);
    unlock(recorder);
}

void recorder_uncounted(struct recorder *recorder, const struct launch *launch, const char *what) {
    if (!recorder) return;
    lock(recorder);
    write_note(recorder, RECORD_UNCOUNTED, launch->record.kernel, what);
    unlock(recorder);
}

uint64_t recorder_site(struct recorder *recorder, const struct launch *launch,
                       const struct site *site) {
    if (!recorder) return 0;
    struct site_record record = {
        .kernel = launch->record.kernel,
        .code = site->code,
        .line = site->line,
        .column = site->column,
        .offset = site->offset,
        .kind = site->kind,
    };
    record.id =
        hash_string(hash_string(hash_bytes(0, &record, sizeof record), site->file), site->function);
    lock(recorder);
    if (is_new(recorder, record.id))
        spool_append(spool_of(recorder), RECORD_SITE, &record, sizeof record,
                     STRINGS(or_empty(site->file), or_empty(site->function)));
    unlock(recorder);
    return record.id;
}

uint64_t recorder_code(struct recorder *recorder, const void *bytes, size_t size) {
    if (!recorder) return 0;
    uint64_t id = hash_bytes(0, bytes, size);
    char path[PATH_MAX];
    spool_code_path(path, recorder->folder, id);
    struct error error;
    if (file_exists(path) || file_replace(path, bytes, size, &error)) return id;
    recorder_fault(recorder, "source lines are lost: %s", error.message);
    return 0;
}

void recorder_fault(struct recorder *recorder, const char *format, ...) {
    if (!recorder) return;
    va_list arguments;
    va_start(arguments, format);
    char *message;
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    lock(recorder);
    if (length < 0)
        spool_give_up(spool_of(recorder), ENOMEM);
    else if (recorder->faults++ < MOST_FAULTS)
        spool_append(spool_of(recorder), RECORD_FAULT, NULL, 0, STRINGS(message));
    unlock(recorder);
    if (length >= 0) free(message);
}

int recorder_push_range(struct recorder *recorder, const char *name) {
    if (!recorder) return 0;
    lock(recorder);
    int depth = ranges_push(&recorder->ranges, name);
    unlock(recorder);
    return depth;
}

int recorder_pop_range(struct recorder *recorder) {
    if (!recorder) return 0;
    lock(recorder);
    int depth = ranges_pop(&recorder->ranges);
    unlock(recorder);
    return depth;
}

uint64_t recorder_start_range(struct recorder *recorder, const char *name) {
    if (!recorder) return 0;
    lock(recorder);
    uint64_t id = ranges_start(&recorder->ranges, name);
    unlock(recorder);
    return id;
}

void recorder_end_range(struct recorder *recorder, uint64_t id) {
    if (!recorder) return;
    lock(recorder);
    ranges_end(&recorder->ranges, id);
    unlock(recorder);
}

void recorder_set_paused(struct recorder *recorder, bool paused) {
    if (!recorder) return;
    lock(recorder);
    recorder->paused = paused && recorder->honours_pause;
    unlock(recorder);
}
