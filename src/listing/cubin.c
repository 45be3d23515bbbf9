// NVIDIA's machine code, through nvdisasm. Lines come from our own reader, as in every other
// report.
#include <string.h>

#include "base/child.h"
#include "listing/lister.h"
#include "run/elf_image.h"
#include "toolchain/tools.h"

static bool is_cubin(const struct text *bytes) {
    Elf *elf = elf_image_open(bytes->bytes, bytes->length);
    GElf_Ehdr header;
    bool known = elf && gelf_getehdr(elf, &header) && header.e_machine == EM_CUDA;
    elf_end(elf);
    return known;
}

static bool is_wanted(const struct listing *listing, const char *symbol) {
    ARRAY_EACH (function, &listing->functions)
        if (strcmp(function->symbol, symbol) == 0) return true;
    return false;
}

// nvdisasm takes functions by the numbers of their symbols. A library's cubin may have thousands.
static void add_symbol_numbers(const struct listing *listing, struct text *numbers) {
    Elf *elf = elf_image_open(listing->bytes.bytes, listing->bytes.length);
    Elf_Data *symbols = elf_getdata(elf_image_section(elf, ".symtab"), NULL);
    GElf_Sym symbol;
    for (int at = 0; gelf_getsym(symbols, at, &symbol); at++) {
        const char *function = elf_image_function_in(elf, symbol.st_shndx);
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && !symbol.st_value && function &&
            is_wanted(listing, function))
            text_format(numbers, "%s%d", numbers->length ? "," : "", at);
    }
    elf_end(elf);
}

static bool disassemble(struct listing *listing, struct text *output, struct error *error) {
    const char *nvdisasm = tools_find_nvdisasm(&listing->arena, error);
    if (!nvdisasm) return false;
    struct text numbers = {0}, complaints = {0};
    add_symbol_numbers(listing, &numbers);
    struct child_result result = {0};
    struct child_options options = {
        .arguments = (const char *[]){nvdisasm, "--print-code", "-fun", text_string(&numbers),
                                      listing->path, NULL},
        .output = output,
        .errors = &complaints,
    };
    bool listed = (numbers.length || FAIL(error, "a kernel is not in its module")) &&
                  child_run(&options, &result, error) &&
                  (!result.status ||
                   FAIL(error, "nvdisasm failed: %.*s",
                        (int)strcspn(text_string(&complaints), "\n"), text_string(&complaints)));
    text_free(&numbers);
    text_free(&complaints);
    return listed;
}

// From "/*0210*/  @!P0 BRA `(.L_x_2) ;".
static bool parse_instruction(char *line, struct listed_instruction *instruction) {
    char *text;
    if (!starts_with(line, "/*")) return false;
    instruction->offset = strtoull(line + 2, &text, 16);
    if (!starts_with(text, "*/")) return false;
    text += 2 + strspn(text + 2, " \t");
    for (char *end = text + strlen(text); end > text && strchr("; \t", end[-1]);) *--end = '\0';
    instruction->text = text;
    return true;
}

static bool add_instruction(struct listing *listing, const struct line_table *lines,
                            const char *symbol, struct listed_instruction instruction) {
    if (lines &&
        line_table_find(lines, symbol, (uint32_t)instruction.offset, &instruction.source) &&
        !(instruction.source.file = arena_string(&listing->arena, instruction.source.file)))
        return false;
    ARRAY_EACH (function, &listing->functions)
        if (strcmp(function->symbol, symbol) == 0 &&
            !ARRAY_PUSH(&function->instructions, instruction))
            return false;
    return true;
}

static bool parse(struct listing *listing, const struct line_table *lines, char *rest) {
    const char *symbol = "", *label = NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct listed_instruction instruction = {.label = label};
        if (line[0] > ' ' && ends_with(line, ":")) {
            line[strlen(line) - 1] = '\0';
            label = starts_with(line, ".text.") ? NULL : line;
            if (!label) symbol = line + strlen(".text.");
        } else if (parse_instruction(line + strspn(line, " \t"), &instruction)) {
            label = NULL;
            if (!add_instruction(listing, lines, symbol, instruction)) return false;
        }
    }
    return true;
}

// Each function ends in a branch to itself and a filling, which never run.
static void drop_filling(struct listed_function *function) {
    struct listed_instruction *items = function->instructions.items;
    size_t *count = &function->instructions.count;
    while (*count && strcmp(items[*count - 1].text, "NOP") == 0) --*count;
    if (*count && items[*count - 1].label &&
        strstr(items[*count - 1].text, items[*count - 1].label))
        --*count;
}

static bool list_cubin(struct listing *listing, struct error *error) {
    struct text output = {0};
    char *text = disassemble(listing, &output, error)
                     ? arena_string(&listing->arena, text_string(&output))
                     : NULL;
    text_free(&output);
    if (!text) return false;
    struct line_table *lines = line_table_read(listing->bytes.bytes, listing->bytes.length);
    bool parsed = parse(listing, lines, text) || FAIL_NO_MEMORY(error);
    line_table_free(lines);
    ARRAY_EACH (function, &listing->functions) drop_filling(function);
    return parsed;
}

const struct lister cubin_lister = {is_cubin, list_cubin};
