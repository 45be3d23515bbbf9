#include "emulator/engine/engine.h"

#include <sched.h>
#include <stdlib.h>

#include "collect/live.h"
#include "emulator/engine/device.h"
#include "emulator/engine/run/steps.h"
#include "emulator/engine/run/worker.h"

enum { MOST_THREADS = 1024 };

static bool choose_thread_count(unsigned *count, struct error *error) {
    const char *setting = getenv("KERNHONE_THREADS");
    if (!setting || !*setting) {
        cpu_set_t cores;
        *count = sched_getaffinity(0, sizeof cores, &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
        return true;
    }
    char *end;
    long number = strtol(setting, &end, 10);
    if (*end || number < 1 || number > MOST_THREADS)
        return FAIL_USAGE(error, "KERNHONE_THREADS is '%s'; give a number from 1 to %d", setting,
                          MOST_THREADS);
    *count = (unsigned)number;
    return true;
}

static bool start(struct engine *engine, struct error *error) {
    unsigned thread_count;
    if (!choose_thread_count(&thread_count, error)) return false;
    pool_open(&engine->pool, thread_count);
    engine->vector_steps = choose_vector_steps(engine->arch->rules.wave_size, error);
    if (!engine->vector_steps || !allocations_open(&engine->allocations, error)) return false;

    engine->workers = (struct worker **)calloc(thread_count, sizeof *engine->workers);
    engine->launch_memory =
        allocations_add(&engine->allocations, sizeof *engine->launch_memory, ALLOCATION_CONSTANT);
    engine->grid_workspace =
        allocations_add(&engine->allocations, sizeof *engine->grid_workspace, ALLOCATION_VARIABLE);
    return (engine->workers && engine->launch_memory && engine->grid_workspace) ||
           FAIL_NO_MEMORY(error);
}

struct engine *engine_open(const struct arch *arch, struct recorder *recorder,
                           struct error *error) {
    struct engine *engine = malloc(sizeof *engine);
    if (!engine) {
        error_set(error, "out of memory");
        return NULL;
    }
    *engine =
        (struct engine){.lock = PTHREAD_MUTEX_INITIALIZER, .arch = arch, .recorder = recorder};
    if (start(engine, error)) return engine;
    engine_close(engine);
    return NULL;
}

void engine_close(struct engine *engine) {
    if (!engine) return;
    for (unsigned index = 0; engine->workers && index < engine->pool.size; index++)
        worker_free(engine->workers[index]);
    free((void *)engine->workers);
    pool_close(&engine->pool);
    ARRAY_EACH (module, &engine->modules) module_free(*module);
    ARRAY_FREE(&engine->modules);
    allocations_close(&engine->allocations);
    free(engine);
}

void engine_announce(const struct engine *engine, struct allocation allocation, const char *name) {
    static const char *const kinds[] = {
        [ALLOCATION_DEVICE] = "device",     [ALLOCATION_MANAGED] = "managed",
        [ALLOCATION_PINNED] = "pinned",     [ALLOCATION_REGISTERED] = "pinned",
        [ALLOCATION_VARIABLE] = "variable", [ALLOCATION_CONSTANT] = "variable",
        [ALLOCATION_HEAP] = "device",
    };
    live_add(engine->recorder, (uintptr_t)allocation.base, allocation.size, kinds[allocation.kind],
             name);
}

void *engine_allocate(struct engine *engine, size_t size, enum allocation_kind kind) {
    pthread_mutex_lock(&engine->lock);
    void *base = allocations_add(&engine->allocations, size, kind);
    if (base) engine_announce(engine, (struct allocation){base, size, kind, false}, NULL);
    pthread_mutex_unlock(&engine->lock);
    return base;
}

bool engine_register(struct engine *engine, void *base, size_t size, enum allocation_kind kind) {
    pthread_mutex_lock(&engine->lock);
    bool done = allocations_register(&engine->allocations, base, size, kind);
    if (done) engine_announce(engine, (struct allocation){base, size, kind, false}, NULL);
    pthread_mutex_unlock(&engine->lock);
    return done;
}

bool engine_free(struct engine *engine, void *base) {
    pthread_mutex_lock(&engine->lock);
    bool done = allocations_remove(&engine->allocations, base);
    if (done) live_remove(engine->recorder, (uintptr_t)base, 1);
    pthread_mutex_unlock(&engine->lock);
    return done;
}

bool engine_find_allocation(struct engine *engine, const void *address,
                            struct allocation *allocation) {
    pthread_mutex_lock(&engine->lock);
    const struct allocation *found = allocations_find(&engine->allocations, (uintptr_t)address);
    if (found) *allocation = *found;
    pthread_mutex_unlock(&engine->lock);
    return found;
}
