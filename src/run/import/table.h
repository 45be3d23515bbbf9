// Reads a table of text as a tool wrote it or as a spreadsheet saved it again: with any of the
// usual delimiters, lines above the header, empty rows, and numbers in any country's spelling.
//
// A failure is remembered and ends the rows, so callers check `failed` once.
#ifndef KERNHONE_RUN_IMPORT_TABLE_H
#define KERNHONE_RUN_IMPORT_TABLE_H

#include "base/array.h"
#include "base/text.h"

#define UNKNOWN UINT64_MAX

struct table_row {
    struct text bytes;    // the cells, each with a zero after it
    ARRAY(size_t) starts; // of each in `bytes`
    size_t line;
    bool is_cut; // the file ends inside it
};

struct table_cursor {
    const char *next;
    size_t line;
};

struct table {
    const char *path; // for messages
    struct error *error;
    bool failed;
    bool is_cut;     // the file ends inside a row, which was left out
    bool is_rounded; // a real number has lost digits to an exponent

    char delimiter, decimal_mark; // the mark is 0 until it is needed
    struct table_cursor cursor, body;
    struct table_row header, row;
};

// Looks among the first lines for a header that `accept` takes. False if there is none. `text` is
// UTF-8 with LF, and must outlive the table, which is to be closed in any case.
bool table_open(struct table *table, const char *path, const char *text,
                bool (*accept)(const struct table *table, void *context), void *context,
                struct error *error);
void table_close(struct table *table);

// The first of `names`, which have | between them, in any case and with any punctuation. -1 if the
// header has none.
int table_column(const struct table *table, const char *names);
size_t table_width(const struct table *table);
const char *table_title(const struct table *table, int column);

bool table_next(struct table *table);

// A cell of the row, trimmed. All of these take the column -1 for an empty cell.
const char *table_text(const struct table *table, int column);
// NAN for an empty cell.
double table_real(struct table *table, int column);
// UNKNOWN for an empty cell, and for one whose last digits an exponent has rounded away.
uint64_t table_count(struct table *table, int column);
// As table_count, but it keeps a rounded number, and tells to what step that was rounded.
uint64_t table_rough_count(struct table *table, int column, uint64_t *step);
bool table_is_number(const struct table *table, int column);

// Fails with the file, the line, the column and the cell, then `problem`.
void table_refuse(struct table *table, int column, const char *problem);

#endif
