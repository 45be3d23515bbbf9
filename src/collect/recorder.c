// Memory here grows with the number of distinct kernels and sites, never with launches.
#include "collect/recorder.h"

#include <stdarg.h>
#include <string.h>

#include "base/demangle.h"
#include "base/file.h"
#include "base/hash.h"
#include "collect/libraries.h"
#include "collect/recorder_state.h"

enum { MOST_FAULTS = 20 };

struct known_kernel {
    const char *name;
    uint64_t launches;
    bool wanted;
};

static struct recorder the_recorder = {.lock = PTHREAD_MUTEX_INITIALIZER};

void recorder_lock(struct recorder *recorder) {
    pthread_mutex_lock(&recorder->lock);
}

void recorder_unlock(struct recorder *recorder) {
    pthread_mutex_unlock(&recorder->lock);
}

static void before_fork(void) {
    recorder_lock(&the_recorder);
}

static void after_fork_in_parent(void) {
    recorder_unlock(&the_recorder);
}

static void after_fork_in_child(void) {
    the_recorder.forked = true;
    the_recorder.open_launches = 0;
    recorder_unlock(&the_recorder);
}

// A forked child gets a file of its own only once it has something to say.
struct spool_writer *recorder_spool(struct recorder *recorder) {
    if (recorder->forked) {
        recorder->forked = false;
        spool_close(&recorder->spool);
        spool_create(&recorder->spool, recorder->folder, recorder->collector);
    }
    return &recorder->spool;
}

// The program may change its environment.
static const char *keep(struct recorder *recorder, const char *value) {
    return value ? arena_string(&recorder->arena, value) : NULL;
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
    recorder->range = keep(recorder, words.of[FILTER_RANGE]);
    recorder->libraries = keep(recorder, words.of[FILTER_LIBRARIES]);
    order_read(&recorder->order, keep(recorder, getenv(ORDER_VARIABLE)));
    recorder->paused = recorder->honours_pause = words.of[FILTER_START_PAUSED];
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    return true;
}

struct recorder *recorder_open(enum collector collector) {
    struct recorder *recorder = &the_recorder;
    recorder_lock(recorder);
    if (recorder->state == UNOPENED) recorder->state = start(recorder, collector) ? OPEN : ABSENT;
    bool open = recorder->state == OPEN;
    recorder_unlock(recorder);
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

const struct order *recorder_order(const struct recorder *recorder) {
    static const struct order none = {.counters = ""};
    return recorder ? &recorder->order : &none;
}

const char *recorder_folder(const struct recorder *recorder) {
    return recorder ? recorder->folder : "";
}

bool recorder_wants_library(struct recorder *recorder, const void *image) {
    return recorder && libraries_want_image(recorder->libraries, image);
}

bool recorder_wants_line(const struct recorder *recorder, const char *file, uint32_t line) {
    return recorder && scope_wants(&recorder->filter.scope, file, line);
}

bool recorder_has_library_filter(const struct recorder *recorder) {
    return recorder && recorder->libraries;
}

bool recorder_has_scope(const struct recorder *recorder) {
    return recorder && recorder->filter.scope.entries.count;
}

const struct block_filter *recorder_block_filter(const struct recorder *recorder) {
    return recorder && recorder->filter.picks_blocks ? &recorder->filter.blocks : NULL;
}

static struct known_kernel *find_kernel(struct recorder *recorder, uint64_t id,
                                        const struct launch_start *start) {
    struct known_kernel *kernel = map_get(&recorder->kernels, id);
    if (kernel) return kernel;
    kernel = ARENA_NEW(&recorder->arena, struct known_kernel, 1);
    if (!kernel || !(kernel->name = demangle(&recorder->arena, start->symbol)) ||
        !map_put(&recorder->kernels, id, kernel)) {
        spool_give_up(recorder_spool(recorder), ENOMEM);
        return NULL;
    }
    kernel->wanted = filter_wants_kernel(&recorder->filter, kernel->name);
    struct kernel_record record = {.id = id, .collector = recorder->collector};
    spool_append(recorder_spool(recorder), RECORD_KERNEL, &record, sizeof record,
                 STRINGS(start->symbol, kernel->name, start->arch, or_empty(start->device)));
    return kernel;
}

static void count_open(struct recorder *recorder, bool one_more) {
    if (one_more || recorder->open_launches) recorder->open_launches += one_more ? 1 : -1;
    spool_set_launches_open(recorder_spool(recorder), recorder->open_launches);
}

bool recorder_begin_launch(struct recorder *recorder, const struct launch_start *start,
                           struct launch *launch) {
    *launch = (struct launch){0};
    if (!recorder) return false;
    struct launch_record *record = &launch->record;
    record->kernel = hash_string(hash_string(recorder->collector, start->arch), start->symbol);
    memcpy(record->grid, start->grid, sizeof record->grid);
    memcpy(record->block, start->block, sizeof record->block);

