// The calls of CUDA's runtime that HIP has no like of.
#include "emulator/runtime/api/api.h"

// Of a launch's attributes, the others are hints, or allow an overlap that need not happen.
static enum status read_attributes(const cudaLaunchConfig_t *it, bool *cooperative) {
    TRY(VALID(it && (it->attrs || !it->numAttrs)));
    for (unsigned at = 0; at < it->numAttrs; at++) {
        const cudaLaunchAttribute *attribute = &it->attrs[at];
        const cudaLaunchAttributeValue *value = &attribute->val;
        if (attribute->id == cudaLaunchAttributeCooperative) *cooperative = value->cooperative;
        if (attribute->id == cudaLaunchAttributeClusterDimension &&
            (value->clusterDim.x | value->clusterDim.y | value->clusterDim.z) > 1)
            return device_report(STATUS_NOT_SUPPORTED,
                                 "the emulator does not support clusters of blocks");
    }
    return STATUS_SUCCESS;
}

static enum status submit_configured(const cudaLaunchConfig_t *it, const void *kernel,
                                     void **parameters, void **extra) {
    bool cooperative = false;
    TRY(read_attributes(it, &cooperative));
    return api_submit_launch(kernel, it->gridDim, it->blockDim, it->dynamicSmemBytes, it->stream,
                             parameters, extra, cooperative);
}

ENTRY(LaunchKernelExC, const cudaLaunchConfig_t *configuration, const void *kernel,
      void **parameters) {
    return CALL(submit_configured(configuration, kernel, parameters, NULL));
}

// The driver's attributes are laid out as the runtime's are.
DRIVER_ENTRY(LaunchKernelEx, const CUlaunchConfig *it, CUfunction kernel, void **parameters,
             void **extra) {
    if (!it) return CUDA_ERROR_INVALID_VALUE;
    cudaLaunchConfig_t configuration = {{it->gridDimX, it->gridDimY, it->gridDimZ},
                                        {it->blockDimX, it->blockDimY, it->blockDimZ},
                                        it->sharedMemBytes,
                                        it->hStream,
                                        OWN(it->attrs),
                                        it->numAttrs};
    return DRIVER_CALL(submit_configured(&configuration, kernel, parameters, extra));
}

ENTRY(GetKernel, cudaKernel_t *kernel, const void *symbol) {
    return cudaGetFuncBySymbol(OWN(kernel), symbol);
}

ENTRY(FuncGetName, const char **name, const void *address) {
    struct kernel *kernel;
    return CALL(THEN(modules_find_kernel(address, &kernel), GIVE(name, kernel->name)));
}

static enum status describe_parameter(const void *address, size_t index, size_t *offset,
                                      size_t *size) {
    struct kernel *kernel;
    TRY(THEN(modules_find_kernel(address, &kernel),
             VALID(index < kernel->loaded->parameter_count)));
    const struct engine_parameter *parameter = &kernel->loaded->parameters[index];
    return THEN(GIVE(offset, parameter->offset), OFFER(size, parameter->size));
}

ENTRY(FuncGetParamInfo, const void *kernel, size_t index, size_t *offset, size_t *size) {
    return CALL(describe_parameter(kernel, index, offset, size));
}

DRIVER_ENTRY(FuncGetParamInfo, CUfunction kernel, size_t index, size_t *offset, size_t *size) {
    return DRIVER_CALL(describe_parameter(kernel, index, offset, size));
}

ENTRY(InitDevice, int device, unsigned device_flags, unsigned flags) {
    return QUERY(CHECK_DEVICE(device));
}

// Caches are not emulated, and these speak of nothing else that matters here.
ENTRY(CtxResetPersistingL2Cache, void) {
    return CALL(STATUS_SUCCESS);
}

ENTRY(StreamSetAttribute, api_stream handle, cudaStreamAttrID attribute,
      const cudaStreamAttrValue *value) {
    struct stream *stream;
    return CALL(THEN(VALID(value), stream_find(OWN(handle), &stream)));
}

// A library is a module, and its kernels are that module's functions.
#if CUDART_VERSION >= 12080
ENTRY(LibraryLoadData, cudaLibrary_t *library, const void *code, enum cudaJitOption *jit_options,
      void **jit_values, unsigned jit_count, enum cudaLibraryOption *options, void **values,
      unsigned count) {
    return CALL(modules_load_data(OWN(library), code));
}

ENTRY(LibraryLoadFromFile, cudaLibrary_t *library, const char *path,
      enum cudaJitOption *jit_options, void **jit_values, unsigned jit_count,
      enum cudaLibraryOption *options, void **values, unsigned count) {
    return CALL(modules_load_file(OWN(library), path));
}

ENTRY(LibraryUnload, cudaLibrary_t library) {
    return CALL(modules_unload(OWN(library)));
}

ENTRY(LibraryGetKernel, cudaKernel_t *kernel, cudaLibrary_t library, const char *name) {
    return CALL(modules_get_kernel(OWN(library), name, OWN(kernel)));
}

ENTRY(LibraryGetGlobal, void **address, size_t *size, cudaLibrary_t library, const char *name) {
    struct allocation it;
    return CALL(THEN(modules_get_variable(OWN(library), name, &it),
                     THEN(OFFER(address, it.base), OFFER(size, it.size))));
}
#endif
