// Kernhone has clang include this before the host side of a source with relocatable device code
// (-rdc, -fgpu-rdc), in place of a device link step.
//
// clang leaves a list of the source's kernels and variables in one section, and this file puts its
// device code in another. The host's linker joins each section over all the sources, and one
// constructor for the whole program or library registers them as a single module.
#pragma once
#pragma clang system_header

#ifdef __HIP__
#define __KERNHONE_VENDOR(prefix, suffix) prefix##hip##suffix
#define __KERNHONE_SECTION "kernhone_hip_images"
#else
#define __KERNHONE_VENDOR(prefix, suffix) prefix##cuda##suffix
#define __KERNHONE_SECTION "kernhone_cuda_images"
#endif

asm(".pushsection " __KERNHONE_SECTION ", \"aR\"\n"
    ".balign 4\n"
    ".include \"kernhone-device.s\"\n"
    ".popsection");

#define __KERNHONE_LINK __KERNHONE_VENDOR(__kernhone_, _link)
namespace __KERNHONE_LINK {

// LLVM's llvm::offloading::EntryTy.
struct entry {
    unsigned long reserved;
    unsigned short version, language;
    unsigned flags;
    void *address;
    const char *name;
    unsigned long size, alignment;
    void *managed_pointer;
};

#define __KERNHONE_NAME(name) __KERNHONE_STRING(name)
#define __KERNHONE_STRING(name) #name
#define __KERNHONE_RUNTIME(name) asm(__KERNHONE_NAME(__KERNHONE_VENDOR(__, name)))
void **register_images(const void *) __KERNHONE_RUNTIME(RegisterFatBinary);
void register_kernel(void **, void *, const char *, const char *, int, void *, void *, void *,
                     void *, void *) __KERNHONE_RUNTIME(RegisterFunction);
void register_variable(void **, void *, const char *, const char *, int, unsigned long, int, int)
    __KERNHONE_RUNTIME(RegisterVar);
void register_managed(void **, void *, void *, const char *, unsigned long, unsigned)
    __KERNHONE_RUNTIME(RegisterManagedVar);

#pragma GCC visibility push(hidden)
extern const char images_begin[] asm("__start_" __KERNHONE_SECTION);
extern const char images_end[] asm("__stop_" __KERNHONE_SECTION);
extern const entry entries_begin[] asm("__start_llvm_offload_entries") __attribute__((weak));
extern const entry entries_end[] asm("__stop_llvm_offload_entries") __attribute__((weak));

// It runs before the program's own constructors, which may launch kernels.
__attribute__((constructor(101))) inline void register_all() {
    static void **module;
    if (module) return;
    static const struct {
        unsigned magic, version;
        const void *begin, *end;
    } wrapper = {0, 2, images_begin, images_end};
    module = register_images(&wrapper);
    for (const entry *at = entries_begin; at != entries_end; at++) {
        if (at->size == 0)
            register_kernel(module, at->address, at->name, at->name, -1, 0, 0, 0, 0, 0);
#ifdef __HIP__
        else if (at->managed_pointer)
            register_managed(module, at->managed_pointer, at->address, at->name, at->size,
                             (unsigned)at->alignment);
#endif
        else
            register_variable(module, at->address, at->name, at->name, 0, at->size, 0, 0);
    }
}
#pragma GCC visibility pop

} // namespace __KERNHONE_LINK

#undef __KERNHONE_NAME
#undef __KERNHONE_RUNTIME
#undef __KERNHONE_SECTION
#undef __KERNHONE_STRING
#undef __KERNHONE_VENDOR
