// The parts of a text report. Nothing is wider than PAGE_COLUMNS, and users' text cannot steer the
// terminal.
#ifndef KERNHONE_REPORT_PAGE_H
#define KERNHONE_REPORT_PAGE_H

#include <stdio.h>

#include "base/document.h"
#include "base/text.h"

enum { PAGE_COLUMNS = 100 };

struct page {
    FILE *file;
    bool colour;
    bool shows_all;     // otherwise long lists are cut, with a count of the rest
    const char *folder; // paths under it are shown from there; may be NULL
};

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_BAD, STYLE_GOOD, STYLE_ADVICE };

// Text as it is, within a line.
void page_write(const struct page *page, enum style style, const char *string);

// A paragraph, wrapped. Its first line starts with `lead`, and the others line up after that.
void page_paragraph(const struct page *page, enum style style, const char *lead, const char *format,
                    ...) PRINTF_LIKE(4);

// A kernel's name in at most `columns`: without its parameters and then its middle, if need be.
void page_add_name(struct text *text, const char *name, size_t columns);

// Text that has been made harmless, cut or filled to exactly this width.
void page_add_cell(struct text *row, const char *string, size_t columns);

// Writes a line without its trailing spaces, and frees it.
void page_row(const struct page *page, enum style style, struct text *row);

// One line: a kernel's name on the left, and a remark on the right.
void page_heading(const struct page *page, const char *name, enum style style, const char *format,
                  ...) PRINTF_LIKE(4);

// Where a finding or a site is: "file:line:column", or its instruction's offset.
void page_add_place(const struct page *page, struct text *text, const json_t *item);

// The same in at most `columns`, of which there must be 24, and without the file's folder. It also
// takes an item that has a first_line and a last_line.
void page_add_short_place(struct text *text, const json_t *item, size_t columns);

// A source line, with a caret under the byte `at`, from 0.
void page_quote(const struct page *page, uint64_t line, const char *source, size_t at);

#endif
