// What every document about a run says: where its numbers came from, and what they lack.
#ifndef KERNHONE_ANALYSIS_OVERVIEW_H
#define KERNHONE_ANALYSIS_OVERVIEW_H

#include "analysis/selection.h"

json_t *overview_document(const struct selection *selection, const char *command);

// As entry_describe, for the commands that count: it adds on what, and what the counts leave out.
json_t *counted_entry_describe(const struct selection *selection, const struct entry *entry);

// Marks the document as partial.
void overview_add_loss(json_t *document, const char *reason);

#endif
