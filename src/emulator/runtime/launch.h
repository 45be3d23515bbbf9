// Launches of kernels, and how many of their blocks fit on a multiprocessor.
#ifndef KERNHONE_EMULATOR_RUNTIME_LAUNCH_H
#define KERNHONE_EMULATOR_RUNTIME_LAUNCH_H

#include "emulator/runtime/modules.h"

// IR has no registers to count. This is the most with which they limit no chip's occupancy.
enum { LAUNCH_NOMINAL_REGISTERS = 32 };

struct kernel_launch {
    const void *kernel; // for modules_find_kernel
    struct engine_launch shape;
    // The arguments are a pointer to each, or else laid out in `shape.arguments`, of this size.
    void **parameters;
    size_t argument_bytes;
};

// Reports a launch that cannot be, since programs rarely check.
enum status launch_check(const struct kernel_launch *launch);
// Gives a launch that has been checked a copy of its arguments, in both forms. Free `parameters`.
enum status launch_keep_arguments(struct kernel_launch *launch);
// Takes one that has been checked, and lets the lock go meanwhile. As on a GPU, the launch of a
// kernel that faults succeeds, and the calls after it fail.
enum status launch_run(const struct kernel_launch *launch, uint32_t stream);

// The dynamic shared memory that a launch may ask for, and the call that changes it.
size_t launch_shared_limit(const struct kernel *kernel);
enum status launch_opt_in(const void *kernel, int shared_bytes);
// What the system takes of each block's shared memory.
size_t launch_reserved_shared_bytes(void);

enum status launch_occupancy(int *blocks, const void *kernel, int threads, size_t shared_bytes);
// The largest block, up to `most_threads` unless that is 0, that keeps the most threads resident,
// and the grid that fills the chip with it.
enum status launch_best_shape(int *grid, int *block, const void *kernel, size_t shared_bytes,
                              int most_threads);
// The most dynamic shared memory that leaves room for this many blocks.
enum status launch_spare_shared_bytes(size_t *bytes, const void *kernel, int blocks, int threads);

#endif
