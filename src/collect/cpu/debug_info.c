// Units and functions are indexed here, each unit when it is first hit: clang writes no
// .debug_aranges, and libdw's search for scopes reads a whole unit for every address.
#include "collect/cpu/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "collect/cpu/objects.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum { DEEPEST_SCOPE = 200 };

struct unit {
    Dwarf_Die lines, scopes; // they differ under -gsplit-dwarf
    bool is_indexed;
    span_list functions;
};

static bool have_same_build_id(Elf *one, Elf *other) {
    const void *left, *right;
    ssize_t size = dwelf_elf_gnu_build_id(one, &left);
    return dwelf_elf_gnu_build_id(other, &right) == size &&
           (size <= 0 || memcmp(left, right, (size_t)size) == 0);
}

static bool try_separate(struct debug_info *info, Elf *elf, const char *path) {
    int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0) return false;
    Elf *separate = elf_begin(descriptor, ELF_C_READ, NULL);
    if (elf_find_section(separate, ".symtab") && have_same_build_id(elf, separate)) {
        info->separate = separate;
        info->separate_descriptor = descriptor;
        return true;
    }
    elf_end(separate);
    close(descriptor);
    return false;
}

static bool find_by_build_id(struct debug_info *info, Elf *elf) {
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    struct text path = {0};
    text_add(&path, DEBUG_FOLDER "/.build-id/");
    for (ssize_t at = 0; at < size; at++)
        text_format(&path, "%02x%s", ((const unsigned char *)id)[at], at ? "" : "/");
    text_add(&path, ".debug");
    bool found = size > 1 && try_separate(info, elf, text_string(&path));
    text_free(&path);
    return found;
}

static void find_by_link(struct debug_info *info, Elf *elf, const char *path) {
    static const char *const around[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_FOLDER, ""}};
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
    const char *folder = path_folder(&info->arena, path);
    for (size_t at = 0; link && folder && !info->separate && at < COUNT_OF(around); at++)
        try_separate(
            info, elf,
            arena_format(&info->arena, "%s%s%s/%s", around[at][0], folder, around[at][1], link));
}

// Code that the linker dropped is left at address 0.
static void add_ranges(span_list *spans, Dwarf_Die *entry, const void *value) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        if (start > 1 && start < end && !ARRAY_PUSH(spans, (struct span){start, end, 0, value}))
            return;
}

void debug_info_open(struct debug_info *info, Elf *elf, const char *path) {
    if (!elf_find_section(elf, ".debug_info") && !find_by_build_id(info, elf))
        find_by_link(info, elf, path);
}

void debug_info_read(struct debug_info *info, Elf *elf) {
    info->dwarf = dwarf_begin_elf(info->separate ? info->separate : elf, DWARF_C_READ, NULL);
    Dwarf_Die entry;
    for (Dwarf_CU *at = NULL;
         info->dwarf && dwarf_get_units(info->dwarf, at, &at, NULL, NULL, &entry, NULL) == 0;) {
        struct unit *unit = ARENA_NEW(&info->arena, struct unit, 1);
        if (!unit || !ARRAY_PUSH(&info->units, unit)) break;
        unit->lines = unit->scopes = entry;
        if (entry.cu) add_ranges(&info->unit_spans, &entry, unit);
    }
    spans_sort(&info->unit_spans);
}

void debug_info_close(struct debug_info *info) {
    ARRAY_EACH (unit, &info->units) ARRAY_FREE(&(*unit)->functions);
    ARRAY_FREE(&info->units);
    ARRAY_FREE(&info->unit_spans);
    arena_release(&info->arena);
    dwarf_end(info->dwarf);
    if (!info->separate) return;
    elf_end(info->separate);
    close(info->separate_descriptor);
}

