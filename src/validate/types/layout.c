#include "validate/types/layout.h"

#include "base/array.h"

#define SCALARS(ROW)                                                                               \
    ROW(UNKNOWN, "unknown", 1, 0, false, "|u1")                                                    \
    ROW(INT8, "int8", 1, 0, true, "|i1")                                                           \
    ROW(UINT8, "uint8", 1, 0, false, "|u1")                                                        \
    ROW(INT16, "int16", 2, 0, true, "<i2")                                                         \
    ROW(UINT16, "uint16", 2, 0, false, "<u2")                                                      \
    ROW(INT32, "int32", 4, 0, true, "<i4")                                                         \
    ROW(UINT32, "uint32", 4, 0, false, "<u4")                                                      \
    ROW(INT64, "int64", 8, 0, true, "<i8")                                                         \
    ROW(UINT64, "uint64", 8, 0, false, "<u8")                                                      \
    ROW(HALF, "half", 2, 10, true, "<f2")                                                          \
    ROW(BFLOAT16, "bfloat16", 2, 7, true, NULL)                                                    \
    ROW(FLOAT, "float", 4, 23, true, "<f4")                                                        \
    ROW(DOUBLE, "double", 8, 52, true, "<f8")                                                      \
    ROW(POINTER, "pointer", 8, 0, false, "<u8")

#define FACTS(NAME, ...) [SCALAR_##NAME] = {__VA_ARGS__},
const struct scalar_facts scalars[SCALAR_COUNT] = {SCALARS(FACTS)};

#define FIELD(NAME, ...) [SCALAR_##NAME] = {"", 0, 1, SCALAR_##NAME, NULL},
static const struct field plain_fields[SCALAR_COUNT] = {SCALARS(FIELD)};

#define LAYOUT(NAME, name, bytes, ...)                                                             \
    [SCALAR_##NAME] = {name, bytes, &plain_fields[SCALAR_##NAME], 1},
static const struct layout plain_layouts[SCALAR_COUNT] = {SCALARS(LAYOUT)};

enum scalar scalar_of_integer(uint64_t bytes, bool is_signed) {
    for (enum scalar scalar = SCALAR_INT8; scalar <= SCALAR_UINT64; scalar++)
        if (scalars[scalar].bytes == bytes && scalars[scalar].is_signed == is_signed) return scalar;
    return SCALAR_UNKNOWN;
}

const struct layout *layout_of_scalar(enum scalar scalar) {
    return &plain_layouts[scalar];
}

const struct layout *layout_of_vector(struct arena *arena, enum scalar scalar, unsigned lanes) {
    static const char *const names[] = {".x", ".y", ".z", ".w"};
    struct layout *layout = ARENA_NEW(arena, struct layout, 1);
    struct field *fields = ARENA_NEW(arena, struct field, lanes);
    const char *name = arena_format(arena, "%s x %u", scalars[scalar].name, lanes);
    if (!layout || !fields || !name) return NULL;
    for (uint64_t at = 0; at < lanes; at++)
        fields[at] = (struct field){names[at % COUNT_OF(names)], at * scalars[scalar].bytes, 1,
                                    scalar, NULL};
    *layout = (struct layout){name, (uint64_t)lanes * scalars[scalar].bytes, fields, lanes};
    return layout;
}

const struct layout *layout_of_pointer(struct arena *arena, const struct layout *target) {
    struct layout *layout = ARENA_NEW(arena, struct layout, 1);
    struct field *field = ARENA_NEW(arena, struct field, 1);
    const char *name = arena_format(arena, "%s*", target ? target->name : "unknown");
    if (!layout || !field || !name) return NULL;
    *field = (struct field){"", 0, 1, SCALAR_POINTER, target};
    *layout = (struct layout){name, scalars[SCALAR_POINTER].bytes, field, 1};
    return layout;
}

const struct field *layout_field_at(const struct layout *layout, int64_t offset) {
    uint64_t within =
        (uint64_t)(offset - floor_divide(offset, layout->size) * (int64_t)layout->size);
    for (const struct field *field = layout->fields; field < layout->fields + layout->field_count;
         field++)
        if (within - field->offset < field->count * scalars[field->scalar].bytes) return field;
    return NULL;
}

bool field_may_hold_pointers(const struct field *field) {
    return field->scalar == SCALAR_UNKNOWN || field->scalar == SCALAR_POINTER ||
           field->scalar == SCALAR_INT64 || field->scalar == SCALAR_UINT64;
}

bool layout_may_hold_pointers(const struct layout *layout) {
    for (size_t at = 0; at < layout->field_count; at++)
        if (field_may_hold_pointers(&layout->fields[at])) return true;
    return false;
}

// Of the scalars at `start` plus a multiple of the stride, up to `limit`, those in the walk's
// bytes.
static void clip(struct walk *walk, int64_t start, int64_t limit) {
    int64_t stride = (int64_t)walk->stride, bytes = scalars[walk->field->scalar].bytes;
    int64_t last = LEAST(limit, walk->end) - bytes;
    walk->first = start >= walk->begin
                      ? start
                      : start - floor_divide(start - walk->begin, walk->stride) * stride;
    walk->count = last < walk->first ? 0 : (uint64_t)((last - walk->first) / stride + 1);
}

// A single scalar is followed through all elements at once, and a longer field element by element.
bool walk_next(struct walk *walk) {
    int64_t size = (int64_t)walk->layout->size;
    int64_t first_element = floor_divide(walk->begin, walk->layout->size);
    while (walk->next_field < walk->layout->field_count) {
        const struct field *field = walk->field = &walk->layout->fields[walk->next_field];
        if (!walk->is_within_field) walk->next_element = first_element;
        int64_t start = walk->next_element++ * size + (int64_t)field->offset;
        if (field->count == 1) {
            walk->stride = walk->layout->size;
            clip(walk, start, INT64_MAX);
        } else {
            walk->stride = scalars[field->scalar].bytes;
            clip(walk, start, start + (int64_t)(field->count * walk->stride));
        }
        walk->is_within_field = field->count > 1 && walk->next_element * size < walk->end;
        walk->next_field += !walk->is_within_field;
        if (walk->count) return true;
    }
    return false;
}
