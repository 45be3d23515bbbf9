// The few functions of NVIDIA's driver that the collector calls. It is found at run time, so that
// the collector can be tried where there is none.
#ifndef KERNHONE_COLLECT_CUPTI_DRIVER_H
#define KERNHONE_COLLECT_CUPTI_DRIVER_H

#include <cupti.h>
#include <stdbool.h>

#include "base/error.h"

#define DRIVER_FUNCTIONS(EACH)                                                                     \
    EACH(cuCtxGetDevice)                                                                           \
    EACH(cuCtxSynchronize)                                                                         \
    EACH(cuCtxPushCurrent_v2)                                                                      \
    EACH(cuCtxPopCurrent_v2)                                                                       \
    EACH(cuDeviceGetAttribute)                                                                     \
    EACH(cuGetErrorName)                                                                           \
    EACH(cuMemAlloc_v2)                                                                            \
    EACH(cuMemFree_v2)                                                                             \
    EACH(cuModuleLoadData)                                                                         \
    EACH(cuModuleGetFunction)                                                                      \
    EACH(cuModuleUnload)                                                                           \
    EACH(cuLaunchKernel)                                                                           \
    EACH(cuStreamIsCapturing)                                                                      \
    EACH(cuGraphGetNodes)                                                                          \
    EACH(cuGraphNodeGetType)                                                                       \
    EACH(cuGraphKernelNodeGetParams_v2)                                                            \
    EACH(cuGraphChildGraphNodeGetGraph)                                                            \
    EACH(cuFuncGetName)                                                                            \
    EACH(cuKernelGetName)

// NOLINTNEXTLINE(bugprone-macro-parentheses): a name being declared
#define DRIVER_MEMBER(name) __typeof__(name) *name;
extern struct driver {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
} driver;

bool driver_load(struct error *error);

// True for success. Otherwise sets the error to `what` and CUPTI's reason, with its cure if it has
// one.
bool cupti_check(CUptiResult result, const char *what, struct error *error);

// Starts CUPTI's profiler, and gives the name that it has for the device's chip.
const char *cupti_start_profiler(int device, struct error *error);

// The start of a struct of CUPTI's profiler.
#define SIZED(type) .structSize = type##_STRUCT_SIZE
#define PARAMETERS(type, ...) ((type){SIZED(type), __VA_ARGS__})

#endif
