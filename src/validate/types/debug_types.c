#include "validate/types/debug_types.h"

#include <inttypes.h>
#include <string.h>

#include "base/demangle.h"
#include "base/text.h"
#include "validate/types/dwarf.h"

#define STUB_PREFIX "__device_stub__" // clang's, for the host's side of a kernel

// A type past one of these limits is unknown. Arrays up to the last get a field for each element.
enum { MOST_DEPTH = 32, MOST_STEPS = 1 << 20, SHORT_ARRAY = 16 };
#define MOST_TYPE_BYTES (1ull << 48)

enum { ENCODING_COMPLEX = 3, ENCODING_FLOAT, ENCODING_SIGNED, ENCODING_SIGNED_CHAR };

struct builder {
    struct dwarf *dwarf;
    struct arena *arena;
    struct map layouts; // by their type's place
    int depth, steps;
};

typedef ARRAY(struct field) field_list;

// Reads a type, past its qualifiers and other names.
static bool read_type(struct builder *builder, uint64_t place, struct dwarf_entry *type) {
    for (int depth = 0; depth < MOST_DEPTH && dwarf_read(builder->dwarf, place, type); depth++) {
        if (type->tag != TAG_TYPEDEF && type->tag != TAG_CONST && type->tag != TAG_VOLATILE &&
            type->tag != TAG_RESTRICT && type->tag != TAG_ATOMIC &&
            (type->tag != TAG_ENUMERATION || !type->type))
            return type->byte_size < MOST_TYPE_BYTES;
        place = type->type;
    }
    return false;
}

// The same, and past the bounds of arrays, whose product it gives; 0 if it cannot be read.
static uint64_t read_element(struct builder *builder, uint64_t place, struct dwarf_entry *type) {
    uint64_t count = 1;
    for (int depth = 0; depth < MOST_DEPTH && read_type(builder, place, type); depth++) {
        if (type->tag != TAG_ARRAY) return count;
        for (struct dwarf_entry bound = {0}; dwarf_next_child(builder->dwarf, type, &bound);)
            if (bound.tag == TAG_SUBRANGE &&
                __builtin_mul_overflow(count, bound.count ?: 1, &count))
                return 0;
        place = type->type;
    }
    return 0;
}

static const struct layout *plain_layout(struct builder *builder, const struct dwarf_entry *type) {
    const struct layout *named = declaration_find_type(builder->arena, type->name ?: "");
    bool is_float = type->encoding == ENCODING_FLOAT;
    // Only the name tells the 16-bit floats apart, and most of them are structs.
    if (named && named->size == type->byte_size && (is_float || named->size == 2) &&
        scalar_is_float(named->fields->scalar))
        return named;
    if (type->tag != TAG_BASE && type->tag != TAG_ENUMERATION) return NULL;
    if (type->encoding == ENCODING_COMPLEX && (type->byte_size == 8 || type->byte_size == 16))
        return layout_of_vector(builder->arena, type->byte_size == 8 ? SCALAR_FLOAT : SCALAR_DOUBLE,
                                2);
    enum scalar scalar =
        scalar_of_integer(type->byte_size, type->encoding == ENCODING_SIGNED ||
                                               type->encoding == ENCODING_SIGNED_CHAR);
    return scalar && !is_float ? layout_of_scalar(scalar) : NULL;
}

static const struct layout *layout_of(struct builder *builder, const struct dwarf_entry *type);

// A short array gets its elements' fields one by one, and so does any array of structs.
static bool add_member(struct builder *builder, const struct dwarf_entry *member, uint64_t whole,
                       field_list *fields) {
    struct dwarf_entry type;
    uint64_t count = read_element(builder, member->type, &type), size;
    if (!count || member->is_bit_field) return false;
    const struct layout *inner = layout_of(builder, &type);
    if (__builtin_mul_overflow(count, inner ? inner->size : type.byte_size, &size) ||
        member->member_offset > whole || size > whole - member->member_offset)
        return false;
    const char *name = member->name ? arena_format(builder->arena, ".%s", member->name) : "";
    if (!name || !size) return name;
    if (!inner)
        return ARRAY_PUSH(fields,
                          (struct field){name, member->member_offset, size, SCALAR_UNKNOWN, NULL});
    if (count > SHORT_ARRAY && inner->field_count == 1 &&
        scalars[inner->fields->scalar].bytes == inner->size)
        return ARRAY_PUSH(fields, (struct field){name, member->member_offset, count,
                                                 inner->fields->scalar, inner->fields->target});
    for (uint64_t element = 0; element < count && inner->field_count; element++)
        for (size_t at = 0; at < inner->field_count; at++) {
            struct field field = inner->fields[at];
            field.offset += member->member_offset + element * inner->size;
            field.name = count > 1 ? arena_format(builder->arena, "%s[%" PRIu64 "]%s", name,
                                                  element, field.name)
                                   : arena_format(builder->arena, "%s%s", name, field.name);
            if (!field.name || fields->count == MOST_FIELDS || !ARRAY_PUSH(fields, field))
                return false;
        }
    return true;
}

