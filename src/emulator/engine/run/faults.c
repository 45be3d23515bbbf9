// Raises faults, and puts them into words.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/demangle.h"
#include "device_ir/ir.h"
#include "device_ir/sites.h"
#include "emulator/engine/run/worker.h"

#define NO_THREAD UINT32_MAX

enum { NULL_PAGE_BYTES = 1 << 16 };

void worker_fault(struct worker *worker, uint64_t block, enum fault_kind kind, const char *what) {
    worker->fault = (struct fault){.kind = kind, .block = block, .thread = NO_THREAD};
    snprintf(worker->fault.what, sizeof worker->fault.what, "%s", what);
    atomic_uint_fast64_t *first = &worker->grid->first_faulty_block;
    for (uint_fast64_t seen = atomic_load(first);
         block < seen && !atomic_compare_exchange_weak(first, &seen, block);) {
    }
}

const struct instruction *warp_fault(struct warp *warp, const struct instruction *instruction,
                                     unsigned lane, enum fault_kind kind, const char *format, ...) {
    struct fault *fault = &warp->worker->fault;
    worker_fault(warp->worker, warp->block->number, kind, "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->what, sizeof fault->what, format, arguments);
    va_end(arguments);

    fault->thread = warp->index * warp->lanes + lane;
    fault->places[0] = instruction;
    const struct frame *frame = warp->frame;
    for (size_t depth = 1; frame && depth < FAULT_CALL_DEPTH; depth++, frame = frame->caller)
        fault->places[depth] = frame->call;
    warp->pause = PAUSE_FAULT;
    return NULL;
}

// Bad addresses ------------------------------------------------------------------------------

// False if the bytes lie inside.
static bool describe_overrun(struct text *text, uint64_t address, size_t bytes, uint64_t start,
                             uint64_t size) {
    if (address < start)
        text_format(text, "%llu bytes before", (unsigned long long)(start - address));
    else if (address == start + size)
        text_add(text, "just past the end of");
    else if (address > start + size)
        text_format(text, "%llu bytes past the end of",
                    (unsigned long long)(address - start - size));
    else if (address + bytes > start + size)
        text_add(text, "across the end of");
    else
        return false;
    return true;
}

static bool describe_shared(struct text *text, const struct grid *grid, uint32_t offset,
                            size_t bytes) {
    const struct kernel *kernel = grid->kernel;
    size_t region = offset / SHARED_REGION_BYTES, size = grid->launch->dynamic_shared_bytes;
    if (region == DYNAMIC_SHARED_REGION) {
        if (!describe_overrun(text, offset, bytes, shared_region_start(region), size)) return false;
        text_format(text, " the %zu bytes of dynamic shared memory that the launch asked for",
                    size);
        return true;
    }
    if (region - FIRST_STATIC_REGION >= kernel->shared_arrays.count) {
        text_add(text, "outside every shared array");
        return true;
    }
    const struct shared_array *array = &kernel->shared_arrays.items[region - FIRST_STATIC_REGION];
    if (!describe_overrun(text, offset, bytes, shared_region_start(region), array->size))
        return false;
    struct arena arena = {0};
    const char *name = demangle(&arena, ir_name(array->variable));
    const char *last_part = name ? strrchr(name, ':') : NULL;
    text_format(text, " the shared array '%s' (%u bytes)",
                last_part ? last_part + 1
                : name    ? name
                          : "",
                array->size);
    arena_release(&arena);
    return true;
}

static bool describe_global(struct text *text, const struct grid *grid, enum access access,
                            uint64_t address, size_t bytes) {
    static const char *const kinds[] = {
        [ALLOCATION_DEVICE] = "a device allocation",
        [ALLOCATION_MANAGED] = "a managed allocation",
        [ALLOCATION_PINNED] = "a pinned allocation",
        [ALLOCATION_REGISTERED] = "registered host memory",
        [ALLOCATION_VARIABLE] = "a device variable",
        [ALLOCATION_CONSTANT] = "a constant",
        [ALLOCATION_HEAP] = "a heap allocation",
    };
    const struct allocation *near = allocations_nearest(&grid->engine->allocations, address);
    if (address < NULL_PAGE_BYTES) {
        text_add(text, "through a null pointer");
    } else if (!near) {
        text_add(text, "outside every allocation; if it is host memory, copy it to the device");
    } else {
        bool outside = describe_overrun(text, address, bytes, (uintptr_t)near->base, near->size);
        bool forbidden = near->kind == ALLOCATION_CONSTANT && access != ACCESS_LOAD;
        if (!outside && !near->freed && !forbidden) return false;
        if (!outside) text_add(text, near->freed ? "a use after free, inside" : "inside");
        text_format(text, " %s of %zu bytes%s", kinds[near->kind], near->size,
                    near->freed             ? " that has been freed"
                    : forbidden && !outside ? ", which is read-only"
                                            : "");
    }
    return true;
}

const struct instruction *fault_at_address(struct warp *warp, const struct instruction *instruction,
                                           unsigned lane, enum access access, uint64_t address,
                                           size_t bytes) {
    const struct grid *grid = warp->worker->grid;
    struct text where = {0};
    char at[48] = "";
    bool illegal;
    if (address - SHARED_WINDOW < WINDOW_BYTES) {
        illegal = describe_shared(&where, grid, (uint32_t)address, bytes);
    } else if (address - LOCAL_WINDOW < WINDOW_BYTES) {
        illegal = describe_overrun(&where, (uint32_t)address, bytes, LOCAL_START,
                                   warp->frame->local_end - LOCAL_START);
        text_add(&where, " the thread's local memory");
    } else {
        snprintf(at, sizeof at, " at 0x%llx", (unsigned long long)address);
        illegal = describe_global(&where, grid, access, address, bytes);
    }
    const char *what = access == ACCESS_ATOMIC ? "atomic operation" : access_name(access);
    if (illegal) {
        warp_fault(warp, instruction, lane, FAULT_ILLEGAL_ADDRESS, "illegal %s of %zu byte%s%s: %s",
                   what, bytes, bytes == 1 ? "" : "s", at, text_string(&where));
    } else {
        unsigned alignment = grid->program->sites[instruction->immediate].alignment;
        warp_fault(warp, instruction, lane, FAULT_MISALIGNED_ADDRESS,
                   "misaligned %s of %zu bytes%s: the address is %u past a multiple of %u", what,
                   bytes, at, (unsigned)(address % alignment), alignment);
    }
    text_free(&where);
    return NULL;
}

// The message --------------------------------------------------------------------------------

static struct source_line line_of(const struct grid *grid, const struct fault *fault,
                                  struct arena *arena) {
    struct source_line best = {0};
    for (size_t depth = 0; depth < FAULT_CALL_DEPTH && fault->places[depth]; depth++) {
        const void *origin =
            grid->program->origins[fault->places[depth] - grid->program->instructions];
        struct source_line line = device_ir_source_line((LLVMValueRef)origin, arena);
        if (line.file && !line.in_vendor_header) return line;
        if (!best.file) best = line;
    }
    return best;
}

static void add_position(struct text *text, const char *name, uint64_t number,
                         const uint32_t sizes[3]) {
    text_format(text, ", %s (%u, %u, %u)", name, (unsigned)(number % sizes[0]),
                (unsigned)(number / sizes[0] % sizes[1]), (unsigned)(number / sizes[0] / sizes[1]));
}

void fault_describe(const struct grid *grid, const struct fault *fault, struct error *error) {
    struct arena arena = {0};
    struct text text = {0};
    struct source_line line = line_of(grid, fault, &arena);
    if (line.file) text_format(&text, "%s:%u:%u: ", line.file, line.line, line.column);
    const char *name = demangle(&arena, grid->kernel->public.name);
    text_format(&text, "%s\n  in kernel %.600s", fault->what,
                name ? name : grid->kernel->public.name);
    add_position(&text, "block", fault->block, grid->launch->grid);
    if (fault->thread != NO_THREAD)
        add_position(&text, "thread", fault->thread, grid->launch->block);
    error_set(error, "%s", text.failed ? fault->what : text_string(&text));
    text_free(&text);
    arena_release(&arena);
}
