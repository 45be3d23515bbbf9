// What the device says of itself. Sizes and limits that shape a launch are the chip's, from the
// table of architectures. Clocks, buses and caches are not emulated, and get round nominal figures,
// since programs divide by them.
#include <limits.h>
#include <stdio.h>

#include "emulator/runtime/api/api.h"

enum {
    MOST_THREADS = 1024,
    REGISTERS = 65536,
    CONSTANT_BYTES = 65536,
    NOMINAL_KILOHERTZ = 1000000,
    NOMINAL_BUS_BITS = 1024,
    NOMINAL_CACHE_BYTES = 4 << 20,
};

typedef struct BY_VENDOR(cudaDeviceProp, hipDeviceProp_t) device_properties;

static enum status api_device_name(char *name, int size) {
    TRY(VALID(name && size > 0));
    snprintf(name, (size_t)size, "%s %s (emulated)", BY_VENDOR("NVIDIA", "AMD"),
             device_arch()->chip);
    return STATUS_SUCCESS;
}

static void add_vendor_properties(device_properties *it, const struct arch *arch) {
#if CUDA_RELEASE < 13
    it->clockRate = it->memoryClockRate = NOMINAL_KILOHERTZ;
#endif
#if !FOR_HIP || HIP_RELEASE >= 6
    it->sharedMemPerBlockOptin = arch->shared_bytes_per_block_opt_in;
    it->sharedMemPerMultiprocessor = arch->shared_bytes_per_multiprocessor;
    it->reservedSharedMemPerBlock = launch_reserved_shared_bytes();
    it->maxBlocksPerMultiProcessor = (int)arch->blocks_per_multiprocessor;
    it->regsPerMultiprocessor = REGISTERS;
    it->asyncEngineCount = it->unifiedAddressing = it->streamPrioritiesSupported = 1;
    it->hostRegisterSupported = it->canUseHostPointerForRegisteredMem = 1;
    it->memoryPoolsSupported = it->globalL1CacheSupported = it->localL1CacheSupported = 1;
#endif
#if FOR_HIP
    snprintf(it->gcnArchName, sizeof it->gcnArchName, "%s", arch->name);
    it->maxSharedMemoryPerMultiProcessor = arch->shared_bytes_per_multiprocessor;
    it->clockInstructionRate = NOMINAL_KILOHERTZ;
    it->arch = (hipDeviceArch_t){.hasGlobalInt32Atomics = 1,
                                 .hasGlobalFloatAtomicExch = 1,
                                 .hasSharedInt32Atomics = 1,
                                 .hasSharedFloatAtomicExch = 1,
                                 .hasFloatAtomicAdd = 1,
                                 .hasGlobalInt64Atomics = 1,
                                 .hasSharedInt64Atomics = 1,
                                 .hasDoubles = 1,
                                 .hasWarpVote = 1,
                                 .hasWarpBallot = 1,
                                 .hasWarpShuffle = 1,
                                 .hasThreadFenceSystem = 1,
                                 .has3dGrid = 1};
#endif
}

static device_properties describe(void) {
    const struct arch *arch = device_arch();
    device_properties it = {
        .major = arch->major,
        .minor = arch->minor,
        .warpSize = arch->rules.wave_size,
        .multiProcessorCount = (int)arch->multiprocessors,
        .maxThreadsPerMultiProcessor = (int)arch->threads_per_multiprocessor,
        .maxThreadsPerBlock = MOST_THREADS,
        .maxThreadsDim = {MOST_THREADS, MOST_THREADS, BY_VENDOR(64, MOST_THREADS)},
        .maxGridSize = {INT_MAX, UINT16_MAX, UINT16_MAX},
        .regsPerBlock = REGISTERS,
        .totalGlobalMem = memory_total(),
        .sharedMemPerBlock = arch->shared_bytes_per_block,
        .totalConstMem = CONSTANT_BYTES,
        .memPitch = INT_MAX,
        .textureAlignment = MEMORY_PITCH_ALIGNMENT,
        .texturePitchAlignment = 32,
        .memoryBusWidth = NOMINAL_BUS_BITS,
        .l2CacheSize = NOMINAL_CACHE_BYTES,
        .canMapHostMemory = 1,
        .managedMemory = 1,
        .concurrentManagedAccess = 1,
        .cooperativeLaunch = 1,
    };
    api_device_name(it.name, sizeof it.name);
    add_vendor_properties(&it, arch);
    return it;
}

#define SAME(name) BY_VENDOR(cudaDevAttr##name, hipDeviceAttribute##name)
#define NAMED(cuda, hip) BY_VENDOR(cudaDevAttr##cuda, hipDeviceAttribute##hip)

