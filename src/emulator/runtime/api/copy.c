// Copies and fills. Each has a form that takes a stream, and one that uses the default stream.
#include "emulator/runtime/api/api.h"

typedef struct GPU(PitchedPtr) api_pitched;
typedef struct GPU(Memcpy3DParms) api_copy_parameters;

// HIP finds out for itself where each side is.
static enum status describe(struct work *work, struct region to, struct region from,
                            struct extent extent, api_direction direction) {
    TRY(REQUIRE((unsigned)direction <= GPU(MemcpyDefault), STATUS_INVALID_DIRECTION));
    bool within = direction == GPU(MemcpyDeviceToDevice);
    to.on_device = !FOR_HIP && (within || direction == GPU(MemcpyHostToDevice));
    from.on_device = !FOR_HIP && (within || direction == GPU(MemcpyDeviceToHost));
    *work = (struct work){WORK_COPY, .copy = {to, from, extent}};
    return STATUS_SUCCESS;
}

static struct region rows(const void *start, size_t pitch) {
    return (struct region){.start = (void *)start, .row_pitch = pitch};
}

static struct region slices(api_pitched whole, struct GPU(Pos) corner) {
    size_t slice_pitch = whole.pitch * whole.ysize;
    size_t offset = corner.z * slice_pitch + corner.y * whole.pitch + corner.x;
    return (struct region){whole.ptr ? (char *)whole.ptr + offset : NULL, whole.pitch, slice_pitch,
                           true};
}

enum status api_copy(struct work *work, void *to, const void *from, size_t size,
                     api_direction direction) {
    return describe(work, rows(to, size), rows(from, size), (struct extent){size, 1, 1}, direction);
}

enum status api_copy_3d(struct work *work, const api_copy_parameters *it) {
    TRY(VALID(it && !it->srcArray && !it->dstArray));
    struct extent extent = {it->extent.width, it->extent.height, it->extent.depth};
    return describe(work, slices(it->dstPtr, it->dstPos), slices(it->srcPtr, it->srcPos), extent,
                    it->kind);
}

enum status api_copy_symbol(struct work *work, bool to_symbol, const void *symbol,
                            const void *other, size_t size, size_t offset,
                            api_direction direction) {
    struct allocation variable;
    TRY(modules_find_variable(symbol, &variable));
    TRY(VALID(offset <= variable.size && size <= variable.size - offset));
    TRY(REQUIRE(direction == GPU(MemcpyDefault) || direction == GPU(MemcpyDeviceToDevice) ||
                    direction == (to_symbol ? GPU(MemcpyHostToDevice) : GPU(MemcpyDeviceToHost)),
                STATUS_INVALID_DIRECTION));
    char *place = (char *)variable.base + offset;
    return to_symbol ? api_copy(work, place, other, size, direction)
                     : api_copy(work, (void *)other, place, size, direction);
}

struct work api_fill(void *to, size_t pitch, uint32_t value, uint32_t element_size, size_t elements,
                     size_t row_count) {
    size_t width;
    if (__builtin_mul_overflow(elements, element_size, &width)) width = SIZE_MAX;
    struct region target = {.start = to, .row_pitch = pitch, .on_device = true};
    return (struct work){WORK_FILL, .fill = {target, {width, row_count, 1}, value, element_size}};
}

static enum status api_submit_copy(void *to, const void *from, size_t size, api_direction direction,
                                   api_stream stream) {
    struct work work;
    return THEN(api_copy(&work, to, from, size, direction), stream_submit(OWN(stream), &work));
}

static enum status api_submit_fill(struct work fill, api_stream stream) {
    return stream_submit(OWN(stream), &fill);
}

#define SUBMIT(described) CALL(THEN(described, stream_submit(OWN(stream), &work)))

ENTRY(MemcpyAsync, void *to, const void *from, size_t size, api_direction direction,
      api_stream stream) {
    return CALL(api_submit_copy(to, from, size, direction, stream));
}

ENTRY(Memcpy, void *to, const void *from, size_t size, api_direction direction) {
    return GPU(MemcpyAsync)(to, from, size, direction, NULL);
}

ENTRY(MemcpyPeerAsync, void *to, int to_device, const void *from, int from_device, size_t size,
      api_stream stream) {
    return CALL(THEN(CHECK_DEVICE(to_device | from_device),
                     api_submit_copy(to, from, size, GPU(MemcpyDeviceToDevice), stream)));
}

ENTRY(MemcpyPeer, void *to, int to_device, const void *from, int from_device, size_t size) {
    return GPU(MemcpyPeerAsync)(to, to_device, from, from_device, size, NULL);
}

ENTRY(Memcpy2DAsync, void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
      size_t height, api_direction direction, api_stream stream) {
    struct work work;
    return SUBMIT(describe(&work, rows(to, to_pitch), rows(from, from_pitch),
                           (struct extent){width, height, 1}, direction));
}

