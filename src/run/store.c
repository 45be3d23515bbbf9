#include "run/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/path.h"
#include "base/rank.h"
#include "run/ingest.h"

#define ID_SHAPE "00000000-000000-0000" // the date, the time in UTC, ten-thousandths of a second

enum { ID_LENGTH = sizeof ID_SHAPE - 1, LONGEST_START_SECONDS = 60 };

static bool starts_with_id(const char *name) {
    for (int at = 0; at < ID_LENGTH; at++)
        if (ID_SHAPE[at] == '-' ? name[at] != '-' : name[at] < '0' || name[at] > '9') return false;
    return true;
}

static bool is_id(const char *name) {
    return name && starts_with_id(name) && !name[ID_LENGTH];
}

static bool locate(struct recording *recording, const char *id, struct error *error) {
    struct arena *arena = &recording->arena;
    const char *folder = install_cache_folder(arena, "runs", error);
    if (!folder) return false;
    recording->id = arena_copy(arena, id, ID_LENGTH);
    recording->spool_folder = arena_format(arena, "%s/%.*s.spool", folder, ID_LENGTH, id);
    recording->path = arena_format(arena, "%s/%.*s.run", folder, ID_LENGTH, id);
    return (recording->id && recording->spool_folder && recording->path) || FAIL_NO_MEMORY(error);
}

