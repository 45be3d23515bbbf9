// The emulator's engine: runs CUDA and HIP device IR on the CPU and counts its memory requests.
//
// An engine is one emulated device. Device pointers are host addresses, so a copy is a memcpy and
// managed or pinned memory needs no mirror; the engine only keeps the table of what kernels may
// touch. Launches are synchronous and run one at a time. Every function may be called from any
// thread. Modules and kernels belong to the engine and live until it closes.
//
// The IR is what clang emits for the device (--cuda-device-only -emit-llvm), at any optimisation
// level, with -gline-tables-only or -g for source lines:
//   nvptx64  with libdevice linked in, as for a GPU.
//   amdgcn   with -nogpulib: the engine serves the __ocml_* and __ockl_* calls itself. The IR must
//            be built for the engine's wave size.
#ifndef KERNHONE_EMULATOR_ENGINE_H
#define KERNHONE_EMULATOR_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "model/arch.h"

struct footprint;
struct updates;
struct recorder;
struct engine;
struct engine_module;

// `recorder` may be NULL, and then nothing is counted; it must outlive the engine. Blocks run on
// all the cores that the process may use, or on KERNHONE_THREADS threads.
struct engine *engine_open(const struct arch *arch, struct recorder *recorder, struct error *error);
void engine_close(struct engine *engine);

// Memory -------------------------------------------------------------------------------------

enum allocation_kind {
    ALLOCATION_DEVICE,
    ALLOCATION_MANAGED,
    ALLOCATION_PINNED,
    ALLOCATION_REGISTERED, // the program's own memory, from engine_register
    ALLOCATION_VARIABLE,   // a __device__ variable
    ALLOCATION_CONSTANT,   // a __constant__ variable, a literal or a launch's arguments
    ALLOCATION_HEAP,       // from malloc in a kernel
};

struct allocation {
    void *base;
    size_t size;
    enum allocation_kind kind;
    bool freed;
};

// Zeroed memory, aligned to 512 bytes, with a gap on either side; NULL if there is none. Addresses
// are handed out in the same order on every run, and not again for a long time once freed.
void *engine_allocate(struct engine *engine, size_t size, enum allocation_kind kind);

// Lets kernels use memory that the caller owns. False if it overlaps a live allocation.
bool engine_register(struct engine *engine, void *base, size_t size, enum allocation_kind kind);

// Undoes engine_allocate or engine_register. False unless a live allocation starts at `base`.
bool engine_free(struct engine *engine, void *base);

// Finds the allocation, live or lately freed, that holds `address`.
bool engine_find_allocation(struct engine *engine, const void *address,
                            struct allocation *allocation);

// Modules ------------------------------------------------------------------------------------

struct engine_image {
    const void *bytes; // bitcode or textual IR; not needed after loading
    size_t size;
};

struct engine_parameter {
    uint32_t offset, size; // within a launch's argument bytes
};

struct engine_kernel {
    const char *name; // as in the IR: mangled
    const struct engine_parameter *parameters;
    size_t parameter_count;
    size_t argument_bytes;
    size_t static_shared_bytes;
    size_t local_bytes;   // of the kernel's own frame, for each thread
    uint32_t max_threads; // for each block: its launch bounds, else 1024
};

// Links the images into one module. Kernels are decoded when first launched, and a construct that
// the engine does not support is a fault only when a thread reaches it.
struct engine_module *engine_load(struct engine *engine, const struct engine_image *images,
                                  size_t count, struct error *error);

// NULL if the module has no kernel of this (mangled) name.
const struct engine_kernel *engine_find_kernel(struct engine_module *module, const char *name);

// The name of each kernel in turn, from `previous` as NULL; NULL after the last.
const char *engine_next_kernel(struct engine_module *module, const char *previous);

// Where a __device__ or __constant__ variable lives, holding its initial value at first.
bool engine_find_variable(struct engine_module *module, const char *name,
                          struct allocation *variable);

// Makes the caller's `storage` the home of a variable, for __managed__, and copies the initial
// value there. False if there is no such variable, or if it is already in use.
bool engine_place_variable(struct engine_module *module, const char *name, void *storage);

// Launches -----------------------------------------------------------------------------------

struct engine_launch {
    uint32_t grid[3], block[3];
    size_t dynamic_shared_bytes;
    const void *arguments; // kernel->argument_bytes of them, laid out as kernel->parameters say
    bool cooperative;      // the kernel may synchronise the whole grid
    bool library_unwanted; // passed on to recorder_begin_launch
    uint32_t stream;       // its number, for a trace
    // For a replay, on an engine with no recorder: if set, these get what the launch touches, and
    // the sum of its transactions.
    struct footprint *footprint;
    uint64_t *transactions;
    struct updates *updates; // may be set beside a footprint
    bool is_unkind;          // warps run from the last to the first, and shared memory is poisoned
};

enum fault_kind {
    FAULT_NONE,
    FAULT_INVALID_LAUNCH, // nothing ran, and the recorder did not hear of it
    FAULT_ILLEGAL_ADDRESS,
    FAULT_MISALIGNED_ADDRESS,
    FAULT_STACK_OVERFLOW,
    FAULT_DEADLOCK,
    FAULT_ASSERT,
    FAULT_TRAP,
    FAULT_UNSUPPORTED,
    FAULT_OUT_OF_MEMORY,
};

// Runs the kernel to its end; what it prints goes to stdout. The engine numbers the launch with
// the recorder and records its counts. A fault stops the launch and comes back as an error that
// names the kernel, block, thread and source line, with its kind in `*fault`; reporting it is the
// caller's job. Of several faults, it is the one in the lowest block.
bool engine_launch(struct engine *engine, const struct engine_kernel *kernel,
                   const struct engine_launch *launch, enum fault_kind *fault, struct error *error);

#endif
