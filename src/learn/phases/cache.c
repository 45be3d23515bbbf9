// An entry holds raw structs, which is safe because the key covers the build of this library.
// Entries are spread over 256 folders, each with its share of the size limit, so that trimming
// reads only a small folder.
#include "learn/phases/cache.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <llvm-c/Core.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/install.h"
#include "base/path.h"

#define FOLDER_BYTES ((off_t)4 << 20)
#define LARGEST_FILE ((size_t)1 << 30)

struct entry_head {
    uint64_t checksum; // of all that follows it
    struct outcome_key key;
    struct plan plan;
    struct measure plain, best;
    size_t trial_count; // the trials come next, then the code
};

static void mix(struct outcome_key *key, const void *bytes, size_t size) {
    for (size_t at = 0; at < COUNT_OF(key->halves); at++)
        key->halves[at] = hash_bytes(key->halves[at], bytes, size);
}

static bool mix_library(struct outcome_key *key, const void *function) {
    Dl_info library;
    struct stat status;
    if (!dladdr(function, &library) || stat(library.dli_fname, &status) != 0) return false;
    int64_t build[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    mix(key, build, sizeof build);
    return true;
}

static bool mix_model(struct outcome_key *key, const char *runner) {
    mix(key, runner, strlen(runner));
    if (starts_with(runner, "random:")) return true;
    if (!starts_with(runner, "onnx:") && !starts_with(runner, "aot:")) return false;
    struct text path = {0}, model = {0};
    struct error ignored;
    // The path ends at a comma, unless that is doubled.
    for (const char *at = strchr(runner, ':') + 1; *at && (*at != ',' || at[1] == ',');
         at += *at == ',' ? 2 : 1)
        text_add_bytes(&path, at, 1);
    bool is_file = file_read(text_string(&path), LARGEST_FILE, &model, &ignored);
    mix(key, text_string(&model), model.length);
    text_free(&path);
    text_free(&model);
    return is_file;
}

bool outcome_cache_key(const struct job *job, struct outcome_key *key) {
    *key = (struct outcome_key){{1, 2}};
    uint64_t settings[] = {job->goal,
                           job->budget,
                           job->huge_budget,
                           job->measured,
                           job->discards_names,
                           job->ends_as_ir,
                           hash_string(job->host, job->level)};
    mix(key, settings, sizeof settings);
    const struct text *inputs[] = {&job->source, &job->plain, &job->plain_code};
    for (size_t at = 0; at < COUNT_OF(inputs); at++)
        mix(key, text_string(inputs[at]), inputs[at]->length);
    return job->uses_cache && mix_library(key, (const void *)outcome_cache_key) &&
           mix_library(key, (const void *)LLVMContextCreate) && mix_model(key, job->runner);
}

static char *entry_path(struct arena *arena, const struct outcome_key *key) {
    struct error ignored;
    const char *name = arena_format(arena, "phases/%02" PRIx64, key->halves[0] & 0xff);
    const char *folder = name ? install_cache_folder(arena, name, &ignored) : NULL;
    return folder ? arena_format(arena, "%s/%016" PRIx64, folder, key->halves[1]) : NULL;
}

static uint64_t checksum(const struct text *entry) {
    return hash_bytes(0, entry->bytes + sizeof(uint64_t), entry->length - sizeof(uint64_t));
}

static bool unpack(const struct text *entry, const struct outcome_key *key,
                   struct outcome *outcome) {
    struct entry_head head;
    if (entry->length < sizeof head) return false;
    memcpy(&head, entry->bytes, sizeof head);
    if (head.checksum != checksum(entry) || memcmp(&head.key, key, sizeof *key) != 0 ||
        !ARRAY_RESERVE(&outcome->trials, head.trial_count + 1))
        return false;
    size_t trial_bytes = head.trial_count * sizeof(struct trial);
    const char *trials = entry->bytes + sizeof head;
    text_add_bytes(&outcome->code, trials + trial_bytes, entry->length - sizeof head - trial_bytes);
    if (outcome->code.failed) return false;
    memcpy(outcome->trials.items, trials, trial_bytes);
    outcome->trials.count = head.trial_count;
    outcome->plan = head.plan;
    outcome->plain = head.plain;
    outcome->best = head.best;
    return outcome->was_cached = true;
}

bool outcome_cache_find(const struct outcome_key *key, struct outcome *outcome) {
    struct arena arena = {0};
    struct text entry = {0};
    struct error ignored;
    const char *path = entry_path(&arena, key);
    bool found =
        path && file_read(path, LARGEST_FILE, &entry, &ignored) && unpack(&entry, key, outcome);
    if (found) utimensat(AT_FDCWD, path, NULL, 0);
    text_free(&entry);
    arena_release(&arena);
    return found;
}

struct stored {
    const char *name;
    off_t size;
    time_t used;
};

static int newest_first(const void *left, const void *right) {
    return COMPARE(((const struct stored *)right)->used, ((const struct stored *)left)->used);
}

// It runs before an entry is added, so even one that is over the limit lasts for a while.
static void trim(const char *path, struct arena *arena) {
    DIR *folder = path ? opendir(path) : NULL;
    if (!folder) return;
    int descriptor = dirfd(folder);
    ARRAY(struct stored) entries = {0};
    for (const struct dirent *entry; descriptor >= 0 && (entry = readdir(folder));) {
        struct stat status;
        if (fstatat(descriptor, entry->d_name, &status, 0) != 0 || !S_ISREG(status.st_mode))
            continue;
        struct stored stored = {arena_string(arena, entry->d_name), status.st_size,
                                status.st_mtime};
        if (!stored.name || !ARRAY_PUSH(&entries, stored)) break;
    }
    ARRAY_SORT(&entries, newest_first);
    off_t total = 0;
    ARRAY_EACH (entry, &entries)
        if ((total += entry->size) > FOLDER_BYTES) unlinkat(descriptor, entry->name, 0);
    ARRAY_FREE(&entries);
    closedir(folder);
}

void outcome_cache_store(const struct outcome_key *key, const struct outcome *outcome) {
    struct entry_head head = {.key = *key,
                              .plan = outcome->plan,
                              .plain = outcome->plain,
                              .best = outcome->best,
                              .trial_count = outcome->trials.count};
    struct arena arena = {0};
    struct text entry = {0};
    struct error ignored;
    text_add_bytes(&entry, &head, sizeof head);
    ARRAY_EACH (trial, &outcome->trials) text_add_bytes(&entry, trial, sizeof *trial);
    text_add_bytes(&entry, outcome->code.bytes, outcome->code.length);
    const char *path = entry_path(&arena, key);
    if (path && !entry.failed) {
        memcpy(entry.bytes, &(uint64_t){checksum(&entry)}, sizeof(uint64_t));
        trim(path_folder(&arena, path), &arena);
        file_replace(path, entry.bytes, entry.length, &ignored);
    }
    text_free(&entry);
    arena_release(&arena);
}
