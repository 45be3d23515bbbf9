#include "collect/probes/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"

struct search {
    const char *library;
    char path[PATH_MAX];
};

static int is_wanted(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct search *search = data;
    return starts_with(path_name(object->dlpi_name), search->library) &&
           snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
}

// Python loads the runtime privately, and CUDA's runtime so loads the driver.
static void *find_in(const char *library, const char *name) {
    struct search search = {.library = library};
    void *handle =
        dl_iterate_phdr(is_wanted, &search) ? dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return handle ? dlsym(handle, name) : NULL;
}

void *runtime_symbol(const char *name) {
    void *found = dlsym(RTLD_NEXT, name);
    if (!found) found = find_in(BY_VENDOR("libcudart.so", "libamdhip64"), name);
    if (found || FOR_HIP) return found;
    // A first launch may come before anything has loaded the driver.
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    return driver ? dlsym(driver, name) : NULL;
}

static int refuse(void) {
    return STATUS_NOT_SUPPORTED;
}

void *runtime_function(void **found, const char *name) {
    void *function = __atomic_load_n(found, __ATOMIC_RELAXED);
    if (!function) __atomic_store_n(found, function = runtime_symbol(name), __ATOMIC_RELAXED);
    return function ? function : (void *)refuse;
}

bool runtime_is_emulator(void) {
    static _Atomic int answer = -1;
    if (answer < 0) answer = runtime_symbol("kernhone_is_emulator") != NULL;
    return answer;
}

#define DRIVER(cuda, hip, ...) RUNTIME(BY_VENDOR(cuda, hip), __VA_ARGS__)

static void exchange_capture_mode(int *mode) {
    DRIVER(cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode, int *)(mode);
}

struct visit runtime_enter(void) {
    enum { RELAXED = 2 };
    struct visit visit = {RELAXED, RUNTIME(GPU(PeekAtLastError), void)()};
    exchange_capture_mode(&visit.capture_mode);
    return visit;
}

void runtime_leave(struct visit visit) {
    exchange_capture_mode(&visit.capture_mode);
    if (!visit.earlier_error) RUNTIME(GPU(GetLastError), void)();
}

bool runtime_allocate(uint64_t *address, size_t size) {
    return !DRIVER(cuMemAlloc_v2, hipMalloc, uint64_t *, size_t)(address, size);
}

bool runtime_allocate_mapped(void **address, size_t size) {
    enum { PORTABLE_AND_MAPPED = 3, COHERENT = BY_VENDOR(0, 0x40000000) };
    return !DRIVER(cuMemHostAlloc, hipHostMalloc, void **, size_t,
                   unsigned)(address, size, PORTABLE_AND_MAPPED | COHERENT);
}

bool runtime_new_stream(void **stream) {
    enum { NON_BLOCKING = 1 };
    return !DRIVER(cuStreamCreate, hipStreamCreateWithFlags, void **, unsigned)(stream,
                                                                                NON_BLOCKING);
}

bool runtime_new_event(void **event) {
    enum { WITHOUT_TIMING = 2 };
    return !DRIVER(cuEventCreate, hipEventCreateWithFlags, void **, unsigned)(event,
                                                                              WITHOUT_TIMING);
}

static bool finish(void *stream) {
    return !DRIVER(cuStreamSynchronize, hipStreamSynchronize, void *)(stream);
}

bool runtime_write(void *stream, uint64_t to, const void *from, size_t size) {
    return !size || (!DRIVER(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, uint64_t, const void *,
                             size_t, void *)(to, from, size, stream) &&
                     finish(stream));
}

bool runtime_read(void *stream, void *to, uint64_t from, size_t size) {
    return !DRIVER(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, void *, uint64_t, size_t,
                   void *)(to, from, size, stream) &&
           finish(stream);
}

bool runtime_zero(void *stream, uint64_t address, size_t size) {
    return !DRIVER(cuMemsetD8Async, hipMemsetD8Async, uint64_t, unsigned char, size_t,
                   void *)(address, 0, size, stream) &&
           finish(stream);
}

bool runtime_is_capturing(void *programs_stream) {
    int status = 0;
    return !DRIVER(cuStreamIsCapturing, hipStreamIsCapturing, void *, int *)(programs_stream,
                                                                             &status) &&
           status;
}

bool runtime_mark(void *event, void *programs_stream) {
    return !DRIVER(cuEventRecord, hipEventRecord, void *, void *)(event, programs_stream);
}

int runtime_reached(void *event, bool waits) {
    return (waits ? DRIVER(cuEventSynchronize, hipEventSynchronize, void *)
                  : DRIVER(cuEventQuery, hipEventQuery, void *))(event);
}
