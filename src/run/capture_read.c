#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/text.h"
#include "run/capture.h"

// No chip has addresses beyond this, and sums of them must not overflow.
#define ADDRESS_LIMIT (1ull << 60)

struct parser {
    struct cursor cursor;
    struct arena *arena;
    struct chunk_file *file;
};

// An array of the entry, copied so that it is aligned. NULL if it is not all there.
static void *take_array(struct parser *parser, uint64_t count, size_t item_size) {
    if (count > cursor_left(&parser->cursor) / item_size) return NULL;
    return arena_copy(parser->arena, take_part(&parser->cursor, count * item_size).next,
                      count * item_size);
}

static bool take_blob(struct parser *parser, struct blob *blob) {
    *blob = (struct blob){.file = parser->file, .size = take_fixed(&parser->cursor, 8)};
    return (blob->chunks = take_array(parser, blob_chunk_count(blob->size), sizeof *blob->chunks));
}

static bool take_memories(struct parser *parser, struct captured_launch *launch) {
    struct cursor *cursor = &parser->cursor;
    launch->memories = ARENA_NEW(parser->arena, struct captured_memory, launch->memory_count + 1);
    uint64_t lowest = 1;
    for (uint32_t at = 0; launch->memories && at < launch->memory_count; at++) {
        struct captured_memory *memory = &launch->memories[at];
        memory->base = take_fixed(cursor, 8);
        uint64_t kind = take_fixed(cursor, 8);
        memory->kind = (enum memory_kind)kind;
        memory->symbol = take_string(cursor);
        if (!take_blob(parser, &memory->before) || !take_blob(parser, &memory->after)) return false;
        memory->size = memory->before.size;
        if (kind >= MEMORY_KIND_COUNT || memory->base < lowest || memory->base > ADDRESS_LIMIT ||
            !memory->size ||
            memory->after.size != (launch->flags & LAUNCH_HAS_AFTER ? memory->size : 0))
            return false;
        lowest = memory->base + memory->size;
    }
    return launch->memories;
}

static bool take_launch(struct parser *parser, struct captured_launch *launch) {
    struct cursor *cursor = &parser->cursor;
    enum { NUMBER, RUNNER, FLAGS, LINE, PARAMETERS, ARGUMENT_BYTES, MEMORIES, NUMBER_COUNT };
    const uint64_t *numbers = take_array(parser, NUMBER_COUNT, sizeof *numbers);
    const struct launch_shape *shape = take_array(parser, 1, sizeof *shape);
    if (!numbers || !shape || numbers[RUNNER] >= RUNNER_COUNT ||
        numbers[ARGUMENT_BYTES] > MOST_CAPTURED_ARGUMENT_BYTES ||
        numbers[PARAMETERS] > MOST_CAPTURED_ARGUMENT_BYTES ||
        numbers[MEMORIES] > cursor_left(cursor))
        return false;
    *launch = (struct captured_launch){.number = numbers[NUMBER],
                                       .runner = (enum runner)numbers[RUNNER],
                                       .flags = (uint32_t)numbers[FLAGS],
                                       .source_line = (uint32_t)numbers[LINE],
                                       .shape = *shape,
                                       .parameter_count = (uint32_t)numbers[PARAMETERS],
                                       .argument_bytes = (uint32_t)numbers[ARGUMENT_BYTES],
                                       .memory_count = (uint32_t)numbers[MEMORIES]};
    for (int at = 0; at < TEXT_COUNT; at++) launch->texts[at] = take_string(cursor);
    launch->parameters = take_array(parser, launch->parameter_count, sizeof *launch->parameters);
    launch->arguments = take_array(parser, launch->argument_bytes, 1);
    if (!launch->parameters || !launch->arguments) return false;
    for (uint32_t at = 0; at < launch->parameter_count; at++)
        if ((uint64_t)launch->parameters[at].offset + launch->parameters[at].size >
            launch->argument_bytes)
            return false;
    return take_blob(parser, &launch->code) && take_memories(parser, launch) && !cursor->overran;
}

