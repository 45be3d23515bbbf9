#include "emulator/runtime/device.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "collect/recorder.h"

enum { MOST_REPORTS = 20 };

static struct {
    pthread_mutex_t lock;
    struct recorder *recorder;
    const struct arch *arch;
    struct engine *engine;
    bool unusable;
    enum status health;
    int reports;
} device = {.lock = PTHREAD_MUTEX_INITIALIZER};

// The engine's threads do not survive a fork, just as a GPU's context does not.
static void after_fork_in_child(void) {
    pthread_mutex_init(&device.lock, NULL);
    device.unusable |= device.engine != NULL;
}

// Announcing itself at once lets Kernhone tell a program that launched nothing from one that has
// no emulator in it.
__attribute__((constructor)) static void load(void) {
    device.recorder = recorder_open(COLLECTOR_EMULATOR);
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static bool choose_arch(struct error *error) {
    const char *name = getenv("KERNHONE_ARCH");
    if (!name || !*name) {
        device_suggest_arch(arch_default(device_vendor));
        return true;
    }
    device.arch = arch_find(name);
    if (device.arch && device.arch->vendor == device_vendor) return true;
    return FAIL(
        error, "this %s program cannot run on %s. Set --arch or KERNHONE_ARCH to %s or its like",
        device_vendor == VENDOR_AMD ? "HIP" : "CUDA", name, arch_default(device_vendor)->name);
}

void device_lock(void) {
    pthread_mutex_lock(&device.lock);
}

enum status device_enter(void) {
    device_lock();
    if (device.unusable) return STATUS_NOT_INITIALISED;
    if (device.engine) return STATUS_SUCCESS;
    struct error error;
    // With probes it is their collector that counts, from in front of this library.
    bool counts = device.recorder && !recorder_order(device.recorder)->probes;
    if (choose_arch(&error))
        device.engine = engine_open(device.arch, counts ? device.recorder : NULL, &error);
    device.unusable = !device.engine;
    return REQUIRE(device.engine, device_report(STATUS_NOT_INITIALISED, "%s", error.message));
}

void device_leave(void) {
    pthread_mutex_unlock(&device.lock);
}

void device_suggest_arch(const struct arch *arch) {
    if (!device.arch && arch && arch->vendor == device_vendor) device.arch = arch;
}

const struct arch *device_arch(void) {
    return device.arch;
}

struct engine *device_engine(void) {
    return device.engine;
}

struct recorder *device_recorder(void) {
    return device.recorder;
}

enum status device_health(void) {
    return device.health;
}

void device_set_health(enum status status) {
    device.health = status;
}

enum status device_report(enum status status, const char *format, ...) {
    struct error fault;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault.message, sizeof fault.message, format, arguments);
    va_end(arguments);
    if (device.recorder)
        recorder_fault(device.recorder, "%s", fault.message);
    else if (device.reports++ < MOST_REPORTS)
        fprintf(stderr, "kernhone: %s\n", fault.message);
    return status;
}
