/* The emulator's engine: runs CUDA and HIP device IR on the CPU and counts its memory requests.
 *
 * An engine is one emulated device. Device pointers are host addresses, so a copy is a memcpy and
 * managed or pinned memory needs no mirror; the engine only keeps the table of what kernels may
 * touch. Launches are synchronous and run one at a time. Every function may be called from any
 * thread. Modules and kernels belong to the engine and live until it closes.
 *
 * The IR is what clang emits for the device (--cuda-device-only -emit-llvm), at any optimisation
 * level, with -gline-tables-only or -g for source lines:
 *   nvptx64  with libdevice linked in, as for a GPU.
 *   amdgcn   with -nogpulib: the engine serves the __ocml_* and __ockl_* calls itself. The IR must
 *            be built for the engine's wave size.
 */
#ifndef KERNHONE_EMULATOR_ENGINE_H
#define KERNHONE_EMULATOR_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Arch Arch;
typedef struct Error Error;
typedef struct Recorder Recorder;

typedef struct Engine Engine;
typedef struct EngineModule EngineModule;

/* `recorder` may be NULL, and then nothing is counted; it must outlive the engine. Blocks run on
 * all the cores that the process may use, or on KERNHONE_THREADS threads. */
Error *engine_open(const Arch *arch, Recorder *recorder, Engine **engine);
void engine_close(Engine *engine);

/* Memory ------------------------------------------------------------------------------------- */

typedef enum {
    ALLOCATION_DEVICE,
    ALLOCATION_MANAGED,
    ALLOCATION_PINNED,
    ALLOCATION_REGISTERED, /* the program's own memory, from engine_register */
    ALLOCATION_VARIABLE,   /* a __device__ variable */
    ALLOCATION_CONSTANT,   /* a __constant__ variable, a literal or a launch's arguments */
    ALLOCATION_HEAP,       /* from malloc in a kernel */
} AllocationKind;

typedef struct {
    void *base;
    size_t size;
    AllocationKind kind;
    bool freed;
} Allocation;

/* Zeroed memory, aligned to 512 bytes, with a gap on either side; NULL if there is none. Addresses
 * are handed out in the same order on every run, and not again for a long time once freed. */
void *engine_allocate(Engine *engine, size_t size, AllocationKind kind);

/* Lets kernels use memory that the caller owns. False if it overlaps a live allocation. */
bool engine_register(Engine *engine, void *base, size_t size, AllocationKind kind);

/* Undoes engine_allocate or engine_register. False unless a live allocation starts at `base`. */
bool engine_free(Engine *engine, void *base);

/* Finds the allocation, live or lately freed, that holds `address`. */
bool engine_find_allocation(Engine *engine, const void *address, Allocation *allocation);

/* Modules ------------------------------------------------------------------------------------ */

typedef struct {
    const void *bytes; /* bitcode or textual IR; not needed after loading */
    size_t size;
} EngineImage;

typedef struct {
    uint32_t offset, size; /* within a launch's argument bytes */
} EngineParameter;

typedef struct {
    const char *name; /* as in the IR: mangled */
    const EngineParameter *parameters;
    size_t parameter_count;
    size_t argument_bytes;
    size_t static_shared_bytes;
    size_t local_bytes;   /* of the kernel's own frame, for each thread */
    uint32_t max_threads; /* for each block: its launch bounds, else 1024 */
} EngineKernel;

/* Links the images into one module. Kernels are decoded when first launched, and a construct that
 * the engine does not support is a fault only when a thread reaches it. */
Error *engine_load(Engine *engine, const EngineImage *images, size_t count, EngineModule **module);

/* NULL if the module has no kernel of this (mangled) name. */
const EngineKernel *engine_find_kernel(EngineModule *module, const char *name);

/* Where a __device__ or __constant__ variable lives, holding its initial value at first. */
bool engine_find_variable(EngineModule *module, const char *name, Allocation *variable);

/* Makes the caller's `storage` the home of a variable, for __managed__, and copies the initial
 * value there. False if there is no such variable, or if it is already in use. */
bool engine_place_variable(EngineModule *module, const char *name, void *storage);

/* Launches ----------------------------------------------------------------------------------- */

typedef struct {
    uint32_t grid[3], block[3];
    size_t dynamic_shared_bytes;
    const void *arguments; /* kernel->argument_bytes of them, laid out as kernel->parameters say */
    bool cooperative;      /* the kernel may synchronise the whole grid */
} EngineLaunch;

typedef enum {
    FAULT_NONE,
    FAULT_INVALID_LAUNCH, /* nothing ran, and the recorder did not hear of it */
    FAULT_ILLEGAL_ADDRESS,
    FAULT_MISALIGNED_ADDRESS,
    FAULT_STACK_OVERFLOW,
    FAULT_DEADLOCK,
    FAULT_ASSERT,
    FAULT_TRAP,
    FAULT_UNSUPPORTED,
    FAULT_OUT_OF_MEMORY,
} FaultKind;

/* Runs the kernel to its end; what it prints goes to stdout. The engine numbers the launch with
 * the recorder and records its counts. A fault stops the launch and comes back as an error that
 * names the kernel, block, thread and source line, with its kind in `*fault`; reporting it is the
 * caller's job. Of several faults, it is the one in the lowest block. */
Error *engine_launch(Engine *engine, const EngineKernel *kernel, const EngineLaunch *launch,
                     FaultKind *fault);

#endif
