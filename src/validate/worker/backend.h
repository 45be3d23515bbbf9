// What a worker runs kernels on. Each of its two programs has one backend, and serve.c.
#ifndef KERNHONE_VALIDATE_WORKER_BACKEND_H
#define KERNHONE_VALIDATE_WORKER_BACKEND_H

#include "base/text.h"
#include "validate/worker/protocol.h"

struct prepared_launch {
    struct launch_shape shape;
    const char *symbol;
    const struct parameter_place *parameters;
    uint32_t parameter_count;
    char *arguments;
};

// `watches` says whether launches will be asked for their footprints.
bool backend_open(enum runner runner, const char *arch, bool watches, void *window,
                  struct error *error);
// Takes over addresses that serve.c has set aside, in place of the last. False if they cannot be
// had.
bool backend_reserve(const struct heat_span *spans, size_t count);
// `mapped` are the granules that hold the memories. Both replace the last ones.
bool backend_place(const struct heat_span *memories, size_t count, const struct heat_span *mapped,
                   size_t mapped_count, struct error *error);

// It replaces the last code, and adds the names of its kernels, where those can be told.
bool backend_load(const void *code, size_t size, struct text *kernels, struct error *error);
bool backend_variable(const char *symbol, uint64_t *address, uint64_t *size);
// The launch lasts until the next call.
bool backend_prepare(const struct prepared_launch *launch, struct error *error);

// Zeroed memory of the worker's own. Freeing 0 does nothing.
bool backend_allocate(uint64_t *address, size_t size, struct error *error);
void backend_free(uint64_t address, size_t size);
// Either side may be on the host or on the device.
bool backend_copy(uint64_t to, uint64_t from, size_t size, struct error *error);

// These are false when the kernel faults or will not launch. `footprint` is on the device, or 0;
// with one, the emulator fills in its part of `watched`.
bool backend_launch(uint64_t footprint, bool is_unkind, struct watched *watched,
                    struct error *error);
// Empties the caches, and launches.
bool backend_time(uint64_t *nanoseconds, struct error *error);

// For backends: checks a kernel's own parameter against the launch's. Give `index` as the count,
// and a size of 0, after the last.
bool prepared_launch_agrees(const struct prepared_launch *launch, size_t index, size_t offset,
                            size_t size, struct error *error);

#endif
