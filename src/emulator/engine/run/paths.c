// Which lanes of a warp run next, and calls.
#include <stdlib.h>
#include <string.h>

#include "emulator/engine/run/steps.h"
#include "emulator/engine/run/worker.h"

#define NO_LIMIT ((const struct instruction *)UINTPTR_MAX)

void warp_park(struct warp *warp, const struct instruction *next, uint64_t lanes,
               enum path_state state) {
    struct path *path = warp->paths, *end = path + warp->path_count;
    while (path < end && (path->next != next || path->frame != warp->frame || path->state != state))
        path++;
    if (path < end)
        path->lanes |= lanes;
    else
        warp->paths[warp->path_count++] = (struct path){next, warp->frame, lanes, state};
}

static bool is_behind(const struct path *path, const struct path *other) {
    return path->frame->depth != other->frame->depth ? path->frame->depth > other->frame->depth
                                                     : path->next < other->next;
}

static void use_frame(struct warp *warp, struct frame *frame) {
    warp->frame = frame;
    warp->areas[AREA_FRAME] = frame->registers;
}

const struct instruction *warp_resume(struct warp *warp) {
    struct path *end = warp->paths + warp->path_count, *last = NULL;
    for (struct path *path = warp->paths; path < end; path++)
        if (path->state == PATH_READY && (!last || is_behind(path, last))) last = path;
    if (!last) return NULL;

    const struct instruction *next = last->next;
    use_frame(warp, last->frame);
    warp->mask = 0;
    warp->limit = NO_LIMIT;
    for (struct path *path = warp->paths; path < end;) {
        bool rival = path->state == PATH_READY && path->frame == warp->frame;
        if (rival && path->next == next) {
            warp->mask |= path->lanes;
            *path = *--end;
            continue;
        }
        if (rival && path->next < warp->limit) warp->limit = path->next;
        path++;
    }
    warp->path_count = (unsigned)(end - warp->paths);
    return next;
}

bool warp_wake(struct warp *warp, enum path_state state) {
    bool any = false;
    for (struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->state != state) continue;
        path->state = PATH_READY;
        any = true;
    }
    return any;
}

const struct instruction *warp_pause(struct warp *warp, const struct instruction *next,
                                     enum path_state state, enum pause pause) {
    warp_park(warp, next, warp->mask, state);
    warp->pause = pause;
    return NULL;
}

// Calls --------------------------------------------------------------------------------------

static bool reserve_local(struct warp *warp, uint32_t bytes) {
    if (bytes <= warp->local_capacity) return true;
    size_t capacity = bytes > 2 * warp->local_capacity ? bytes : 2 * warp->local_capacity;
    char *grown = aligned_alloc(REGISTER_ALIGNMENT, capacity * warp->lanes);
    if (!grown) return false;
    if (warp->local) memcpy(grown, warp->local, (size_t)warp->local_capacity * warp->lanes);
    free(warp->local);
    warp->local = grown;
    warp->local_capacity = (uint32_t)capacity;
    return true;
}

// What a thread finds in memory that it has not written must not depend on who ran before it.
static void clear_local(const struct warp *warp, uint32_t start, uint32_t end) {
    if (start == end) return;
    if (warp->mask == warp->live) {
        memset(local_byte(warp, warp->lanes, 0, start), 0, (size_t)(end - start) * warp->lanes);
        return;
    }
    for (uint32_t offset = start; offset < end; offset += 4)
        EACH_LANE (lane, warp->mask) memset(local_byte(warp, warp->lanes, lane, offset), 0, 4);
}

static struct frame **free_frames(const struct warp *warp, const struct function *function) {
    return &warp->worker->free_frames[function - warp->worker->grid->program->functions];
}

static struct frame *take_frame(const struct warp *warp, const struct function *function) {
    struct frame **list = free_frames(warp, function), *frame = *list;
    if (frame) {
        *list = frame->caller;
        return frame;
    }
    size_t words = (size_t)(function->narrow_count + 2 * function->wide_count) * warp->lanes;
    return worker_allocate(warp->worker, sizeof *frame + words * sizeof(uint32_t));
}

