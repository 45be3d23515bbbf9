// A launch from start to end: its checks, the registers that it fixes, and its results.
#include <string.h>

#include "base/demangle.h"
#include "emulator/engine/constants.h"
#include "emulator/engine/decode/decode.h"
#include "emulator/engine/run/worker.h"

static uint64_t volume(const uint32_t sizes[3]) {
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

// As many blocks as the chip would have under way at once, were shared memory no limit.
static uint32_t resident_blocks(const struct arch *arch, uint64_t threads) {
    uint64_t each = arch->threads_per_multiprocessor / threads;
    if (each > arch->blocks_per_multiprocessor) each = arch->blocks_per_multiprocessor;
    return (uint32_t)each * arch->multiprocessors;
}

static bool check_shape(const struct arch *arch, const struct engine_kernel *kernel,
                        const struct engine_launch *launch, struct error *error) {
    bool nvidia = arch->vendor == VENDOR_NVIDIA;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t threads = nvidia && axis == 2 ? 64 : MOST_BLOCK_THREADS;
        if (!launch->block[axis] || launch->block[axis] > threads)
            return FAIL(error, "a block's size in %c must be from 1 to %u", 'x' + axis, threads);
        uint32_t blocks = !nvidia ? UINT32_MAX / launch->block[axis] : axis ? 65535 : INT32_MAX;
        if (!launch->grid[axis] || launch->grid[axis] > blocks)
            return FAIL(error, "the grid's size in %c must be from 1 to %u", 'x' + axis, blocks);
    }
    if (volume(launch->block) > kernel->max_threads)
        return FAIL(error, "a block has %llu threads, and this kernel allows %u",
                    (unsigned long long)volume(launch->block), kernel->max_threads);
    if ((double)launch->grid[0] * launch->grid[1] * launch->grid[2] >= 0x1p63)
        return FAIL(error, "the grid has too many blocks");
    uint32_t resident = resident_blocks(arch, volume(launch->block));
    if (launch->cooperative && volume(launch->grid) > resident)
        return FAIL(error, "a cooperative launch on %s can have at most %u blocks of this size",
                    arch->name, resident);
    return true;
}

static bool check_resources(const struct arch *arch, const struct kernel *kernel,
                            const struct engine_launch *launch, struct error *error) {
    size_t limit = arch->shared_bytes_per_block_opt_in, fixed = kernel->public.static_shared_bytes;
    if (fixed > limit || launch->dynamic_shared_bytes > limit - fixed)
        return FAIL(error,
                    "a block needs %zu bytes of static and %zu of dynamic shared memory, and %s "
                    "has %zu",
                    fixed, launch->dynamic_shared_bytes, arch->name, limit);
    if (kernel->shared_arrays.count > MOST_SHARED_ARRAYS)
        return FAIL(error, "the emulator allows a kernel %d shared arrays", MOST_SHARED_ARRAYS);
    if (kernel->public.argument_bytes > MOST_ARGUMENT_BYTES)
        return FAIL(error, "the arguments take more than %d bytes", MOST_ARGUMENT_BYTES);
    return true;
}

static bool check_launch(const struct arch *arch, const struct kernel *kernel,
                         const struct engine_launch *launch, struct error *error) {
    if (check_shape(arch, &kernel->public, launch, error) &&
        check_resources(arch, kernel, launch, error))
        return true;
    struct arena arena = {0};
    const char *name = demangle(&arena, kernel->public.name);
    const uint32_t *grid = launch->grid, *block = launch->block;
    error_set(error,
              "invalid launch: %s\n  of kernel %.600s, grid (%u, %u, %u), block (%u, %u, %u)",
              error->message, name ? name : kernel->public.name, grid[0], grid[1], grid[2],
              block[0], block[1], block[2]);
    arena_release(&arena);
    return false;
}

// What the kernel is given -------------------------------------------------------------------

static void fill_slot(char *area, uint32_t lanes, size_t slot, uint64_t value, bool wide) {
    void *values = area + slot_offset(lanes, slot);
    for (uint32_t lane = 0; wide && lane < lanes; lane++) ((uint64_t *)values)[lane] = value;
    for (uint32_t lane = 0; !wide && lane < lanes; lane++)
        ((uint32_t *)values)[lane] = (uint32_t)value;
}

static void fill_launch_area(const struct grid *grid, uint32_t lanes) {
    const struct engine_launch *launch = grid->launch;
    char *area = grid->launch_area;
    for (size_t axis = 0; axis < 3; axis++) {
        fill_slot(area, lanes, SLOT_BLOCK_SIZE + axis, launch->block[axis], false);
        fill_slot(area, lanes, SLOT_GRID_SIZE + axis, launch->grid[axis], false);
    }
    fill_slot(area, lanes, SLOT_DYNAMIC_SHARED_BYTES, launch->dynamic_shared_bytes, false);
    fill_slot(area, lanes, SLOT_COOPERATIVE, launch->cooperative, false);
    for (size_t index = 0; index < grid->program->argument_part_count; index++) {
        const struct argument_part *part = &grid->program->argument_parts[index];
        uint64_t value = 0;
        memcpy(&value, (const char *)launch->arguments + part->offset, part->bytes);
        fill_slot(area, lanes, SLOT_FIRST_ARGUMENT + index, value & low_bits(part->bits),
                  part->bits > 32);
    }
}

