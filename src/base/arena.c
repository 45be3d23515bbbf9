#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__ // each item gets a chunk of its own size, so that overruns are seen
enum { FIRST_CHUNK_BYTES = 0, LARGEST_CHUNK_BYTES = 0, ALIGNMENT = 1 };
#else
enum {
    FIRST_CHUNK_BYTES = 1 << 10,
    LARGEST_CHUNK_BYTES = 1 << 20,
    ALIGNMENT = alignof(max_align_t)
};
#endif

struct arena_chunk {
    struct arena_chunk *older;
    size_t used, capacity;
    alignas(max_align_t) unsigned char bytes[];
};

void *arena_allocate(struct arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) return NULL;
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;

    struct arena_chunk *chunk = arena->newest;
    if (!chunk || ALIGNMENT == 1 || chunk->capacity - chunk->used < bytes) {
        size_t capacity = chunk ? 2 * chunk->capacity : FIRST_CHUNK_BYTES;
        if (capacity > LARGEST_CHUNK_BYTES) capacity = LARGEST_CHUNK_BYTES;
        if (capacity < bytes) capacity = bytes;
        chunk = calloc(1, sizeof *chunk + capacity);
        if (!chunk) return NULL;
        chunk->capacity = capacity;
        chunk->older = arena->newest;
        arena->newest = chunk;
    }
    chunk->used += bytes;
    return chunk->bytes + chunk->used - bytes;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size) {
    void *copy = arena_allocate(arena, size + 1, 1);
    if (copy && size) memcpy(copy, bytes, size);
    return copy;
}

char *arena_string(struct arena *arena, const char *string) {
    return arena_copy(arena, string, strlen(string));
}

char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string;
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    if (length < 0) return NULL;
    char *copy = arena_copy(arena, string, (size_t)length);
    free(string);
    return copy;
}

void arena_release(struct arena *arena) {
    while (arena->newest) {
        struct arena_chunk *chunk = arena->newest;
        arena->newest = chunk->older;
        free(chunk);
    }
}
