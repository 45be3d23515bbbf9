// Allocating and freeing, and questions about pointers.
#include "emulator/runtime/api/api.h"

typedef GPU(MemPool_t) api_pool;
typedef enum GPU(MemPoolAttr) pool_attribute;

enum status api_allocate(void **base, size_t size, enum allocation_kind kind, unsigned flags) {
    return THEN(capture_allow_waiting(), memory_allocate(base, size, kind, flags));
}

enum status api_free(void *base, bool on_host) {
    return THEN(capture_allow_waiting(), memory_free(base, on_host));
}

enum status api_free_in_stream(void *base, api_stream stream) {
    return base ? stream_submit(OWN(stream), &(struct work){WORK_FREE, .memory = base})
                : STATUS_SUCCESS;
}

static enum status find_pinned(const void *address, struct allocation *found) {
    return VALID(memory_find(address, found) &&
                 (found->kind == ALLOCATION_PINNED || found->kind == ALLOCATION_REGISTERED));
}

enum status api_host_pointer(void **on_device, void *on_host) {
    struct allocation found;
    bool managed = memory_find(on_host, &found) && found.kind == ALLOCATION_MANAGED;
    if (!managed) TRY(find_pinned(on_host, &found));
    return GIVE(on_device, on_host);
}

ENTRY(Malloc, void **base, size_t size) {
    return CALL(api_allocate(base, size, ALLOCATION_DEVICE, 0));
}

ENTRY(MallocManaged, void **base, size_t size, unsigned flags) {
    return CALL(THEN(VALID(flags == GPU(MemAttachGlobal) || flags == GPU(MemAttachHost)),
                     api_allocate(base, size, ALLOCATION_MANAGED, 0)));
}

ENTRY(MallocHost, void **base, size_t size) {
    return CALL(api_allocate(base, size, ALLOCATION_PINNED, 0));
}

ENTRY(HostAlloc, void **base, size_t size, unsigned flags) {
    return CALL(api_allocate(base, size, ALLOCATION_PINNED, flags));
}

ENTRY(MallocPitch, void **base, size_t *pitch, size_t width, size_t height) {
    return CALL(memory_allocate_pitched(base, pitch, width, height, 1));
}

ENTRY(Malloc3D, struct GPU(PitchedPtr) * pitched, struct GPU(Extent) extent) {
    struct GPU(PitchedPtr) shape = {.xsize = extent.width, .ysize = extent.height};
    return CALL(THEN(GIVE(pitched, shape),
                     memory_allocate_pitched(&pitched->ptr, &pitched->pitch, extent.width,
                                             extent.height, extent.depth)));
}

ENTRY(Free, void *base) {
    return CALL(api_free(base, false));
}

ENTRY(FreeHost, void *base) {
    return CALL(api_free(base, true));
}

ENTRY(HostRegister, void *base, size_t size, unsigned flags) {
    return CALL(memory_register(base, size, flags));
}

ENTRY(HostUnregister, void *base) {
    return CALL(memory_unregister(base));
}

ENTRY(HostGetDevicePointer, void **on_device, void *on_host, unsigned flags) {
    return CALL(THEN(VALID(flags == 0), api_host_pointer(on_device, on_host)));
}

ENTRY(HostGetFlags, unsigned *flags, void *address) {
    struct allocation found;
    return CALL(THEN(find_pinned(address, &found), GIVE(flags, memory_block(found.base)->flags)));
}

ENTRY(MemGetInfo, size_t *available, size_t *total) {
    return CALL(THEN(OFFER(available, memory_available()), OFFER(total, memory_total())));
}

typedef struct BY_VENDOR(cudaPointerAttributes, hipPointerAttribute_t) pointer_attributes;

static enum status describe_pointer(pointer_attributes *it, const void *address) {
    struct allocation found;
    bool known = memory_find(address, &found);
    bool pinned = !find_pinned(address, &found),
         managed = known && found.kind == ALLOCATION_MANAGED;
    TRY(GIVE(it, ((pointer_attributes){
                     .device = known ? 0 : GPU(InvalidDeviceId),
                     .devicePointer = known ? (void *)address : NULL,
                     .hostPointer = !known || pinned || managed ? (void *)address : NULL,
                 })));
#if FOR_HIP
    it->isManaged = managed;
#endif
#if HIP_RELEASE == 5
    it->memoryType = pinned ? hipMemoryTypeHost : hipMemoryTypeDevice;
    return VALID(known);
#else
    it->type = !known    ? GPU(MemoryTypeUnregistered)
               : pinned  ? GPU(MemoryTypeHost)
               : managed ? GPU(MemoryTypeManaged)
                         : GPU(MemoryTypeDevice);
    return STATUS_SUCCESS;
#endif
}

ENTRY(PointerGetAttributes, pointer_attributes *attributes, const void *address) {
    return CALL(describe_pointer(attributes, address));
}

DRIVER_ENTRY(MemGetAddressRange, driver_pointer *base, size_t *size, driver_pointer address) {
    struct allocation found;
    return DRIVER_CALL(
        THEN(REQUIRE(memory_find(HOST_ADDRESS(address), &found), STATUS_NOT_FOUND),
             THEN(OFFER(base, (driver_pointer)found.base), OFFER(size, found.size))));
}

