#include "collect/snapshot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "collect/recorder_state.h"

static struct {
    pthread_mutex_t lock; // held from the start of a snapshot to its end
    pid_t process;
    char path[PATH_MAX];
    struct chunk_file file;
    ino_t inode;
    uint64_t taken;
    uint64_t window[SNAPSHOT_WINDOW_BYTES / sizeof(uint64_t)];
} all = {.lock = PTHREAD_MUTEX_INITIALIZER};

// The search for all that a launch can reach. Any aligned word that points into an allocation
// counts as a pointer: too much only costs time.
struct reach {
    struct snapshot *snapshot;
    ARRAY(struct captured_memory) known; // sorted by base; `symbol` is set once one is found
    ARRAY(size_t) found;
    struct error error;
};

bool snapshot_begin(struct snapshot *snapshot, struct recorder *recorder,
                    const struct launch_start *start) {
    *snapshot = (struct snapshot){.recorder = recorder};
    if (!recorder_begin_launch(recorder, start, &snapshot->numbered)) return false;
    pthread_mutex_lock(&all.lock);
    if (all.taken++ >= recorder_order(recorder)->most_requests) {
        pthread_mutex_unlock(&all.lock);
        recorder_end_launch(recorder, &snapshot->numbered, NULL, 0);
        return false;
    }
    struct captured_launch *launch = &snapshot->launch;
    launch->number = snapshot->numbered.record.kernel_number;
    launch->texts[TEXT_SYMBOL] = start->symbol;
    launch->texts[TEXT_ARCH] = start->arch;
    launch->texts[TEXT_DEVICE] = start->device;
    memcpy(launch->shape.grid, start->grid, sizeof start->grid);
    memcpy(launch->shape.block, start->block, sizeof start->block);
    return snapshot->is_open = true;
}

bool snapshot_set_arguments(struct snapshot *snapshot, void **each, void **extra,
                            uintptr_t end_mark) {
    enum { BUFFER = 1, SIZE = 2 };
    struct captured_launch *launch = &snapshot->launch;
    for (uint32_t at = 0; at < launch->parameter_count; at++)
        launch->argument_bytes = MOST(launch->argument_bytes,
                                      launch->parameters[at].offset + launch->parameters[at].size);
    const void *buffer = NULL;
    size_t given = launch->argument_bytes;
    for (; extra && extra[0] && (uintptr_t)extra[0] != end_mark; extra += 2) {
        if ((uintptr_t)extra[0] == BUFFER) buffer = extra[1];
        if ((uintptr_t)extra[0] == SIZE && extra[1]) given = LEAST(given, *(size_t *)extra[1]);
    }
    char *bytes = arena_allocate(&snapshot->arena, launch->argument_bytes + 1, 1);
    if (!bytes || (launch->argument_bytes && !each && !buffer)) return false;
    if (!each && buffer) memcpy(bytes, buffer, given);
    for (uint32_t at = 0; each && at < launch->parameter_count; at++)
        memcpy(bytes + launch->parameters[at].offset, each[at], launch->parameters[at].size);
    launch->arguments = bytes;
    return true;
}

// The file ---------------------------------------------------------------------------------------

// Names sort in the order in which processes first captured. A forked child, or a program that has
// closed our descriptor, gets a new file.
static bool open_file(const struct recorder *recorder, struct error *error) {
    struct stat status;
    if (all.process == getpid() && fstat(all.file.descriptor, &status) == 0 &&
        status.st_ino == all.inode)
        return true;
    map_free(&all.file.known);
    snprintf(all.path, sizeof all.path, "%s/%020.6f-%d" CAPTURE_ENDING, recorder->folder,
             now_seconds(), getpid());
    int descriptor = open(all.path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (!capture_start_file(&all.file, descriptor, all.path, error)) return false;
    all.process = getpid();
    all.inode = fstat(all.file.descriptor, &status) == 0 ? status.st_ino : 0;
    return true;
}

// What a launch can reach ------------------------------------------------------------------------

static int by_base(const void *left, const void *right) {
    return COMPARE(((const struct captured_memory *)left)->base,
                   ((const struct captured_memory *)right)->base);
}

static bool holds_variable(const struct snapshot *snapshot,
                           const struct allocation_record *record) {
    ARRAY_EACH (variable, &snapshot->variables)
        if (variable->base - record->base < record->size) return true;
    return false;
}

static bool list_known(struct reach *reach) {
    struct snapshot *snapshot = reach->snapshot;
    struct recorder *recorder = snapshot->recorder;
    recorder_lock(recorder);
    bool fits =
        ARRAY_RESERVE(&reach->known, recorder->allocations.count + snapshot->variables.count + 1);
    uint64_t piece_end = 0;
    for (size_t at = 0; fits && at < recorder->allocations.count; at++) {
        const struct live_allocation *live = &recorder->allocations.items[at];
        bool on_host = strcmp(live->kind, "pinned") == 0;
        if (holds_variable(snapshot, &live->record)) continue;
        if (live->is_piece && live->record.base == piece_end)
            reach->known.items[reach->known.count - 1].size += live->record.size;
        else
            reach->known.items[reach->known.count++] =
                (struct captured_memory){.base = live->record.base,
                                         .size = live->record.size,
                                         .kind = on_host ? MEMORY_HOST : MEMORY_DEVICE};
        piece_end = live->is_piece ? live->record.base + live->record.size : 0;
    }
    recorder_unlock(recorder);
    if (!fits) return false;
    ARRAY_EACH (variable, &snapshot->variables)
        if (variable->size) reach->known.items[reach->known.count++] = *variable;
    ARRAY_SORT(&reach->known, by_base);
    for (size_t at = 0; at < reach->known.count; at++)
        if (reach->known.items[at].symbol && !ARRAY_PUSH(&reach->found, at)) return false;
    return true;
}

static bool follow_pointers(struct reach *reach, const char *bytes, size_t size) {
    if (!reach->known.count) return true;
    struct captured_memory *known = reach->known.items, *last = known + reach->known.count - 1;
    uint64_t lowest = known->base, span = last->base + last->size - lowest, word;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        if (word - lowest >= span) continue;
        size_t low = 0, high = reach->known.count;
        while (high - low > 1)
            *(known[(low + high) / 2].base <= word ? &low : &high) = (low + high) / 2;
        if (known[low].symbol || word - known[low].base >= known[low].size) continue;
        known[low].symbol = "";
        if (!ARRAY_PUSH(&reach->found, low)) return false;
    }
    return true;
}

