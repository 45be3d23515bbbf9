#include <inttypes.h>

#include "base/unicode.h"
#include "report/items.h"
#include "report/run_text.h"
#include "report/views.h"

enum { MOST_BLOCKS = 6, LINES_COLUMNS = 24 };

static bool is_known(const json_t *item, const char *key) {
    return json_is_number(json_object_get(item, key));
}

// Never 100 for less than all.
static double lane_percent(const json_t *item) {
    double percent = document_get_real(item, "active_lane_percent");
    return percent > 99 && percent < 100 ? 99 : percent;
}

static void add_verdict(struct text *text, const json_t *document) {
    if (is_known(document, "active_lane_percent"))
        text_format(text, "%.0f%% of lanes are active over the %s instructions of ",
                    lane_percent(document), GROUPED(document_get_count(document, "instructions")));
    else
        text_add(text, "No instruction was counted in ");
    run_text_add_kernel_count(text, document);
}

static void add_lines(struct text *row, const json_t *block) {
    struct text cell = {0};
    if (document_get_count(block, "first_line"))
        page_add_short_place(&cell, block, LINES_COLUMNS);
    else
        text_format(&cell, "block %" PRIu64, document_get_count(block, "block"));
    page_add_cell(row, text_string(&cell), LINES_COLUMNS);
    text_free(&cell);
}

// As many of the commonest as fit in the row.
static void add_opcodes(struct text *row, const json_t *block) {
    json_t *opcodes = members_largest_first(json_object_get(block, "opcodes"));
    struct text next = {0};
    for (size_t at = 0; at < json_array_size(opcodes); at++) {
        const json_t *opcode = json_array_get(opcodes, at);
        text_clear(&next);
        text_format(&next, "%s%" PRIu64 " ", at ? ", " : "  ", document_get_count(opcode, "count"));
        unicode_add_harmless(&next, document_get_text(opcode, "name"), "");
        if (unicode_string_width(text_string(row)) + unicode_string_width(text_string(&next)) >
            PAGE_COLUMNS - 5) {
            text_add(row, at ? ", ..." : "  ...");
            break;
        }
        text_add(row, text_string(&next));
    }
    text_free(&next);
    json_decref(opcodes);
}

static void write_block(const struct page *page, const json_t *block, bool has_time) {
    struct text row = {0};
    uint64_t executions = document_get_count(block, "executions");
    if (has_time) text_format(&row, " %6.1f%%", document_get_real(block, "time_percent"));
    text_format(&row, " %6.1f%% %14s %6.1f  ", document_get_real(block, "instruction_percent"),
                GROUPED(executions), document_get_real(block, "active_lanes") / (double)executions);
    add_lines(&row, block);
    add_opcodes(&row, block);
    page_row(page, STYLE_PLAIN, &row);
}

static void write_placement(const struct page *page, const json_t *kernel) {
    uint64_t least = UINT64_MAX, most = 0;
    DOCUMENT_EACH (unit, kernel, "placement") {
        uint64_t waves = document_get_count(unit, "waves");
        if (waves < least) least = waves;
        if (waves > most) most = waves;
    }
    size_t count = document_get_size(kernel, "placement");
    if (count)
        page_paragraph(page, STYLE_FAINT, "  ", "on %s compute unit%s, with %s%s%s wave%s each",
                       GROUPED(count), plural(count), least < most ? GROUPED(least) : "",
                       least < most ? " to " : "", GROUPED(most), plural(most));
}

static void write_kernel(const struct page *page, const json_t *document, const json_t *kernel) {
    (void)document;
    struct text remark = {0};
    run_text_add_launches(&remark, kernel);
    if (is_known(kernel, "active_lane_percent"))
        text_format(&remark, ", %s instructions, %.0f%% of lanes",
                    GROUPED(document_get_count(kernel, "instructions")), lane_percent(kernel));
    page_heading(page, document_get_text(kernel, "name"), STYLE_PLAIN, "%s", text_string(&remark));
    text_free(&remark);

    bool has_time = is_known(kernel, "cycles");
    json_t *blocks = largest_first(json_object_get(kernel, "blocks"),
                                   has_time ? "cycles" : "instructions", NULL);
    size_t at = 0, count = json_array_size(blocks);
    if (count)
        page_paragraph(page, STYLE_FAINT, "", "%s %7s %14s %6s  %-*s  %s",
                       has_time ? "    time" : "", "instr.", "executions", "lanes", LINES_COLUMNS,
                       "lines", "opcodes");
    for (; at < count && (page->shows_all || at < MOST_BLOCKS); at++)
        write_block(page, json_array_get(blocks, at), has_time);
    run_text_rest(page, "  ", count - at);
    json_decref(blocks);
    write_placement(page, kernel);
}

static void write_ending(const struct page *page, const json_t *document) {
    const json_t *kernel = json_array_get(json_object_get(document, "kernels"), 0);
    const char *time = document_get_text(kernel, "time_reason");
    const char *placement = document_get_text(kernel, "placement_reason");
    if (time || placement) fputc('\n', page->file);
    if (time) page_paragraph(page, STYLE_FAINT, "", "Shares of time are not known: %s.", time);
    if (placement)
        page_paragraph(page, STYLE_FAINT, "", "Where thread blocks ran is not known: %s.",
                       placement);
}

static void write_text(const struct page *page, const json_t *document) {
    run_text_write(page, document, &(struct run_text){add_verdict, write_kernel, write_ending});
}

static const struct csv_column columns[] = {
    {"kernel", 1, "name"},
    {"launch", 1, NULL},
    {"launches", 1, NULL},
    {"function", 2, NULL},
    {"block", 2, NULL},
    {"file", 2, NULL},
    {"first_line", 2, NULL},
    {"last_line", 2, NULL},
    {"executions", 2, NULL},
    {"active_lanes", 2, NULL},
    {"branchiness", 2, NULL},
    {"instructions", 2, NULL},
    {"instruction_percent", 2, NULL},
    {"cycles", 2, NULL},
    {"time_percent", 2, NULL},
    {"opcodes", 2, NULL},
    {"origin", 0, NULL},
    {"arch", 1, NULL},
    {"counted_on", 1, NULL},
    {"partial", 0, NULL},
    {0},
};

const struct view blocks_view = {
    .text = write_text,
    .csv = {{"kernels", "blocks"}, columns},
};
