#include "collect/probes/kernels.h"

#include <pthread.h>
#include <string.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"

struct owned_module {
    struct module module;
    struct arena arena;
    ARRAY(const void *) handles;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map modules, kernels;

// When memory runs out, a kernel stays unknown, and is listed as such if it is launched.
static struct owned_module *module_of(void *handle) {
    struct owned_module *owned = map_get(&modules, (uintptr_t)handle);
    if (owned || !(owned = calloc(1, sizeof *owned))) return owned;
    owned->module.handle = handle;
    if (map_put(&modules, (uintptr_t)handle, owned)) return owned;
    free(owned);
    return NULL;
}

void kernels_add_module(void *handle, const struct image_wrapper *wrapper) {
    pthread_mutex_lock(&lock);
    struct owned_module *owned = module_of(handle);
    if (owned) owned->module.wrapper = wrapper;
    pthread_mutex_unlock(&lock);
}

void kernels_set_saved_code(void *handle, uint64_t code) {
    pthread_mutex_lock(&lock);
    struct owned_module *owned = module_of(handle);
    if (owned) owned->module.saved_code = code;
    pthread_mutex_unlock(&lock);
}

void kernels_add_variable(void *module, const void *address, const char *name) {
    pthread_mutex_lock(&lock);
    struct owned_module *owned = module_of(module);
    struct variable *variable = owned ? ARENA_NEW(&owned->arena, struct variable, 1) : NULL;
    if (variable) {
        *variable = (struct variable){address, name, owned->module.variables};
        owned->module.variables = variable;
    }
    pthread_mutex_unlock(&lock);
}

static void put(struct owned_module *owned, const void *handle, struct kernel *kernel) {
    if (ARRAY_PUSH(&owned->handles, handle)) map_put(&kernels, (uintptr_t)handle, kernel);
}

// Every source that uses a template's kernel registers it, and the runtimes keep the first. But the
// handle of a loaded kernel is used again once its context is gone.
static bool stays(const struct kernel *known, const void *module, const char *symbol) {
    return known && (known->module->wrapper ||
                     (known->module->handle == module && strcmp(known->symbol, symbol) == 0));
}

void kernels_add(void *module, const void *handle, const char *symbol, bool library_unwanted) {
    pthread_mutex_lock(&lock);
    struct owned_module *owned =
        stays(map_get(&kernels, (uintptr_t)handle), module, symbol) ? NULL : module_of(module);
    struct kernel *kernel = owned ? ARENA_NEW(&owned->arena, struct kernel, 1) : NULL;
    if (kernel && (owned->module.wrapper || (symbol = arena_string(&owned->arena, symbol)))) {
        *kernel = (struct kernel){handle, symbol, &owned->module, library_unwanted};
        put(owned, handle, kernel);
    }
    pthread_mutex_unlock(&lock);
}

void kernels_add_alias(const void *alias, const void *handle) {
    pthread_mutex_lock(&lock);
    struct kernel *kernel = map_get(&kernels, (uintptr_t)handle);
    if (kernel && !map_get(&kernels, (uintptr_t)alias))
        put((struct owned_module *)kernel->module, alias, kernel);
    pthread_mutex_unlock(&lock);
}

void kernels_remove_module(void *module) {
    pthread_mutex_lock(&lock);
    struct owned_module *owned = map_remove(&modules, (uintptr_t)module);
    if (owned) {
        ARRAY_EACH (handle, &owned->handles) map_remove(&kernels, (uintptr_t)*handle);
        ARRAY_FREE(&owned->handles);
        code_object_free(&owned->module.code);
        arena_release(&owned->arena);
        free(owned);
    }
    pthread_mutex_unlock(&lock);
}

const struct kernel *kernels_find(const void *handle) {
    pthread_mutex_lock(&lock);
    const struct kernel *kernel = map_get(&kernels, (uintptr_t)handle);
    pthread_mutex_unlock(&lock);
    return kernel;
}
