// CSV as RFC 4180 has it, in UTF-8, safe to open in a spreadsheet.
#ifndef KERNHONE_REPORT_CSV_H
#define KERNHONE_REPORT_CSV_H

#include <stdio.h>

#include "base/document.h"

// One cell of text, quoted if need be. Text that a spreadsheet would take for a formula gets an
// apostrophe in front.
void csv_write_text(FILE *file, const char *string);

// Null is an empty cell, and a list, or an object of numbers, is one cell.
void csv_write_cell(FILE *file, const json_t *value);

// A column shows one member of the document (depth 0), of an item of its first array (1), and so
// on.
struct csv_column {
    const char *title;
    int depth;
    const char *key; // NULL for the title; "a.b" for a member's member; "" for the item's own key
};

// A row for each item of the innermost array, or member if that is an object. An item with nothing
// inside still gets a row.
struct csv_layout {
    const char *arrays[4];            // keys of the nested arrays, ending with NULL
    const struct csv_column *columns; // ending with a NULL title
};

void report_csv(FILE *file, const json_t *document, const struct csv_layout *layout);

#endif