// False if another Kernhone holds it. On a file system without locks, nobody does.
static bool take_lock(struct recording *recording) {
    recording->lock = open(recording->spool_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return flock(recording->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static void release(struct recording *recording) {
    if (recording->lock >= 0) close(recording->lock);
    arena_release(&recording->arena);
    *recording = (struct recording){.lock = -1};
}

static int is_run_entry(const struct dirent *entry) {
    return starts_with_id(entry->d_name);
}

// Calls `visit` for each run, newest first, until that gives false.
static void each_run(bool (*visit)(struct recording *, size_t age, void *), void *context) {
    struct arena arena = {0};
    struct error error;
    struct dirent **entries = NULL;
    const char *folder = install_cache_folder(&arena, "runs", &error);
    int count = folder ? scandir(folder, &entries, is_run_entry, alphasort) : 0;
    bool going = true;
    for (int at = count - 1; at >= 0; at--) {
        struct recording recording = {.lock = -1};
        if (going && locate(&recording, entries[at]->d_name, &error) && take_lock(&recording))
            going = visit(&recording, (size_t)(count - 1 - at), context);
        release(&recording);
        free(entries[at]);
    }
    free((void *)entries);
    arena_release(&arena);
}

static const char *start_path(struct recording *recording) {
    return path_join(&recording->arena, recording->spool_folder, "start.run");
}

// What a Kernhone left that was killed after its run was written, or before it had begun.
static bool is_litter(struct recording *recording) {
    struct stat folder;
    const char *start = start_path(recording);
    return start && stat(recording->spool_folder, &folder) == 0 &&
           (file_exists(recording->path) ||
            (!file_exists(start) && time(NULL) - folder.st_mtime > LONGEST_START_SECONDS));
}

static bool remove_if_old(struct recording *recording, size_t age, void *unused) {
    (void)unused;
    // The ranks of one job may share this folder.
    bool is_old = age >= STORE_KEEPS_RUNS + rank_own().count;
    if (is_old || is_litter(recording)) folder_remove(recording->spool_folder);
    if (is_old) unlink(recording->path);
    return true;
}

static bool claim_id(struct recording *recording, struct error *error) {
    do {
        struct timespec now;
        struct tm calendar;
        char id[64];
        clock_gettime(CLOCK_REALTIME, &now);
        size_t length = strftime(id, sizeof id, "%Y%m%d-%H%M%S", gmtime_r(&now.tv_sec, &calendar));
        snprintf(id + length, sizeof id - length, "-%04ld", now.tv_nsec / 100000);
        if (!locate(recording, id, error)) return false;
        if (mkdir(recording->spool_folder, 0700) == 0) return true;
    } while (errno == EEXIST);
    return FAIL_ERRNO(error, "cannot make %s", recording->spool_folder);
}

static void mark_interrupted(struct run *run, void *unused) {
    (void)unused;
    run_add_note(run, NOTE_PARTIAL, 0, "Kernhone was stopped while the program ran");
}

static const char *draft_path(struct recording *recording) {
    return path_join(&recording->arena, recording->spool_folder, "draft.run");
}

static bool publish(struct run *draft, const char *from, const char *to, struct error *error) {
    bool committed = run_commit(draft, error);
    run_close(draft);
    return committed && (rename(from, to) == 0 || FAIL_ERRNO(error, "cannot write %s", to));
}

static bool write_start(struct recording *recording, const struct fact *facts,
                        struct error *error) {
    const char *draft = draft_path(recording), *start = start_path(recording);
    if (!draft || !start) return FAIL_NO_MEMORY(error);
    struct run *run = run_open_draft(draft, error);
    if (!run) return false;
    run_set_fact(run, "id", recording->id);
    for (; facts->name; facts++) run_set_fact(run, facts->name, facts->value);
    mark_interrupted(run, NULL);
    return publish(run, draft, start, error) &&
           (!recording->copy || file_copy(start, recording->copy, error));
}

bool recording_begin(struct recording *recording, const struct fact *facts, const char *copy,
                     struct error *error) {
    *recording = (struct recording){.copy = copy, .lock = -1};
    struct stat old;
    if (copy && stat(copy, &old) == 0 && (old.st_size || !S_ISREG(old.st_mode)) &&
        !run_file_is_one(copy))
        return FAIL_USAGE(error, "--save would overwrite %s, which is not a run file", copy);
    if (!claim_id(recording, error)) {
        release(recording);
        return false;
    }
    // Another Kernhone may hold the lock for a moment, as it looks through the runs.
    if (!take_lock(recording)) flock(recording->lock, LOCK_EX);
    each_run(remove_if_old, NULL);
    if (write_start(recording, facts, error)) return true;
    recording_discard(recording);
    return false;
}

void recording_discard(struct recording *recording) {
    folder_remove(recording->spool_folder);
    release(recording);
}

// The spool stays until the run file is whole, so a failure here loses nothing.
static bool write_whole(struct recording *recording, run_completer *complete, void *context,
                        struct error *error) {
    const char *draft = draft_path(recording), *start = start_path(recording);
    if (!draft || !start) return FAIL_NO_MEMORY(error);
    struct run *run = file_copy(start, draft, error) ? run_open_draft(draft, error) : NULL;
    if (!run) return false;
    run_execute(run, "DELETE FROM notes", "");
    run_ingest(run, recording->spool_folder);
    complete(run, context);
    if (!publish(run, draft, recording->path, error)) {
        unlink(draft);
        return false;
    }
    folder_remove(recording->spool_folder);
    return true;
}

struct run *recording_finish(struct recording *recording, run_completer *complete, void *context,
                             struct error *copy_error, struct error *error) {
    struct run *run = NULL;
    if (write_whole(recording, complete, context, error)) {
        if (recording->copy && !file_copy(recording->path, recording->copy, copy_error))
            error_set(copy_error, "%s. The run is kept as %s", copy_error->message,
                      recording->path);
        run = run_open(recording->path, error);
    } else {
        error_set(error, "%s. Nothing is lost: try `kernhone report %s` once that is mended",
                  error->message, recording->id);
    }
    release(recording);
    return run;
}

static bool has_run(struct recording *recording) {
    const char *start = start_path(recording);
    return file_exists(recording->path) || (start && file_exists(start));
}

static struct run *open_by_id(const char *id, struct error *error) {
    struct recording recording = {.lock = -1};
    bool ready = locate(&recording, id, error);
    if (ready && !file_exists(recording.path)) {
        if (!take_lock(&recording))
            ready = FAIL(error, "run %s is still being recorded", id);
        else if (!has_run(&recording))
            ready =
                FAIL(error, "there is no run %s. The latest %d are kept; --save keeps one for good",
                     id, STORE_KEEPS_RUNS);
        else if (!file_exists(recording.path))
            ready = write_whole(&recording, mark_interrupted, NULL, error);
    }
    struct run *run = ready ? run_open(recording.path, error) : NULL;
    release(&recording);
    return run;
}

static bool find_latest(struct recording *recording, size_t age, void *id) {
    (void)age;
    if (!has_run(recording)) return true;
    memcpy(id, recording->id, ID_LENGTH);
    return false;
}

// A saved copy that holds only the start of its run is brought up to date from the cache.
static struct run *open_by_path(const char *path, struct error *error) {
    struct run *run = run_open(path, error);
    if (!run || run_fact(run, "program_exit")) return run;
    struct recording recording = {.lock = -1};
    struct error ignored;
    const char *id = run_fact(run, "id");
    struct run *finished = is_id(id) && !rows_next(run_query(run, "SELECT 1 FROM processes", ""))
                               ? open_by_id(id, &ignored)
                               : NULL;
    if (!finished) return run;
    if (locate(&recording, id, &ignored)) file_copy(recording.path, path, &ignored);
    release(&recording);
    run_close(run);
    return finished;
}

struct run *store_open(const char *name, struct error *error) {
    if (name)
        return is_id(name) && !file_exists(name) ? open_by_id(name, error)
                                                 : open_by_path(name, error);
    char latest[ID_LENGTH + 1] = "";
    each_run(find_latest, latest);
    if (*latest) return open_by_id(latest, error);
    error_set(error, "no run has been recorded yet. Try: kernhone memory FILE.cu");
    return NULL;
}
