// ONNX Runtime's C API, loaded when a model first needs it. Its makers' wheel has the library but
// no header, so the few functions in use are declared here, by their places in the OrtApi table.
// That table only ever grows at its end.
#ifndef KERNHONE_BRIDGE_ONNX_RUNTIME_H
#define KERNHONE_BRIDGE_ONNX_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

// All of the runtime's objects are opaque. A function that can fail gives a status, or NULL.
#define ONNX_FUNCTIONS(ROW)                                                                        \
    ROW(2, const char *, GetErrorMessage, (void *status))                                          \
    ROW(3, void *, CreateEnv, (int severity, const char *name, void **environment))                \
    ROW(6, void *, DisableTelemetryEvents, (void *environment))                                    \
    ROW(7, void *, CreateSession,                                                                  \
        (void *environment, const char *path, void *options, void **session))                      \
    ROW(9, void *, Run,                                                                            \
        (void *session, void *options, const char *const *input_names, void *const *inputs,        \
         size_t input_count, const char *const *output_names, size_t output_count,                 \
         void **outputs))                                                                          \
    ROW(10, void *, CreateSessionOptions, (void **options))                                        \
    ROW(17, void *, DisableMemPattern, (void *options))                                            \
    ROW(22, void *, SetSessionLogSeverityLevel, (void *options, int severity))                     \
    ROW(24, void *, SetIntraOpNumThreads, (void *options, int count))                              \
    ROW(30, void *, SessionGetInputCount, (void *session, size_t *count))                          \
    ROW(31, void *, SessionGetOutputCount, (void *session, size_t *count))                         \
    ROW(33, void *, SessionGetInputTypeInfo, (void *session, size_t index, void **type))           \
    ROW(36, void *, SessionGetInputName,                                                           \
        (void *session, size_t index, void *allocator, char **name))                               \
    ROW(37, void *, SessionGetOutputName,                                                          \
        (void *session, size_t index, void *allocator, char **name))                               \
    ROW(49, void *, CreateTensorWithDataAsOrtValue,                                                \
        (void *memory, const void *bytes, size_t size, const int64_t *shape, size_t rank,          \
         int element, void **value))                                                               \
    ROW(51, void *, GetTensorMutableData, (void *value, void **bytes))                             \
    ROW(55, void *, CastTypeInfoToTensorInfo, (void *type, void **layout))                         \
    ROW(60, void *, GetTensorElementType, (void *layout, int *element))                            \
    ROW(61, void *, GetDimensionsCount, (void *layout, size_t *rank))                              \
    ROW(62, void *, GetDimensions, (void *layout, int64_t *shape, size_t rank))                    \
    ROW(64, void *, GetTensorShapeElementCount, (void *layout, size_t *count))                     \
    ROW(65, void *, GetTensorTypeAndShape, (void *value, void **layout))                           \
    ROW(69, void *, CreateCpuMemoryInfo, (int allocator_kind, int memory_kind, void **memory))     \
    ROW(76, void *, AllocatorFree, (void *allocator, void *bytes))                                 \
    ROW(78, void *, GetAllocatorWithDefaultOptions, (void **allocator))                            \
    ROW(92, void, ReleaseEnv, (void *environment))                                                 \
    ROW(93, void, ReleaseStatus, (void *status))                                                   \
    ROW(94, void, ReleaseMemoryInfo, (void *memory))                                               \
    ROW(95, void, ReleaseSession, (void *session))                                                 \
    ROW(96, void, ReleaseValue, (void *value))                                                     \
    ROW(98, void, ReleaseTypeInfo, (void *type))                                                   \
    ROW(99, void, ReleaseTensorTypeAndShapeInfo, (void *layout))                                   \
    ROW(100, void, ReleaseSessionOptions, (void *options))

enum { ONNX_LOG_ONLY_FATAL = 4 };

struct onnx_runtime {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are the parts of a declaration
#define ONNX_MEMBER(place, result, name, parameters) result(*name) parameters;
    ONNX_FUNCTIONS(ONNX_MEMBER)
#undef ONNX_MEMBER
};

// The library stays loaded for the life of the process.
bool onnx_runtime_load(struct onnx_runtime *runtime, struct error *error);

// True for no status. Otherwise it moves the status's message into the error.
bool onnx_check(const struct onnx_runtime *runtime, void *status, struct error *error);

#endif