    recorder_lock(recorder);
    record->number = recorder->launches++;
    struct known_kernel *kernel = find_kernel(recorder, record->kernel, start);
    const struct moment *then = start->moment;
    bool selected = kernel && kernel->wanted && !start->library_unwanted &&
                    (then ? then->admits : recorder_admits(recorder));
    if (selected) {
        record->kernel_number = kernel->launches++;
        selected = filter_wants_launch(&recorder->filter, kernel->name, record->kernel_number) &&
                   !recorder_spool(recorder)->header.write_errno;
    }
    if (selected) {
        launch->ranges = !then          ? ranges_describe(&recorder->ranges)
                         : then->ranges ? strdup(then->ranges)
                                        : NULL;
        count_open(recorder, true);
    }
    recorder_unlock(recorder);
    return selected;
}

void recorder_close_launch(struct recorder *recorder, struct launch *launch) {
    free(launch->ranges);
    launch->ranges = NULL;
    count_open(recorder, false);
}

void recorder_hold(struct recorder *recorder, bool holding) {
    if (!recorder) return;
    recorder_lock(recorder);
    count_open(recorder, holding);
    recorder_unlock(recorder);
}

void recorder_write(struct recorder *recorder, enum record_type type, const void *fixed,
                    size_t size, const char *const *strings) {
    if (!recorder) return;
    recorder_lock(recorder);
    spool_append(recorder_spool(recorder), type, fixed, size, strings);
    recorder_unlock(recorder);
}

// Writing a thing twice does no harm, so running out of memory here does none.
void recorder_define(struct recorder *recorder, enum record_type type, uint64_t id,
                     const void *fixed, size_t size, const char *const *strings) {
    recorder_lock(recorder);
    if (!map_get(&recorder->written, id)) {
        map_put(&recorder->written, id, recorder);
        spool_append(recorder_spool(recorder), type, fixed, size, strings);
    }
    recorder_unlock(recorder);
}

static void write_note(struct recorder *recorder, enum record_type type, uint64_t kernel,
                       const char *note) {
    recorder_define(recorder, type, hash_string(kernel + type, note), &kernel, sizeof kernel,
                    STRINGS(note));
}

void recorder_abandon_launch(struct recorder *recorder, struct launch *launch, const char *reason) {
    if (!recorder) return;
    write_note(recorder, RECORD_UNPROBED, launch->record.kernel, reason);
    recorder_lock(recorder);
    recorder_close_launch(recorder, launch);
    recorder_unlock(recorder);
}

void recorder_uncounted(struct recorder *recorder, const struct launch *launch, const char *what) {
    if (recorder) write_note(recorder, RECORD_UNCOUNTED, launch->record.kernel, what);
}

void recorder_remark(struct recorder *recorder, const char *text) {
    if (recorder)
        recorder_define(recorder, RECORD_REMARK, hash_string(0, text), NULL, 0, STRINGS(text));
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
    recorder_lock(recorder);
    if (length < 0)
        spool_give_up(recorder_spool(recorder), ENOMEM);
    else if (recorder->faults++ < MOST_FAULTS)
        spool_append(recorder_spool(recorder), RECORD_FAULT, NULL, 0, STRINGS(message));
    recorder_unlock(recorder);
    if (length >= 0) free(message);
}
