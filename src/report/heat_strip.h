// An allocation's pages, summed into as many cells as a picture has room for.
#ifndef KERNHONE_REPORT_HEAT_STRIP_H
#define KERNHONE_REPORT_HEAT_STRIP_H

#include "base/document.h"
#include "base/text.h"

enum { MOST_HEAT_CELLS = 512 };

struct heat_strip {
    size_t count;
    uint64_t cell_bytes;
    double peak; // the greatest density
    struct heat_cell {
        uint64_t reads, writes;
        double density; // accesses for each byte, since the last cell may be short
    } cells[MOST_HEAT_CELLS];
};

// `most_cells` is a power of two, up to MOST_HEAT_CELLS.
void heat_strip_make(struct heat_strip *strip, const json_t *allocation, uint64_t page_size,
                     size_t most_cells);

// "allocation 3", or its name; then its kind, unless that is the usual one.
void heat_add_title(struct text *text, const json_t *allocation);

#endif
