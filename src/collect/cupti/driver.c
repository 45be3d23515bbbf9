#include "collect/cupti/driver.h"

#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <dlfcn.h>

#include "base/path.h"

struct driver driver;

bool driver_load(struct error *error) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
#define FIND(name)                                                                                 \
    if (!library || !(driver.name = dlsym(library, #name)))                                        \
        return FAIL(error, "NVIDIA's driver has no " #name "; this needs version 545 or later");
    DRIVER_FUNCTIONS(FIND)
    return true;
}

bool cupti_check(CUptiResult result, const char *what, struct error *error) {
    if (result == CUPTI_SUCCESS) return true;
    const char *reason = "an unknown error", *cure = "";
    cuptiGetResultString(result, &reason);
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        cure = ". The driver keeps counters for administrators: run as root (in a container, with "
               "CAP_SYS_ADMIN), or load it with NVreg_RestrictProfilingToAdminUsers=0";
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ||
        result == CUPTI_ERROR_HARDWARE_BUSY)
        cure =
            ". It serves one tool at a time: turn off other profilers, such as PyTorch's or DCGM";
    return FAIL(error, "%s (%s)%s", what, reason, cure);
}

// CUPTI looks for these by name alone, which fails where it was not installed with a toolkit.
static void load_beside_cupti(const char *name) {
    Dl_info cupti;
    struct arena arena = {0};
    const char *folder =
        dladdr((void *)cuptiSubscribe, &cupti) ? path_folder(&arena, cupti.dli_fname) : NULL;
    const char *path = folder ? path_join(&arena, folder, name) : NULL;
    if (path) dlopen(path, RTLD_LAZY);
    arena_release(&arena);
}

const char *cupti_start_profiler(int device, struct error *error) {
    load_beside_cupti("libnvperf_host.so");
    load_beside_cupti("libnvperf_target.so");
    CUpti_Device_GetChipName_Params chip = {SIZED(CUpti_Device_GetChipName_Params),
                                            .deviceIndex = (size_t)device};
    bool started =
        cupti_check(cuptiProfilerInitialize(&PARAMETERS(CUpti_Profiler_Initialize_Params)),
                    "this GPU's counters cannot be read", error) &&
        cupti_check(cuptiDeviceGetChipName(&chip), "CUPTI does not know this GPU", error);
    return started ? chip.pChipName : NULL;
}
