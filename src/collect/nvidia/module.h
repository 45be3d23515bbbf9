// A loaded module: patches it, and turns program counters in it into sites.
#ifndef KERNHONE_COLLECT_NVIDIA_MODULE_H
#define KERNHONE_COLLECT_NVIDIA_MODULE_H

#include <sanitizer.h>

#include "collect/nvidia/cubin.h"
#include "collect/recorder.h"

struct module;

// Loads the callbacks into a context: those that follow a launch_plan, or those that only count.
// Gives NULL, or why its kernels cannot be patched.
const char *module_load_callbacks(CUcontext context, bool planned);

// Reads the module, and patches it if `may_patch` and the filters want one of its kernels. It is
// done at load because a graph fixes its kernels' code when it is made. NULL when memory runs out.
struct module *module_open(struct recorder *recorder, const Sanitizer_ResourceModuleData *loaded,
                           bool library_wanted, bool may_patch);
bool module_is_in_unwanted_library(const struct module *module);
// Its id from recorder_code, or 0 if it was not saved.
uint64_t module_code(const struct module *module);

// A module is freed when the driver and every pending launch have let go of it.
void module_retain(struct module *module);
void module_release(struct module *module);

struct kernel_facts {
    const char *obstacle; // why it cannot be counted, or NULL; the rest is then unset
    struct module *module;
    const struct cubin_function *function;
    uint32_t site_bound, unhooked; // with the functions that it may call
};

// Called at each launch, as the driver may load a kernel's code only then.
struct kernel_facts module_prepare_kernel(struct module *module, const char *symbol);

// The code in --scope, of a prepared kernel and the functions that it may call, sorted. Gives the
// number of spans; `spans` may be NULL.
size_t module_scope(const struct module *module, const struct cubin_function *kernel,
                    struct heat_span *spans);

// Completes the site at `pc`, in that kernel or in a function that it called. False if the
// instruction there is not of the site's kind.
bool module_locate(const struct module *module, const struct cubin_function *kernel, uint64_t pc,
                   struct site *site);

// What the Sanitizer API calls a result.
const char *sanitizer_describe(SanitizerResult result);

#endif
