// Memory that is released all at once. A zeroed struct is an empty arena.
#ifndef KERNHONE_BASE_ARENA_H
#define KERNHONE_BASE_ARENA_H

#include <stddef.h>

#include "base/error.h"

struct arena {
    struct arena_chunk *newest;
};

// Zeroed memory, aligned for any standard type. All of these give NULL when memory runs out.
void *arena_allocate(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type, count) ((type *)arena_allocate(arena, count, sizeof(type)))

// A copy of `size` bytes, with a zero byte after them.
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_string(struct arena *arena, const char *string);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);

// Frees everything. The arena can be used again.
void arena_release(struct arena *arena);

#endif
