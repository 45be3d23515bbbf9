// How each command's document is shown in each format.
#ifndef KERNHONE_REPORT_VIEWS_H
#define KERNHONE_REPORT_VIEWS_H

#include "report/csv.h"
#include "report/page.h"

struct view {
    void (*text)(const struct page *page, const json_t *document);
    struct csv_layout csv;
    json_t *(*arrange_rows)(const json_t *document); // gives what CSV shows, if that is not all
    // Formats that only some commands have.
    void (*folded)(FILE *file, const json_t *document);
    bool has_timeline; // for Perfetto
    bool has_log;      // of addresses, which CSV and JSON lines show in place of the document
};

extern const struct view memory_view, heatmap_view, blocks_view, addresses_view, hotspots_view;
extern const struct view trace_view, metrics_view, lines_view, source_view;
extern const struct view build_view;
extern const struct view comparison_view, devices_view, doctor_view;
extern const struct view validation_view, capture_view;

#endif
