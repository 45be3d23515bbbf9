#include "base/unicode.h"

#include <string.h>

#include "base/array.h"

#define REPLACEMENT "\xef\xbf\xbd"

uint32_t unicode_take(const char **next) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*next)++;
    if (bytes[0] < 0x80) return bytes[0];
    int more = bytes[0] >= 0xf8   ? 0
               : bytes[0] >= 0xf0 ? 3
               : bytes[0] >= 0xe0 ? 2
                                  : bytes[0] >= 0xc0;
    uint32_t character = bytes[0] & 0x3fu >> more;
    for (int at = 1; at <= more; at++) {
        if ((bytes[at] & 0xc0) != 0x80) return REPLACEMENT_CHARACTER;
        character = character << 6 | (bytes[at] & 0x3f);
    }
    if (!more || character < least[more] || character > 0x10ffff || character >> 11 == 0xd800 >> 11)
        return REPLACEMENT_CHARACTER;
    *next += more;
    return character;
}

static bool is_control(uint32_t character) {
    return character < ' ' || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

// `keep` is NULL to keep every control.
static void add_mended(struct text *text, const char *string, const char *keep) {
    const char *clean = string;
    while (*string) {
        const char *start = string;
        uint32_t character = unicode_take(&string);
        if (character != REPLACEMENT_CHARACTER &&
            !(keep && is_control(character) && !strchr(keep, *start)))
            continue;
        text_add_bytes(text, clean, (size_t)(start - clean));
        text_add(text, REPLACEMENT);
        clean = string;
    }
    text_add(text, clean);
}

void unicode_add_valid(struct text *text, const char *string) {
    add_mended(text, string, NULL);
}

void unicode_add_harmless(struct text *text, const char *string, const char *keep) {
    add_mended(text, string, keep);
}

static void add_character(struct text *text, uint32_t character) {
    int more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    unsigned char bytes[4] = {(unsigned char)((more ? 0xff80 >> more : 0) | character >> 6 * more)};
    for (int at = 1; at <= more; at++) bytes[at] = 0x80 | (character >> 6 * (more - at) & 0x3f);
    text_add_bytes(text, bytes, (size_t)more + 1);
}

static void decode_utf16(struct text *file) {
    const unsigned char *bytes = (const unsigned char *)file->bytes;
    size_t high = bytes[0] == 0xff;
    struct text plain = {0};
    for (size_t at = 0, first_half = 0; at + 1 < file->length; at += 2) {
        uint32_t unit = (uint32_t)bytes[at + high] << 8 | bytes[at + !high];
        if (unit >> 10 == 0xdc00 >> 10 && first_half)
            unit = 0x10000 + (uint32_t)((first_half & 0x3ff) << 10) + (unit & 0x3ff);
        first_half = unit >> 10 == 0xd800 >> 10 ? unit : 0;
        if (!first_half) add_character(&plain, unit);
    }
    text_free(file);
    *file = plain;
}

bool unicode_decode_file(struct text *file) {
    if (starts_with(text_string(file), "\xff\xfe") || starts_with(text_string(file), "\xfe\xff"))
        decode_utf16(file);
    text_add(file, "");
    if (file->failed || strlen(file->bytes) != file->length) return false;
    char *end = file->bytes;
    for (const char *next = end; *next;) {
        const char *start = next;
        uint32_t character = unicode_take(&next);
        if (character == '\r' || character == 0xa0) {
            if (character != '\r' || *next != '\n') *end++ = character == '\r' ? '\n' : ' ';
        } else if (character != 0xfeff) {
            end = (char *)memmove(end, start, (size_t)(next - start)) + (next - start);
        }
    }
    *end = '\0';
    file->length = (size_t)(end - file->bytes);
    return true;
}

// wcwidth would answer by the locale, and reports must not depend on that.
int unicode_width(uint32_t character) {
    static const struct {
        uint32_t first, last;
        int width;
    } blocks[] = {
        {0x0300, 0x036f, 0}, {0x1100, 0x115f, 2},   {0x200b, 0x200f, 0},   {0x2e80, 0xa4cf, 2},
        {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},   {0xfe30, 0xfe6f, 2},
        {0xff00, 0xff60, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
    };
    for (size_t at = 0; at < COUNT_OF(blocks) && character >= blocks[at].first; at++)
        if (character <= blocks[at].last) return blocks[at].width;
    return 1;
}

size_t unicode_string_width(const char *string) {
    size_t width = 0;
    while (*string) width += (size_t)unicode_width(unicode_take(&string));
    return width;
}

size_t unicode_prefix(const char *string, size_t columns) {
    const char *end = string;
    for (size_t width = 0; *end;) {
        const char *next = end;
        width += (size_t)unicode_width(unicode_take(&next));
        if (width > columns) break;
        end = next;
    }
    return (size_t)(end - string);
}