ENTRY(Memcpy2D, void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
      size_t height, api_direction direction) {
    return GPU(Memcpy2DAsync)(to, to_pitch, from, from_pitch, width, height, direction, NULL);
}

ENTRY(Memcpy3DAsync, const api_copy_parameters *parameters, api_stream stream) {
    struct work work;
    return SUBMIT(api_copy_3d(&work, parameters));
}

ENTRY(Memcpy3D, const api_copy_parameters *parameters) {
    return GPU(Memcpy3DAsync)(parameters, NULL);
}

ENTRY(MemcpyToSymbolAsync, const void *symbol, const void *from, size_t size, size_t offset,
      api_direction direction, api_stream stream) {
    struct work work;
    return SUBMIT(api_copy_symbol(&work, true, symbol, from, size, offset, direction));
}

ENTRY(MemcpyToSymbol, const void *symbol, const void *from, size_t size, size_t offset,
      api_direction direction) {
    return GPU(MemcpyToSymbolAsync)(symbol, from, size, offset, direction, NULL);
}

ENTRY(MemcpyFromSymbolAsync, void *to, const void *symbol, size_t size, size_t offset,
      api_direction direction, api_stream stream) {
    struct work work;
    return SUBMIT(api_copy_symbol(&work, false, symbol, to, size, offset, direction));
}

ENTRY(MemcpyFromSymbol, void *to, const void *symbol, size_t size, size_t offset,
      api_direction direction) {
    return GPU(MemcpyFromSymbolAsync)(to, symbol, size, offset, direction, NULL);
}

ENTRY(Memset2DAsync, void *to, size_t pitch, int value, size_t width, size_t height,
      api_stream stream) {
    return CALL(api_submit_fill(api_fill(to, pitch, (uint8_t)value, 1, width, height), stream));
}

ENTRY(Memset2D, void *to, size_t pitch, int value, size_t width, size_t height) {
    return GPU(Memset2DAsync)(to, pitch, value, width, height, NULL);
}

ENTRY(MemsetAsync, void *to, int value, size_t size, api_stream stream) {
    return GPU(Memset2DAsync)(to, size, value, size, 1, stream);
}

ENTRY(Memset, void *to, int value, size_t size) {
    return GPU(MemsetAsync)(to, value, size, NULL);
}

ENTRY(Memset3DAsync, api_pitched to, int value, struct GPU(Extent) extent, api_stream stream) {
    struct fill fill = {slices(to, (struct GPU(Pos)){0}),
                        {extent.width, extent.height, extent.depth},
                        (uint8_t)value,
                        1};
    return CALL(api_submit_fill((struct work){WORK_FILL, .fill = fill}, stream));
}

ENTRY(Memset3D, api_pitched to, int value, struct GPU(Extent) extent) {
    return GPU(Memset3DAsync)(to, value, extent, NULL);
}

// The driver's forms. HIP's header has changed its mind about the const of a copy's source, so
// these are defined under names of their own and labelled with the vendor's.
#define QUOTE(name) #name
#define LABEL(name) __asm__(QUOTE(name))
#define DRIVER_COPY(name, direction)                                                               \
    EXPORTED driver_error copy_in_stream_##name(void *, const void *, size_t, api_stream)          \
        LABEL(DRIVER(name##Async));                                                                \
    EXPORTED driver_error copy_##name(void *, const void *, size_t) LABEL(DRIVER(name));           \
    driver_error copy_in_stream_##name(void *to, const void *from, size_t size,                    \
                                       api_stream stream) {                                        \
        return DRIVER_CALL(api_submit_copy(to, from, size, direction, stream));                    \
    }                                                                                              \
    driver_error copy_##name(void *to, const void *from, size_t size) {                            \
        return copy_in_stream_##name(to, from, size, NULL);                                        \
    }

DRIVER_COPY(MemcpyHtoD, GPU(MemcpyHostToDevice))
DRIVER_COPY(MemcpyDtoH, GPU(MemcpyDeviceToHost))
DRIVER_COPY(MemcpyDtoD, GPU(MemcpyDeviceToDevice))
#if !FOR_HIP
DRIVER_COPY(Memcpy, cudaMemcpyDefault)
#endif

#define DRIVER_FILL(name, type)                                                                    \
    DRIVER_ENTRY(name##Async, driver_pointer to, type value, size_t count, api_stream stream) {    \
        struct work fill = api_fill(HOST_ADDRESS(to), 0, (uint32_t)value, sizeof value, count, 1); \
        return DRIVER_CALL(api_submit_fill(fill, stream));                                         \
    }                                                                                              \
    DRIVER_ENTRY(name, driver_pointer to, type value, size_t count) {                              \
        return DRIVER(name##Async)(to, value, count, NULL);                                        \
    }

DRIVER_FILL(MemsetD8, unsigned char)
DRIVER_FILL(MemsetD16, unsigned short)
DRIVER_FILL(MemsetD32, BY_VENDOR(unsigned, int))
