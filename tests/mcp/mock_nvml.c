// Stands in for libnvidia-ml.so.1, with one made-up GPU. The calls that it lacks are unknown
// values.
#include <string.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3 };

int nvmlInitWithFlags(unsigned flags) {
    return flags ? NOT_SUPPORTED : SUCCESS;
}

int nvmlShutdown(void) {
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = 1;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **gpu) {
    static char gpus[1];
    *gpu = gpus + index;
    return SUCCESS;
}

int nvmlDeviceGetName(void *gpu, char *name, unsigned size) {
    strncpy(name, "Made-up GPU", size);
    return SUCCESS;
}

int nvmlDeviceGetPowerUsage(void *gpu, unsigned *milliwatts) {
    *milliwatts = 71500;
    return SUCCESS;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *gpu, unsigned long long *reasons) {
    *reasons = 0x1 | 0x4 | 0x40; // idle, the power cap, and heat
    return SUCCESS;
}

int nvmlDeviceGetTemperature(void *gpu, int sensor, unsigned *celsius) {
    return NOT_SUPPORTED;
}
