#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/array.h"
#include "base/hash.h"
#include "run/chunks.h"

static bool damaged(const struct chunk_file *file, struct error *error) {
    return FAIL(error, "%s is damaged. Capture the launch again", file->name);
}

static bool read_at(const struct chunk_file *file, uint64_t offset, void *bytes, size_t size,
                    struct error *error) {
    if (offset > file->end || size > file->end - offset) return damaged(file, error);
    ssize_t got = pread(file->descriptor, bytes, size, (off_t)offset);
    if (got < 0) return FAIL_ERRNO(error, "cannot read %s", file->name);
    return (size_t)got == size || damaged(file, error);
}

bool chunk_file_read(struct chunk_file *file, uint64_t offset, const struct entry_head *head,
                     void *bytes, struct error *error) {
    bool is_packed = head->stored_size != head->size;
    if (is_packed && head->stored_size > CHUNK_BYTES) return damaged(file, error);
    if (is_packed && !file->packed && !(file->packed = malloc(CHUNK_BYTES)))
        return FAIL_NO_MEMORY(error);
    if (!read_at(file, offset + sizeof *head, is_packed ? file->packed : bytes, head->stored_size,
                 error))
        return false;
    if (is_packed &&
        ZSTD_decompress(bytes, head->size, file->packed, head->stored_size) != head->size)
        return damaged(file, error);
    return file->is_own || hash_bytes(0, bytes, head->size) == head->hash || damaged(file, error);
}

static const char *load_chunk(struct chunk_file *file, uint64_t offset, uint64_t size,
                              struct error *error) {
    struct cached_chunk *oldest = file->cache;
    for (struct cached_chunk *cached = oldest; cached < file->cache + CACHED_CHUNKS; cached++) {
        if (cached->offset == offset && cached->size == size) {
            cached->used_at = ++file->uses;
            return cached->bytes;
        }
        if (cached->used_at < oldest->used_at) oldest = cached;
    }
    struct entry_head head;
    oldest->offset = 0;
    bool loaded =
        (oldest->bytes || (oldest->bytes = malloc(CHUNK_BYTES)) || FAIL_NO_MEMORY(error)) &&
        read_at(file, offset, &head, sizeof head, error) &&
        ((head.type == ENTRY_CHUNK && head.size == size) || damaged(file, error)) &&
        chunk_file_read(file, offset, &head, oldest->bytes, error);
    if (!loaded) return NULL;
    *oldest = (struct cached_chunk){offset, size, ++file->uses, oldest->bytes};
    return oldest->bytes;
}

bool blob_read(const struct blob *blob, int64_t offset, void *bytes, size_t size,
               struct error *error) {
    for (char *to = bytes, *end = to + size; to < end;) {
        uint64_t part = (uint64_t)(end - to), at = (uint64_t)offset, within = at % CHUNK_BYTES;
        const char *chunk = NULL;
        if (offset < 0) {
            part = LEAST(part, -at);
        } else if (at < blob->size) {
            uint64_t whole = LEAST(blob->size - (at - within), CHUNK_BYTES);
            uint64_t place = blob->chunks[at / CHUNK_BYTES];
            part = LEAST(part, whole - within);
            if (place && !(chunk = load_chunk(blob->file, place, whole, error))) return false;
        }
        if (chunk)
            memcpy(to, chunk + within, part);
        else
            memset(to, 0, part);
        to += part;
        offset += (int64_t)part;
    }
    return true;
}

bool blob_is_blank(const struct blob *blob, int64_t offset, uint64_t size) {
    int64_t end = LEAST(offset + (int64_t)size, (int64_t)blob->size);
    for (int64_t at = MOST(offset, 0) / CHUNK_BYTES; at * CHUNK_BYTES < end; at++)
        if (blob->chunks[at]) return false;
    return true;
}

size_t chunk_compress(void *to, const void *from, size_t size) {
    size_t packed = ZSTD_compress(to, size - 1, from, size, 1);
    return ZSTD_isError(packed) ? 0 : packed;
}
