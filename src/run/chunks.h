// Large runs of bytes in an append-only file. They are cut into chunks, and like chunks are stored
// once, so memory that does not change between launches costs nothing more. docs/capture-file.md
// describes the records. Writing needs only the C library, since collectors do it.
#ifndef KERNHONE_RUN_CHUNKS_H
#define KERNHONE_RUN_CHUNKS_H

#include <stdint.h>

#include "base/arena.h"
#include "base/map.h"

enum { CHUNK_BYTES = 256 << 10, CACHED_CHUNKS = 12 };

enum entry_type { ENTRY_CHUNK = 1, ENTRY_LAUNCH, ENTRY_END };

struct entry_head {
    uint32_t type;        // enum entry_type
    uint32_t stored_size; // of what follows; it is compressed if that is less than `size`
    uint64_t size;
    uint64_t hash; // of the contents as they were before compression
};

struct chunk_file {
    int descriptor;
    const char *name; // for messages
    uint64_t end;
    struct map known; // the hash of each chunk written, to its offset
    bool is_own;      // this command wrote it, so it need not be checked
    // If set, it compresses into `to`, and gives the size; 0 if that would be `size` or more.
    size_t (*compress)(void *to, const void *from, size_t size);

    struct cached_chunk {
        uint64_t offset, size, used_at;
        char *bytes;
    } cache[CACHED_CHUNKS];
    uint64_t uses;
    char *packed;
};

// Zeroed, it is empty.
struct blob {
    struct chunk_file *file;
    uint64_t size;
    uint64_t *chunks; // where each is in the file; 0 for one of zeros
};

static inline uint64_t blob_chunk_count(uint64_t size) {
    return size / CHUNK_BYTES + (size % CHUNK_BYTES != 0);
}

bool chunk_file_append(struct chunk_file *file, enum entry_type type, const void *bytes,
                       size_t size, struct error *error);
// Closes the descriptor too, unless that is negative.
void chunk_file_close(struct chunk_file *file);

// A blob of zeros, whose table lives in the arena.
bool blob_make(struct blob *blob, struct chunk_file *file, uint64_t size, struct arena *arena,
               struct error *error);
// `offset` is where a chunk starts, and the bytes end where one ends or the blob does.
bool blob_write(struct blob *blob, uint64_t offset, const void *bytes, size_t size,
                struct error *error);

// Reading, which needs zstd.

// Reads the contents of the entry at `offset`, whose head is given, and checks them.
bool chunk_file_read(struct chunk_file *file, uint64_t offset, const struct entry_head *head,
                     void *bytes, struct error *error);
// What lies outside the blob reads as zeros.
bool blob_read(const struct blob *blob, int64_t offset, void *bytes, size_t size,
               struct error *error);
// True only if it is known, without reading, that these bytes are zeros.
bool blob_is_blank(const struct blob *blob, int64_t offset, uint64_t size);
size_t chunk_compress(void *to, const void *from, size_t size);

#endif
