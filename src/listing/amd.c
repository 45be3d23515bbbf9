// AMD's machine code, alone or in an offload bundle, through LLVM's own programs.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "listing/lister.h"
#include "run/elf_image.h"
#include "toolchain/tools.h"

// A GPU's host may have only the LLVM that comes with ROCm.
static const char *find_tool(struct arena *arena, const char *name, struct error *error) {
    const char *clang = tools_find_clang(arena, error), *root = getenv("ROCM_PATH");
    const char *found = clang ? tools_find_beside(arena, clang, name, error) : NULL;
    const char *rocm =
        arena_format(arena, "%s/llvm/bin/%s", root && *root ? root : "/opt/rocm", name);
    if (!found && rocm) found = path_find_program(arena, rocm);
    if (!found) found = path_find_program(arena, name);
    if (!found) error_set(error, "%s is not installed. It comes with LLVM, and with ROCm", name);
    return found;
}

static bool is_code_object(const struct text *bytes) {
    Elf *elf = elf_image_open(bytes->bytes, bytes->length);
    GElf_Ehdr header;
    bool known = elf && gelf_getehdr(elf, &header) && header.e_machine == EM_AMDGPU;
    elf_end(elf);
    return known;
}

// False if the code object has no such function.
static bool find_function(const struct listing *listing, const char *name, GElf_Sym *symbol) {
    Elf *elf = elf_image_open(listing->bytes.bytes, listing->bytes.length);
    Elf_Scn *table = elf_image_section(elf, ".symtab");
    if (!table) table = elf_image_section(elf, ".dynsym");
    GElf_Shdr header;
    Elf_Data *symbols = table && gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
    bool found = false;
    for (int at = 0; symbols && !found && gelf_getsym(symbols, at, symbol); at++) {
        const char *own = elf_strptr(elf, header.sh_link, symbol->st_name);
        found = own && GELF_ST_TYPE(symbol->st_info) == STT_FUNC && strcmp(own, name) == 0;
    }
    elf_end(elf);
    return found;
}

// The lines are "0000000000001640 <L0>:" and "\ts_cbranch_execz L1   // 00000000162C: BF880012".
static bool parse_printout(struct listed_function *function, uint64_t start, char *rest) {
    const char *label = NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *name = strchr(line, '<'), *comment = strstr(line, "// ");
        if (*line != '\t' && name && ends_with(name, ">:")) {
            name[strlen(name) - strlen(">:")] = '\0';
            label = strcmp(name + 1, function->symbol) == 0 ? NULL : name + 1;
        } else if (*line == '\t' && comment) {
            struct listed_instruction instruction = {.offset =
                                                         strtoull(comment + 3, NULL, 16) - start,
                                                     .text = line + 1,
                                                     .label = label};
            while (comment[-1] == ' ') comment--;
            *comment = '\0';
            label = NULL;
            if (!ARRAY_PUSH(&function->instructions, instruction)) return false;
        }
    }
    return true;
}

// Kernels are padded to the next one's alignment.
static void drop_filling(struct listed_function *function) {
    const struct listed_instruction *items = function->instructions.items;
    size_t *count = &function->instructions.count;
    while (*count && (starts_with(items[*count - 1].text, "s_nop") ||
                      starts_with(items[*count - 1].text, "s_code_end")))
        --*count;
}

// From "file:line:column".
static bool parse_frame(char *frame, struct source_line *source) {
    char *column = strrchr(frame, ':');
    char *line = column ? memrchr(frame, ':', (size_t)(column - frame)) : NULL;
    if (!line) return false;
    *line = '\0';
    *source = (struct source_line){.file = frame, .line = (uint32_t)strtoul(line + 1, NULL, 10)};
    return source->line;
}

// Each address has its frames, innermost first, and then an empty line. Code from a vendor's
// header is charged to the line that called it.
static void parse_frames(struct listed_function *function, char *rest) {
    ARRAY_EACH (instruction, &function->instructions) {
        struct source_line *charged = &instruction->source, source;
        for (char *frame; (frame = strsep(&rest, "\n")) && *frame;)
            if (parse_frame(frame, &source) &&
                (!charged->file || path_is_vendor_header(charged->file)))
                *charged = source;
    }
}

