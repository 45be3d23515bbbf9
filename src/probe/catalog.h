// What the plugin leaves beside each kernel: three probed variants of it, and a catalog that says
// what their counters stand for. The collector finds all of them by name.
//
// A catalog is a device variable: this header, the sites, the meters, the blocks, then strings. A
// string is given by its offset from the header, and 0 stands for none.
#ifndef KERNHONE_PROBE_CATALOG_H
#define KERNHONE_PROBE_CATALOG_H

#include "run/records.h"

enum { CATALOG_VERSION = 1 };

// Each is followed by the kernel's own symbol.
#define PROBE_PREFIX "__kernhone_"
#define CATALOG_PREFIX PROBE_PREFIX "catalog_"

// The plugin puts this on the memory instructions of AMD's device libraries, before they are
// inlined.
#define LIBRARY_MARK "kernhone.library"

enum variant {
    VARIANT_COUNT,  // sums each meter, as fast as can be
    VARIANT_WATCH,  // hands each request to a heatmap or the log
    VARIANT_BLOCKS, // sums each basic block
    VARIANT_KINDS
};

static inline const char *variant_prefix(enum variant variant) {
    return variant == VARIANT_COUNT   ? PROBE_PREFIX "count_"
           : variant == VARIANT_WATCH ? PROBE_PREFIX "watch_"
                                      : PROBE_PREFIX "blocks_";
}

struct catalog {
    uint32_t version;
    uint32_t arch;
    uint32_t uncounted;                       // what the probes leave out, a line for each
    uint32_t parameter_count, argument_bytes; // of the kernel itself
    uint32_t site_count, meter_count, block_count;
};

// One memory instruction, in one space.
struct catalog_site {
    uint32_t file, line, column, number;
    uint32_t meter;
    uint32_t displacement; // of its addresses from the meter's, modulo 2^32
};

// One set of counters. Sites that are sure to cost the same share it.
struct catalog_meter {
    struct site_kind kind;
    uint32_t requests_from; // the meter that counts its requests
};

struct catalog_block {
    uint32_t function, number, file, first_line, last_line, opcodes, flops;
};

static inline const struct catalog_site *catalog_sites(const struct catalog *catalog) {
    return (const struct catalog_site *)(catalog + 1);
}

static inline const struct catalog_meter *catalog_meters(const struct catalog *catalog) {
    return (const struct catalog_meter *)(catalog_sites(catalog) + catalog->site_count);
}

static inline const struct catalog_block *catalog_blocks(const struct catalog *catalog) {
    return (const struct catalog_block *)(catalog_meters(catalog) + catalog->meter_count);
}

static inline uint64_t catalog_strings_at(const struct catalog *catalog) {
    return sizeof *catalog + catalog->site_count * sizeof(struct catalog_site) +
           catalog->meter_count * sizeof(struct catalog_meter) +
           catalog->block_count * sizeof(struct catalog_block);
}

static inline const char *catalog_string(const struct catalog *catalog, uint32_t offset) {
    return offset ? (const char *)catalog + offset : NULL;
}

#endif
