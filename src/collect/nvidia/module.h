// A loaded module: patches it, and turns program counters in it into sites.
#ifndef KERNHONE_COLLECT_NVIDIA_MODULE_H
#define KERNHONE_COLLECT_NVIDIA_MODULE_H

#include <sanitizer.h>

#include "collect/nvidia/cubin.h"
#include "collect/recorder.h"

struct module;

// Loads the callbacks into a context. Gives NULL, or why its kernels cannot be patched.
const char *module_load_callbacks(CUcontext context);

// Reads the module, and patches it if `may_patch` and --kernel wants one of its kernels. It is done
// at load because a graph fixes its kernels' code when it is made. NULL when memory runs out.
struct module *module_open(struct recorder *recorder, const Sanitizer_ResourceModuleData *loaded,
                           bool may_patch);

// A module is freed when the driver and every pending launch have let go of it.
void module_retain(struct module *module);
void module_release(struct module *module);

struct kernel_facts {
    const char *obstacle; // why it cannot be counted, or NULL; the rest is then unset
    const struct cubin_function *function;
    uint32_t site_bound, unhooked; // with the functions that it may call
};

// Called at each launch, as the driver may load a kernel's code only then.
struct kernel_facts module_prepare_kernel(struct module *module, const char *symbol);

// Completes the site at `pc`, in that kernel or in a function that it called. False if the
// instruction there is not of the site's kind.
bool module_locate(const struct module *module, const struct cubin_function *kernel, uint64_t pc,
                   struct site *site);

// What the Sanitizer API calls a result.
const char *sanitizer_describe(SanitizerResult result);

#endif
