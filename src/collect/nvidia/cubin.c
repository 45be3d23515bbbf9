#include "collect/nvidia/cubin.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "run/elf_image.h"

enum { OPCODE_COUNT = 512, SYMBOL_IS_KERNEL = 0x10 };
enum { OPCODE_SHARED_ATOMIC = 0x18c };

// An opcode is the low nine bits of an instruction. These were read from nvdisasm's listings for
// sm_75 to sm_120. They size the table, where an overflow would be
// reported, and say what is left out.
static const struct {
    uint16_t first, last;
    uint8_t sites;
    uint8_t unhooked;
} opcode_ranges[] = {
    {0x03b, 0x03b, 1, 0},                            // LDSM
    {0x044, 0x044, 1, 0},                            // STSM
    {0x180, 0x180, 3, 0},                            // LD, which may reach three spaces
    {0x181, 0x181, 1, 0},                            // LDG
    {0x183, 0x184, 1, 0},                            // LDL, LDS
    {0x185, 0x185, 3, 0},                            // ST
    {0x186, 0x188, 1, 0},                            // STG, STL, STS
    {0x18a, 0x18e, 3, 0},                            // ATOM, ATOMS, RED
    {0x1a2, 0x1a9, 2, 0},                            // REDG, ATOMG
    {0x1ae, 0x1ae, 2, 0},                            // LDGSTS
    {0x1ba, 0x1bb, 1, 0},                            // UBLKCP, UBLKRED
    {0x1b4, 0x1b6, 0, 1 << UNHOOKED_TENSOR_COPY},    // UTMALDG, UTMASTG, UTMAREDG
    {0x1f0, 0x1f3, 0, 1 << UNHOOKED_TENSOR_OPERAND}, // HGMMA, IGMMA, BGMMA, QGMMA
    {0x1ea, 0x1ea, 0, 1 << UNHOOKED_TENSOR_OPERAND}, // UTCHMMA and its kin
    {0x160, 0x16d, 0, 1 << UNHOOKED_TEXTURE},        // TEX, TLD, TLD4, TXD
    {0x197, 0x19e, 0, 1 << UNHOOKED_TEXTURE},        // SULD, SUST
};

const char *unhooked_description(enum unhooked kind) {
    static const char *const descriptions[UNHOOKED_COUNT] = {
        [UNHOOKED_TENSOR_COPY] = "bulk tensor copies (TMA)",
        [UNHOOKED_TENSOR_OPERAND] = "tensor cores' own reads of shared memory",
        [UNHOOKED_TEXTURE] = "texture and surface accesses",
        [UNHOOKED_REMOTE_SHARED] = "any accesses to other blocks' shared memory",
    };
    return descriptions[kind];
}

static uint32_t opcode_of(const unsigned char *instruction) {
    return (instruction[0] | instruction[1] << 8) % OPCODE_COUNT;
}

// nvdisasm calls it ATOMS.POPC.INC.
static bool is_increment(const unsigned char *instruction) {
    return opcode_of(instruction) == OPCODE_SHARED_ATOMIC && (instruction[11] & 0x0f) == 0x0d;
}

// False when memory runs out.
static bool scan_code(const unsigned char *code, size_t size, struct arena *arena,
                      struct cubin_function *function) {
    uint32_t uses[OPCODE_COUNT] = {0};
    for (size_t at = 0; at + INSTRUCTION_BYTES <= size; at += INSTRUCTION_BYTES)
        uses[opcode_of(code + at)]++;
    for (size_t row = 0; row < COUNT_OF(opcode_ranges); row++) {
        for (uint32_t opcode = opcode_ranges[row].first; opcode <= opcode_ranges[row].last;
             opcode++) {
            function->site_bound += uses[opcode] * opcode_ranges[row].sites;
            if (uses[opcode]) function->unhooked |= opcode_ranges[row].unhooked;
        }
    }
    if (!uses[OPCODE_SHARED_ATOMIC]) return true;
    function->increments = ARENA_NEW(arena, uint32_t, uses[OPCODE_SHARED_ATOMIC]);
    for (size_t at = 0; function->increments && at + INSTRUCTION_BYTES <= size;
         at += INSTRUCTION_BYTES)
        if (is_increment(code + at))
            function->increments[function->increment_count++] = (uint32_t)at;
    return function->increments;
}

static void mark_kernels(Elf_Scn *table, bool *is_kernel, size_t section_count) {
    Elf_Data *symbols = elf_getdata(table, NULL);
    GElf_Sym symbol;
    for (int at = 0; gelf_getsym(symbols, at, &symbol); at++)
        if (symbol.st_other & SYMBOL_IS_KERNEL && symbol.st_shndx < section_count)
            is_kernel[symbol.st_shndx] = true;
}

// The compiler's own tables and literals belong to the code.
static bool list_variables(Elf *elf, Elf_Scn *table, struct arena *arena, struct cubin *cubin) {
    GElf_Shdr header;
    if (!gelf_getshdr(table, &header)) return true;
    Elf_Data *symbols = elf_getdata(table, NULL);
    cubin->variables = ARENA_NEW(arena, struct cubin_variable,
                                 (symbols ? symbols->d_size : 0) / sizeof(Elf64_Sym) + 1);
    GElf_Sym symbol;
    for (int at = 0; cubin->variables && gelf_getsym(symbols, at, &symbol); at++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        const char *section = elf_image_section_name(elf, symbol.st_shndx);
        bool is_constant = strcmp(section, ".nv.constant3") == 0;
        if (!name || !symbol.st_size || GELF_ST_TYPE(symbol.st_info) == STT_SECTION ||
            *name == '$' || starts_with(name, "__") ||
            !(is_constant || starts_with(section, ".nv.global")))
            continue;
        if (!(name = arena_string(arena, name))) return false;
        cubin->variables[cubin->variable_count++] = (struct cubin_variable){name, is_constant};
    }
    return cubin->variables;
}

static bool read_sections(Elf *elf, size_t count, struct arena *arena, struct cubin *cubin) {
    bool *is_kernel = ARENA_NEW(arena, bool, count);
    cubin->functions = ARENA_NEW(arena, struct cubin_function, count);
    if (!is_kernel || !cubin->functions) return false;
    mark_kernels(elf_image_section(elf, ".symtab"), is_kernel, count);
    if (!list_variables(elf, elf_image_section(elf, ".symtab"), arena, cubin)) return false;
    Elf_Data *lines = elf_getdata(elf_image_section(elf, ".debug_line"), NULL);
    cubin->has_lines = lines && lines->d_size;
    for (size_t index = 1; index < count; index++) {
        const char *symbol = elf_image_function_in(elf, index);
        Elf_Data *code = symbol ? elf_rawdata(elf_getscn(elf, index), NULL) : NULL;
        if (!code || !code->d_buf) continue;
        struct cubin_function *function = &cubin->functions[cubin->function_count++];
        *function = (struct cubin_function){.symbol = arena_string(arena, symbol),
                                            .is_kernel = is_kernel[index],
                                            .size = (uint32_t)code->d_size};
        if (!function->symbol || !scan_code(code->d_buf, code->d_size, arena, function))
            return false;
    }
    return true;
}

bool cubin_read(const void *bytes, size_t size, struct arena *arena, struct cubin *cubin) {
    *cubin = (struct cubin){0};
    Elf *elf = elf_image_open(bytes, size);
    size_t count;
    bool read = elf && elf_getshdrnum(elf, &count) == 0 && read_sections(elf, count, arena, cubin);
    elf_end(elf);
    return read;
}