const struct instruction *warp_enter(struct warp *warp, const struct function *function,
                                     const struct instruction *call) {
    const struct instruction *entry = warp->worker->grid->program->instructions + function->entry;
    const struct instruction *place = call ? call : entry;
    struct frame *caller = call ? warp->frame : NULL;
    uint32_t depth = caller ? caller->depth + 1 : 0,
             below = caller ? caller->local_end : LOCAL_START;
    uint32_t start = (below + function->local_alignment - 1) & -function->local_alignment;
    uint64_t end = (uint64_t)start + function->local_bytes;
    unsigned lane = first_lane(warp->mask);
    if (depth > MOST_NESTED_CALLS)
        return warp_fault(warp, place, lane, FAULT_STACK_OVERFLOW,
                          "stack overflow: calls are nested more than %d deep", MOST_NESTED_CALLS);
    if (end - LOCAL_START > MOST_LOCAL_BYTES)
        return warp_fault(warp, place, lane, FAULT_STACK_OVERFLOW,
                          "stack overflow: the thread needs more than %d KiB of local memory",
                          MOST_LOCAL_BYTES / 1024);

    struct frame *frame = take_frame(warp, function);
    if (!frame || !reserve_local(warp, (uint32_t)end - LOCAL_START))
        return warp_fault(warp, place, lane, FAULT_OUT_OF_MEMORY, "out of memory");
    clear_local(warp, below, (uint32_t)end);
    *frame = (struct frame){caller, call, function, warp->mask, depth, start, (uint32_t)end};
    use_frame(warp, frame);
    warp->limit = NO_LIMIT;
    return entry;
}

// The running lanes leave their frame, and are in its caller's.
static void leave_frame(struct warp *warp) {
    struct frame *frame = warp->frame;
    warp->frame = frame->caller;
    frame->lanes &= ~warp->mask;
    if (frame->lanes) return;
    struct frame **list = free_frames(warp, frame->function);
    frame->caller = *list;
    *list = frame;
}

const struct instruction *step_call(struct warp *warp, const struct instruction *instruction) {
    return warp_enter(warp, &warp->worker->grid->program->functions[instruction->immediate],
                      instruction);
}

// The lanes that point where the first does go in; the others come back to this instruction.
const struct instruction *step_call_indirect(struct warp *warp,
                                             const struct instruction *instruction) {
    const uint64_t *pointers = register_at(warp, instruction->operands[0]);
    unsigned first = first_lane(warp->mask);
    const struct program *program = warp->worker->grid->program;
    const struct function *callee = program->functions + 1;
    const struct function *end = program->functions + program->function_count;
    while (callee < end && callee->address != pointers[first]) callee++;
    if (callee == end)
        return warp_fault(warp, instruction, first, FAULT_ILLEGAL_ADDRESS,
                          "call through the pointer %#llx, which is not a device function",
                          (unsigned long long)pointers[first]);
    if (callee->signature != instruction->signature)
        return warp_fault(
            warp, instruction, first, FAULT_UNSUPPORTED,
            "the emulator does not support calling a function as one of another type");

    uint64_t others = 0;
    EACH_LANE (lane, warp->mask) others |= (uint64_t)(pointers[lane] != pointers[first]) << lane;
    if (others) warp_park(warp, instruction, others, PATH_READY);
    warp->mask &= ~others;
    return warp_enter(warp, callee, instruction);
}

const struct instruction *step_return(struct warp *warp, const struct instruction *instruction) {
    (void)instruction;
    const struct instruction *next = warp->frame->call + 1;
    leave_frame(warp);
    warp_park(warp, next, warp->mask, PATH_READY);
    return warp_resume(warp);
}

const struct instruction *step_exit(struct warp *warp, const struct instruction *instruction) {
    (void)instruction;
    while (warp->frame) leave_frame(warp);
    warp->live &= ~warp->mask;
    if (!warp->live) return NULL;
    warp_meet(warp);
    return warp_resume(warp);
}
