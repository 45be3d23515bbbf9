#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

static bool refuse_size(const char *path, size_t limit, struct error *error) {
    return FAIL(error, "%s is over the limit of %zu bytes", path, limit);
}

static bool read_all(int descriptor, const char *path, size_t limit, struct text *contents,
                     struct error *error) {
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
        (size_t)status.st_size > limit)
        return refuse_size(path, limit, error);
    char buffer[1 << 14];
    for (size_t total = 0;;) {
        ssize_t length = read(descriptor, buffer, sizeof buffer);
        if (length < 0 && errno == EINTR) continue;
        if (length < 0) return FAIL_ERRNO(error, "cannot read %s", path);
        total += (size_t)length;
        if (total > limit) return refuse_size(path, limit, error);
        text_add_bytes(contents, buffer, (size_t)length);
        if (contents->failed) return FAIL_NO_MEMORY(error);
        if (length == 0) return true;
    }
}

bool file_read(const char *path, size_t limit, struct text *contents, struct error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return FAIL_ERRNO(error, "cannot open %s", path);
    bool done = read_all(descriptor, path, limit, contents, error);
    close(descriptor);
    return done;
}

bool file_write_all(int descriptor, const void *bytes, size_t size) {
    for (const char *next = bytes; size;) {
        ssize_t written = write(descriptor, next, size);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return false;
        next += written;
        size -= (size_t)written;
    }
    return true;
}

static void name_descriptor(char name[40], int descriptor) {
    snprintf(name, 40, "/proc/self/fd/%d", descriptor);
}

bool replacement_begin(struct replacement *replacement, const char *path) {
    const char *slash = strrchr(path, '/');
    int folder_length = slash ? (int)(slash + 1 - path) : 0;
    char *temporary = replacement->temporary, link[40];
    snprintf(temporary, sizeof replacement->temporary, "%.*s.", folder_length, path);
    replacement->path = path;
    replacement->descriptor = open(temporary, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    name_descriptor(link, replacement->descriptor);
    replacement->has_name = !file_exists(link);
    // The time keeps apart the processes of hosts that share the folder.
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(temporary, sizeof replacement->temporary, "%.*s.kernhone-%d-%ld.part", folder_length,
             path, (int)gettid(), now.tv_nsec);
    if (!replacement->has_name) return true;
    if (replacement->descriptor >= 0) close(replacement->descriptor);
    replacement->descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return replacement->descriptor >= 0;
}

bool replacement_end(struct replacement *replacement, bool keeps) {
    char link[40];
    name_descriptor(link, replacement->descriptor);
    bool is_placed = false;
    if (keeps && !replacement->has_name) {
        is_placed = linkat(AT_FDCWD, link, AT_FDCWD, replacement->path, AT_SYMLINK_FOLLOW) == 0;
        keeps = is_placed ||
                linkat(AT_FDCWD, link, AT_FDCWD, replacement->temporary, AT_SYMLINK_FOLLOW) == 0;
    }
    keeps = close(replacement->descriptor) == 0 && keeps &&
            (is_placed || rename(replacement->temporary, replacement->path) == 0);
    int cause = errno;
    if (!keeps) unlink(replacement->temporary);
    errno = cause;
    return keeps;
}

bool file_replace(const char *path, const void *bytes, size_t size, struct error *error) {
    struct replacement replacement;
    return (replacement_begin(&replacement, path) &&
            replacement_end(&replacement, file_write_all(replacement.descriptor, bytes, size))) ||
           FAIL_ERRNO(error, "cannot write %s", path);
}

bool file_copy(const char *from, const char *to, struct error *error) {
    struct stat status;
    int descriptor = open(from, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return FAIL_ERRNO(error, "cannot open %s", from);
    size_t size = fstat(descriptor, &status) == 0 ? (size_t)status.st_size : SIZE_MAX;
    void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : NULL;
    bool done = bytes == MAP_FAILED ? FAIL_ERRNO(error, "cannot read %s", from)
                                    : file_replace(to, bytes, size, error);
    if (bytes && bytes != MAP_FAILED) munmap(bytes, size);
    close(descriptor);
    return done;
}

bool folder_make(const char *path, struct error *error) {
    char prefix[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof prefix) return FAIL(error, "the path %s is too long", path);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/') continue;
        memcpy(prefix, path, end);
        prefix[end] = '\0';
        if (!file_exists(prefix) && mkdir(prefix, 0777) != 0 && errno != EEXIST)
            return FAIL_ERRNO(error, "cannot make the folder %s", prefix);
    }
    return true;
}

const char *folder_for_temporaries(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

char *folder_make_temporary(struct arena *arena, struct error *error) {
    const char *parent = folder_for_temporaries();
    char *path = arena_format(arena, "%s/kernhone-XXXXXX", parent);
    if (path && mkdtemp(path)) return path;
    error_set_errno(error, "cannot make a temporary folder in %s", parent);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