// Gives what a program prints, in the arena.
static char *output_of(struct listing *listing, const char *const *words, struct error *error) {
    struct text output = {0};
    char *kept = NULL;
    if (words[0] && lister_run(words, &output, error) &&
        !(kept = arena_string(&listing->arena, text_string(&output))))
        error_set(error, "out of memory");
    text_free(&output);
    return kept;
}

static bool add_lines(struct listing *listing, struct listed_function *function, uint64_t start,
                      struct error *error) {
    struct text addresses = {0};
    ARRAY_EACH (instruction, &function->instructions)
        text_format(&addresses, "0x%" PRIx64 "\n", start + instruction->offset);
    const char *from_file = arena_format(&listing->arena, "@%s.addresses", listing->path);
    bool written = ((from_file && !addresses.failed) || FAIL_NO_MEMORY(error)) &&
                   file_replace(from_file + 1, addresses.bytes, addresses.length, error);
    text_free(&addresses);
    if (!written) return false;
    char *frames = output_of(listing,
                             (const char *[]){find_tool(&listing->arena, "llvm-symbolizer", error),
                                              "--no-debuginfod", "--inlines", "--functions=none",
                                              "--obj", listing->path, from_file, NULL},
                             error);
    if (frames) parse_frames(function, frames);
    return frames;
}

static bool list_function(struct listing *listing, struct listed_function *function,
                          struct error *error) {
    // By its name, llvm-objdump would stop at the function's first label.
    GElf_Sym symbol;
    if (!find_function(listing, function->symbol, &symbol) || !symbol.st_size)
        return FAIL(error, "a kernel is not in its module");
    char start[48], stop[48];
    snprintf(start, sizeof start, "--start-address=%" PRIu64, symbol.st_value);
    snprintf(stop, sizeof stop, "--stop-address=%" PRIu64, symbol.st_value + symbol.st_size);
    char *text =
        output_of(listing,
                  (const char *[]){find_tool(&listing->arena, "llvm-objdump", error),
                                   "--disassemble", "--no-debuginfod", "--symbolize-operands",
                                   start, stop, listing->path, NULL},
                  error);
    if (!text) return false;
    if (!parse_printout(function, symbol.st_value, text)) return FAIL_NO_MEMORY(error);
    drop_filling(function);
    return !function->instructions.count || add_lines(listing, function, symbol.st_value, error);
}

static bool list_code_object(struct listing *listing, struct error *error) {
    bool listed = true;
    ARRAY_EACH (function, &listing->functions) listed &= list_function(listing, function, error);
    return listed;
}

const struct lister amd_lister = {is_code_object, list_code_object};

static bool is_bundle(const struct text *bytes) {
    return starts_with(text_string(bytes), "__CLANG_OFFLOAD_BUNDLE__") ||
           starts_with(text_string(bytes), "CCOB");
}

// Of entries such as "hipv4-amdgcn-amd-amdhsa--gfx942:xnack-", the one for this chip, else one
// that is generic, which a runtime would fall back on too.
static const char *choose_entry(char *entries, const char *arch) {
    const char *generic = NULL;
    size_t length = strcspn(arch, ":");
    for (char *entry; (entry = strsep(&entries, "\n"));) {
        const char *chip = strstr(entry, "-gfx");
        if (!chip++) continue;
        if (strcspn(chip, ":") == length && strncmp(chip, arch, length) == 0) return entry;
        if (strstr(chip, "generic") && strncmp(chip, arch, strcspn(chip, "-")) == 0)
            generic = entry;
    }
    return generic;
}

static bool list_bundle(struct listing *listing, struct error *error) {
    struct arena *arena = &listing->arena;
    const char *bundler = find_tool(arena, "clang-offload-bundler", error);
    const char *arch = listing->arch_name ? listing->arch_name : "";
    const char *code = arena_format(arena, "%s.hsaco", listing->path);
    if (!code) return FAIL_NO_MEMORY(error);
    char *entries = output_of(
        listing, (const char *[]){bundler, "--list", "--type=o", "--input", listing->path, NULL},
        error);
    if (!entries) return false;
    const char *entry = choose_entry(entries, arch);
    if (!entry) return FAIL(error, "its bundle has no code for %s", arch);
    return lister_run((const char *[]){bundler, "--unbundle", "--type=o", "--input", listing->path,
                                       "--targets", entry, "--output", code, NULL},
                      NULL, error) &&
           lister_hand_on(listing, code, error);
}

const struct lister amd_bundle_lister = {is_bundle, list_bundle};
