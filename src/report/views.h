// How each command's document is shown in each format.
#ifndef KERNHONE_REPORT_VIEWS_H
#define KERNHONE_REPORT_VIEWS_H

#include "report/csv.h"
#include "report/page.h"

struct view {
    void (*text)(const struct page *page, const json_t *document);
    struct csv_layout csv;
    // Formats that only some commands have.
    void (*folded)(FILE *file, const json_t *document);
    void (*perfetto)(FILE *file, const json_t *document);
    bool has_log; // of addresses, which CSV and JSON lines show in place of the document
};

extern const struct view memory_view, heatmap_view, blocks_view, addresses_view, hotspots_view;
extern const struct view metrics_view;
extern const struct view devices_view, doctor_view;

#endif
