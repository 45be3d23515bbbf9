// How each command's document is shown as text and as CSV.
#ifndef KERNHONE_REPORT_VIEWS_H
#define KERNHONE_REPORT_VIEWS_H

#include "report/csv.h"
#include "report/page.h"

struct view {
    void (*text)(const struct page *page, const json_t *document);
    struct csv_layout csv;
    void (*folded)(FILE *file, const json_t *document); // NULL where there are no call stacks
};

extern const struct view memory_view, hotspots_view, devices_view, doctor_view;

#endif