enum status api_device_attribute(int *value, int attribute) {
    const struct arch *arch = device_arch();
    device_properties it = describe();
    // clang-format off
    const struct { int attribute; size_t value; } answers[] = {
        {SAME(ComputeCapabilityMajor),      arch->major},
        {SAME(ComputeCapabilityMinor),      arch->minor},
        {SAME(WarpSize),                    arch->rules.wave_size},
        {SAME(MaxThreadsPerMultiProcessor), arch->threads_per_multiprocessor},
        {SAME(MaxThreadsPerBlock),          MOST_THREADS},
        {SAME(MaxBlockDimX),                it.maxThreadsDim[0]},
        {SAME(MaxBlockDimY),                it.maxThreadsDim[1]},
        {SAME(MaxBlockDimZ),                it.maxThreadsDim[2]},
        {SAME(MaxGridDimX),                 it.maxGridSize[0]},
        {SAME(MaxGridDimY),                 it.maxGridSize[1]},
        {SAME(MaxGridDimZ),                 it.maxGridSize[2]},
        {SAME(MaxRegistersPerBlock),        REGISTERS},
        {SAME(MaxRegistersPerMultiprocessor), REGISTERS},
        {SAME(MaxSharedMemoryPerBlock),     arch->shared_bytes_per_block},
        {SAME(MaxSharedMemoryPerMultiprocessor), arch->shared_bytes_per_multiprocessor},
        {SAME(TotalConstantMemory),         it.totalConstMem},
        {SAME(MaxPitch),                    it.memPitch},
        {SAME(TextureAlignment),            it.textureAlignment},
        {SAME(TexturePitchAlignment),       it.texturePitchAlignment},
        {SAME(L2CacheSize),                 NOMINAL_CACHE_BYTES},
        {SAME(ClockRate),                   NOMINAL_KILOHERTZ},
        {SAME(MemoryClockRate),             NOMINAL_KILOHERTZ},
        {NAMED(GlobalMemoryBusWidth, MemoryBusWidth),                   NOMINAL_BUS_BITS},
        {NAMED(MultiProcessorCount, MultiprocessorCount),               arch->multiprocessors},
        {NAMED(MaxBlocksPerMultiprocessor, MaxBlocksPerMultiProcessor), arch->blocks_per_multiprocessor},
        {NAMED(MaxSharedMemoryPerBlockOptin, SharedMemPerBlockOptin),   arch->shared_bytes_per_block_opt_in},
        {NAMED(ReservedSharedMemoryPerBlock, ReservedSharedMemPerBlock), launch_reserved_shared_bytes()},
        {NAMED(HostRegisterSupported, CanUseHostPointerForRegisteredMem), 1},
        {SAME(CanUseHostPointerForRegisteredMem), 1},
        {SAME(CanMapHostMemory), 1},          {SAME(ManagedMemory), 1},
        {SAME(ConcurrentManagedAccess), 1},   {SAME(CooperativeLaunch), 1},
        {SAME(UnifiedAddressing), 1},         {SAME(AsyncEngineCount), 1},
        {SAME(StreamPrioritiesSupported), 1}, {SAME(MemoryPoolsSupported), 1},
        {SAME(GlobalL1CacheSupported), 1},    {SAME(LocalL1CacheSupported), 1},
    };
    // clang-format on
    for (size_t at = 0; at < COUNT_OF(answers); at++)
        if (answers[at].attribute == attribute) return GIVE(value, (int)answers[at].value);
    // Each of the others tells of something that this device does not have.
    TRY(VALID(attribute >= BY_VENDOR(1, 0) && attribute < NAMED(Max, AmdSpecificEnd)));
    return GIVE(value, 0);
}

ENTRY(GetDeviceProperties, device_properties *properties, int device) {
    return QUERY(THEN(CHECK_DEVICE(device), GIVE(properties, describe())));
}

ENTRY(DeviceGetAttribute, int *value,
      BY_VENDOR(enum cudaDeviceAttr, hipDeviceAttribute_t) attribute, int device) {
    return QUERY(THEN(CHECK_DEVICE(device), api_device_attribute(value, attribute)));
}

ENTRY(ChooseDevice, int *device, const device_properties *wanted) {
    return QUERY(THEN(VALID(wanted), GIVE(device, 0)));
}

ENTRY(DeviceGetPCIBusId, char *id, int size, int device) {
    bool written = id && size > 0 && snprintf(id, (size_t)size, "0000:00:00.0");
    return QUERY(THEN(CHECK_DEVICE(device), VALID(written)));
}

DRIVER_ENTRY(DeviceGetName, char *name, int size, int device) {
    return DRIVER_QUERY(THEN(CHECK_DEVICE(device), api_device_name(name, size)));
}

DRIVER_ENTRY(DeviceTotalMem, size_t *bytes, int device) {
    return DRIVER_QUERY(THEN(CHECK_DEVICE(device), GIVE(bytes, memory_total())));
}

DRIVER_ENTRY(DeviceComputeCapability, int *major, int *minor, int device) {
    return DRIVER_QUERY(THEN(CHECK_DEVICE(device), THEN(GIVE(major, device_arch()->major),
                                                        GIVE(minor, device_arch()->minor))));
}
