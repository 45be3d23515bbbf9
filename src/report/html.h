// A report as one HTML file. It has no script and fetches nothing, and its policy forbids both.
#ifndef KERNHONE_REPORT_HTML_H
#define KERNHONE_REPORT_HTML_H

#include "report/views.h"
#include "run/run.h"

// `page` gives the file and how much to show; source files are quoted from the run, if any. False
// when memory ran out.
bool report_html(const struct page *page, const json_t *document, const struct view *view,
                 struct run *run);

#endif
