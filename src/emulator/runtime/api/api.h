// The vendors' names on the runtime. CUDA and HIP differ in little but their prefix, so the files
// of this folder are compiled twice, once against each vendor's own header. Files named cuda_* and
// hip_* hold what only one of them has.
#ifndef KERNHONE_EMULATOR_RUNTIME_API_H
#define KERNHONE_EMULATOR_RUNTIME_API_H

#include "emulator/runtime/streams.h"

#define EXPORTED __attribute__((visibility("default")))

// GPU(Malloc) is cudaMalloc or hipMalloc. DRIVER(MemAlloc) is cuMemAlloc; HIP has no second prefix.
// ENTRY and DRIVER_ENTRY begin the definition of such a function, and HOOK one that compilers call.
// BY_VENDOR picks between two spellings.
#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define FOR_HIP 1
#define GPU(name) hip##name
#define DRIVER(name) hip##name
#define HOOK(name) __hip##name
#define BY_VENDOR(cuda, hip) hip
#define API_VERSION HIP_VERSION
#else
#include <cuda.h>
#include <cuda_runtime_api.h>
#define FOR_HIP 0
#define GPU(name) cuda##name
#define DRIVER(name) cu##name
#define HOOK(name) __cuda##name
#define BY_VENDOR(cuda, hip) cuda
#define API_VERSION CUDART_VERSION
#endif

// A release's number, by which the two are told from their past: 13 for CUDA 13.0.
#define CUDA_RELEASE BY_VENDOR(CUDART_VERSION / 1000, 0)
#define HIP_RELEASE BY_VENDOR(0, HIP_VERSION_MAJOR)

typedef GPU(Error_t) api_error;
typedef GPU(Stream_t) api_stream;
typedef GPU(Event_t) api_event;
typedef GPU(Graph_t) api_graph;
typedef GPU(GraphExec_t) api_executable;
typedef GPU(GraphNode_t) api_node;
typedef enum GPU(MemcpyKind) api_direction;
typedef BY_VENDOR(CUresult, hipError_t) driver_error;
typedef BY_VENDOR(CUdeviceptr, hipDeviceptr_t) driver_pointer;
typedef BY_VENDOR(CUmodule, hipModule_t) driver_module;
typedef BY_VENDOR(CUfunction, hipFunction_t) driver_function;
typedef BY_VENDOR(CUcontext, hipCtx_t) driver_context;

#define ENTRY(name, ...) EXPORTED api_error GPU(name)(__VA_ARGS__)
#define DRIVER_ENTRY(name, ...) EXPORTED driver_error DRIVER(name)(__VA_ARGS__)

// A handle of the vendor's, or a pointer to some, as the runtime's own.
#define OWN(handle) ((void *)(handle))
#define HOST_ADDRESS(pointer) ((void *)(uintptr_t)(pointer))

// The body of an entry: evaluates a status under the device's lock, and gives the vendor's code for
// it. CALL fails after a kernel's fault, as nearly all calls do; QUERY is for those that do not.
#define QUERY(status) api_leave(THEN(device_enter(), status))
#define CALL(status) QUERY(THEN(device_health(), status))
#define DRIVER_QUERY(status) driver_leave(THEN(device_enter(), status))
#define DRIVER_CALL(status) DRIVER_QUERY(THEN(device_health(), status))

// These let the lock go. The first also keeps a failure as the thread's last error.
api_error api_leave(enum status status);
driver_error driver_leave(enum status status);

// There is one device.
#define CHECK_DEVICE(ordinal) REQUIRE((ordinal) == 0, STATUS_INVALID_DEVICE)

// The rest is shared among this folder's files.

// This library's function of that name, whatever stands in front of it; else NULL.
void *api_function(const char *name);

enum status api_device_attribute(int *value, int attribute);
enum status api_limit(size_t *value, unsigned limit);
enum status api_set_limit(unsigned limit, size_t value);
enum status api_reset(void);

// These are the calls that a capture forbids, since they wait for the device.
enum status api_allocate(void **base, size_t size, enum allocation_kind kind, unsigned flags);
enum status api_free(void *base, bool on_host);
enum status api_free_in_stream(void *base, api_stream stream);
enum status api_host_pointer(void **on_device, void *on_host);

// These describe work, and check no more than the direction and the symbol.
enum status api_copy(struct work *work, void *to, const void *from, size_t size,
                     api_direction direction);
enum status api_copy_3d(struct work *work, const struct GPU(Memcpy3DParms) * parameters);
enum status api_copy_symbol(struct work *work, bool to_symbol, const void *symbol,
                            const void *other, size_t size, size_t offset, api_direction direction);
struct work api_fill(void *to, size_t pitch, uint32_t value, uint32_t element_size, size_t elements,
                     size_t rows);
// `extra` is the driver's other way to give arguments.
enum status api_launch(struct work *work, const void *kernel, dim3 grid, dim3 block,
                       size_t shared_bytes, void **parameters, void **extra);

enum status api_submit_launch(const void *kernel, dim3 grid, dim3 block, size_t shared_bytes,
                              api_stream stream, void **parameters, void **extra, bool cooperative);
enum status api_submit_call(void (*function)(void *), void *data, api_stream stream);
enum status api_submit_graph(api_executable executable, api_stream stream);

enum status api_set_kernel_attribute(const void *kernel, int attribute, int value);

#endif
