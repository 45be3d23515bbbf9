// The note is MessagePack: {"amdhsa.kernels": [{".name": ..., ".args": [{".offset": ...}]}]}.
#include "run/amd_metadata.h"

#include <elf.h>

#include "base/cursor.h"

enum { NOTE_AMDGPU_METADATA = 32 };

struct item {
    uint64_t number;    // its value, or for a map or an array how many items follow
    struct cursor text; // of a string
    bool holds_items;
};

static uint64_t take_big_endian(struct cursor *cursor, int bytes) {
    return __builtin_bswap64(take_fixed(cursor, bytes)) >> (64 - 8 * bytes);
}

static struct item take_item(struct cursor *cursor) {
    unsigned tag = (unsigned)take_fixed(cursor, 1);
    if (tag >= 0x80 && tag <= 0x9f)
        return (struct item){.number = (uint64_t)(tag & 15) << (tag < 0x90), .holds_items = true};
    if (tag >= 0xa0 && tag <= 0xbf) return (struct item){.text = take_part(cursor, tag & 31)};
    if (tag >= 0xcc && tag <= 0xd3)
        return (struct item){.number = take_big_endian(cursor, 1 << (tag & 3))};
    if (tag >= 0xd9 && tag <= 0xdb)
        return (struct item){.text = take_part(cursor, take_big_endian(cursor, 1 << (tag - 0xd9)))};
    if (tag >= 0xdc && tag <= 0xdf)
        return (struct item){.number = take_big_endian(cursor, tag & 1 ? 4 : 2) << (tag >= 0xde),
                             .holds_items = true};
    if (tag == 0xca || tag == 0xcb) take_part(cursor, tag == 0xca ? 4 : 8);
    return (struct item){.number = tag};
}

static void skip_value(struct cursor *cursor) {
    for (uint64_t left = 1; left && !cursor->overran; left--) {
        struct item item = take_item(cursor);
        if (item.holds_items) left += item.number;
    }
}

static bool is_text(struct item item, const char *text) {
    return item.text.next && cursor_left(&item.text) == strlen(text) &&
           memcmp(item.text.next, text, strlen(text)) == 0;
}

// A cursor at a key's value in the map that starts here; one that has overrun if there is none.
static struct cursor member(struct cursor map, const char *key) {
    for (uint64_t left = take_item(&map).number / 2; left && !map.overran; left--) {
        if (is_text(take_item(&map), key)) return map;
        skip_value(&map);
    }
    return (struct cursor){.overran = true};
}

static struct item value_of(struct cursor map, const char *key) {
    struct cursor value = member(map, key);
    return take_item(&value);
}

static struct cursor find_note(const char *bundle, size_t size) {
    const char *code = memmem(bundle, size, ELFMAG, SELFMAG);
    if (code) size -= (size_t)(code - bundle);
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    if (!code || size < sizeof header) return (struct cursor){0};
    memcpy(&header, code, sizeof header);
    struct cursor segments = cursor_over(code, size);
    take_part(&segments, header.e_phoff);
    for (int at = 0; at < header.e_phnum && cursor_left(&segments) >= sizeof segment; at++) {
        memcpy(&segment, take_part(&segments, sizeof segment).next, sizeof segment);
        struct cursor file = cursor_over(code, size);
        take_part(&file, segment.p_offset);
        struct cursor notes = take_part(&file, segment.p_type == PT_NOTE ? segment.p_filesz : 0);
        while (cursor_left(&notes)) {
            uint64_t name_size = take_fixed(&notes, 4), body_size = take_fixed(&notes, 4);
            uint64_t type = take_fixed(&notes, 4);
            take_part(&notes, (name_size + 3) / 4 * 4);
            struct cursor body = take_part(&notes, (body_size + 3) / 4 * 4);
            if (type == NOTE_AMDGPU_METADATA) return body;
        }
    }
    return (struct cursor){0};
}

static bool read_arguments(struct cursor list, struct arena *arena,
                           struct captured_launch *launch) {
    static const char hidden[] = "hidden_";
    uint64_t count = take_item(&list).number;
    struct parameter_place *places =
        count <= cursor_left(&list) ? ARENA_NEW(arena, struct parameter_place, count + 1) : NULL;
    launch->parameters = places;
    launch->parameter_count = 0;
    for (; places && count--; skip_value(&list)) {
        struct item kind = value_of(list, ".value_kind");
        kind.text = take_part(&kind.text, strlen(hidden));
        uint64_t offset = value_of(list, ".offset").number, size = value_of(list, ".size").number;
        if (offset > MOST_CAPTURED_ARGUMENT_BYTES || size > MOST_CAPTURED_ARGUMENT_BYTES)
            return false;
        if (!is_text(kind, hidden))
            places[launch->parameter_count++] =
                (struct parameter_place){(uint32_t)offset, (uint32_t)size};
    }
    return places;
}

void amd_metadata_list_kernels(const void *code, size_t size, struct text *names) {
    struct cursor kernels = member(find_note(code, size), "amdhsa.kernels");
    for (uint64_t left = take_item(&kernels).number; left && !kernels.overran; left--) {
        struct cursor name = value_of(kernels, ".name").text;
        if (name.next) text_format(names, "%.*s\n", (int)cursor_left(&name), name.next);
        skip_value(&kernels);
    }
}

bool amd_metadata_read_parameters(const void *code, size_t size, struct arena *arena,
                                  struct captured_launch *launch) {
    struct cursor kernels = member(find_note(code, size), "amdhsa.kernels");
    for (uint64_t left = take_item(&kernels).number; left && !kernels.overran; left--) {
        if (is_text(value_of(kernels, ".name"), launch->texts[TEXT_SYMBOL]))
            return read_arguments(member(kernels, ".args"), arena, launch);
        skip_value(&kernels);
    }
    return false;
}
