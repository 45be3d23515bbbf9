#include <string.h>

#include "base/file.h"
#include "run/capture.h"

bool capture_start_file(struct chunk_file *file, int descriptor, const char *name,
                        struct error *error) {
    *file = (struct chunk_file){
        .descriptor = descriptor, .name = name, .end = CAPTURE_HEAD_BYTES, .is_own = true};
    char head[CAPTURE_HEAD_BYTES] = CAPTURE_MAGIC;
    head[strlen(CAPTURE_MAGIC)] = CAPTURE_VERSION;
    return (descriptor >= 0 && file_write_all(descriptor, head, sizeof head)) ||
           FAIL_ERRNO(error, "cannot write %s", name);
}

static void add_number(struct text *entry, uint64_t number) {
    text_add_bytes(entry, &number, sizeof number);
}

static void add_string(struct text *entry, const char *string) {
    text_add_bytes(entry, string ?: "", strlen(string ?: "") + 1);
}

static void add_blob(struct text *entry, const struct blob *blob) {
    add_number(entry, blob->size);
    for (uint64_t at = 0; at < blob_chunk_count(blob->size); at++)
        add_number(entry, blob->chunks[at]);
}

bool capture_append(struct chunk_file *file, const struct captured_launch *launch,
                    struct error *error) {
    struct text entry = {0};
    const uint64_t numbers[] = {
        launch->number,          launch->runner,         launch->flags,       launch->source_line,
        launch->parameter_count, launch->argument_bytes, launch->memory_count};
    text_add_bytes(&entry, numbers, sizeof numbers);
    text_add_bytes(&entry, &launch->shape, sizeof launch->shape);
    for (int at = 0; at < TEXT_COUNT; at++) add_string(&entry, launch->texts[at]);
    for (uint32_t at = 0; at < launch->parameter_count; at++)
        text_add_bytes(&entry, &launch->parameters[at], sizeof *launch->parameters);
    text_add_bytes(&entry, launch->arguments ?: "", launch->argument_bytes);
    add_blob(&entry, &launch->code);
    for (uint32_t at = 0; at < launch->memory_count; at++) {
        const struct captured_memory *memory = &launch->memories[at];
        add_number(&entry, memory->base);
        add_number(&entry, memory->kind);
        add_string(&entry, memory->symbol);
        add_blob(&entry, &memory->before);
        add_blob(&entry, &memory->after);
    }
    bool written = entry.failed
                       ? FAIL_NO_MEMORY(error)
                       : chunk_file_append(file, ENTRY_LAUNCH, entry.bytes, entry.length, error);
    text_free(&entry);
    return written;
}
