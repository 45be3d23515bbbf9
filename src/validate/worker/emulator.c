// The emulator as a worker's backend. Its engine knows each memory's exact bounds, so a kernel that
// leaves them faults, with its source line.
#include <string.h>
#include <sys/mman.h>

#include "emulator/engine/engine.h"
#include "emulator/engine/run/updates.h"
#include "validate/worker/backend.h"

static struct {
    struct engine *engine;
    struct engine_module *module;
    const struct engine_kernel *kernel;
    const struct prepared_launch *launch;
    ARRAY(struct heat_span) placed;
} emulator;

static void *at_address(uint64_t address) {
    return (void *)(uintptr_t)address;
}

bool backend_open(enum runner runner, const char *arch, bool watches, void *window,
                  struct error *error) {
    (void)runner, (void)watches, (void)window;
    if (!arch_find(arch)) return FAIL(error, "the emulator does not know the chip %s", arch);
    return (emulator.engine = engine_open(arch_find(arch), NULL, error));
}

bool backend_reserve(const struct heat_span *spans, size_t count) {
    for (const struct heat_span *span = spans; span < spans + count; span++) {
        if (mprotect(at_address(span->base), span->size, PROT_READ | PROT_WRITE) != 0) return false;
        madvise(at_address(span->base), span->size, MADV_HUGEPAGE);
    }
    return true;
}

bool backend_place(const struct heat_span *memories, size_t count, const struct heat_span *mapped,
                   size_t mapped_count, struct error *error) {
    (void)mapped, (void)mapped_count;
    ARRAY_EACH (old, &emulator.placed) {
        uint64_t base = old->base & -(uint64_t)GRANULE_BYTES;
        engine_free(emulator.engine, at_address(old->base));
        madvise(at_address(base), old->base + old->size - base, MADV_DONTNEED);
    }
    emulator.placed.count = 0;
    for (size_t at = 0; at < count; at++)
        if (!engine_register(emulator.engine, at_address(memories[at].base), memories[at].size,
                             ALLOCATION_DEVICE) ||
            !ARRAY_PUSH(&emulator.placed, memories[at]))
            return FAIL_NO_MEMORY(error);
    return true;
}

bool backend_load(const void *code, size_t size, struct text *kernels, struct error *error) {
    emulator.module = engine_load(emulator.engine, &(struct engine_image){code, size}, 1, error);
    for (const char *name = NULL;
         emulator.module && (name = engine_next_kernel(emulator.module, name));)
        text_format(kernels, "%s\n", name);
    return emulator.module;
}

bool backend_variable(const char *symbol, uint64_t *address, uint64_t *size) {
    struct allocation variable;
    if (!engine_find_variable(emulator.module, symbol, &variable)) return false;
    *address = (uintptr_t)variable.base;
    *size = variable.size;
    return true;
}

bool backend_prepare(const struct prepared_launch *launch, struct error *error) {
    const struct engine_kernel *kernel = engine_find_kernel(emulator.module, launch->symbol);
    if (!kernel) return FAIL(error, "its code has no kernel %s", launch->symbol);
    emulator.kernel = kernel;
    emulator.launch = launch;
    for (size_t at = 0; at < kernel->parameter_count; at++)
        if (!prepared_launch_agrees(launch, at, kernel->parameters[at].offset,
                                    kernel->parameters[at].size, error))
            return false;
    return prepared_launch_agrees(launch, kernel->parameter_count, 0, 0, error);
}

bool backend_allocate(uint64_t *address, size_t size, struct error *error) {
    void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *address = base == MAP_FAILED ? 0 : (uintptr_t)base;
    return *address || FAIL_NO_MEMORY(error);
}

void backend_free(uint64_t address, size_t size) {
    if (address) munmap(at_address(address), size);
}

bool backend_copy(uint64_t to, uint64_t from, size_t size, struct error *error) {
    (void)error;
    if (size) memcpy(at_address(to), at_address(from), size);
    return true;
}

bool backend_launch(uint64_t footprint, bool is_unkind, struct watched *watched,
                    struct error *error) {
    static struct updates updates;
    const struct launch_shape *shape = &emulator.launch->shape;
    struct engine_launch launch = {.dynamic_shared_bytes = shape->shared_bytes,
                                   .arguments = emulator.launch->arguments,
                                   .cooperative = shape->cooperative,
                                   .footprint = at_address(footprint),
                                   .is_unkind = is_unkind};
    if (watched) launch.transactions = &watched->transactions;
    if (watched && !shape->cooperative) launch.updates = memset(&updates, 0, sizeof updates);
    memcpy(launch.grid, shape->grid, sizeof launch.grid);
    memcpy(launch.block, shape->block, sizeof launch.block);
    enum fault_kind fault;
    bool ran = engine_launch(emulator.engine, emulator.kernel, &launch, &fault, error);
    if (launch.updates) watched->lost_update = updates_lost(&updates);
    return ran;
}

bool backend_time(uint64_t *nanoseconds, struct error *error) {
    *nanoseconds = 0;
    return FAIL(error, "the emulator claims no time");
}
