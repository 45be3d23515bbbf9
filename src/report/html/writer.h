// The parts of an HTML report.
#ifndef KERNHONE_REPORT_HTML_WRITER_H
#define KERNHONE_REPORT_HTML_WRITER_H

#include "base/array.h"
#include "report/numbers.h"
#include "report/page.h"
#include "run/sources.h"

struct html {
    struct page page;
    const json_t *document;
    ARRAY(const char *) sections;
    struct sources sources;
    struct map marks; // on source lines, by file and line
    struct arena arena;
    bool failed; // memory ran out
};

// The format is markup, and must be a literal. Whatever %s brings is text, in an element or in a
// quoted attribute; NULL is no text. It also knows %.*s, and numbers that are int, long or double.
void html_print(struct html *html, const char *format, ...) PRINTF_LIKE(2);

// Starts a section, and ends the one before it. `title` must be a literal; `lead` may be NULL.
void html_section(struct html *html, const char *title, const char *lead);

// A kernel's or a function's name, shortened if need be.
void html_name(struct html *html, const char *name);
// The heading of one entry of kernels[], with its launches.
void html_kernel_heading(struct html *html, const json_t *kernel);

// How many of a list's items to show; afterwards html_rest says how many were not.
size_t html_shown(const struct html *html, size_t count, size_t most);
void html_rest(struct html *html, uint64_t left_out);

// A bar that is `whole` percent long, of which `bad` percent are marked.
void html_bar(struct html *html, double whole, double bad);

// Values, in tables and tiles --------------------------------------------------------------------

enum field_kind {
    FIELD_TEXT,
    FIELD_NAME,
    FIELD_PLACE, // of the item itself, with a link to the source
    FIELD_NUMBER,
    FIELD_SIZE,
    FIELD_HEX,
    FIELD_BAR, // a number with a bar, against the largest in its table or against 100%
};

// Lists end with a NULL title. Fields that no item has a value for are left out.
struct field {
    const char *title;
    const char *key; // "a.b" for a member's member
    enum field_kind kind;
    const char *unit;                                     // as IN_UNIT takes it
    const char *good_key;                                 // the rest of the bar is marked as bad
    void (*write)(struct html *html, const json_t *item); // in place of the kind's way
};

void html_table(struct html *html, const json_t *items, const struct field *fields, size_t most);
void html_tiles(struct html *html, const json_t *item, const struct field *fields);
// The table of kernels[]: a column of names and one of launches, and then these fields.
void html_kernel_table(struct html *html, const struct field *fields);

// Source -----------------------------------------------------------------------------------------

// Where an item is. If the run has that line, it is a link, and the listing will include the line.
void html_place(struct html *html, const json_t *item);

// One source line, coloured; the word at the byte `at`, from 1, is marked unless that is 0.
void html_code(struct html *html, const char *file, const char *source, size_t at);

// Adds to a line's bar in the listing. `bad` is part of `amount`.
void html_mark_line(struct html *html, const char *file, uint64_t line, double amount, double bad);
// Shows the finding under its line in the listing, with a link to "#finding-NUMBER".
void html_mark_finding(struct html *html, const json_t *finding, size_t number);

// The section with the source files, as far as lines were marked. It must come last.
void html_listing(struct html *html, const char *lead, const char *unit);

// For a finding that has lane_addresses: its lanes against the sectors or banks that they touch.
void html_lanes(struct html *html, const json_t *finding);

// What each command adds to the frame ------------------------------------------------------------

struct html_view {
    const struct field *tiles;                 // of the document; may be NULL
    void (*write_overview)(struct html *html); // before the findings; may be NULL
    void (*write_details)(struct html *html);
    const char *listing_lead, *listing_unit; // what the bars beside the source show
};

extern const struct html_view memory_html, heatmap_html, blocks_html, addresses_html, trace_html,
    metrics_html, lines_html, source_html, hotspots_html, comparison_html;

#endif
