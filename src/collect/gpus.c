#include "collect/gpus.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/thread.h"

#define NVIDIA_DRIVER "libcuda.so.1"
#define AMD_NODES "/sys/class/kfd/kfd/topology/nodes"

// From cuda.h, which this must build without.
enum { MULTIPROCESSOR_COUNT = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

bool gpus_describe_nvidia(int device, struct gpu *gpu) {
    *gpu = (struct gpu){.vendor = VENDOR_NVIDIA, .index = (uint32_t)device};
    void *driver = dlopen(NVIDIA_DRIVER, RTLD_LAZY | RTLD_NOLOAD);
    if (!driver) return false;
    int (*get_name)(char *, int, int) = dlsym(driver, "cuDeviceGetName");
    int (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    int (*get_memory)(size_t *, int) = dlsym(driver, "cuDeviceTotalMem_v2");
    int major = 0, minor = 0, multiprocessors = 0;
    size_t memory = 0;
    bool found = get_name && get_attribute && !get_name(gpu->name, sizeof gpu->name, device) &&
                 !get_attribute(&major, CAPABILITY_MAJOR, device) &&
                 !get_attribute(&minor, CAPABILITY_MINOR, device) &&
                 !get_attribute(&multiprocessors, MULTIPROCESSOR_COUNT, device);
    if (get_memory) get_memory(&memory, device);
    snprintf(gpu->arch, sizeof gpu->arch, "sm_%d%d", major, minor);
    gpu->multiprocessors = (uint32_t)multiprocessors;
    gpu->memory_bytes = memory;
    dlclose(driver);
    return found;
}

// A started driver has threads of its own, so it is never unloaded.
static void find_nvidia(struct gpus *gpus) {
    void *driver = dlopen(NVIDIA_DRIVER, RTLD_LAZY | RTLD_NODELETE);
    if (!driver) {
        snprintf(gpus->why_none, sizeof gpus->why_none, "NVIDIA's driver is not installed");
        return;
    }
    int (*start)(unsigned) = dlsym(driver, "cuInit");
    int (*describe)(int, const char **) = dlsym(driver, "cuGetErrorString");
    int result = start ? start(0) : -1;
    while (!result && gpus->count < MOST_GPUS &&
           gpus_describe_nvidia((int)gpus->count, &gpus->items[gpus->count]))
        gpus->count++;
    const char *description = NULL;
    if (result && describe) describe(result, &description);
    snprintf(gpus->why_none, sizeof gpus->why_none, "NVIDIA's driver says: %s",
             description ? description : "no device");
    dlclose(driver);
}

// Each line of a node's file is a name and a number. 0 if absent.
static uint64_t amd_property(int node, const char *file, const char *name) {
    char path[200], line[200];
    snprintf(path, sizeof path, AMD_NODES "/%d/%s", node, file);
    FILE *properties = fopen(path, "re");
    uint64_t value = 0;
    while (properties && !value && fgets(line, sizeof line, properties))
        if (starts_with(line, name) && line[strlen(name)] == ' ')
            value = strtoull(line + strlen(name), NULL, 10);
    if (properties) fclose(properties);
    return value;
}

static void find_amd(struct gpus *gpus) {
    bool has_driver = gpus_have_driver(VENDOR_AMD);
    snprintf(gpus->why_none, sizeof gpus->why_none, "AMD's driver %s",
             has_driver ? "lists no GPU" : "is not loaded: there is no /dev/kfd");
    for (int node = 0; has_driver && node < 4 * MOST_GPUS && gpus->count < MOST_GPUS; node++) {
        // In decimal pairs: 90010 is gfx90a. A processor's node has none.
        uint64_t version = amd_property(node, "properties", "gfx_target_version");
        uint64_t simds_per_unit = amd_property(node, "properties", "simd_per_cu");
        if (!version || !simds_per_unit) continue;
        struct gpu *gpu = &gpus->items[gpus->count];
        *gpu = (struct gpu){
            .vendor = VENDOR_AMD,
            .index = (uint32_t)gpus->count++,
            .multiprocessors =
                (uint32_t)(amd_property(node, "properties", "simd_count") / simds_per_unit),
            .memory_bytes = amd_property(node, "mem_banks/0/properties", "size_in_bytes"),
        };
        snprintf(gpu->arch, sizeof gpu->arch, "gfx%" PRIu64 "%" PRIx64 "%" PRIx64, version / 10000,
                 version / 100 % 100, version % 100);
        snprintf(gpu->name, sizeof gpu->name, "AMD GPU");
    }
}

void gpus_find(enum vendor vendor, struct gpus *gpus) {
    gpus->count = 0;
    sigset_t before = thread_block_signals();
    (vendor == VENDOR_AMD ? find_amd : find_nvidia)(gpus);
    thread_restore_signals(&before);
}

bool gpus_have_driver(enum vendor vendor) {
    if (vendor == VENDOR_AMD) return file_exists("/dev/kfd");
    return file_exists("/dev/nvidiactl") || file_exists("/dev/dxg") || file_exists("/dev/nvgpu");
}
