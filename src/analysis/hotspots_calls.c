#include "analysis/hotspots_calls.h"

#include <string.h>

#include "base/hash.h"

#define LEAST_PERCENT 1.0 // of a branch in calls[]

struct call {
    struct call *caller;
    const struct spot *function;
    bool is_inlined;
    size_t depth;
    uint64_t self, total;
    struct call *first_callee, *next; // of the branches that are shown, hottest first
};

struct tree {
    const struct cpu_profile *profile;
    struct arena arena;
    struct map by_key, names;
    ARRAY(struct call *) calls; // callers first, until they are sorted
    struct call root;
};

static struct call *find_call(struct tree *tree, struct call *caller, const struct spot *function,
                              bool is_inlined) {
    if (function == caller->function && strcmp(function->name, KERNEL_NAME) == 0) return caller;
    uint64_t key = hash_string((uintptr_t)caller, function->name);
    struct call *call = map_get(&tree->by_key, key);
    if (call) return call;
    call = ARENA_NEW(&tree->arena, struct call, 1);
    if (!call || !map_put(&tree->by_key, key, call) || !ARRAY_PUSH(&tree->calls, call)) return NULL;
    *call = (struct call){.caller = caller,
                          .function = function,
                          .is_inlined = is_inlined,
                          .depth = caller->depth + 1};
    return call;
}

static bool grow(struct tree *tree) {
    struct call **ends = ARENA_NEW(&tree->arena, struct call *, tree->profile->stacks.count + 1);
    if (!ends) return false;
    ARRAY_EACH (item, &tree->profile->stacks) {
        const struct cpu_stack *stack = *item;
        struct call *call = stack->caller ? ends[stack->caller->index] : &tree->root;
        ARRAY_EACH (frame, &stack->place->frames)
            if (!(call =
                      find_call(tree, call, frame->function, frame > stack->place->frames.items)))
                return false;
        call->self += stack->samples;
        ends[stack->index] = call;
    }
    for (size_t at = tree->calls.count; at--;) {
        struct call *call = tree->calls.items[at];
        call->total += call->self;
        call->caller->total += call->total;
    }
    return true;
}

// Any order that does not change from one report to the next.
static int by_names(const struct call *a, const struct call *b) {
    if (a->depth != b->depth) return COMPARE(a->depth, b->depth);
    while (a->caller != b->caller) {
        a = a->caller;
        b = b->caller;
    }
    return strcmp(a->function->name, b->function->name);
}

static int by_total(const void *left, const void *right) {
    const struct call *a = *(struct call *const *)left, *b = *(struct call *const *)right;
    return a->total != b->total ? COMPARE(b->total, a->total) : by_names(a, b);
}

static int by_self(const void *left, const void *right) {
    const struct call *a = *(struct call *const *)left, *b = *(struct call *const *)right;
    if (a->self != b->self) return COMPARE(b->self, a->self);
    return a->self ? by_names(a, b) : 0;
}

// One string for each function, shared by all the stacks that it is in.
static json_t *name_of(struct tree *tree, const struct spot *function) {
    json_t *name = map_get(&tree->names, (uintptr_t)function);
    if (name) return json_incref(name);
    name = document_text(function->name);
    return name && map_put(&tree->names, (uintptr_t)function, name) ? json_incref(name) : name;
}

static void describe_call(struct tree *tree, json_t *item, const struct call *call) {
    document_put_count(item, "depth", call->depth - 1);
    document_put(item, "name", name_of(tree, call->function));
    document_put_text(item, "kind", call->is_inlined ? "inlined" : call->function->kind);
    document_put_real(item, "self_percent", cpu_profile_percent(tree->profile, call->self));
    document_put_real(item, "total_percent", cpu_profile_percent(tree->profile, call->total));
}

static bool put_tree(struct tree *tree, json_t *list) {
    ARRAY(struct call *) shown = {0};
    bool listed = true;
    ARRAY_EACH (call, &tree->calls)
        if (cpu_profile_percent(tree->profile, (*call)->total) >= LEAST_PERCENT)
            listed &= ARRAY_PUSH(&shown, *call);
    ARRAY_SORT(&shown, by_total);
    for (size_t at = shown.count; at--;) {
        struct call *call = shown.items[at];
        call->next = call->caller->first_callee;
        call->caller->first_callee = call;
    }
    ARRAY_FREE(&shown);
    for (const struct call *call = tree->root.first_callee; call;) {
        describe_call(tree, document_append(list, json_object()), call);
        const struct call *after = call->first_callee;
        for (; !after && call; call = call->caller) after = call->next;
        call = after;
    }
    return listed;
}

static bool put_stacks(struct tree *tree, json_t *document, uint64_t top) {
    json_t *list = document_put(document, "stacks", json_array());
    ARRAY(const struct spot *) path = {0};
    size_t count = 0;
    bool listed = true;
    ARRAY_SORT(&tree->calls, by_self);
    ARRAY_EACH (item, &tree->calls) {
        const struct call *end = *item;
        if (!end->self) break;
        if (count++ >= top && top) continue;
        for (const struct call *call = end; call->caller; call = call->caller)
            listed &= ARRAY_PUSH(&path, call->function);
        json_t *stack = document_append(list, json_object());
        json_t *frames = document_put(stack, "frames", json_array());
        while (path.count) document_append(frames, name_of(tree, path.items[--path.count]));
        document_put_count(stack, "samples", end->self);
        document_put_real(stack, "self_percent", cpu_profile_percent(tree->profile, end->self));
    }
    document_put_count(document, "stack_count", count);
    ARRAY_FREE(&path);
    return listed;
}

void hotspots_put_calls(json_t *document, const struct cpu_profile *profile, uint64_t top) {
    struct tree tree = {.profile = profile};
    if (!grow(&tree) || !put_tree(&tree, document_put(document, "calls", json_array())) ||
        !put_stacks(&tree, document, top))
        run_mark_out_of_memory(profile->run);
    MAP_EACH (entry, &tree.names) json_decref(entry->value);
    map_free(&tree.names);
    map_free(&tree.by_key);
    ARRAY_FREE(&tree.calls);
    arena_release(&tree.arena);
}
