// What the Sanitizer API calls before each access to global memory, in every active lane.
#include <sanitizer_patching.h>

#include "collect/footprint.h"

#define CALLBACK extern "C" __device__ __noinline__ SanitizerPatchResult

static __device__ __forceinline__ SanitizerPatchResult mark(void *given, uint64_t address,
                                                            uint32_t bytes, uint32_t access) {
    if (given) footprint_mark(static_cast<footprint *>(given), address, bytes, access);
    return SANITIZER_PATCH_SUCCESS;
}

CALLBACK kernhone_mark_global(void *given, uint64_t, void *pointer, uint32_t bytes, uint32_t flags,
                              const void *) {
    return mark(given, (uint64_t)pointer, flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH ? 0 : bytes,
                !(flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE) ? ACCESS_LOAD
                : flags & SANITIZER_MEMORY_DEVICE_FLAG_READ   ? ACCESS_ATOMIC
                                                              : ACCESS_STORE);
}

CALLBACK kernhone_mark_async_copy(void *given, uint64_t, void *source, uint32_t, uint32_t bytes) {
    return mark(given, (uint64_t)source, source ? bytes : 0, ACCESS_LOAD);
}

// Bulk copies are counted in blocks of 16 bytes.
CALLBACK kernhone_mark_bulk_load(void *given, uint64_t, uint64_t source, uint32_t, uint32_t,
                                 uint32_t blocks_and_mask, uint32_t) {
    return mark(given, source, 16 * (blocks_and_mask & 0xffff), ACCESS_LOAD);
}

CALLBACK kernhone_mark_bulk_store(void *given, uint64_t, uint64_t target, uint32_t,
                                  uint32_t blocks) {
    return mark(given, target, 16 * blocks, ACCESS_STORE);
}

CALLBACK kernhone_mark_bulk_reduce(void *given, uint64_t, uint64_t target, uint32_t,
                                   uint32_t blocks) {
    return mark(given, target, 16 * blocks, ACCESS_ATOMIC);
}
