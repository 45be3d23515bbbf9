#include "validate/arrays.h"

#include <inttypes.h>
#include <string.h>

#include "base/demangle.h"

// Past this many, a pointer starts an array only in an allocation that has none. The nodes of a
// linked structure in a pool then stay together.
enum { MOST_ARRAYS = 4096 };

struct finder {
    struct arrays *arrays;
    const struct captured_launch *launch;
    const struct blob *marks;
    const struct rules *rules;
    struct arena *arena;
    bool *is_divided; // for each memory: it has an array
    bool failed;      // for want of memory
};

// How many arrays start at or below the address.
static size_t rank(const struct arrays *arrays, uint64_t address) {
    size_t low = 0, high = arrays->by_address.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (arrays->list.items[arrays->by_address.items[middle]].pointer <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct array *ranked(const struct arrays *arrays, size_t at) {
    return at < arrays->by_address.count ? &arrays->list.items[arrays->by_address.items[at]] : NULL;
}

const struct array *arrays_at(const struct arrays *arrays, uint64_t address) {
    size_t at = rank(arrays, address);
    const struct array *near[] = {ranked(arrays, at - 1), ranked(arrays, at)};
    for (size_t side = 0; side < COUNT_OF(near); side++) {
        int64_t offset = near[side] ? (int64_t)(address - near[side]->pointer) : 0;
        if (near[side] && offset >= near[side]->bounds.begin && offset < near[side]->bounds.end)
            return near[side];
    }
    return NULL;
}

// All but a type also cover what lies within the thing that they name.
static bool names(const struct naming *naming, const char *name) {
    size_t length = strlen(naming->name);
    return name && strncmp(name, naming->name, length) == 0 &&
           (!name[length] || (naming->kind != NAMING_TYPE && strchr(".[+", name[length])));
}

static void apply_namings(const struct rules *rules, struct array *array, const char *name,
                          const char *number) {
    for (struct naming *naming = rules->namings; naming < rules->namings + rules->naming_count;
         naming++) {
        if (!names(naming, name) && !names(naming, number)) continue;
        naming->was_used = true;
        array->is_scratch |= naming->kind == NAMING_SCRATCH;
        array->is_ignored |= naming->kind == NAMING_IGNORE;
        array->is_unpoisoned |= naming->kind == NAMING_NO_POISON;
        if (naming->kind == NAMING_TYPE)
            array->layout = naming->layout, array->type_source = "option";
    }
}

// Gives the array that starts at its pointer, which may be an older one; NO_ARRAY if none may.
static int add(struct finder *finder, struct array array, const char *number) {
    struct arrays *arrays = finder->arrays;
    const struct captured_memory *memory = capture_find_memory(finder->launch, array.pointer);
    size_t at = rank(arrays, array.pointer);
    struct array *below = ranked(arrays, at - 1);
    if (below && below->pointer == array.pointer) {
        if (!below->type_source && array.layout)
            below->layout = array.layout, below->type_source = array.type_source;
        apply_namings(finder->rules, below, array.name, number);
        return arrays->by_address.items[at - 1];
    }
    array.memory = (uint32_t)(memory - finder->launch->memories);
    if (arrays->list.count >= MOST_ARRAYS && finder->is_divided[array.memory]) return NO_ARRAY;
    if ((finder->failed |=
         !array.name || !ARRAY_RESERVE(&arrays->list, 1) || !ARRAY_RESERVE(&arrays->by_address, 1)))
        return NO_ARRAY;
    if (!array.layout) array.layout = layout_of_scalar(SCALAR_UNKNOWN), array.type_source = NULL;
    apply_namings(finder->rules, &array, array.name, number);

    struct array *above = ranked(arrays, at);
    below = ranked(arrays, at - 1);
    array.bounds = (struct bounds){(int64_t)(memory->base - array.pointer),
                                   (int64_t)(memory->base + memory->size - array.pointer)};
    if (below && below->memory == array.memory)
        below->bounds.end = (int64_t)(array.pointer - below->pointer), array.bounds.begin = 0;
    if (above && above->memory == array.memory)
        array.bounds.end = (int64_t)(above->pointer - array.pointer), above->bounds.begin = 0;
    finder->is_divided[array.memory] = true;
    int *place = arrays->by_address.items + at;
    memmove(place + 1, place, (arrays->by_address.count++ - at) * sizeof *place);
    *place = (int)arrays->list.count;
    return ARRAY_PUSH(&arrays->list, array) ? *place : NO_ARRAY;
}

// What follows the name of a value, for the pointer at this offset in it.
static const char *member_name(struct arena *arena, const struct field *field, uint64_t offset) {
    if (field->count == 1) return field->name;
    if (field->scalar == SCALAR_UNKNOWN) return arena_format(arena, "+%" PRIu64, offset);
    return arena_format(arena, "%s[%" PRIu64 "]", field->name, (offset - field->offset) / 8);
}

// The padding of a struct may hold what is left of an old pointer. Without the struct's type, one
// that leads into the midst of bytes that the kernel treats alike is taken for such.
static bool seems_stale(const struct finder *finder, uint64_t pointer) {
    const struct captured_memory *memory = capture_find_memory(finder->launch, pointer);
    uint8_t marks[2];
    struct error ignored;
    return finder->marks && pointer % 16 &&
           blob_read(&finder->marks[memory - finder->launch->memories],
                     (int64_t)(pointer - memory->base) - 1, marks, 2, &ignored) &&
           marks[0] == marks[1];
}

static void add_parameter(struct finder *finder, uint32_t index, const struct typed *typed) {
    struct arena *arena = finder->arena;
    struct parameter_place place = finder->launch->parameters[index];
    const struct field whole = {"", 0, place.size, SCALAR_UNKNOWN, NULL};
    const char *own_number = arena_format(arena, "%" PRIu32, index);
    // A type may be given for any parameter, though only an array's matters.
    apply_namings(finder->rules, &(struct array){0}, typed->name, own_number);
    for (uint64_t at = -(uint64_t)place.offset % 8, pointer; own_number && at + 8 <= place.size;
         at += 8) {
        memcpy(&pointer, finder->launch->arguments + place.offset + at, sizeof pointer);
        const struct field *field =
            typed->layout ? layout_field_at(typed->layout, (int64_t)at) : &whole;
        if (!field || !field_may_hold_pointers(field) ||
            !capture_find_memory(finder->launch, pointer))
            continue;
        bool is_alone = place.size == 8 && !*field->name;
        if (!is_alone && field->scalar == SCALAR_UNKNOWN && seems_stale(finder, pointer)) continue;
        const char *member = is_alone ? "" : member_name(arena, field, at);
        struct root root = {
            .name = member ? arena_format(arena, "%s%s", typed->name ?: own_number, member) : NULL,
            .number = is_alone ? own_number : arena_format(arena, "%s+%" PRIu64, own_number, at),
            .is_named = typed->name};
        root.array = add(finder,
                         (struct array){.name = root.name,
                                        .layout = field->target,
                                        .type_source = typed->source,
                                        .pointer = pointer,
                                        .argument = (int)index,
                                        .parent = NO_ARRAY},
                         root.number);
        if (root.array != NO_ARRAY) finder->failed |= !ARRAY_PUSH(&finder->arrays->roots, root);
    }
}

static void add_child(struct finder *finder, int parent, int64_t offset, uint64_t pointer) {
    const struct array holder = finder->arrays->list.items[parent];
    const struct field *field = layout_field_at(holder.layout, offset);
    if (!field || !field_may_hold_pointers(field)) return;
    finder->arrays->list.items[parent].has_children = true;
    const struct array *known = ranked(finder->arrays, rank(finder->arrays, pointer) - 1);
    if (known && (known->pointer == pointer || (finder->arrays->list.count >= MOST_ARRAYS &&
                                                arrays_at(finder->arrays, pointer))))
        return;
    int64_t size = holder.layout->size < 8 ? 8 : (int64_t)holder.layout->size;
    const char *member = member_name(finder->arena, field, (uint64_t)(offset % size));
    // A list would otherwise give each node a longer name than the last.
    enum { LONGEST_NAME = 200 };
    const char *name = strlen(holder.name) > LONGEST_NAME
                           ? arena_format(finder->arena, "%.*s...", LONGEST_NAME, holder.name)
                       : member ? arena_format(finder->arena, "%s[%" PRId64 "]%s", holder.name,
                                               offset / size, member)
                                : NULL;
    add(finder,
        (struct array){.name = name,
                       .layout = field->target,
                       .type_source = holder.type_source,
                       .pointer = pointer,
                       .argument = holder.argument,
                       .parent = parent,
                       .offset = offset},
        NULL);
}

// A pointer that is found may cut short the very array that is being searched.
static bool add_children(struct finder *finder, int parent, struct error *error) {
    static uint64_t words[CHUNK_BYTES / 8], marks[CHUNK_BYTES / 8];
    const struct captured_launch *launch = finder->launch;
    const struct array array = finder->arrays->list.items[parent];
    const struct captured_memory *last = &launch->memories[launch->memory_count - 1];
    uint64_t lowest = launch->memories->base, span = last->base + last->size - lowest;
    int64_t origin = array_origin(launch, &array), end;
    if (!layout_may_hold_pointers(array.layout)) return true;
    for (int64_t at = (int64_t)(-array.pointer % 8);
         at + 8 <= (end = finder->arrays->list.items[parent].bounds.end); at += CHUNK_BYTES) {
        size_t size = LEAST((size_t)(end - at), sizeof words);
        const struct blob *marked = finder->marks ? &finder->marks[array.memory] : NULL;
        if (marked && blob_is_blank(marked, origin + at, size)) continue;
        if (!blob_read(&launch->memories[array.memory].before, origin + at, words, size, error) ||
            (marked && !blob_read(marked, origin + at, marks, size, error)))
            return false;
        for (size_t word = 0; word < size / 8; word++) {
            int64_t offset = at + 8 * (int64_t)word;
            if (words[word] - lowest < span && (!marked || marks[word] & MARK_READ) &&
                offset < finder->arrays->list.items[parent].bounds.end &&
                capture_find_memory(launch, words[word]))
                add_child(finder, parent, offset, words[word]);
        }
    }
    return true;
}

static void add_whole(struct finder *finder, const struct captured_memory *memory,
                      const struct typed *typed) {
    const char *name = memory_is_variable(memory)
                           ? demangle(finder->arena, memory->symbol)
                           : arena_format(finder->arena, "0x%" PRIx64, memory->base);
    add(finder,
        (struct array){.name = name,
                       .layout = typed ? typed->layout : NULL,
                       .type_source = typed ? typed->source : NULL,
                       .pointer = memory->base,
                       .argument = NO_ARRAY,
                       .parent = NO_ARRAY},
        NULL);
}

bool arrays_find(struct arrays *arrays, const struct captured_launch *launch,
                 const struct signature *signature, const struct blob *marks,
                 const struct rules *rules, struct arena *arena, struct error *error) {
    *arrays = (struct arrays){0};
    struct finder finder = {arrays, launch, marks,
                            rules,  arena,  ARENA_NEW(arena, bool, launch->memory_count + 1),
                            false};
    if (!finder.is_divided) return FAIL_NO_MEMORY(error);
    for (uint32_t at = 0; at < launch->parameter_count; at++)
        add_parameter(&finder, at, &signature->parameters[at]);
    for (uint32_t at = 0; at < launch->memory_count; at++)
        if (memory_is_variable(&launch->memories[at]))
            add_whole(&finder, &launch->memories[at],
                      signature_variable(signature, launch->memories[at].symbol));
    for (size_t at = 0; at < arrays->list.count; at++)
        if (!add_children(&finder, (int)at, error)) return false;
    for (uint32_t at = 0; at < launch->memory_count; at++)
        if (!finder.is_divided[at]) add_whole(&finder, &launch->memories[at], NULL);
    return !finder.failed || FAIL_NO_MEMORY(error);
}

void arrays_free(struct arrays *arrays) {
    ARRAY_FREE(&arrays->list);
    ARRAY_FREE(&arrays->roots);
    ARRAY_FREE(&arrays->by_address);
}