DRIVER_ENTRY(MemAllocHost, void **base, size_t size) {
    return DRIVER_CALL(api_allocate(base, size, ALLOCATION_PINNED, 0));
}

DRIVER_ENTRY(MemAllocPitch, driver_pointer *base, size_t *pitch, size_t width, size_t height,
             unsigned element_size) {
    return DRIVER_CALL(memory_allocate_pitched(OWN(base), pitch, width, height, 1));
}

// Managed memory is always where it is needed, so hints about it are only checked.
static enum status check_managed(const void *start, size_t size, api_stream handle) {
    struct allocation found;
    struct stream *stream;
    TRY(VALID(memory_find(start, &found) && found.kind != ALLOCATION_DEVICE &&
              size <= found.size - (size_t)((const char *)start - (const char *)found.base)));
    return stream_find(OWN(handle), &stream);
}

ENTRY(StreamAttachMemAsync, api_stream stream, void *start, size_t size, unsigned flags) {
    return CALL(check_managed(start, size, stream));
}

#if CUDA_RELEASE >= 13
static enum status check_location(struct cudaMemLocation location) {
    return location.type == cudaMemLocationTypeDevice ? CHECK_DEVICE(location.id) : STATUS_SUCCESS;
}

ENTRY(MemPrefetchAsync, const void *start, size_t size, struct cudaMemLocation location,
      unsigned flags, api_stream stream) {
    return CALL(THEN(check_location(location), check_managed(start, size, stream)));
}

ENTRY(MemAdvise, const void *start, size_t size, enum cudaMemoryAdvise advice,
      struct cudaMemLocation location) {
    return CALL(check_managed(start, size, NULL));
}
#else
ENTRY(MemPrefetchAsync, const void *start, size_t size, int device, api_stream stream) {
    return CALL(THEN(CHECK_DEVICE(device == GPU(CpuDeviceId) ? 0 : device),
                     check_managed(start, size, stream)));
}

ENTRY(MemAdvise, const void *start, size_t size, enum GPU(MemoryAdvise) advice, int device) {
    return CALL(check_managed(start, size, NULL));
}
#endif

// Memory goes back to the host when it is freed, so a pool holds none. All pools are the same one,
// which only remembers its settings.
static uint64_t pool_settings[GPU(MemPoolAttrReleaseThreshold) + 1] = {0, 1, 1, 1, 0};
#define THE_POOL ((api_pool)pool_settings)
#define CHECK_POOL(pool) VALID((pool) == THE_POOL)

static enum status exchange_pool_setting(pool_attribute attribute, void *value, bool set) {
    TRY(VALID(value && attribute > 0));
    if (attribute >= COUNT_OF(pool_settings))
        return device_report(STATUS_NOT_SUPPORTED,
                             "the emulator keeps no figures for memory pools");
    uint64_t *setting = &pool_settings[attribute];
    if (attribute == GPU(MemPoolAttrReleaseThreshold))
        return set ? GIVE(setting, *(uint64_t *)value) : GIVE((uint64_t *)value, *setting);
    return set ? GIVE(setting, *(int *)value != 0) : GIVE((int *)value, (int)*setting);
}

ENTRY(MallocAsync, void **base, size_t size, api_stream stream) {
    return CALL(stream_allocate(OWN(stream), base, size));
}

ENTRY(MallocFromPoolAsync, void **base, size_t size, api_pool pool, api_stream stream) {
    return CALL(THEN(CHECK_POOL(pool), stream_allocate(OWN(stream), base, size)));
}

ENTRY(FreeAsync, void *base, api_stream stream) {
    return CALL(api_free_in_stream(base, stream));
}

ENTRY(DeviceGetDefaultMemPool, api_pool *pool, int device) {
    return CALL(THEN(CHECK_DEVICE(device), GIVE(pool, THE_POOL)));
}

ENTRY(DeviceGetMemPool, api_pool *pool, int device) {
    return GPU(DeviceGetDefaultMemPool)(pool, device);
}

ENTRY(DeviceSetMemPool, int device, api_pool pool) {
    return CALL(THEN(CHECK_DEVICE(device), CHECK_POOL(pool)));
}

ENTRY(MemPoolCreate, api_pool *pool, const struct GPU(MemPoolProps) * properties) {
    return CALL(THEN(VALID(properties), GIVE(pool, THE_POOL)));
}

ENTRY(MemPoolDestroy, api_pool pool) {
    return CALL(CHECK_POOL(pool));
}

ENTRY(MemPoolTrimTo, api_pool pool, size_t bytes_to_keep) {
    return CALL(CHECK_POOL(pool));
}

ENTRY(MemPoolSetAttribute, api_pool pool, pool_attribute attribute, void *value) {
    return CALL(THEN(CHECK_POOL(pool), exchange_pool_setting(attribute, value, true)));
}

ENTRY(MemPoolGetAttribute, api_pool pool, pool_attribute attribute, void *value) {
    return CALL(THEN(CHECK_POOL(pool), exchange_pool_setting(attribute, value, false)));
}
