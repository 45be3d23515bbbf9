// The vendor's runtime, as the collector calls it. No vendor's header is used, so one build serves
// every release. This folder is compiled twice: with FOR_HIP as 1 and hip.c, and as 0 with cuda.c.
#ifndef KERNHONE_COLLECT_PROBES_RUNTIME_H
#define KERNHONE_COLLECT_PROBES_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

#if FOR_HIP
#define BY_VENDOR(cuda, hip) hip
#else
#define BY_VENDOR(cuda, hip) cuda
#endif
// GPU(Malloc) is cudaMalloc or hipMalloc.
#define GPU(name) BY_VENDOR(cuda##name, hip##name)
#define HOOK(name) BY_VENDOR(__cuda##name, __hip##name)

// Both vendors use these numbers.
enum { STATUS_NOT_READY = 600, STATUS_NOT_SUPPORTED = 801 };

struct dim3 {
    uint32_t x, y, z;
};

// How the extended launches are described.
struct runtime_configuration {
    struct dim3 grid, block;
    size_t shared_bytes;
    void *stream, *attributes;
    unsigned attribute_count;
};

struct driver_configuration {
    struct dim3 grid, block;
    unsigned shared_bytes;
    void *stream, *attributes;
    unsigned attribute_count;
};

// And the drivers' plain ones.
#define SHAPE_PARAMETERS                                                                           \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,         \
        unsigned block_z
#define SHAPE_ARGUMENTS grid_x, grid_y, grid_z, block_x, block_y, block_z
#define SHAPE_MEMBERS .grid = {grid_x, grid_y, grid_z}, .block = {block_x, block_y, block_z}

// The runtime's own function of this name; NULL if it has none.
void *runtime_symbol(const char *name);
// The same, looked up once. In place of NULL it gives a function that fails.
void *runtime_function(void **found, const char *name);
bool runtime_is_emulator(void);

// Calls the runtime's function, whose parameters are given as a list of types.
#define SPELLING(name) #name
#define RUNTIME(name, ...)                                                                         \
    ({                                                                                             \
        static void *looked_up;                                                                    \
        (int (*)(__VA_ARGS__)) runtime_function(&looked_up, SPELLING(name));                       \
    })
// The function that an interposer stands in front of.
#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static void *looked_up;                                                                    \
        (__typeof__(name) *)runtime_function(&looked_up, SPELLING(name));                          \
    })

// Between these two, the collector's calls are allowed while streams are being captured, and leave
// no error for the program to find.
struct visit {
    int capture_mode, earlier_error;
};
struct visit runtime_enter(void);
void runtime_leave(struct visit visit);

// All that follow give false on failure. `stream` is one of the collector's own.
bool runtime_allocate(uint64_t *address, size_t size);
bool runtime_allocate_mapped(void **address, size_t size);
bool runtime_new_stream(void **stream);
bool runtime_new_event(void **event);
// Each of these three is done when it returns.
bool runtime_write(void *stream, uint64_t to, const void *from, size_t size);
bool runtime_read(void *stream, void *to, uint64_t from, size_t size);
bool runtime_zero(void *stream, uint64_t address, size_t size);

bool runtime_is_capturing(void *programs_stream);
bool runtime_mark(void *event, void *programs_stream);
// The vendor's status: 0 once the work before the mark has succeeded.
int runtime_reached(void *event, bool waits);

#endif
