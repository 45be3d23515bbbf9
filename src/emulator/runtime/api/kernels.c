// Launching kernels, and questions about them.
#include "emulator/runtime/api/api.h"

enum { CONFIGURATION_DEPTH = 16 };

// Between <<<...>>> and the launch. The launch's arguments may launch kernels themselves.
static _Thread_local struct configuration {
    dim3 grid, block;
    size_t shared_bytes;
    api_stream stream;
} configurations[CONFIGURATION_DEPTH];
static _Thread_local size_t configuration_count;

// `extra` is a list of keys and values. The vendors' keys differ only in the one that ends it.
static enum status read_extra(struct kernel_launch *launch, void **extra) {
    enum { BUFFER = 1, SIZE = 2, END = BY_VENDOR(0, 3) };
    for (; extra && (uintptr_t)extra[0] != END; extra += 2) {
        uintptr_t key = (uintptr_t)extra[0];
        TRY(VALID((key == BUFFER || key == SIZE) && extra[1] && !launch->parameters));
        if (key == BUFFER) launch->shape.arguments = extra[1];
        if (key == SIZE) launch->argument_bytes = *(const size_t *)extra[1];
    }
    return STATUS_SUCCESS;
}

enum status api_launch(struct work *work, const void *kernel, dim3 grid, dim3 block,
                       size_t shared_bytes, void **parameters, void **extra) {
    struct engine_launch shape = {.grid = {grid.x, grid.y, grid.z},
                                  .block = {block.x, block.y, block.z},
                                  .dynamic_shared_bytes = shared_bytes};
    *work = (struct work){WORK_LAUNCH, .launch = {kernel, shape, parameters, SIZE_MAX}};
    return read_extra(&work->launch, extra);
}

enum status api_submit_launch(const void *kernel, dim3 grid, dim3 block, size_t shared_bytes,
                              api_stream stream, void **parameters, void **extra,
                              bool cooperative) {
    struct work work;
    TRY(api_launch(&work, kernel, grid, block, shared_bytes, parameters, extra));
    work.launch.shape.cooperative = cooperative;
    return stream_submit(OWN(stream), &work);
}

EXPORTED api_error HOOK(PushCallConfiguration)(dim3 grid, dim3 block, size_t shared_bytes,
                                               api_stream stream) {
    if (configuration_count == CONFIGURATION_DEPTH)
        return CALL(device_report(STATUS_INVALID_CONFIGURATION,
                                  "launches are nested more than %d deep", CONFIGURATION_DEPTH));
    configurations[configuration_count++] =
        (struct configuration){grid, block, shared_bytes, stream};
    return GPU(Success);
}

EXPORTED api_error HOOK(PopCallConfiguration)(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                              api_stream *stream) {
    // Callers launch whatever this gives, so with none they get a grid that is refused.
    bool configured = configuration_count > 0;
    struct configuration it =
        configured ? configurations[--configuration_count] : (struct configuration){0};
    *grid = it.grid;
    *block = it.block;
    *shared_bytes = it.shared_bytes;
    *stream = it.stream;
    return configured ? GPU(Success) : CALL(STATUS_MISSING_CONFIGURATION);
}

ENTRY(LaunchKernel, const void *kernel, dim3 grid, dim3 block, void **parameters,
      size_t shared_bytes, api_stream stream) {
    return CALL(
        api_submit_launch(kernel, grid, block, shared_bytes, stream, parameters, NULL, false));
}

ENTRY(LaunchCooperativeKernel, const void *kernel, dim3 grid, dim3 block, void **parameters,
      BY_VENDOR(size_t, unsigned) shared_bytes, api_stream stream) {
    return CALL(
        api_submit_launch(kernel, grid, block, shared_bytes, stream, parameters, NULL, true));
}

EXPORTED driver_error BY_VENDOR(cuLaunchKernel, hipModuleLaunchKernel)(
    driver_function kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
    unsigned block_y, unsigned block_z, unsigned shared_bytes, api_stream stream, void **parameters,
    void **extra) {
    dim3 grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    return DRIVER_CALL(
        api_submit_launch(kernel, grid, block, shared_bytes, stream, parameters, extra, false));
}

EXPORTED driver_error BY_VENDOR(cuLaunchCooperativeKernel, hipModuleLaunchCooperativeKernel)(
    driver_function kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
    unsigned block_y, unsigned block_z, unsigned shared_bytes, api_stream stream,
    void **parameters) {
    dim3 grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    return DRIVER_CALL(
        api_submit_launch(kernel, grid, block, shared_bytes, stream, parameters, NULL, true));
}

