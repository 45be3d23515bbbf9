// The kernels that a program has registered or loaded, by the handle that it launches them with.
// All functions are safe from any thread.
#ifndef KERNHONE_COLLECT_PROBES_KERNELS_H
#define KERNHONE_COLLECT_PROBES_KERNELS_H

#include "collect/probes/bundles.h"
#include "collect/probes/runtime.h"

struct variable {
    const void *address; // of its namesake on the host
    const char *name;
    struct variable *next;
};

// Code that was registered when its library started, or that was loaded as a module.
struct module {
    void *handle;
    const struct image_wrapper *wrapper; // NULL for a loaded one
    struct variable *variables;
    uint64_t saved_code;     // for `source`: from recorder_code
    struct code_object code; // for HIP, if it has probes
    bool was_searched;
};

struct kernel {
    const void *handle;
    const char *symbol;
    struct module *module;
    bool library_unwanted;
};

void kernels_add_module(void *handle, const struct image_wrapper *wrapper);
void kernels_set_saved_code(void *handle, uint64_t code);
void kernels_add_variable(void *module, const void *address, const char *name);
// A module that is not known is taken to be a loaded one.
void kernels_add(void *module, const void *handle, const char *symbol, bool library_unwanted);
void kernels_add_alias(const void *alias, const void *handle);
void kernels_remove_module(void *module);

// NULL if unknown. It lasts until its module is removed.
const struct kernel *kernels_find(const void *handle);

#endif
