#include "collect/cpu/symbols.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "collect/cpu/objects.h"

enum { MOST_GENERATED = 1000000 };

static int by_start(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->rank, b->rank);
}

void spans_sort(span_list *spans) {
    for (size_t at = 1; at < spans->count; at++)
        if (by_start(&spans->items[at - 1], &spans->items[at]) > 0) {
            ARRAY_SORT(spans, by_start);
            return;
        }
}

const struct span *spans_find(const span_list *spans, uint64_t address) {
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (spans->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &spans->items[low - 1] : NULL;
}

// Of a function's aliases, the one that its callers write: malloc, not __GI___libc_malloc, and
// free, not cfree@GLIBC_2.2.5.
static uint64_t rank_alias(const GElf_Sym *symbol, const char *name) {
    return (uint64_t)(symbol->st_size != 0) << 40 |
           (uint64_t)(GELF_ST_BIND(symbol->st_info) != STB_LOCAL) << 39 |
           (uint64_t)(name[0] != '_') << 38 | (UINT32_MAX - (uint32_t)strcspn(name, "@"));
}

static void add_table(span_list *symbols, Elf *elf, Elf_Scn *section, size_t names) {
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int at = 0; data && gelf_getsym(data, at, &symbol); at++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        // Assembly often gives its functions no type.
        bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC ||
                       (type == STT_NOTYPE && GELF_ST_BIND(symbol.st_info) == STB_GLOBAL);
        const char *name = is_code && symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS
                               ? elf_strptr(elf, names, symbol.st_name)
                               : NULL;
        if (name && *name &&
            !ARRAY_PUSH(symbols, (struct span){symbol.st_value, symbol.st_value + symbol.st_size,
                                               rank_alias(&symbol, name), name}))
            return;
    }
}

void symbols_add_elf(span_list *symbols, Elf *elf) {
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            add_table(symbols, elf, section, header.sh_link);
    }
    spans_sort(symbols);
}

static bool add_listed(span_list *symbols, struct arena *arena, uint64_t start, uint64_t size,
                       const char *name, const char *endings) {
    const char *copy = arena_copy(arena, name, strcspn(name, endings));
    return copy && ARRAY_PUSH(symbols, (struct span){start, start + size, symbols->count, copy});
}

void symbols_add_kernel(span_list *symbols, struct arena *arena) {
    FILE *file = fopen("/proc/kallsyms", "re");
    if (!file) return;
    // "ffffffff81000000 T name\t[module]"
    for (char line[1024], *rest; fgets(line, sizeof line, file);) {
        uint64_t start = strtoull(line, &rest, 16);
        if (strlen(rest) < 4 || !strchr("TtWw", rest[1])) continue;
        if (!start || !add_listed(symbols, arena, start, 0, rest + 3, "\t\n")) break;
    }
    fclose(file);
    spans_sort(symbols);
}

// Anyone can put a file of this name in /tmp.
static FILE *open_listing(uint32_t process) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%u.map", process);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) return NULL;
    struct stat status;
    FILE *file =
        fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid()
            ? fdopen(descriptor, "r")
            : NULL;
    if (!file) close(descriptor);
    return file;
}

void symbols_add_generated(span_list *symbols, struct arena *arena, uint32_t process,
                           off_t *offset) {
    FILE *file = open_listing(process);
    if (!file) return;
    char *line = NULL, *rest;
    size_t capacity = 0;
    bool going = fseeko(file, *offset, SEEK_SET) == 0;
    // "start size name". The last line may still be half written.
    while (going && symbols->count < MOST_GENERATED) {
        ssize_t length = getline(&line, &capacity, file);
        if (length <= 0 || line[length - 1] != '\n') break;
        *offset += length;
        uint64_t start = strtoull(line, &rest, 16), size = strtoull(rest, &rest, 16);
        rest += strspn(rest, " \t");
        if (size && !strchr("\r\n", *rest))
            going = add_listed(symbols, arena, start, size, rest, "\r\n");
    }
    free(line);
    fclose(file);
    spans_sort(symbols);
}

uint64_t symbols_unwind_start(Elf *elf, uint64_t address) {
    // The one layout that linkers write. Addresses count from the section's start.
    static const unsigned char encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                              DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const struct {
        unsigned char encodings[sizeof encodings];
        int32_t tables;
        uint32_t count;
        struct {
            int32_t start, rules;
        } functions[];
    } *index;
    GElf_Shdr header;
    Elf_Scn *section = elf_find_section(elf, ".eh_frame_hdr");
    Elf_Data *data = section && gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
    if (!data || data->d_size < sizeof *index) return 0;
    index = data->d_buf;
    if (memcmp(index->encodings, encodings, sizeof encodings) != 0 ||
        index->count > (data->d_size - sizeof *index) / sizeof *index->functions)
        return 0;
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (header.sh_addr + (uint64_t)index->functions[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? header.sh_addr + (uint64_t)index->functions[low - 1].start : 0;
}
