#include "model/arch.h"

#include <stdbool.h>
#include <string.h>

#define KIB 1024

// clang-format off
#define NVIDIA(major, minor, chip, multiprocessors, threads, blocks, opt_in_kib, total_kib)        \
    {"sm_" #major #minor, chip, VENDOR_NVIDIA, major, minor, {32, 5, BANKS_NVIDIA},                \
     multiprocessors, threads, blocks, 48 * KIB, (opt_in_kib) * KIB, (total_kib) * KIB}
#define AMD(name, major, minor, chip, wave, line_shift, banks, units, threads, shared_kib)         \
    {name, chip, VENDOR_AMD, major, minor, {wave, line_shift, banks},                              \
     units, threads, 32, (shared_kib) * KIB, (shared_kib) * KIB, (shared_kib) * KIB}

const struct arch arch_table[] = {
    NVIDIA( 7, 0, "V100",         80, 2048, 32,  96,  96),
    NVIDIA( 7, 2, "Xavier",        8, 2048, 32,  96,  96),
    NVIDIA( 7, 5, "T4",           40, 1024, 16,  64,  64),
    NVIDIA( 8, 0, "A100",        108, 2048, 32, 163, 164),
    NVIDIA( 8, 6, "RTX 3090",     82, 1536, 16,  99, 100),
    NVIDIA( 8, 7, "Orin",         16, 1536, 16, 163, 164),
    NVIDIA( 8, 9, "RTX 4090",    128, 1536, 24,  99, 100),
    NVIDIA( 9, 0, "H100",        132, 2048, 32, 227, 228),
    NVIDIA(10, 0, "B200",        148, 2048, 32, 227, 228),
    NVIDIA(10, 3, "B300",        148, 2048, 32, 227, 228),
    NVIDIA(11, 0, "Thor",         20, 1536, 24, 227, 228),
    NVIDIA(12, 0, "RTX 5090",    170, 1536, 24,  99, 100),
    NVIDIA(12, 1, "GB10",         48, 1536, 24,  99, 100),

    AMD("gfx900",   9, 0, "MI25",        64, 6, BANKS_GCN,    64, 2560,  64),
    AMD("gfx906",   9, 0, "MI50",        64, 6, BANKS_GCN,    60, 2560,  64),
    AMD("gfx908",   9, 0, "MI100",       64, 6, BANKS_GCN,   120, 2560,  64),
    AMD("gfx90a",   9, 0, "MI210",       64, 7, BANKS_GCN,   104, 2048,  64),
    AMD("gfx942",   9, 4, "MI300X",      64, 7, BANKS_GCN,   304, 2048,  64),
    AMD("gfx950",   9, 5, "MI355X",      64, 7, BANKS_CDNA4, 256, 2048, 160),
    AMD("gfx1030", 10, 3, "RX 6900 XT",  32, 7, BANKS_GCN,    40, 2048,  64),
    AMD("gfx1031", 10, 3, "RX 6700 XT",  32, 7, BANKS_GCN,    20, 2048,  64),
    AMD("gfx1032", 10, 3, "RX 6600 XT",  32, 7, BANKS_GCN,    16, 2048,  64),
    AMD("gfx1100", 11, 0, "RX 7900 XTX", 32, 7, BANKS_GCN,    48, 2048,  64),
    AMD("gfx1101", 11, 0, "RX 7800 XT",  32, 7, BANKS_GCN,    30, 2048,  64),
    AMD("gfx1102", 11, 0, "RX 7600",     32, 7, BANKS_GCN,    16, 2048,  64),
    AMD("gfx1201", 12, 0, "RX 9070 XT",  32, 7, BANKS_RDNA4,  32, 2048,  64),
};
// clang-format on

const size_t arch_count = sizeof arch_table / sizeof arch_table[0];

static bool is_feature_suffix(const struct arch *arch, const char *suffix) {
    if (arch->vendor == VENDOR_AMD) return suffix[0] == ':';
    return strcmp(suffix, "a") == 0 || strcmp(suffix, "f") == 0;
}

const struct arch *arch_find(const char *name) {
    for (const struct arch *arch = arch_table; arch < arch_table + arch_count; arch++) {
        size_t length = strlen(arch->name);
        if (strncmp(name, arch->name, length) != 0) continue;
        if (!name[length] || is_feature_suffix(arch, name + length)) return arch;
    }
    return NULL;
}

const struct arch *arch_default(enum vendor vendor) {
    return arch_find(vendor == VENDOR_AMD ? "gfx942" : "sm_90");
}
