#include "emulator/runtime/launch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"

static size_t least(size_t left, size_t right) {
    return left < right ? left : right;
}

static size_t round_up(size_t value, size_t unit) {
    return (value + unit - 1) / unit * unit;
}

static size_t what_is_left(size_t whole, size_t taken) {
    return whole - least(whole, taken);
}

size_t launch_shared_limit(const struct kernel *kernel) {
    if (kernel->opted_in && device_vendor == VENDOR_NVIDIA) return kernel->opted_shared_bytes;
    return what_is_left(device_arch()->shared_bytes_per_block, kernel->loaded->static_shared_bytes);
}

enum status launch_opt_in(const void *address, int shared_bytes) {
    struct kernel *kernel;
    TRY(modules_find_kernel(address, &kernel));
    size_t most = what_is_left(device_arch()->shared_bytes_per_block_opt_in,
                               kernel->loaded->static_shared_bytes);
    TRY(VALID(shared_bytes >= 0 && (size_t)shared_bytes <= most));
    kernel->opted_in = true;
    kernel->opted_shared_bytes = (size_t)shared_bytes;
    return STATUS_SUCCESS;
}

size_t launch_reserved_shared_bytes(void) {
    const struct arch *arch = device_arch();
    return arch->shared_bytes_per_multiprocessor - arch->shared_bytes_per_block_opt_in;
}

// The unit in which a multiprocessor hands out shared memory.
static size_t shared_unit(void) {
    const struct arch *arch = device_arch();
    return arch->vendor == VENDOR_AMD ? 512 : arch->major >= 8 ? 128 : 256;
}

static size_t resident_blocks(const struct kernel *kernel, size_t threads, size_t shared_bytes) {
    const struct arch *arch = device_arch();
    if (!threads || threads > kernel->loaded->max_threads ||
        shared_bytes > launch_shared_limit(kernel))
        return 0;
    size_t blocks =
        least(arch->blocks_per_multiprocessor,
              arch->threads_per_multiprocessor / round_up(threads, arch->rules.wave_size));
    shared_bytes += kernel->loaded->static_shared_bytes + launch_reserved_shared_bytes();
    if (!shared_bytes) return blocks;
    return least(blocks,
                 arch->shared_bytes_per_multiprocessor / round_up(shared_bytes, shared_unit()));
}

enum status launch_occupancy(int *blocks, const void *address, int threads, size_t shared_bytes) {
    struct kernel *kernel;
    TRY(THEN(modules_find_kernel(address, &kernel), VALID(threads > 0)));
    return GIVE(blocks, (int)resident_blocks(kernel, (size_t)threads, shared_bytes));
}

enum status launch_best_shape(int *grid, int *block, const void *address, size_t shared_bytes,
                              int most_threads) {
    struct kernel *kernel;
    TRY(THEN(modules_find_kernel(address, &kernel), VALID(grid && block && most_threads >= 0)));
    size_t wave = device_arch()->rules.wave_size, best = 0;
    size_t most =
        least(kernel->loaded->max_threads, most_threads ? (size_t)most_threads : SIZE_MAX);
    *grid = *block = 0;
    for (size_t waves = round_up(most, wave) / wave; waves > 0; waves--) {
        size_t threads = least(waves * wave, most);
        size_t blocks = resident_blocks(kernel, threads, shared_bytes);
        if (blocks * threads <= best) continue;
        best = blocks * threads;
        *grid = (int)(blocks * device_arch()->multiprocessors);
        *block = (int)threads;
    }
    return STATUS_SUCCESS;
}

enum status launch_spare_shared_bytes(size_t *bytes, const void *address, int blocks, int threads) {
    struct kernel *kernel;
    TRY(THEN(modules_find_kernel(address, &kernel), VALID(blocks > 0 && threads > 0)));
    TRY(VALID(resident_blocks(kernel, (size_t)threads, 0) >= (size_t)blocks));
    size_t share = device_arch()->shared_bytes_per_multiprocessor / (size_t)blocks;
    size_t taken = kernel->loaded->static_shared_bytes + launch_reserved_shared_bytes();
    return GIVE(bytes, least(what_is_left(share - share % shared_unit(), taken),
                             launch_shared_limit(kernel)));
}

static enum status refuse(enum status status, const struct kernel *kernel, const char *reason) {
    struct arena arena = {0};
    const char *name = demangle(&arena, kernel->name);
    device_report(status, "invalid launch of %s: %s", name ? name : kernel->name, reason);
    arena_release(&arena);
    return status;
}

static uint64_t volume(const uint32_t size[3]) {
    uint64_t area = (uint64_t)size[0] * size[1], product;
    return __builtin_mul_overflow(area, size[2], &product) ? UINT64_MAX : product;
}

