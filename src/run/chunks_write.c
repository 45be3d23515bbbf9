#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "run/chunks.h"

static bool write_at_end(struct chunk_file *file, const char *bytes, size_t size) {
    while (size) {
        ssize_t written = pwrite(file->descriptor, bytes, size, (off_t)file->end);
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return false;
        bytes += written;
        size -= (size_t)written;
        file->end += (uint64_t)written;
    }
    return true;
}

static bool append(struct chunk_file *file, struct entry_head head, const void *bytes,
                   struct error *error) {
    if (head.size > UINT32_MAX) return FAIL(error, "a launch has too much memory to capture");
    head.stored_size = (uint32_t)head.size;
    if (file->compress && head.type == ENTRY_CHUNK) {
        if (!file->packed && !(file->packed = malloc(CHUNK_BYTES))) return FAIL_NO_MEMORY(error);
        size_t size = file->compress(file->packed, bytes, head.size);
        if (size) bytes = file->packed, head.stored_size = (uint32_t)size;
    }
    return (write_at_end(file, (const char *)&head, sizeof head) &&
            write_at_end(file, bytes, head.stored_size)) ||
           FAIL_ERRNO(error, "cannot write %s", file->name);
}

bool chunk_file_append(struct chunk_file *file, enum entry_type type, const void *bytes,
                       size_t size, struct error *error) {
    struct entry_head head = {.type = type, .size = size, .hash = hash_bytes(0, bytes, size)};
    return append(file, head, bytes, error);
}

void chunk_file_close(struct chunk_file *file) {
    if (file->descriptor >= 0) close(file->descriptor);
    map_free(&file->known);
    for (int at = 0; at < CACHED_CHUNKS; at++) free(file->cache[at].bytes);
    free(file->packed);
    *file = (struct chunk_file){.descriptor = -1};
}

bool blob_make(struct blob *blob, struct chunk_file *file, uint64_t size, struct arena *arena,
               struct error *error) {
    *blob = (struct blob){file, size, ARENA_NEW(arena, uint64_t, blob_chunk_count(size) + 1)};
    return blob->chunks || FAIL_NO_MEMORY(error);
}

static bool store_chunk(struct chunk_file *file, const char *bytes, size_t size, uint64_t *offset,
                        struct error *error) {
    *offset = 0;
    if (!bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0) return true;
    struct entry_head head = {
        .type = ENTRY_CHUNK, .size = size, .hash = hash_bytes(0, bytes, size)};
    if ((*offset = (uintptr_t)map_get(&file->known, head.hash))) return true;
    *offset = file->end;
    if (!append(file, head, bytes, error)) return false;
    // Without room to remember it, it is only stored again.
    map_put(&file->known, head.hash, (void *)(uintptr_t)*offset);
    return true;
}

bool blob_write(struct blob *blob, uint64_t offset, const void *bytes, size_t size,
                struct error *error) {
    for (size_t at = 0; at < size; at += CHUNK_BYTES)
        if (!store_chunk(blob->file, (const char *)bytes + at, LEAST(size - at, CHUNK_BYTES),
                         &blob->chunks[(offset + at) / CHUNK_BYTES], error))
            return false;
    return true;
}
