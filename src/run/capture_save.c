// The file has no name until it is whole, so not even kill -9 leaves a part of it behind. Where the
// file system cannot do that, the part is hidden, and lacks the last entry that readers insist on.
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "run/capture.h"

struct packer {
    struct chunk_file file;
    struct arena arena;
    char *buffer;
    struct error *error;
};

static bool move_blob(struct packer *packer, struct blob *blob) {
    const struct blob old = *blob;
    if (!blob_make(blob, &packer->file, old.size, &packer->arena, packer->error)) return false;
    for (uint64_t at = 0; at < old.size; at += CHUNK_BYTES) {
        size_t size = LEAST(old.size - at, CHUNK_BYTES);
        if (!blob_is_blank(&old, (int64_t)at, size) &&
            (!blob_read(&old, (int64_t)at, packer->buffer, size, packer->error) ||
             !blob_write(blob, at, packer->buffer, size, packer->error)))
            return false;
    }
    return true;
}

static bool pack_launch(struct packer *packer, struct captured_launch launch) {
    launch.texts[TEXT_OBJECTS] = launch.texts[TEXT_TRITON_CACHE] = NULL;
    launch.memories =
        arena_copy(&packer->arena, launch.memories, launch.memory_count * sizeof *launch.memories);
    if (!launch.memories) return FAIL_NO_MEMORY(packer->error);
    for (uint32_t at = 0; at < launch.memory_count; at++)
        if (!move_blob(packer, &launch.memories[at].before) ||
            !move_blob(packer, &launch.memories[at].after))
            return false;
    return move_blob(packer, &launch.code) && capture_append(&packer->file, &launch, packer->error);
}

static bool pack(struct packer *packer, const struct capture *capture) {
    packer->file.compress = chunk_compress;
    ARRAY_EACH (launch, &capture->launches)
        if (!pack_launch(packer, *launch)) return false;
    return chunk_file_append(&packer->file, ENTRY_END, "", 0, packer->error);
}

static bool give_name(int descriptor, bool is_nameless, const char *part, const char *path) {
    char own[64];
    snprintf(own, sizeof own, "/proc/self/fd/%d", descriptor);
    return fdatasync(descriptor) == 0 &&
           (!is_nameless || linkat(AT_FDCWD, own, AT_FDCWD, part, AT_SYMLINK_FOLLOW) == 0) &&
           rename(part, path) == 0;
}

bool capture_start_scratch(struct chunk_file *file, const char *folder, struct error *error) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/scratch-XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0) unlink(path);
    return capture_start_file(file, descriptor, folder, error);
}

bool capture_save(const struct capture *capture, const char *path, uint64_t *size,
                  struct error *error) {
    struct packer packer = {.error = error};
    const char *folder = path_folder(&packer.arena, path);
    const char *part =
        folder ? arena_format(&packer.arena, "%s/.kernhone-%d.part", folder, getpid()) : NULL;
    if (!part || !(packer.buffer = arena_allocate(&packer.arena, CHUNK_BYTES, 1))) {
        arena_release(&packer.arena);
        return FAIL_NO_MEMORY(error);
    }
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    bool is_nameless = descriptor >= 0;
    if (!is_nameless) descriptor = open(part, O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0666);
    bool saved = capture_start_file(&packer.file, descriptor, path, error) &&
                 pack(&packer, capture) &&
                 (give_name(packer.file.descriptor, is_nameless, part, path) ||
                  FAIL_ERRNO(error, "cannot write %s", path));
    if (!saved) unlink(part);
    *size = packer.file.end;
    chunk_file_close(&packer.file);
    arena_release(&packer.arena);
    return saved;
}