static void fill_thread_areas(const struct grid *grid, uint32_t lanes) {
    const uint32_t *sizes = grid->launch->block;
    uint32_t x = 0, y = 0, z = 0;
    for (uint32_t warp = 0; warp < grid->warp_count; warp++) {
        char *area = grid->thread_areas + slot_offset(lanes, (size_t)warp * THREAD_SLOT_COUNT);
        for (uint32_t lane = 0; lane < lanes; lane++) {
            const uint32_t values[THREAD_SLOT_COUNT] = {x, y, z, lane, warp};
            for (size_t slot = 0; slot < THREAD_SLOT_COUNT; slot++)
                ((uint32_t *)(area + slot_offset(lanes, slot)))[lane] = values[slot];
            if (++x == sizes[0]) x = 0, y++;
            if (y == sizes[1]) y = 0, z++;
        }
    }
}

static void fill_launch_memory(const struct grid *grid) {
    const struct engine_launch *launch = grid->launch;
    const struct engine_kernel *kernel = &grid->kernel->public;
    struct launch_memory *memory = grid->engine->launch_memory;
    if (kernel->argument_bytes)
        memcpy(memory->arguments, launch->arguments, kernel->argument_bytes);
    for (uint16_t axis = 0; axis < 3; axis++) {
        memory->hidden.block_counts[axis] = launch->grid[axis];
        memory->hidden.block_sizes[axis] = (uint16_t)launch->block[axis];
        memory->dispatch.block_sizes[axis] = (uint16_t)launch->block[axis];
        memory->dispatch.thread_counts[axis] = launch->grid[axis] * launch->block[axis];
        if (!axis || memory->dispatch.thread_counts[axis] > 1)
            memory->hidden.dimensions = memory->dispatch.dimensions = axis + 1;
    }
    memory->dispatch.local_bytes = (uint32_t)kernel->local_bytes;
    memory->dispatch.shared_bytes =
        (uint32_t)(kernel->static_shared_bytes + launch->dynamic_shared_bytes);
    *grid->engine->grid_workspace = (struct grid_workspace){sizeof(struct grid_workspace), 0};
}

static bool set_up(struct grid *grid) {
    const struct arch *arch = grid->engine->arch;
    uint32_t lanes = arch->rules.wave_size;
    grid->block_count = volume(grid->launch->grid);
    grid->block_threads = (uint32_t)volume(grid->launch->block);
    grid->warp_count = (grid->block_threads + lanes - 1) / lanes;
    // Blocks that can see each other run on one thread, in order, so that they always see the same.
    bool in_order = grid->program->observes_other_blocks;
    grid->sharing =
        !in_order && !grid->recording.log && grid->engine->pool.size > 1 && grid->block_count > 1;
    grid->most_resident = in_order ? resident_blocks(arch, grid->block_threads) : 1;
    atomic_init(&grid->next_block, 0);
    atomic_init(&grid->first_faulty_block, UINT64_MAX);

    size_t launch_bytes =
        slot_offset(lanes, SLOT_FIRST_ARGUMENT + grid->program->argument_part_count);
    size_t thread_bytes = slot_offset(lanes, (size_t)grid->warp_count * THREAD_SLOT_COUNT);
    grid->launch_area = aligned_alloc(REGISTER_ALIGNMENT, launch_bytes + thread_bytes);
    if (!grid->launch_area) return false;
    grid->thread_areas = grid->launch_area + launch_bytes;
    fill_launch_area(grid, lanes);
    fill_thread_areas(grid, lanes);
    fill_launch_memory(grid);
    return true;
}

// Running ------------------------------------------------------------------------------------

static enum fault_kind run_grid(struct grid *grid, struct error *error) {
    struct engine *engine = grid->engine;
    unsigned worker_count = recording_begin(grid) && set_up(grid) ? workers_run(grid) : 0;
    const struct fault *fault = NULL;
    for (unsigned index = 0; index < worker_count; index++) {
        const struct worker *worker = engine->workers[index];
        if (worker->fault.kind && (!fault || worker->fault.block < fault->block))
            fault = &worker->fault;
        if (worker->clock > engine->clock) engine->clock = worker->clock;
    }
    print_output(engine->workers, worker_count, fault ? fault->block : UINT64_MAX);

    enum fault_kind kind = fault ? fault->kind : FAULT_NONE;
    if (fault) {
        fault_describe(grid, fault, error);
    } else if (!worker_count || !recording_end(grid, worker_count)) {
        error_set(error, "out of memory");
        kind = FAULT_OUT_OF_MEMORY;
    }
    for (unsigned index = 0; index < worker_count; index++) worker_reset(engine->workers[index]);
    free(grid->launch_area);
    return kind;
}

static enum fault_kind launch_kernel(struct engine *engine, struct kernel *kernel,
                                     const struct engine_launch *launch, struct error *error) {
    if (!check_launch(engine->arch, kernel, launch, error)) return FAULT_INVALID_LAUNCH;
    if (!kernel->program &&
        !(kernel->program = decode_kernel(kernel, order_counts_blocks(engine->recorder), error)))
        return FAULT_OUT_OF_MEMORY;

    struct grid grid = {
        .engine = engine, .kernel = kernel, .program = kernel->program, .launch = launch};
    enum fault_kind fault = run_grid(&grid, error);
    recording_close(&grid, "it faulted in the emulator");
    return fault;
}

bool engine_launch(struct engine *engine, const struct engine_kernel *kernel,
                   const struct engine_launch *launch, enum fault_kind *fault,
                   struct error *error) {
    pthread_mutex_lock(&engine->lock);
    *fault = launch_kernel(engine, (struct kernel *)kernel, launch, error);
    pthread_mutex_unlock(&engine->lock);
    return *fault == FAULT_NONE;
}
