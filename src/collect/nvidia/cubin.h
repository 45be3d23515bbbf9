// What the collector needs to know of a cubin, which the driver shows it only while loading.
#ifndef KERNHONE_COLLECT_NVIDIA_CUBIN_H
#define KERNHONE_COLLECT_NVIDIA_CUBIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

enum { INSTRUCTION_BYTES = 16 };

// Memory traffic for which the Sanitizer API has no hook.
enum unhooked {
    UNHOOKED_TENSOR_COPY,
    UNHOOKED_TENSOR_OPERAND,
    UNHOOKED_TEXTURE,
    UNHOOKED_REMOTE_SHARED,
    UNHOOKED_COUNT
};

// Says what is not counted, to follow "not counted: ".
const char *unhooked_description(enum unhooked kind);

struct cubin_function {
    const char *symbol;
    bool is_kernel;
    uint32_t size;
    uint32_t site_bound;  // the most sites that its code can have
    uint32_t unhooked;    // a bit for each enum unhooked in its code
    uint32_t *increments; // the offsets of its instructions that are OPERATION_INCREMENT
    size_t increment_count;
};

// A __device__ or __constant__ variable.
struct cubin_variable {
    const char *symbol;
    bool is_constant;
};

struct cubin {
    struct cubin_function *functions; // one for each section of code
    size_t function_count;
    struct cubin_variable *variables;
    size_t variable_count;
    bool has_lines;
};

// The result lives in the arena. False if this is not a 64-bit ELF file, or memory ran out.
bool cubin_read(const void *image, size_t size, struct arena *arena, struct cubin *cubin);

#endif
