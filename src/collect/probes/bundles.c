#include "collect/probes/bundles.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
enum { KPACK_MAGIC = 0x4B504948 }; // the code lies in other files

static uint64_t read_number(const char *bytes, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

// An entry's name ends in its chip, and then perhaps in features: ...amdhsa--gfx942:xnack-.
static bool is_for(const char *name, size_t size, const char *arch) {
    const char *features = memchr(name, ':', size);
    size_t end = features ? (size_t)(features - name) : size, length = strlen(arch);
    return end > length && name[end - length - 1] == '-' &&
           memcmp(name + end - length, arch, length) == 0;
}

// The magic and a count, then for each entry its offset, its size and its name's, and its name.
static void find_in_bundle(const char *bundle, uint64_t size, const char *arch,
                           struct code_object *code) {
    uint64_t at = sizeof BUNDLE_MAGIC - 1 + 8;
    if (size < at || strncmp(bundle, BUNDLE_MAGIC, sizeof BUNDLE_MAGIC - 1) != 0) return;
    for (uint64_t left = read_number(bundle + at - 8, 8); left && size - at >= 24; left--) {
        uint64_t offset = read_number(bundle + at, 8), length = read_number(bundle + at + 8, 8);
        uint64_t name_size = read_number(bundle + at + 16, 8);
        at += 24;
        if (name_size > size - at || offset > size || length > size - offset) return;
        if (is_for(bundle + at, name_size, arch)) {
            code->bytes = bundle + offset;
            code->size = length;
            return;
        }
        at += name_size;
    }
}

// A runtime that reads such bundles has these libraries, so nothing else need.
static bool decompress(bool is_zstd, void *to, size_t size, const void *from, size_t from_size) {
    void *library = dlopen(is_zstd ? "libzstd.so.1" : "libz.so.1", RTLD_LAZY);
    void *function = library ? dlsym(library, is_zstd ? "ZSTD_decompress" : "uncompress") : NULL;
    if (!function) return false;
    if (is_zstd)
        return ((size_t (*)(void *, size_t, const void *, size_t))function)(to, size, from,
                                                                            from_size) == size;
    return ((int (*)(void *, size_t *, const void *, size_t))function)(to, &size, from,
                                                                       from_size) == 0;
}

// "CCOB", a version and a method; the whole size and the unpacked one; a hash. Version 1, from
// before any ROCm that has it on, lacks the whole size.
static void find_in_compressed(const char *packed, const char *arch, struct code_object *code) {
    uint64_t version = read_number(packed + 4, 2), width = version == 2 ? 4 : 8,
             header = 16 + 2 * width;
    if (version != 2 && version != 3) return;
    uint64_t whole = read_number(packed + 8, width), size = read_number(packed + 8 + width, width);
    if (whole > header && (code->unpacked = malloc(size)) &&
        decompress(read_number(packed + 6, 2) == 1, code->unpacked, size, packed + header,
                   whole - header))
        find_in_bundle(code->unpacked, size, arch, code);
}

struct code_object code_object_find(const struct image_wrapper *wrapper, const char *arch) {
    struct code_object code = {0};
    const char *begin = wrapper->begin;
    if (wrapper->magic == KPACK_MAGIC) return code;
    if (read_number(begin, 4) == IMAGE_MAGIC) {
        struct image_header header;
        memcpy(&header, begin, sizeof header);
        code.bytes = begin + header.bitcode_offset;
        code.size =
            wrapper->end ? (size_t)((const char *)wrapper->end - code.bytes) : header.bitcode_size;
    } else if (memcmp(begin, ELFMAG, SELFMAG) == 0) {
        // The linker puts the section headers last.
        Elf64_Ehdr header;
        memcpy(&header, begin, sizeof header);
        code.bytes = begin;
        code.size = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
    } else if (memcmp(begin, "CCOB", 4) == 0) {
        find_in_compressed(begin, arch, &code);
    } else {
        find_in_bundle(begin, UINT64_MAX, arch, &code);
    }
    return code;
}

bool code_object_mentions(const struct code_object *code, const char *text) {
    return code->bytes && memmem(code->bytes, code->size, text, strlen(text));
}

// ELF ends each name with a zero byte. Bitcode does not, and the emulator forgives a wrong guess.
bool code_object_defines(const struct code_object *code, const char *symbol) {
    return code->bytes &&
           memmem(code->bytes, code->size, symbol, strlen(symbol) + (code->bytes[0] == '\x7f'));
}

void code_object_free(struct code_object *code) {
    free(code->unpacked);
    *code = (struct code_object){0};
}
