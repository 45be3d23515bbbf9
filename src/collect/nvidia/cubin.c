// This runs inside the user's program, which may load its own libelf, so it walks the few headers
// that it needs by hand.
#include "collect/nvidia/cubin.h"

#include <elf.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

enum { INSTRUCTION_BYTES = 16, OPCODE_COUNT = 512, SYMBOL_IS_KERNEL = 0x10 };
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

struct image {
    const unsigned char *bytes;
    size_t size;
    Elf64_Ehdr header;
    size_t section_count;
};

static bool holds(const struct image *image, uint64_t offset, uint64_t size) {
    return offset <= image->size && size <= image->size - offset;
}

// A section that lies outside the image reads as empty.
static Elf64_Shdr section_at(const struct image *image, size_t index) {
    Elf64_Shdr section = {0};
    uint64_t offset = image->header.e_shoff + index * sizeof section;
    if (holds(image, offset, sizeof section))
        memcpy(&section, image->bytes + offset, sizeof section);
    if (index && !holds(image, section.sh_offset, section.sh_size)) return (Elf64_Shdr){0};
    return section;
}

static const char *string_at(const struct image *image, const Elf64_Shdr *strings, size_t offset) {
    if (offset >= strings->sh_size || !holds(image, strings->sh_offset, strings->sh_size))
        return "";
    const char *string = (const char *)image->bytes + strings->sh_offset + offset;
    return memchr(string, 0, strings->sh_size - offset) ? string : "";
}

static void mark_kernels(const struct image *image, const Elf64_Shdr *symbols, bool *is_kernel) {
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= symbols->sh_size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, image->bytes + symbols->sh_offset + at, sizeof symbol);
        if (symbol.st_other & SYMBOL_IS_KERNEL && symbol.st_shndx < image->section_count)
            is_kernel[symbol.st_shndx] = true;
    }
}

bool cubin_read(const void *bytes, size_t size, struct arena *arena, struct cubin *cubin) {
    *cubin = (struct cubin){0};
    struct image image = {.bytes = bytes, .size = size};
    if (!bytes || size < sizeof image.header || memcmp(bytes, ELFMAG "\2", SELFMAG + 1) != 0)
        return false;
    memcpy(&image.header, bytes, sizeof image.header);
    // Numbers too large for the header are kept in section 0.
    Elf64_Shdr first = section_at(&image, 0);
    image.section_count = image.header.e_shnum ? image.header.e_shnum : first.sh_size;
    Elf64_Shdr names = section_at(
        &image, image.header.e_shstrndx == SHN_XINDEX ? first.sh_link : image.header.e_shstrndx);
    if (image.section_count > size / sizeof first) return false;

    bool *is_kernel = ARENA_NEW(arena, bool, image.section_count);
    cubin->functions = ARENA_NEW(arena, struct cubin_function, image.section_count);
    if (!is_kernel || !cubin->functions) return false;
    for (size_t index = 1; index < image.section_count; index++) {
        Elf64_Shdr section = section_at(&image, index);
        if (section.sh_type == SHT_SYMTAB) mark_kernels(&image, &section, is_kernel);
    }
    for (size_t index = 1; index < image.section_count; index++) {
        Elf64_Shdr section = section_at(&image, index);
        const char *name = string_at(&image, &names, section.sh_name);
        if (strcmp(name, ".debug_line") == 0 && section.sh_size) cubin->has_lines = true;
        if (!starts_with(name, ".text.")) continue;
        struct cubin_function *function = &cubin->functions[cubin->function_count++];
        function->symbol = arena_string(arena, name + strlen(".text."));
        if (!function->symbol) return false;
        function->is_kernel = is_kernel[index];
        if (!scan_code(image.bytes + section.sh_offset, section.sh_size, arena, function))
            return false;
    }
    return true;
}
