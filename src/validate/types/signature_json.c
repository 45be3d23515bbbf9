// Layouts may point at each other, so they stand in one list, and are named by their place in it.
#include <string.h>

#include "base/document.h"
#include "validate/types/signature.h"

struct writer {
    ARRAY(const struct layout *) layouts;
    struct map numbers; // a layout's address, to its place plus one
    bool failed;
};

static json_t *refer_to(struct writer *writer, const struct layout *layout) {
    if (!layout) return json_null();
    if (!map_get(&writer->numbers, (uintptr_t)layout))
        writer->failed |=
            !ARRAY_PUSH(&writer->layouts, layout) ||
            !map_put(&writer->numbers, (uintptr_t)layout, (void *)writer->layouts.count);
    return json_integer((json_int_t)(uintptr_t)map_get(&writer->numbers, (uintptr_t)layout) - 1);
}

static void write_typed(struct writer *writer, json_t *list, const struct typed *typed,
                        size_t count) {
    for (size_t at = 0; at < count; at++) {
        json_t *item = document_append(list, json_object());
        document_put_text(item, "name", typed[at].name);
        document_put(item, "layout", refer_to(writer, typed[at].layout));
        document_put_text(item, "source", typed[at].source);
    }
}

static void write_layout(struct writer *writer, json_t *item, const struct layout *layout) {
    document_put_text(item, "name", layout->name);
    document_put_count(item, "size", layout->size);
    json_t *fields = document_put(item, "fields", json_array());
    for (const struct field *field = layout->fields; field < layout->fields + layout->field_count;
         field++) {
        json_t *entry = document_append(fields, json_object());
        document_put_text(entry, "name", field->name);
        document_put_count(entry, "offset", field->offset);
        document_put_count(entry, "count", field->count);
        document_put_text(entry, "scalar", scalars[field->scalar].name);
        document_put(entry, "target", refer_to(writer, field->target));
    }
}

const char *signature_write(const struct signature *signature, struct arena *arena) {
    struct writer writer = {0};
    json_t *root = json_object();
    write_typed(&writer, document_put(root, "parameters", json_array()), signature->parameters,
                signature->parameter_count);
    write_typed(&writer, document_put(root, "variables", json_array()), signature->variables,
                signature->variable_count);
    json_t *layouts = document_put(root, "layouts", json_array());
    for (size_t at = 0; at < writer.layouts.count; at++)
        write_layout(&writer, document_append(layouts, json_object()), writer.layouts.items[at]);
    char *text = writer.failed || document_failed() ? NULL : json_dumps(root, JSON_COMPACT);
    const char *copy = text ? arena_string(arena, text) : NULL;
    free(text);
    json_decref(root);
    ARRAY_FREE(&writer.layouts);
    map_free(&writer.numbers);
    return copy;
}

struct reader {
    struct arena *arena;
    struct layout *layouts;
    size_t layout_count;
    bool failed;
};

static const char *read_text(struct reader *reader, const json_t *item, const char *key,
                             const char *otherwise) {
    const char *text = document_get_text(item, key);
    reader->failed |= text && !(text = arena_string(reader->arena, text));
    return text ?: otherwise;
}

static const struct layout *read_reference(struct reader *reader, const json_t *item,
                                           const char *key) {
    if (!json_is_integer(json_object_get(item, key))) return NULL;
    uint64_t number = (uint64_t)json_integer_value(json_object_get(item, key));
    reader->failed |= number >= reader->layout_count;
    return reader->failed ? NULL : &reader->layouts[number];
}

static void read_layout(struct reader *reader, const json_t *item, struct layout *layout) {
    size_t count = document_get_size(item, "fields");
    struct field *field =
        count <= MOST_FIELDS ? ARENA_NEW(reader->arena, struct field, count + 1) : NULL;
    *layout = (struct layout){read_text(reader, item, "name", ""), document_get_count(item, "size"),
                              field, count};
    if ((reader->failed |= !field || !layout->size || layout->size >> 48)) return;
    DOCUMENT_EACH (entry, item, "fields") {
        *field =
            (struct field){read_text(reader, entry, "name", ""),
                           document_get_count(entry, "offset"), document_get_count(entry, "count"),
                           SCALAR_COUNT - 1, read_reference(reader, entry, "target")};
        while (field->scalar &&
               strcmp(scalars[field->scalar].name, document_get_text(entry, "scalar") ?: "") != 0)
            field->scalar--;
        reader->failed |=
            !field->count || field->offset > layout->size ||
            field->count > (layout->size - field->offset) / scalars[field->scalar].bytes;
        field++;
    }
}

static struct typed *read_typed(struct reader *reader, const json_t *root, const char *key,
                                const char *nameless, size_t *count) {
    struct typed *list = ARENA_NEW(reader->arena, struct typed, document_get_size(root, key) + 1);
    if ((reader->failed |= !list)) return NULL;
    DOCUMENT_EACH (item, root, key)
        list[(*count)++] = (struct typed){read_text(reader, item, "name", nameless),
                                          read_reference(reader, item, "layout"),
                                          read_text(reader, item, "source", NULL)};
    return list;
}

bool signature_read(struct signature *signature, const char *text, struct arena *arena) {
    json_t *root = json_loads(text, 0, NULL);
    signature->parameter_count = signature->variable_count = 0;
    struct reader reader = {.arena = arena, .layout_count = document_get_size(root, "layouts")};
    reader.layouts = ARENA_NEW(arena, struct layout, reader.layout_count + 1);
    reader.failed = !root || !reader.layouts;
    for (size_t at = 0; !reader.failed && at < reader.layout_count; at++)
        read_layout(&reader, json_array_get(json_object_get(root, "layouts"), at),
                    &reader.layouts[at]);
    signature->parameters =
        read_typed(&reader, root, "parameters", NULL, &signature->parameter_count);
    signature->variables = read_typed(&reader, root, "variables", "", &signature->variable_count);
    json_decref(root);
    return !reader.failed;
}
