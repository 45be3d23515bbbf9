// What an engine, its modules and its kernels hold. One lock guards all of it, and a launch keeps
// that lock until it ends.
#ifndef KERNHONE_EMULATOR_ENGINE_DEVICE_H
#define KERNHONE_EMULATOR_ENGINE_DEVICE_H

#include <pthread.h>

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

#include "base/map.h"
#include "emulator/engine/allocations.h"
#include "emulator/engine/engine.h"
#include "emulator/engine/program.h"
#include "emulator/engine/run/pool.h"

enum { MOST_ARGUMENT_BYTES = 32768, MOST_BLOCK_THREADS = 1024 };

// What the running kernel finds in constant memory.
struct launch_memory {
    char arguments[MOST_ARGUMENT_BYTES];
    struct { // AMD's hidden arguments, as in code objects of version 5
        uint32_t block_counts[3];
        uint16_t block_sizes[3];
        char zeros[46];
        uint16_t dimensions;
        char more_zeros[190];
    } hidden;
    struct { // HSA's dispatch packet
        uint16_t header, dimensions, block_sizes[3], reserved;
        uint32_t thread_counts[3], local_bytes, shared_bytes;
        char zeros[32];
    } dispatch;
};

// What NVIDIA's driver gives a cooperative launch for its grid barrier.
struct grid_workspace {
    uint32_t size, barrier;
};

struct engine {
    pthread_mutex_t lock;
    const struct arch *arch;
    struct recorder *recorder;
    struct allocations allocations;
    struct launch_memory *launch_memory;
    struct grid_workspace *grid_workspace;
    ARRAY(struct engine_module *) modules;

    step_function *const *vector_steps;
    struct pool pool;
    struct worker **workers; // one for each thread of the pool, made when first needed
    uint64_t clock;          // what kernels read as the time when they start
};

struct engine_module {
    struct engine *engine;
    struct arena arena;
    LLVMContextRef context;
    LLVMModuleRef ir;
    LLVMTargetDataRef layout;
    LLVMBuilderRef folder; // has no position, and only folds constants
    struct map addresses;  // of variables and functions, by their LLVMValueRef
    struct map kernels;    // struct kernel, by LLVMValueRef
    uint64_t function_addresses;
    uint64_t code;               // from recorder_code, if the order is for the source
    struct engine_image bitcode; // if the order is for a capture
    char diagnostic[512];        // LLVM's last error
};

struct shared_array {
    LLVMValueRef variable;
    uint32_t size;
    uint32_t offset; // in a block's shared memory
};

// What the recorder calls something, once it has been asked. That is 0 outside the scope.
struct recorded_id {
    uint64_t value;
    bool known;
};

struct kernel {
    struct engine_kernel public;
    struct engine_module *module;
    ARRAY(LLVMValueRef) functions; // all that it may run, itself first
    ARRAY(struct shared_array) shared_arrays;
    uint32_t padded_shared_bytes; // of those; then come the reserved bytes, then the dynamic ones
    struct program *program;      // from its first launch
    struct recorded_id *site_ids, *block_ids; // for each site and space; for each counted block
};

// Tells heatmaps and captures of an allocation. `name` may be NULL.
void engine_announce(const struct engine *engine, struct allocation allocation, const char *name);

void module_free(struct engine_module *module);
void kernel_free(struct kernel *kernel);

// The home of a variable in global or constant memory, which is made and given its initial value
// at first use. NULL if the variable is not defined, or cannot be made.
char *module_variable(struct engine_module *module, LLVMValueRef variable);
// The value of a pointer to the function; 0 when memory runs out.
uint64_t module_function_address(struct engine_module *module, LLVMValueRef function);

#endif