// With `reach`, it also follows the pointers that it passes.
static bool save_memory(struct snapshot *snapshot, const struct captured_memory *memory,
                        struct blob *blob, struct reach *reach, struct error *error) {
    if (!blob_make(blob, &all.file, memory->size, &snapshot->arena, error)) return false;
    for (uint64_t at = 0; at < memory->size; at += sizeof all.window) {
        size_t size = LEAST(memory->size - at, sizeof all.window);
        if (!snapshot->read(all.window, memory->base + at, size))
            return FAIL(error, "its memory at 0x%" PRIx64 " could not be read", memory->base + at);
        if (!blob_write(blob, at, all.window, size, error)) return false;
        if (reach && !follow_pointers(reach, (const char *)all.window, size))
            return FAIL_NO_MEMORY(error);
    }
    return true;
}

static bool save_reachable(struct reach *reach) {
    struct snapshot *snapshot = reach->snapshot;
    struct captured_launch *launch = &snapshot->launch;
    if (!list_known(reach) || !follow_pointers(reach, launch->arguments, launch->argument_bytes))
        return FAIL_NO_MEMORY(&reach->error);
    for (size_t next = 0; next < reach->found.count; next++) {
        struct captured_memory *memory = &reach->known.items[reach->found.items[next]];
        if (!save_memory(snapshot, memory, &memory->before, reach, &reach->error)) return false;
    }
    launch->memories = ARENA_NEW(&snapshot->arena, struct captured_memory, reach->found.count + 1);
    if (!launch->memories) return FAIL_NO_MEMORY(&reach->error);
    ARRAY_EACH (memory, &reach->known)
        if (memory->symbol) launch->memories[launch->memory_count++] = *memory;
    return true;
}

// Where types may be found -----------------------------------------------------------------------

static int add_object(struct dl_phdr_info *object, size_t size, void *list) {
    (void)size;
    char path[PATH_MAX];
    if (realpath(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", path) &&
        !starts_with(path, "/usr/lib") && !strstr(path, "/lib/kernhone/"))
        text_format(list, "%s\n", path);
    return 0;
}

// PyTorch's compiler sets the first of these variables as it runs.
static void describe_process(struct snapshot *snapshot) {
    struct arena *arena = &snapshot->arena;
    struct text objects = {0};
    dl_iterate_phdr(add_object, &objects);
    snapshot->launch.texts[TEXT_OBJECTS] = arena_string(arena, text_string(&objects));
    text_free(&objects);
    const char *cache =
        getenv("TRITON_CACHE_DIR")
            ?: path_join(arena, getenv("TRITON_HOME") ?: getenv("HOME"), ".triton/cache");
    snapshot->launch.texts[TEXT_TRITON_CACHE] = cache ? path_absolute(arena, cache) : NULL;
}

// The steps --------------------------------------------------------------------------------------

void snapshot_abandon(struct snapshot *snapshot, const char *reason) {
    if (snapshot->is_open) recorder_abandon_launch(snapshot->recorder, &snapshot->numbered, reason);
    snapshot->is_open = false;
}

void snapshot_take(struct snapshot *snapshot) {
    if (!snapshot->is_open) return;
    struct reach reach = {.snapshot = snapshot};
    struct blob *code = &snapshot->launch.code;
    describe_process(snapshot);
    if (!open_file(snapshot->recorder, &reach.error) ||
        !blob_make(code, &all.file, snapshot->code_size, &snapshot->arena, &reach.error) ||
        !blob_write(code, 0, snapshot->code, snapshot->code_size, &reach.error) ||
        !save_reachable(&reach))
        snapshot_abandon(snapshot, reach.error.message);
    ARRAY_FREE(&reach.known);
    ARRAY_FREE(&reach.found);
}

static bool finish(struct snapshot *snapshot, struct error *error) {
    struct captured_launch *launch = &snapshot->launch;
    if (recorder_order(snapshot->recorder)->subject == SUBJECT_CAPTURE) {
        launch->flags |= LAUNCH_HAS_AFTER;
        for (uint32_t at = 0; at < launch->memory_count; at++)
            if (!save_memory(snapshot, &launch->memories[at], &launch->memories[at].after, NULL,
                             error))
                return false;
    }
    return capture_append(&all.file, launch, error);
}

void snapshot_end(struct snapshot *snapshot, const char *failure) {
    struct error error;
    if (snapshot->is_open && failure) recorder_fault(snapshot->recorder, "%s", failure);
    if (snapshot->is_open && !failure && !finish(snapshot, &error))
        snapshot_abandon(snapshot, error.message);
    if (snapshot->is_open) recorder_end_launch(snapshot->recorder, &snapshot->numbered, NULL, 0);
    snapshot->is_open = false;
    ARRAY_FREE(&snapshot->variables);
    arena_release(&snapshot->arena);
    pthread_mutex_unlock(&all.lock);
}