static bool add_launch(struct capture *capture, struct chunk_file *file, uint64_t offset,
                       const struct entry_head *head, struct error *error) {
    if (capture->launches.count >= MOST_CAPTURED_LAUNCHES)
        return FAIL(error, "more than %s launches were selected. Pick some with --launches",
                    GROUPED(MOST_CAPTURED_LAUNCHES));
    char *bytes = arena_allocate(&capture->arena, head->size + 1, 1);
    if (!bytes) return FAIL_NO_MEMORY(error);
    if (!chunk_file_read(file, offset, head, bytes, error)) return false;
    struct parser parser = {cursor_over(bytes, head->size), &capture->arena, file};
    struct captured_launch launch;
    if (!take_launch(&parser, &launch))
        return FAIL(error, "%s is damaged: a launch in it makes no sense", file->name);
    return ARRAY_PUSH(&capture->launches, launch) || FAIL_NO_MEMORY(error);
}

// Gives the version, or 0 for a file that is no capture.
static uint64_t read_version(int descriptor) {
    char head[CAPTURE_HEAD_BYTES] = {0};
    if (pread(descriptor, head, sizeof head, 0) != sizeof head) return 0;
    struct cursor version = cursor_over(head + strlen(CAPTURE_MAGIC), 8);
    return memcmp(head, CAPTURE_MAGIC, strlen(CAPTURE_MAGIC)) == 0 ? take_fixed(&version, 8) : 0;
}

bool capture_is_file(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return false;
    bool is_capture = read_version(descriptor);
    close(descriptor);
    return is_capture;
}

static bool read_entries(struct capture *capture, struct chunk_file *file, struct error *error) {
    struct entry_head head;
    for (uint64_t at = CAPTURE_HEAD_BYTES;
         pread(file->descriptor, &head, sizeof head, (off_t)at) == sizeof head &&
         at + sizeof head + head.stored_size <= file->end;
         at += sizeof head + head.stored_size) {
        if (head.type == ENTRY_END && capture->launches.count) return true;
        if (head.type == ENTRY_CHUNK) continue;
        if (head.type != ENTRY_LAUNCH || head.size != head.stored_size)
            return FAIL(error, "%s is damaged. Capture the launch again", file->name);
        if (!add_launch(capture, file, at, &head, error)) return false;
    }
    return file->is_own ||
           FAIL(error, "%s is cut short. Copy it again, or capture the launch again", file->name);
}

bool capture_add_file(struct capture *capture, const char *path, bool from_collector,
                      struct error *error) {
    struct chunk_file *file = ARENA_NEW(&capture->arena, struct chunk_file, 1);
    const char *name = arena_string(&capture->arena, path);
    if (!file || !name || !ARRAY_PUSH(&capture->files, file)) return FAIL_NO_MEMORY(error);
    *file = (struct chunk_file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
                                .name = name,
                                .is_own = from_collector};
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return FAIL_ERRNO(error, "cannot read %s", path);
    file->end = (uint64_t)status.st_size;
    uint64_t version = read_version(file->descriptor);
    if (!version)
        return from_collector ||
               FAIL(error, "%s is not a capture. kernhone capture makes one", path);
    if (version > CAPTURE_VERSION)
        return FAIL(error, "%s is a capture of version %" PRIu64 ", which needs a newer Kernhone",
                    path, version);
    return read_entries(capture, file, error);
}

void capture_close(struct capture *capture) {
    ARRAY_EACH (file, &capture->files) chunk_file_close(*file);
    ARRAY_FREE(&capture->files);
    ARRAY_FREE(&capture->launches);
    arena_release(&capture->arena);
}

const struct captured_memory *capture_find_memory(const struct captured_launch *launch,
                                                  uint64_t address) {
    const struct captured_memory *low = launch->memories, *high = low + launch->memory_count;
    while (low < high) {
        const struct captured_memory *middle = low + (high - low) / 2;
        if (address - middle->base < middle->size) return middle;
        if (address < middle->base)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}