// The grid and the block are the engine's to check.
enum status launch_check(const struct kernel_launch *launch) {
    struct kernel *kernel;
    enum status status = modules_find_kernel(launch->kernel, &kernel);
    if (status == STATUS_INVALID_FUNCTION)
        return device_report(status, "invalid launch: the function at %p is not a kernel",
                             launch->kernel);
    TRY(status);

    const struct engine_launch *shape = &launch->shape;
    struct error why;
    if (kernel->loaded->parameter_count && !launch->parameters && !shape->arguments)
        return refuse(STATUS_INVALID_VALUE, kernel, "it takes arguments, and was given none");
    if (shape->dynamic_shared_bytes > launch_shared_limit(kernel)) {
        error_set(&why, "it asks for %zu bytes of dynamic shared memory, and may have %zu%s",
                  shape->dynamic_shared_bytes, launch_shared_limit(kernel),
                  device_vendor == VENDOR_NVIDIA
                      ? ". cudaFuncAttributeMaxDynamicSharedMemorySize sets that limit"
                      : "");
        return refuse(STATUS_INVALID_VALUE, kernel, why.message);
    }
    if (!shape->cooperative) return STATUS_SUCCESS;
    size_t room = resident_blocks(kernel, volume(shape->block), shape->dynamic_shared_bytes) *
                  device_arch()->multiprocessors;
    if (!room || volume(shape->grid) <= room) return STATUS_SUCCESS;
    error_set(&why, "it is cooperative and has %" PRIu64 " blocks, but %s holds only %zu at once",
              volume(shape->grid), device_arch()->name, room);
    return refuse(STATUS_COOPERATIVE_TOO_LARGE, kernel, why.message);
}

enum status launch_keep_arguments(struct kernel_launch *launch) {
    enum { ALIGNMENT = 16 };
    struct kernel *found;
    TRY(modules_find_kernel(launch->kernel, &found));
    const struct engine_kernel *kernel = found->loaded;
    size_t pointer_bytes = round_up((kernel->parameter_count + 1) * sizeof(void *), ALIGNMENT);
    void **parameters = calloc(1, pointer_bytes + kernel->argument_bytes);
    if (!parameters) return STATUS_OUT_OF_MEMORY;
    char *bytes = (char *)parameters + pointer_bytes;
    if (!launch->parameters && launch->shape.arguments)
        memcpy(bytes, launch->shape.arguments,
               least(launch->argument_bytes, kernel->argument_bytes));
    for (size_t at = 0; at < kernel->parameter_count; at++) {
        parameters[at] = bytes + kernel->parameters[at].offset;
        if (launch->parameters)
            memcpy(parameters[at], launch->parameters[at], kernel->parameters[at].size);
    }
    launch->parameters = parameters;
    launch->shape.arguments = bytes;
    launch->argument_bytes = kernel->argument_bytes;
    return STATUS_SUCCESS;
}

enum status launch_run(const struct kernel_launch *given, uint32_t stream) {
    static const enum status status_of[] = {
        [FAULT_NONE] = STATUS_LAUNCH_FAILURE,
        [FAULT_INVALID_LAUNCH] = STATUS_INVALID_CONFIGURATION,
        [FAULT_ILLEGAL_ADDRESS] = STATUS_ILLEGAL_ADDRESS,
        [FAULT_MISALIGNED_ADDRESS] = STATUS_MISALIGNED_ADDRESS,
        [FAULT_STACK_OVERFLOW] = STATUS_ILLEGAL_ADDRESS,
        [FAULT_DEADLOCK] = STATUS_LAUNCH_FAILURE,
        [FAULT_ASSERT] = STATUS_ASSERT,
        [FAULT_TRAP] = STATUS_LAUNCH_FAILURE,
        [FAULT_UNSUPPORTED] = STATUS_ILLEGAL_INSTRUCTION,
        [FAULT_OUT_OF_MEMORY] = STATUS_LAUNCH_FAILURE,
    };
    struct kernel_launch launch = *given;
    struct kernel *kernel;
    TRY(THEN(modules_find_kernel(launch.kernel, &kernel), launch_keep_arguments(&launch)));
    const struct engine_kernel *loaded = kernel->loaded;
    launch.shape.library_unwanted = kernel->library_unwanted;
    launch.shape.stream = stream;
    enum fault_kind fault = FAULT_NONE;
    struct error error;
    device_leave();
    bool ran = engine_launch(device_engine(), loaded, &launch.shape, &fault, &error);
    device_lock();
    free(launch.parameters);
    if (ran) return STATUS_SUCCESS;
    enum status status = device_report(status_of[fault], "%s", error.message);
    if (fault == FAULT_INVALID_LAUNCH) return status;
    device_set_health(THEN(device_health(), status));
    return STATUS_SUCCESS;
}