// A union is known if all its members are of one scalar, as in HIP's vectors. The longest stands
// for it.
static bool choose_alternative(field_list *fields, size_t first_new) {
    for (size_t at = 1; at < fields->count; at++)
        if (fields->items[at].scalar != fields->items[0].scalar) return false;
    size_t added = fields->count - first_new;
    if (added && added >= first_new)
        memmove(fields->items, fields->items + first_new, added * sizeof *fields->items);
    fields->count = MOST(added, first_new);
    return true;
}

static bool list_fields(struct builder *builder, const struct dwarf_entry *type,
                        field_list *fields) {
    for (struct dwarf_entry member = {0}; dwarf_next_child(builder->dwarf, type, &member);) {
        if (++builder->steps > MOST_STEPS) return false;
        if ((member.tag != TAG_MEMBER && member.tag != TAG_INHERITANCE) || member.is_declaration)
            continue;
        size_t before = fields->count;
        if (!add_member(builder, &member, type->byte_size, fields) ||
            (type->tag == TAG_UNION && !choose_alternative(fields, before)))
            return false;
    }
    return true;
}

// It is known before its fields are, since they may point back at it. One that cannot be told
// becomes so many unknown bytes.
static const struct layout *struct_layout(struct builder *builder, const struct dwarf_entry *type) {
    struct layout *layout = map_get(&builder->layouts, type->place);
    if (layout || !type->byte_size) return layout;
    struct field *whole = ARENA_NEW(builder->arena, struct field, 1);
    const char *name = arena_string(builder->arena, type->name ?: "struct");
    if (!whole || !name || !(layout = ARENA_NEW(builder->arena, struct layout, 1)) ||
        !map_put(&builder->layouts, type->place, layout))
        return NULL;
    *whole = (struct field){"", 0, type->byte_size, SCALAR_UNKNOWN, NULL};
    *layout = (struct layout){name, type->byte_size, whole, 1};
    field_list fields = {0};
    const struct field *kept =
        list_fields(builder, type, &fields)
            ? arena_copy(builder->arena, fields.items ?: whole, fields.count * sizeof *fields.items)
            : NULL;
    if (kept) layout->fields = kept, layout->field_count = fields.count;
    ARRAY_FREE(&fields);
    return layout;
}

static const struct layout *layout_of(struct builder *builder, const struct dwarf_entry *type) {
    const struct layout *layout = plain_layout(builder, type);
    if (layout || builder->depth == MOST_DEPTH) return layout;
    builder->depth++;
    struct dwarf_entry target;
    if (type->tag == TAG_POINTER || type->tag == TAG_REFERENCE)
        layout = layout_of_pointer(builder->arena, read_element(builder, type->type, &target)
                                                       ? layout_of(builder, &target)
                                                       : NULL);
    else if (type->tag == TAG_STRUCTURE || type->tag == TAG_CLASS || type->tag == TAG_UNION)
        layout = struct_layout(builder, type);
    builder->depth--;
    return layout;
}

// Finding the kernel and its variables -----------------------------------------------------------

// A definition may leave its names and its type to the entry that declared it.
static void complete(struct dwarf *dwarf, struct dwarf_entry *entry) {
    struct dwarf_entry origin = *entry;
    for (int depth = 0; depth < 4 && origin.origin && dwarf_read(dwarf, origin.origin, &origin);
         depth++) {
        entry->name = entry->name ?: origin.name;
        entry->linkage_name = entry->linkage_name ?: origin.linkage_name;
        entry->type = entry->type ?: origin.type;
    }
}

// A name without its spaces and the stub's prefix. NULL gives NULL, as does a lack of memory.
static char *bare_name(struct arena *arena, const char *name) {
    char *bare = name ? arena_string(arena, name) : NULL, *end = bare;
    if (!bare) return NULL;
    for (const char *at = name; *at; at += starts_with(at, STUB_PREFIX) ? strlen(STUB_PREFIX) : 1)
        if (*at != ' ' && !starts_with(at, STUB_PREFIX)) *end++ = *at;
    *end = '\0';
    return bare;
}

