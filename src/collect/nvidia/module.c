#include "collect/nvidia/module.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"
#include "run/line_table.h"

// callbacks.cu, built both ways for every architecture that nvcc knows.
#define EMBED(name)                                                                                \
    __asm__(".section .rodata\n.balign 64\n" #name ":\n.incbin \"" CALLBACKS_FOLDER "/" #name      \
            ".fatbin\"\n.previous");                                                               \
    extern const char(name)[] __attribute__((visibility("hidden")))
EMBED(counting_callbacks);
EMBED(planned_callbacks);

// Accesses to other blocks' shared memory are left out: with their hook beside the others, a kernel
// that loads through a generic pointer faults (Sanitizer API 13.0).
static const struct {
    Sanitizer_InstructionId instruction;
    const char *callback;
} hooks[] = {
    {SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, "kernhone_global"},
    {SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, "kernhone_shared"},
    {SANITIZER_INSTRUCTION_LOCAL_MEMORY_ACCESS, "kernhone_local"},
    {SANITIZER_INSTRUCTION_MEMCPY_ASYNC, "kernhone_async_copy"},
    {SANITIZER_INSTRUCTION_MATRIX_MEMORY_ACCESS, "kernhone_matrix"},
    {SANITIZER_INSTRUCTION_BULK_COPY_GLOBAL_TO_SHARED, "kernhone_bulk_load"},
    {SANITIZER_INSTRUCTION_BULK_COPY_SHARED_TO_GLOBAL, "kernhone_bulk_store"},
    {SANITIZER_INSTRUCTION_BULK_REDUCTION_SHARED_TO_GLOBAL, "kernhone_bulk_reduce"},
};

struct code_range {
    _Atomic uint64_t start, size;  // 0 until the driver has placed the function
    ARRAY(struct heat_span) scope; // from its start
};

struct module {
    atomic_size_t holders;
    CUmodule handle;
    struct arena arena;
    struct cubin cubin;
    uint64_t code;
    const char *obstacle;
    bool library_wanted;
    struct map functions;      // hash of the symbol to cubin_function
    struct code_range *ranges; // one for each function
    ARRAY(const struct cubin_function *) callees;
    uint32_t callee_site_bound, callee_unhooked;
};

const char *sanitizer_describe(SanitizerResult result) {
    const char *description = NULL;
    sanitizerGetResultString(result, &description);
    return description ? description : "an unknown error";
}

const char *module_load_callbacks(CUcontext context, bool planned) {
    SanitizerResult result =
        sanitizerAddPatches(planned ? planned_callbacks : counting_callbacks, context);
    return result == SANITIZER_SUCCESS ? NULL : sanitizer_describe(result);
}

static void patch(struct module *module) {
    SanitizerResult result = SANITIZER_SUCCESS;
    for (size_t at = 0; at < COUNT_OF(hooks) && result == SANITIZER_SUCCESS; at++)
        result =
            sanitizerPatchInstructions(hooks[at].instruction, module->handle, hooks[at].callback);
    if (result == SANITIZER_SUCCESS) result = sanitizerPatchModule(module->handle);
    if (result == SANITIZER_SUCCESS) {
        module->obstacle = NULL;
        return;
    }
    const char *reason = arena_format(&module->arena, "the Sanitizer API could not patch it (%s)",
                                      sanitizer_describe(result));
    if (reason) module->obstacle = reason;
}

// Gives false when memory runs out.
static bool index_functions(struct module *module) {
    const struct cubin *cubin = &module->cubin;
    module->ranges = ARENA_NEW(&module->arena, struct code_range, cubin->function_count);
    for (size_t at = 0; at < cubin->function_count; at++) {
        struct cubin_function *function = &cubin->functions[at];
        if (!map_put(&module->functions, hash_string(0, function->symbol), function)) return false;
        if (function->is_kernel) continue;
        if (!ARRAY_PUSH(&module->callees, function)) return false;
        module->callee_site_bound += function->site_bound;
        module->callee_unhooked |= function->unhooked;
    }
    return module->ranges;
}

static bool has_wanted_kernel(struct recorder *recorder, const struct cubin *cubin) {
    for (size_t at = 0; at < cubin->function_count; at++)
        if (recorder_wants_kernel(recorder, cubin->functions[at].symbol)) return true;
    return false;
}

static bool mark_scope(struct recorder *recorder, const struct line_table *lines,
                       const struct cubin_function *function, struct code_range *range) {
    for (uint32_t offset = 0; offset < function->size; offset += INSTRUCTION_BYTES) {
        struct source_line source;
        if (!line_table_find(lines, function->symbol, offset, &source) ||
            !recorder_wants_line(recorder, source.file, source.line))
            continue;
        struct heat_span *last =
            range->scope.count ? &range->scope.items[range->scope.count - 1] : NULL;
        if (last && last->base + last->size == offset)
            last->size += INSTRUCTION_BYTES;
        else if (!ARRAY_PUSH(&range->scope, (struct heat_span){offset, INSTRUCTION_BYTES, 1}))
            return false;
    }
    return true;
}