// Functions may lie in namespaces, in classes and, as lambdas do, in other functions.
static void index_functions(struct debug_info *info, struct unit *unit, Dwarf_Die *scope,
                            int depth) {
    Dwarf_Die child;
    if (depth > DEEPEST_SCOPE || dwarf_child(scope, &child) != 0) return;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram &&
            (dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges))) {
            const Dwarf_Die *copy = arena_copy(&info->arena, &child, sizeof child);
            if (copy) add_ranges(&unit->functions, &child, copy);
        }
        if (tag != DW_TAG_inlined_subroutine) index_functions(info, unit, &child, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static void index_unit(struct debug_info *info, struct unit *unit) {
    uint8_t type;
    Dwarf_Die split;
    if (dwarf_cu_info(unit->lines.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && split.cu)
        unit->scopes = split;
    index_functions(info, unit, &unit->scopes, 0);
    spans_sort(&unit->functions);
    unit->is_indexed = true;
}

static bool find_inlined(Dwarf_Die *scope, uint64_t address, Dwarf_Die *found, int depth) {
    Dwarf_Die child;
    if (depth > DEEPEST_SCOPE || dwarf_child(scope, &child) != 0) return false;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0) {
            *found = child;
            return true;
        }
        if (tag == DW_TAG_lexical_block && find_inlined(&child, address, found, depth + 1))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static const char *text_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static uint64_t number_of(Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) == 0 ? number
                                                                                        : 0;
}

// Distributions record folders such as "./malloc", which must not be taken as under ours.
static const char *full_path(struct arena *arena, Dwarf_Die *unit, const char *file) {
    const char *folder = text_of(unit, DW_AT_comp_dir);
    if (!file || (file[0] != '/' && (!folder || folder[0] != '/'))) return file;
    const char *joined = path_join(arena, folder, file);
    return joined ? path_absolute(arena, joined) : NULL;
}

// The number counts in the unit that holds the attribute, which after LTO is another one.
static const char *file_of(struct arena *arena, Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Half version;
    Dwarf_Die unit, skeleton;
    Dwarf_Files *files;
    uint8_t type;
    if (dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) != 0 ||
        dwarf_cu_info(attribute.cu, &version, &type, &unit, &skeleton, NULL, NULL, NULL) != 0 ||
        (!number && version < 5))
        return NULL;
    if (type == DW_UT_split_compile && skeleton.cu) unit = skeleton;
    return dwarf_getsrcfiles(&unit, &files, NULL) == 0
               ? full_path(arena, &unit, dwarf_filesrc(files, number, NULL, NULL))
               : NULL;
}

static struct named_frame describe(struct arena *arena, Dwarf_Die *function) {
    const char *name = text_of(function, DW_AT_linkage_name);
    if (!name) name = text_of(function, DW_AT_MIPS_linkage_name);
    return (struct named_frame){
        .name = name ? name : text_of(function, DW_AT_name),
        .function_file = file_of(arena, function, DW_AT_decl_file),
        .function_line = number_of(function, DW_AT_decl_line),
    };
}

static void find_line(struct arena *arena, struct unit *unit, uint64_t address, const char **file,
                      uint64_t *number) {
    int signed_number;
    Dwarf_Line *line = dwarf_getsrc_die(&unit->lines, address);
    if (!line || dwarf_lineno(line, &signed_number) != 0) return;
    *file = full_path(arena, &unit->lines, dwarf_linesrc(line, NULL, NULL));
    *number = (unsigned)signed_number;
}

size_t debug_info_frames(struct debug_info *info, uint64_t address, struct arena *arena,
                         struct named_frame frames[MOST_INLINED]) {
    struct named_frame *frame = frames;
    *frame = (struct named_frame){0};
    const struct span *span = spans_find(&info->unit_spans, address);
    if (!span || address >= span->end) return 1;
    struct unit *unit = (struct unit *)span->value;
    if (!unit->is_indexed) index_unit(info, unit);

    span = spans_find(&unit->functions, address);
    if (span && address < span->end) {
        Dwarf_Die scope = *(const Dwarf_Die *)span->value;
        *frame = describe(arena, &scope);
        // -gline-tables-only leaves out where a function is defined.
        if (!frame->function_file)
            find_line(arena, unit, span->start, &frame->function_file, &frame->function_line);
        while (find_inlined(&scope, address, &scope, 0)) {
            // With no room left, the innermost takes the place of the one before it.
            if (frame < frames + MOST_INLINED - 1) {
                frame->file = file_of(arena, &scope, DW_AT_call_file);
                frame++->line = number_of(&scope, DW_AT_call_line);
            }
            *frame = describe(arena, &scope);
        }
    }
    find_line(arena, unit, address, &frame->file, &frame->line);
    return (size_t)(frame - frames) + 1;
}
