// One launch's table, from the host's side: how it is laid out and filled, and what it says.
#ifndef KERNHONE_COLLECT_PROBES_TABLES_H
#define KERNHONE_COLLECT_PROBES_TABLES_H

#include "collect/heat.h"
#include "collect/ring.h"
#include "probe/catalog.h"
#include "probe/table.h"

// A kernel's catalog, and the recorder's ids for what it lists.
struct probed_kernel {
    const void *variant;
    struct catalog *catalog;
    const struct arch *arch;
    uint64_t *ids; // of the sites, or of the blocks; 0 for those outside the scope
};

// Offsets in a table. After the copies come the parts that only a watching kernel has.
struct table_layout {
    uint32_t copy_bytes, copy_count;
    uint64_t first_copy, wanted, spans, pages, size;
};

struct counted_launch {
    struct ring_owner owner; // first, so that each leads to the other
    struct launch launch;
    const struct probed_kernel *kernel;
    const struct heat_plan *heat;
    struct table_layout layout;
};

// Whether a catalog of this size is whole, and of this Kernhone's version.
bool catalog_is_valid(const struct catalog *catalog, size_t size);

// Gives the kernel its ids, and records what its probes leave out. False when memory runs out.
bool table_name_parts(struct recorder *recorder, const struct launch *launch,
                      struct probed_kernel *kernel);

// Sets the layout and the owner. The rest is filled in.
void table_lay_out(struct recorder *recorder, struct counted_launch *counted);

// Ends the launch with what a copy of its table holds, and spoils that copy. The emulator has no
// clocks or units to speak of.
void table_record(struct recorder *recorder, struct counted_launch *counted, char *table,
                  bool is_emulated);

#endif
