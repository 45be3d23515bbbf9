#ifndef KERNHONE_REPORT_SPREAD_H
#define KERNHONE_REPORT_SPREAD_H

#include "report/page.h"

// The spread across ranks, if the document has one.
void spread_text(const struct page *page, const json_t *document);
// Its first sentence.
void spread_summarise(struct text *text, const json_t *spread);

#endif
