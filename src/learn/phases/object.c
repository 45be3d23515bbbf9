#include "learn/phases/object.h"

#include <ctype.h>
#include <gelf.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"

struct contents {
    struct footprint footprint;
    bool has_debug_information;
    uint64_t exports; // a sum of hashes, so that their order does not matter
    struct map imports;
};

static bool is_unwind_table(const char *section) {
    return strcmp(section, ".eh_frame") == 0 || strcmp(section, ".sframe") == 0 ||
           starts_with(section, ".ARM.exidx") || starts_with(section, ".ARM.extab");
}

static bool read_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
                         struct contents *contents) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int at = (int)header->sh_info; gelf_getsym(data, at, &symbol); at++) {
        uint64_t name = hash_string(0, elf_strptr(elf, header->sh_link, symbol.st_name));
        bool is_code = GELF_ST_TYPE(symbol.st_info) == STT_FUNC ||
                       GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
        uint64_t kind[] = {symbol.st_info, symbol.st_other, is_code ? 0 : symbol.st_size};
        if (symbol.st_shndx != SHN_UNDEF)
            contents->exports += hash_bytes(name, kind, sizeof kind);
        else if (!map_put(&contents->imports, name, contents))
            return false;
    }
    return true;
}

static bool read_sections(Elf *elf, struct contents *contents) {
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0) return false;
    struct footprint *footprint = &contents->footprint;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name) return false;
        if (header.sh_type == SHT_SYMTAB && !read_symbols(elf, section, &header, contents))
            return false;
        contents->has_debug_information |= strcmp(name, ".debug_info") == 0;
        if (!(header.sh_flags & SHF_ALLOC)) continue;
        *(header.sh_type == SHT_NOBITS ? &footprint->zeroed
          : is_unwind_table(name)      ? &footprint->unwind
                                       : &footprint->bytes) += header.sh_size;
    }
    return true;
}

// A declaration's name is the last word before its parameters, its size or its value.
static uint64_t ptx_name(const char *line) {
    const char *end = line + strcspn(line, "\n");
    const char *returned = memmem(line, (size_t)(end - line), "func_retval", 11);
    if (returned) line = returned + strcspn(returned, ")\n");
    end = line + strcspn(line, "([=;\n");
    while (end > line && end[-1] == ' ') end--;
    const char *start = end;
    while (start > line && start[-1] != ' ') start--;
    return hash_bytes(0, start, (size_t)(end - start));
}

static bool read_ptx(const char *line, struct contents *contents) {
    for (; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        line += strspn(line, " \t");
        if (starts_with(line, ".visible") || starts_with(line, ".weak"))
            contents->exports += ptx_name(line);
        if (starts_with(line, ".extern") && !map_put(&contents->imports, ptx_name(line), contents))
            return false;
        contents->has_debug_information |= starts_with(line, ".file");
        if (starts_with(line, ".section")) break; // debug information, which comes last
        if (starts_with(line, ".loc\t") || starts_with(line, ".file")) continue;
        for (const char *at = line; *at && *at != '\n' && !starts_with(at, "//"); at++)
            contents->footprint.bytes += !isspace((unsigned char)*at);
    }
    return true;
}

static bool read_contents(const struct text *code, struct contents *contents, struct error *error) {
    if (starts_with(text_string(code), "//"))
        return read_ptx(code->bytes, contents) || FAIL_NO_MEMORY(error);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(code->bytes, code->length);
    bool read = read_sections(elf, contents);
    elf_end(elf);
    return read || FAIL(error, "the code is neither an ELF object nor PTX");
}

bool object_measure(const struct text *code, struct footprint *footprint, struct error *error) {
    struct contents contents = {0};
    bool read = read_contents(code, &contents, error);
    *footprint = contents.footprint;
    map_free(&contents.imports);
    return read;
}

static bool compare(const struct contents *new, const struct contents *old, struct error *error) {
    if (new->exports != old->exports) return FAIL(error, "it changes the exported symbols");
    MAP_EACH (import, &new->imports)
        if (!map_get(&old->imports, import->key)) return FAIL(error, "it needs another symbol");
    if (old->footprint.unwind && !new->footprint.unwind)
        return FAIL(error, "it loses the unwind tables");
    if (old->has_debug_information && !new->has_debug_information)
        return FAIL(error, "it loses the debug information");
    return true;
}

bool object_stands_in(const struct text *code, const struct text *original, struct error *error) {
    struct contents new = {0}, old = {0};
    bool stands_in = read_contents(code, &new, error) && read_contents(original, &old, error) &&
                     compare(&new, &old, error);
    map_free(&new.imports);
    map_free(&old.imports);
    return stands_in;
}
