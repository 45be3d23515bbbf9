#include "collect/cpu/names.h"

#include <gelf.h>
#include <inttypes.h>
#include <string.h>

#include "base/demangle.h"
#include "base/path.h"
#include "base/text.h"
#include "run/samples.h"

struct names {
    Elf *elf; // not the unwinder's: libelf's handles cannot be shared by threads
    struct debug_info debug_info;
    span_list symbols;
    struct arena arena;
    off_t listing_offset;
    const char *problem;
};

static void read_file(struct names *names, const struct object *object) {
    names->problem = object->problem;
    if (object->descriptor < 0) return;
    if (object_has_changed(object)) {
        names->problem = "was overwritten while the program ran";
        return;
    }
    if (!(names->elf = elf_begin(object->descriptor, ELF_C_READ, NULL))) return;
    debug_info_open(&names->debug_info, names->elf, object->path);
    // Unpacking the C library's DWARF costs more than sampling a short run, for lines of no use.
    if (!is_system_library(object->path)) debug_info_read(&names->debug_info, names->elf);
    symbols_add_elf(&names->symbols,
                    names->debug_info.separate ? names->debug_info.separate : names->elf);
}

static bool prepare(struct object *object) {
    if (object->names) return true;
    struct names *names = object->names = calloc(1, sizeof *names);
    if (!names) return false;
    if (object->kind == OBJECT_FILE) read_file(names, object);
    if (object->kind == OBJECT_KERNEL) {
        symbols_add_kernel(&names->symbols, &names->arena);
        if (!names->symbols.count) names->problem = "hides its symbols (kernel.kptr_restrict)";
    }
    return true;
}

void names_free(struct object *object) {
    struct names *names = object->names;
    if (!names) return;
    debug_info_close(&names->debug_info);
    elf_end(names->elf);
    ARRAY_FREE(&names->symbols);
    arena_release(&names->arena);
    free(names);
    object->names = NULL;
}

const char *names_problem(const struct object *object) {
    return object->names ? object->names->problem : NULL;
}

// A compiler's copies and parts of a function are that function to its author.
static const char *readable(struct arena *arena, const char *symbol) {
    static const char *const marks[] = {"@",           ".cold",  ".part.",     ".isra.",
                                        ".constprop.", ".llvm.", ".lto_priv.", ".localalias"};
    char *name = arena_string(arena, symbol);
    for (size_t at = 0; name && *name && at < COUNT_OF(marks); at++) {
        char *mark = strstr(name + 1, marks[at]);
        if (mark) *mark = '\0';
    }
    return name ? demangle(arena, name) : NULL;
}

static bool is_in_linkage_table(Elf *elf, uint64_t address) {
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t at = 0; at < COUNT_OF(sections); at++) {
        GElf_Shdr header;
        Elf_Scn *section = elf_find_section(elf, sections[at]);
        if (section && gelf_getshdr(section, &header) && address - header.sh_addr < header.sh_size)
            return true;
    }
    return false;
}

// The symbol comes before DWARF's name, which for a static C++ function lacks scope and parameters.
static const char *name_in_file(const struct object *object, uint64_t address,
                                const char *dwarf_name, struct arena *arena) {
    const struct names *names = object->names;
    const struct span *symbol = spans_find(&names->symbols, address);
    if (symbol && address < symbol->end) return readable(arena, symbol->value);
    if (dwarf_name) return readable(arena, dwarf_name);
    const char *file = path_name(object->path);
    if (is_in_linkage_table(names->elf, address)) return arena_format(arena, "[PLT of %s]", file);
    uint64_t start = symbols_unwind_start(names->elf, address);
    if (symbol && symbol->start == symbol->end && symbol->start >= start)
        return readable(arena, symbol->value);
    return start ? arena_format(arena, "%s+0x%" PRIx64, file, start)
                 : arena_format(arena, file[0] == '[' ? "%s" : "[%s]", file);
}

static const char *name_in_listing(const struct object *object, uint64_t address,
                                   struct arena *arena) {
    struct names *names = object->names;
    if (object->kind == OBJECT_GENERATED)
        symbols_add_generated(&names->symbols, &names->arena, object->process,
                              &names->listing_offset);
    const struct span *symbol = spans_find(&names->symbols, address);
    if (symbol && object->kind == OBJECT_KERNEL) return readable(arena, symbol->value);
    return symbol && address < symbol->end ? demangle(arena, symbol->value) : object->path;
}

size_t names_find(struct object *object, uint64_t address, struct arena *arena,
                  struct named_frame frames[MOST_INLINED]) {
    if (!prepare(object)) return 0;
    size_t count = debug_info_frames(&object->names->debug_info, address, arena, frames);
    frames->name = object->kind == OBJECT_FILE ? name_in_file(object, address, frames->name, arena)
                                               : name_in_listing(object, address, arena);
    for (struct named_frame *frame = frames; frame < frames + count; frame++) {
        if (frame > frames) frame->name = frame->name ? readable(arena, frame->name) : "[inlined]";
        if (!frame->name) return 0;
        if (!*frame->name) frame->name = "[unknown]";
        if (!frame->function_file) frame->function_file = frame->file;
    }
    return count;
}