// A static function has no linkage name, and is known by its own with its template's arguments.
static bool is_kernel(struct builder *builder, const struct dwarf_entry *function, const char *name,
                      const char *base) {
    struct arena *arena = builder->arena;
    if (!function->name || !strstr(function->name, base)) return false;
    const char *own = bare_name(
        arena, function->linkage_name ? demangle(arena, function->linkage_name) : function->name);
    const char *wanted = function->linkage_name ? name : strstr(name, base);
    while (!function->linkage_name && wanted && !strchr("<(", wanted[strlen(base)]))
        wanted = strstr(wanted + 1, base);
    if (!own || !(wanted = bare_name(arena, wanted))) return false;
    return strcmp(own, wanted) == 0 ||
           (!function->linkage_name && starts_with(wanted, own) && wanted[strlen(own)] == '(');
}

static bool add_parameters(struct builder *builder, const struct dwarf_entry *parent,
                           declared_list *list) {
    for (struct dwarf_entry child = {0}; dwarf_next_child(builder->dwarf, parent, &child);) {
        if (child.tag == TAG_PARAMETER_PACK && parent->tag != TAG_PARAMETER_PACK &&
            !add_parameters(builder, &child, list))
            return false;
        if (child.tag != TAG_PARAMETER) continue;
        struct dwarf_entry type;
        complete(builder->dwarf, &child);
        // nvcc numbers them, and leaves their names to the source.
        if (child.name && starts_with(child.name, "__cuda_")) child.name = NULL;
        struct declared declared = {
            child.name ? arena_string(builder->arena, child.name) : NULL,
            read_type(builder, child.type, &type) ? layout_of(builder, &type) : NULL};
        if (!ARRAY_PUSH(list, declared)) return false;
    }
    return true;
}

// Of the entries that fit, one that names its parameters is best.
static void consider_function(struct builder *builder, const struct dwarf_entry *function,
                              const struct captured_launch *launch, declared_list *best) {
    declared_list list = {0};
    bool fits = add_parameters(builder, function, &list) && list.count == launch->parameter_count;
    for (size_t at = 0; fits && at < list.count; at++)
        fits = !list.items[at].layout || list.items[at].layout->size == launch->parameters[at].size;
    if (fits) {
        ARRAY_FREE(best);
        *best = list;
    } else {
        ARRAY_FREE(&list);
    }
}

static void consider_variable(struct builder *builder, const struct dwarf_entry *variable,
                              const struct captured_launch *launch, const char *const *names,
                              const struct layout **layouts) {
    for (uint32_t at = 0; variable->name && at < launch->memory_count; at++) {
        if (layouts[at] || !names[at] || strcmp(variable->name, names[at]) != 0 ||
            (variable->linkage_name && !starts_with(variable->linkage_name, "_ZL") &&
             strcmp(variable->linkage_name, launch->memories[at].symbol) != 0))
            continue;
        struct dwarf_entry type;
        uint64_t count = read_element(builder, variable->type, &type);
        const struct layout *layout = count ? layout_of(builder, &type) : NULL;
        if (layout && layout->size * count == launch->memories[at].size) layouts[at] = layout;
    }
}

void debug_types_read(void *bytes, size_t size, const struct captured_launch *launch,
                      struct arena *arena, declared_list *parameters,
                      const struct layout **variables) {
    const char *name = demangle(arena, launch->texts[TEXT_SYMBOL]);
    const char *base = name ? declaration_base_name(arena, name) : NULL;
    const char **names = ARENA_NEW(arena, const char *, launch->memory_count + 1);
    struct builder builder = {.dwarf = base && *base && names ? dwarf_open(bytes, size) : NULL,
                              .arena = arena};
    if (builder.dwarf && dwarf_mentions(builder.dwarf, base)) {
        for (uint32_t at = 0; at < launch->memory_count; at++)
            if (memory_is_variable(&launch->memories[at]))
                names[at] = declaration_base_name(
                    arena, demangle(arena, launch->memories[at].symbol) ?: "");
        for (struct dwarf_entry entry = {0}; dwarf_next_outer(builder.dwarf, &entry);) {
            if (entry.tag != TAG_SUBPROGRAM && entry.tag != TAG_VARIABLE) continue;
            complete(builder.dwarf, &entry);
            if (entry.tag == TAG_VARIABLE)
                consider_variable(&builder, &entry, launch, names, variables);
            else if (!(parameters->count && parameters->items->name) &&
                     is_kernel(&builder, &entry, name, base))
                consider_function(&builder, &entry, launch, parameters);
        }
    }
    dwarf_close(builder.dwarf);
    map_free(&builder.layouts);
}
