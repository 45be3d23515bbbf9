// Reserving addresses, and mapping memory into them. A piece of memory is a file with no name, so
// it keeps its contents wherever it is mapped.
#include <sys/mman.h>
#include <unistd.h>

#include "emulator/runtime/api/api.h"

#if !FOR_HIP || HIP_RELEASE >= 6
enum { GRANULE_BYTES = 2 << 20 };

typedef BY_VENDOR(CUmemGenericAllocationHandle, hipMemGenericAllocationHandle_t) piece_handle;
typedef BY_VENDOR(CUmemAllocationProp, hipMemAllocationProp) piece_properties;
typedef BY_VENDOR(CUmemAccessDesc, hipMemAccessDesc) access_rights;
typedef BY_VENDOR(CUmemAllocationGranularity_flags, hipMemAllocationGranularity_flags) granularity;

// A handle is the file's descriptor plus one.
#define DESCRIPTOR(handle) ((int)((uintptr_t)(handle) - 1))

static bool is_whole(uintptr_t bytes) {
    return bytes % GRANULE_BYTES == 0;
}

static char *set_aside(void *address, size_t size, int flags) {
    return mmap(address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1,
                0);
}

static enum status reserve(driver_pointer *base, size_t size, size_t alignment, void *wish) {
    TRY(VALID(base && size && is_whole(size) && is_whole((uintptr_t)wish) &&
              !(alignment & (alignment - 1))));
    char *start = wish ? set_aside(wish, size, MAP_FIXED_NOREPLACE) : MAP_FAILED;
    if (start != MAP_FAILED) return GIVE(base, (driver_pointer)start);
    if (alignment < GRANULE_BYTES) alignment = GRANULE_BYTES;
    start = size + alignment > size ? set_aside(NULL, size + alignment, 0) : MAP_FAILED;
    if (start == MAP_FAILED) return STATUS_OUT_OF_MEMORY;
    size_t lead = -(uintptr_t)start & (alignment - 1);
    if (lead) munmap(start, lead);
    munmap(start + lead + size, alignment - lead);
    return GIVE(base, (driver_pointer)(start + lead));
}

static enum status create(piece_handle *handle, size_t size) {
    TRY(VALID(handle && size && is_whole(size)));
    int descriptor = size <= memory_available() ? memfd_create("device", MFD_CLOEXEC) : -1;
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)size) == 0)
        return GIVE(handle, (piece_handle)(uintptr_t)(descriptor + 1));
    if (descriptor >= 0) close(descriptor);
    return STATUS_OUT_OF_MEMORY;
}

static enum status map(void *base, size_t size, size_t offset, int descriptor) {
    TRY(VALID(base && size && is_whole((uintptr_t)base) && is_whole(size) && !offset &&
              lseek(descriptor, 0, SEEK_END) >= (off_t)size &&
              engine_register(device_engine(), base, size, ALLOCATION_DEVICE)));
    if (mmap(base, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) == base)
        return STATUS_SUCCESS;
    engine_free(device_engine(), base);
    return STATUS_OUT_OF_MEMORY;
}

static enum status unmap(char *base, size_t size) {
    struct allocation piece;
    for (char *at = base; at < base + size; at += piece.size) {
        TRY(VALID(memory_find(at, &piece) && piece.base == at && !memory_block(at) &&
                  piece.kind == ALLOCATION_DEVICE && piece.size <= (size_t)(base + size - at)));
        engine_free(device_engine(), at);
        set_aside(at, piece.size, MAP_FIXED);
    }
    return STATUS_SUCCESS;
}

DRIVER_ENTRY(MemGetAllocationGranularity, size_t *bytes, const piece_properties *properties,
             granularity option) {
    return DRIVER_CALL(GIVE(bytes, GRANULE_BYTES));
}

DRIVER_ENTRY(MemAddressReserve, driver_pointer *base, size_t size, size_t alignment,
             driver_pointer wish, unsigned long long flags) {
    return DRIVER_CALL(reserve(base, size, alignment, HOST_ADDRESS(wish)));
}

DRIVER_ENTRY(MemAddressFree, driver_pointer base, size_t size) {
    return DRIVER_CALL(VALID(is_whole((uintptr_t)base) && munmap(HOST_ADDRESS(base), size) == 0));
}

DRIVER_ENTRY(MemCreate, piece_handle *handle, size_t size, const piece_properties *properties,
             unsigned long long flags) {
    return DRIVER_CALL(THEN(VALID(properties), create(handle, size)));
}

DRIVER_ENTRY(MemRelease, piece_handle handle) {
    return DRIVER_CALL(VALID(handle && close(DESCRIPTOR(handle)) == 0));
}

DRIVER_ENTRY(MemMap, driver_pointer base, size_t size, size_t offset, piece_handle handle,
             unsigned long long flags) {
    return DRIVER_CALL(map(HOST_ADDRESS(base), size, offset, DESCRIPTOR(handle)));
}

DRIVER_ENTRY(MemUnmap, driver_pointer base, size_t size) {
    return DRIVER_CALL(unmap(HOST_ADDRESS(base), size));
}

// What is mapped may always be read and written.
DRIVER_ENTRY(MemSetAccess, driver_pointer base, size_t size, const access_rights *rights,
             size_t count) {
    struct allocation piece;
    return DRIVER_CALL(VALID(rights && count && memory_find(HOST_ADDRESS(base), &piece)));
}
#endif
