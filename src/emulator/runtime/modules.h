// Device code, and the host addresses by which the program names its kernels and variables. Code
// that a program registers is loaded at its first use. Modules and kernels are never freed, so a
// graph or a late destructor that still names one does no harm.
#ifndef KERNHONE_EMULATOR_RUNTIME_MODULES_H
#define KERNHONE_EMULATOR_RUNTIME_MODULES_H

#include "emulator/runtime/device.h"
#include "toolchain/image.h"

struct module;

struct kernel {
    struct module *module;
    const char *name;                   // mangled
    const void *address;                // the program's name for it, else the kernel itself
    const struct engine_kernel *loaded; // set by modules_find_kernel
    const struct arch *built_for;       // likewise
    bool library_unwanted;              // likewise
    bool opted_in;                      // to a size of dynamic shared memory:
    size_t opted_shared_bytes;
};

// Registration, which compilers emit. It needs only device_lock. When memory runs out a module is
// NULL, which the others accept, and using what it held is an error.
struct module *modules_register(const struct image_wrapper *wrapper);
void modules_unregister(struct module *module);
void modules_register_kernel(struct module *module, const void *address, const char *name);
void modules_register_variable(struct module *module, void *address, const char *name);
// CUDA's managed variables are those whose host copy lies in such a section; see cuda_prelude.h.
void modules_register_managed_section(const void *begin, const void *end);
// Each side reaches one of HIP's through a pointer of its own. `storage` holds its initial value.
void modules_register_managed_pointer(struct module *module, void **pointer, void *storage,
                                      const char *name, size_t size);

// Loading on request: an image, or LLVM IR. In memory that must be text, whose end can be told.
enum status modules_load_file(struct module **module, const char *path);
enum status modules_load_data(struct module **module, const void *data);
enum status modules_unload(struct module *module);
enum status modules_get_kernel(struct module *module, const char *name, struct kernel **kernel);
// As engine_next_kernel, of one that was loaded on request.
const char *modules_next_kernel(struct module *module, const char *previous);
enum status modules_get_variable(struct module *module, const char *name,
                                 struct allocation *variable);

// `address` is one that was registered, or a kernel.
enum status modules_find_kernel(const void *address, struct kernel **kernel);
enum status modules_find_variable(const void *address, struct allocation *variable);

// Gives variables their initial values again, and kernels their default attributes.
void modules_reset(void);

#endif
