// Which headers a build reads is known only afterwards, so a look-up takes two steps. The file
// RECIPE.files lists what the last build with that recipe read. A hash of the recipe and of those
// files as they are now names a folder, which holds the program if that very build has been done.
//
// Both kinds of entry appear by a rename and never change, so no lock is needed: two processes that
// build the same thing at once both succeed, and the later one uses the earlier one's program.
#include "toolchain/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"

enum {
    // Another process may have been given a program, or a workplace, and not be done with it.
    IN_USE_SECONDS = 3600,
    FILE_SIZE_LIMIT = INT32_MAX,
};

static const char *list_path(const struct cache_slot *slot) {
    return arena_format(slot->arena, "%s/%016" PRIx64 ".files", slot->folder, slot->recipe);
}

// Adds which of the search folders have a file that could be included under the same name.
static uint64_t hash_namesakes(const struct cache_slot *slot, uint64_t hash, const char *file,
                               struct text *path) {
    enum { NAME_PARTS = 2 }; // "name.h" and "folder/name.h"
    const char *name = file + strlen(file);
    for (int part = 0; part < NAME_PARTS; part++) {
        if (!(name = memrchr(file, '/', (size_t)(name - file)))) break;
        ARRAY_EACH (folder, &slot->search_folders) {
            text_clear(path);
            text_format(path, "%s%s", *folder, name);
            if (file_exists(text_string(path))) hash = hash_string(hash, text_string(path));
        }
    }
    return hash;
}

static const char *entry_path(const struct cache_slot *slot, const struct words *files) {
    uint64_t hash = slot->recipe;
    struct text buffer = {0};
    ARRAY_EACH (file, files) {
        struct error missing; // then it hashes as nothing, which no file does
        hash = hash_string(hash, *file);
        text_clear(&buffer);
        if (file_read(*file, FILE_SIZE_LIMIT, &buffer, &missing))
            hash = hash_bytes(hash + 1, text_string(&buffer), buffer.length);
        hash = hash_namesakes(slot, hash, *file, &buffer);
    }
    bool failed = buffer.failed || files->failed;
    text_free(&buffer);
    return failed ? NULL : arena_format(slot->arena, "%s/%016" PRIx64, slot->folder, hash);
}

static void mark_used(const char *path) {
    utimensat(AT_FDCWD, path, NULL, 0);
}

const char *cache_find(const struct cache_slot *slot) {
    const char *path = list_path(slot), *program = NULL;
    struct text list = {0};
    struct error absent;
    if (path && file_read(path, FILE_SIZE_LIMIT, &list, &absent)) {
        struct words files = {.arena = slot->arena};
        for (size_t at = 0; at < list.length; at += strlen(list.bytes + at) + 1)
            words_add(&files, list.bytes + at);
        const char *entry = entry_path(slot, &files);
        if (entry) {
            mark_used(path);
            mark_used(entry);
            program = path_join(slot->arena, entry, slot->name);
        }
    }
    text_free(&list);
    return program && path_find_program(slot->arena, program) ? program : NULL;
}

const char *cache_begin(struct cache_slot *slot, struct error *error) {
    clock_gettime(CLOCK_REALTIME, &slot->started);
    char *workplace = path_join(slot->arena, slot->folder, "building-XXXXXX");
    if (workplace && !mkdtemp(workplace)) {
        error_set_errno(error, "cannot build in %s", slot->folder);
        return NULL;
    }
    slot->workplace = workplace;
    const char *program = workplace ? path_join(slot->arena, workplace, slot->name) : NULL;
    if (!program) error_set(error, "out of memory");
    return program;
}

void cache_abandon(struct cache_slot *slot) {
    if (slot->workplace) folder_remove(slot->workplace);
}

struct entry {
    const char *path;
    time_t used;
    uint64_t size;
};

static uint64_t disk_usage(int parent, const char *name) {
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0) return 0;
    uint64_t size = (uint64_t)status.st_blocks * 512;
    int descriptor = S_ISDIR(status.st_mode) ? openat(parent, name, O_RDONLY | O_CLOEXEC) : -1;
    DIR *folder = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (!folder) return size;
    for (const struct dirent *member; (member = readdir(folder));)
        if (strcmp(member->d_name, ".") != 0 && strcmp(member->d_name, "..") != 0)
            size += disk_usage(descriptor, member->d_name);
    closedir(folder);
    return size;
}

static int newest_first(const void *left, const void *right) {
    return COMPARE(((const struct entry *)right)->used, ((const struct entry *)left)->used);
}

static void trim(const struct cache_slot *slot) {
    DIR *folder = opendir(slot->folder);
    if (!folder) return;
    ARRAY(struct entry) entries = {0};
    for (const struct dirent *member; (member = readdir(folder));) {
        const char *path = path_join(slot->arena, slot->folder, member->d_name);
        struct stat status;
        if (member->d_name[0] == '.' || !path || lstat(path, &status) != 0) continue;
        if (!ARRAY_PUSH(&entries,
                        (struct entry){path, status.st_mtime, disk_usage(AT_FDCWD, path)}))
            break;
    }
    closedir(folder);
    ARRAY_SORT(&entries, newest_first);
    uint64_t total = 0;
    ARRAY_EACH (entry, &entries)
        if ((total += entry->size) > slot->size_limit && entry->used < time(NULL) - IN_USE_SECONDS)
            folder_remove(entry->path);
    ARRAY_FREE(&entries);
}

// If a file was saved during the build, what is in it now may not be what was compiled.
static bool changed_meanwhile(const struct cache_slot *slot, const struct words *files) {
    ARRAY_EACH (file, files) {
        struct stat status;
        if (stat(*file, &status) != 0) return true;
        int order = COMPARE(status.st_ctim.tv_sec, slot->started.tv_sec);
        if (order > 0 || (order == 0 && status.st_ctim.tv_nsec > slot->started.tv_nsec))
            return true;
    }
    return false;
}

static bool write_list(const struct cache_slot *slot, const struct words *files,
                       struct error *error) {
    struct text list = {0};
    ARRAY_EACH (file, files) text_add_bytes(&list, *file, strlen(*file) + 1);
    const char *path = list_path(slot);
    bool written = path && !list.failed ? file_replace(path, text_string(&list), list.length, error)
                                        : FAIL_NO_MEMORY(error);
    text_free(&list);
    return written;
}

static bool move_into_place(struct cache_slot *slot, const char *entry, struct error *error) {
    if (rename(slot->workplace, entry) == 0) return true;
    if (errno != ENOTEMPTY && errno != EEXIST) return FAIL_ERRNO(error, "cannot make %s", entry);
    cache_abandon(slot);
    mark_used(entry);
    return true;
}

const char *cache_commit(struct cache_slot *slot, const struct words *files, struct error *error) {
    const char *entry = entry_path(slot, files);
    // A program of uncertain origin serves this once, from where it is, and is trimmed in time.
    if (!entry || changed_meanwhile(slot, files)) {
        entry = slot->workplace;
    } else if (!write_list(slot, files, error) || !move_into_place(slot, entry, error)) {
        cache_abandon(slot);
        return NULL;
    }
    trim(slot);
    const char *program = path_join(slot->arena, entry, slot->name);
    if (!program) error_set(error, "out of memory");
    return program;
}
