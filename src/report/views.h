// How each command's document is shown as text and as CSV.
#ifndef KERNHONE_REPORT_VIEWS_H
#define KERNHONE_REPORT_VIEWS_H

#include "report/csv.h"
#include "report/page.h"

struct view {
    void (*text)(const struct page *page, const json_t *document);
    struct csv_layout csv;
};

extern const struct view memory_view, devices_view, doctor_view;

#endif
