#include "collect/cpu/writer.h"

#include <errno.h>
#include <stdarg.h>

#include "base/hash.h"
#include "base/path.h"
#include "collect/cpu/names.h"

enum { RECORD_BYTES = 1 << 20 };

bool writer_open(struct writer *writer, const char *spool_folder, struct error *error) {
    return spool_create(&writer->spool, spool_folder, COLLECTOR_CPU) ||
           FAIL_ERRNO(error, "cannot write in %s", spool_folder);
}

void writer_close(struct writer *writer) {
    spool_close(&writer->spool);
    map_free(&writer->functions);
    map_free(&writer->files);
    ARRAY_FREE(&writer->kernel_places);
    text_free(&writer->entries);
}

void entries_add_note(struct text *entries, const char *kind, const char *format, ...) {
    char note[PATH_MAX + 500];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    sample_entry_add(entries, &(struct sample_entry){.type = ENTRY_NOTE, .strings = {kind, note}});
}

static void append(struct writer *writer, struct text *entries) {
    if (entries->failed) spool_give_up(&writer->spool, ENOMEM);
    if (entries->length)
        spool_append(&writer->spool, RECORD_SAMPLES, entries->bytes, entries->length, NULL);
    text_clear(entries);
}

// 0 when memory runs out.
static uint64_t function_id(struct writer *writer, const char *kind, const char *object,
                            const struct named_frame *frame) {
    struct sample_entry entry = {ENTRY_FUNCTION,
                                 {writer->functions.count + 1, frame->function_line},
                                 {kind, frame->name, object, frame->function_file}};
    uint64_t key = frame->function_line;
    for (int at = 0; at < ENTRY_FIELDS; at++) key = hash_string(key, entry.strings[at]);
    uintptr_t id = (uintptr_t)map_get(&writer->functions, key);
    if (id) return id;
    if (!map_put(&writer->functions, key, (void *)(uintptr_t)entry.numbers[0])) return 0;
    sample_entry_add(&writer->entries, &entry);
    return entry.numbers[0];
}

static void check_age(struct writer *writer, const struct object *object, const char *file) {
    uint64_t key = hash_string(0, file);
    struct stat source;
    if (map_get(&writer->files, key) || !map_put(&writer->files, key, writer)) return;
    if (file[0] == '/' && !path_is_vendor_header(file) && stat(file, &source) == 0 &&
        source.st_mtime > object->status.st_mtime)
        entries_add_note(&writer->entries, NOTE_REMARK,
                         "%s is newer than %s, so the lines quoted from it may be wrong", file,
                         path_name(object->path));
}

static bool write_place(struct writer *writer, const struct unnamed_place *place,
                        struct arena *arena) {
    struct named_frame frames[MOST_INLINED];
    struct object *object = place->code.object;
    const char *kind = !object                         ? place->kind
                       : object->kind == OBJECT_KERNEL ? FUNCTION_KERNEL
                                                       : FUNCTION_USER;
    bool is_put_off = object && object->kind == OBJECT_KERNEL && !writer->names_kernel;
    if (is_put_off && !ARRAY_PUSH(&writer->kernel_places, *place)) return false;
    frames[0] = (struct named_frame){.name = is_put_off ? KERNEL_NAME : place->label};
    size_t count =
        frames->name || !object ? 1 : names_find(object, place->code.address, arena, frames);
    if (object && names_problem(object))
        entries_add_note(&writer->entries, NOTE_REMARK, "%s %s, so its functions have no names",
                         object->path, names_problem(object));
    for (size_t depth = 0; depth < count; depth++) {
        const struct named_frame *frame = &frames[depth];
        uint64_t function = function_id(writer, kind, object ? object->path : NULL, frame);
        if (!function) return false;
        if (object && frame->file) check_age(writer, object, frame->file);
        sample_entry_add(&writer->entries,
                         &(struct sample_entry){ENTRY_FRAME,
                                                {place->id, depth, function, frame->line},
                                                {frame->file}});
    }
    return count;
}

static void write_places(struct writer *writer, const struct unnamed_place *places, size_t count) {
    for (size_t at = 0; at < count; at++) {
        struct arena arena = {0};
        if (!write_place(writer, &places[at], &arena)) spool_give_up(&writer->spool, ENOMEM);
        arena_release(&arena);
        if (writer->entries.length > RECORD_BYTES) append(writer, &writer->entries);
    }
}

void writer_write(struct writer *writer, struct batch *batch) {
    if (batch->wants_kernel_names && !writer->names_kernel) {
        writer->names_kernel = true;
        write_places(writer, writer->kernel_places.items, writer->kernel_places.count);
    }
    write_places(writer, batch->places.items, batch->places.count);
    append(writer, &writer->entries);
    append(writer, &batch->entries);
    ARRAY_EACH (object, &batch->retired) {
        names_free(*object);
        object_free(*object);
    }
    ARRAY_FREE(&batch->places);
    ARRAY_FREE(&batch->retired);
    text_free(&batch->entries);
}
