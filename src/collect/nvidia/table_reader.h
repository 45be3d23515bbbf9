// Sizes a launch's table, and turns what came back in it into counts for the recorder.
#ifndef KERNHONE_COLLECT_NVIDIA_TABLE_READER_H
#define KERNHONE_COLLECT_NVIDIA_TABLE_READER_H

#include "collect/nvidia/module.h"
#include "collect/nvidia/table.h"

struct counted_launch {
    struct launch launch;
    struct module *module;
    const struct cubin_function *kernel;
    struct table_shape shape;
};

// `thrifty` gives up speed for room.
struct table_shape table_choose_shape(uint32_t site_bound, const uint32_t grid[3], bool thrifty);

// Ends the launch, with the counts of `table`, a copy in host memory.
void table_record(struct recorder *recorder, struct counted_launch *counted, const char *table);

#endif