static enum status api_kernel_attributes(struct GPU(FuncAttributes) * attributes,
                                         const void *address) {
    struct kernel *kernel;
    TRY(modules_find_kernel(address, &kernel));
    // Libraries choose among their kernels by the first version, so it is that of the code.
    return GIVE(attributes,
                ((struct GPU(FuncAttributes)){
                    .ptxVersion = kernel->built_for->major * 10 + kernel->built_for->minor,
                    .binaryVersion = device_arch()->major * 10 + device_arch()->minor,
                    .sharedSizeBytes = kernel->loaded->static_shared_bytes,
                    .localSizeBytes = kernel->loaded->local_bytes,
                    .maxThreadsPerBlock = (int)kernel->loaded->max_threads,
                    .maxDynamicSharedSizeBytes = (int)launch_shared_limit(kernel),
                    .numRegs = LAUNCH_NOMINAL_REGISTERS,
                    .preferredShmemCarveout = -1,
                }));
}

static enum status check_kernel(const void *address) {
    struct kernel *kernel;
    return modules_find_kernel(address, &kernel);
}

enum status api_set_kernel_attribute(const void *kernel, int attribute, int value) {
    if (attribute == GPU(FuncAttributeMaxDynamicSharedMemorySize))
        return launch_opt_in(kernel, value);
    TRY(check_kernel(kernel));
    if (attribute == GPU(FuncAttributePreferredSharedMemoryCarveout))
        return VALID(value >= -1 && value <= 100);
    // The rest are for clusters, which HIP has not.
    TRY(VALID(attribute > GPU(FuncAttributePreferredSharedMemoryCarveout)));
    TRY(VALID(attribute < GPU(FuncAttributeMax)));
    return device_report(STATUS_NOT_SUPPORTED, "the emulator does not support clusters of blocks");
}

ENTRY(FuncGetAttributes, struct GPU(FuncAttributes) * attributes, const void *kernel) {
    return CALL(api_kernel_attributes(attributes, kernel));
}

ENTRY(FuncSetAttribute, const void *kernel, enum GPU(FuncAttribute) attribute, int value) {
    return CALL(api_set_kernel_attribute(kernel, attribute, value));
}

ENTRY(FuncSetCacheConfig, const void *kernel,
      BY_VENDOR(enum cudaFuncCache, hipFuncCache_t) preference) {
    return CALL(check_kernel(kernel));
}

ENTRY(FuncSetSharedMemConfig, const void *kernel, enum GPU(SharedMemConfig) bank_size) {
    return CALL(check_kernel(kernel));
}

static enum status kernel_attribute(int *value, unsigned attribute, const void *kernel) {
    struct GPU(FuncAttributes) it;
    TRY(api_kernel_attributes(&it, kernel));
    // In the order of both vendors' enumerations.
    const int values[] = {it.maxThreadsPerBlock,
                          (int)it.sharedSizeBytes,
                          (int)it.constSizeBytes,
                          (int)it.localSizeBytes,
                          it.numRegs,
                          it.ptxVersion,
                          it.binaryVersion,
                          it.cacheModeCA,
                          it.maxDynamicSharedSizeBytes,
                          it.preferredShmemCarveout};
    return THEN(VALID(attribute < COUNT_OF(values)), GIVE(value, values[attribute]));
}

DRIVER_ENTRY(FuncGetAttribute, int *value,
             BY_VENDOR(CUfunction_attribute, hipFunction_attribute) attribute,
             driver_function kernel) {
    return DRIVER_CALL(kernel_attribute(value, attribute, kernel));
}

ENTRY(OccupancyMaxActiveBlocksPerMultiprocessor, int *blocks, const void *kernel, int threads,
      size_t shared_bytes) {
    return CALL(launch_occupancy(blocks, kernel, threads, shared_bytes));
}

ENTRY(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int *blocks, const void *kernel,
      int threads, size_t shared_bytes, unsigned flags) {
    return CALL(launch_occupancy(blocks, kernel, threads, shared_bytes));
}

ENTRY(OccupancyAvailableDynamicSMemPerBlock, size_t *bytes, const void *kernel, int blocks,
      int threads) {
    return CALL(launch_spare_shared_bytes(bytes, kernel, blocks, threads));
}

EXPORTED driver_error BY_VENDOR(cuOccupancyMaxActiveBlocksPerMultiprocessor,
                                hipModuleOccupancyMaxActiveBlocksPerMultiprocessor)(
    int *blocks, driver_function kernel, int threads, size_t shared_bytes) {
    return DRIVER_CALL(launch_occupancy(blocks, kernel, threads, shared_bytes));
}