static void find_scope(struct recorder *recorder, struct module *module,
                       const Sanitizer_ResourceModuleData *loaded) {
    struct line_table *lines = line_table_read(loaded->pCubin, loaded->cubinSize);
    bool marked = lines;
    for (size_t at = 0; marked && at < module->cubin.function_count; at++)
        marked = mark_scope(recorder, lines, &module->cubin.functions[at], &module->ranges[at]);
    if (!marked) module->obstacle = "its line table could not be read for --scope";
    line_table_free(lines);
}

struct module *module_open(struct recorder *recorder, const Sanitizer_ResourceModuleData *loaded,
                           bool library_wanted, bool may_patch) {
    struct module *module = calloc(1, sizeof *module);
    if (!module) return NULL;
    module->holders = 1;
    module->handle = loaded->module;
    module->library_wanted = library_wanted;
    module->obstacle = "its module was not patched";
    if (!cubin_read(loaded->pCubin, loaded->cubinSize, &module->arena, &module->cubin) ||
        !index_functions(module)) {
        module->obstacle = "its module's machine code could not be read";
    } else if (library_wanted && has_wanted_kernel(recorder, &module->cubin)) {
        bool has_lines = module->cubin.has_lines;
        if (may_patch) patch(module);
        if (has_lines || recorder_order(recorder)->subject == SUBJECT_SOURCE)
            module->code = recorder_code(recorder, loaded->pCubin, loaded->cubinSize);
        if (has_lines && recorder_has_scope(recorder)) find_scope(recorder, module, loaded);
    }
    return module;
}

bool module_is_in_unwanted_library(const struct module *module) {
    return module && !module->library_wanted;
}

uint64_t module_code(const struct module *module) {
    return module ? module->code : 0;
}

void module_retain(struct module *module) {
    module->holders++;
}

void module_release(struct module *module) {
    if (!module || --module->holders) return;
    for (size_t at = 0; module->ranges && at < module->cubin.function_count; at++)
        ARRAY_FREE(&module->ranges[at].scope);
    map_free(&module->functions);
    ARRAY_FREE(&module->callees);
    arena_release(&module->arena);
    free(module);
}

static struct code_range *range_of(const struct module *module,
                                   const struct cubin_function *function) {
    return &module->ranges[function - module->cubin.functions];
}

// Threads that race here find the same answer.
static bool place(struct module *module, const struct cubin_function *function) {
    struct code_range *range = range_of(module, function);
    uint64_t start, size;
    if (!range->size && sanitizerGetFunctionPcAndSize(module->handle, function->symbol, &start,
                                                      &size) == SANITIZER_SUCCESS) {
        range->start = start;
        range->size = size;
    }
    return range->size;
}

struct kernel_facts module_prepare_kernel(struct module *module, const char *symbol) {
    if (module->obstacle) return (struct kernel_facts){.obstacle = module->obstacle};
    const struct cubin_function *kernel = map_get(&module->functions, hash_string(0, symbol));
    bool first_launch = kernel && !range_of(module, kernel)->size;
    if (!kernel || !place(module, kernel))
        return (struct kernel_facts){.obstacle = "its code was not found in its module"};
    if (first_launch)
        ARRAY_EACH (callee, &module->callees) place(module, *callee);
    return (struct kernel_facts){
        .module = module,
        .function = kernel,
        .site_bound = kernel->site_bound + module->callee_site_bound,
        .unhooked = kernel->unhooked | module->callee_unhooked,
    };
}

static int compare_spans(const void *left, const void *right) {
    return COMPARE(((const struct heat_span *)left)->base, ((const struct heat_span *)right)->base);
}

size_t module_scope(const struct module *module, const struct cubin_function *kernel,
                    struct heat_span *spans) {
    size_t count = 0;
    for (size_t at = 0; at <= module->callees.count; at++) {
        const struct code_range *range =
            range_of(module, at ? module->callees.items[at - 1] : kernel);
        ARRAY_EACH (span, &range->scope) {
            if (spans) spans[count] = (struct heat_span){range->start + span->base, span->size, 1};
            count++;
        }
    }
    if (spans) qsort(spans, count, sizeof *spans, compare_spans);
    return count;
}

static bool contains(const struct module *module, const struct cubin_function *function,
                     uint64_t pc) {
    const struct code_range *range = range_of(module, function);
    return pc - range->start < range->size;
}

bool module_locate(const struct module *module, const struct cubin_function *kernel, uint64_t pc,
                   struct site *site) {
    const struct cubin_function *function = contains(module, kernel, pc) ? kernel : NULL;
    for (size_t at = 0; !function && at < module->callees.count; at++)
        if (contains(module, module->callees.items[at], pc)) function = module->callees.items[at];
    // The driver's own routines, such as malloc, lie in no function of the module.
    site->function = function ? function->symbol : "(driver)";
    site->offset = (uint32_t)(function ? pc - range_of(module, function)->start : pc);
    site->code = function ? module->code : 0;
    if (site->kind.space != SPACE_SHARED || site->kind.access != ACCESS_ATOMIC) return true;
    bool is_increment = false;
    for (size_t at = 0; function && at < function->increment_count; at++)
        is_increment |= function->increments[at] == site->offset;
    return is_increment == (site->kind.operation == OPERATION_INCREMENT);
}
