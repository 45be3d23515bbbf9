#include "report/heat_strip.h"
#include "report/items.h"
#include "report/numbers.h"
#include "report/run_text.h"
#include "report/views.h"

enum { MOST_ALLOCATIONS = 8, STRIP_CELLS = 32, TITLE_COLUMNS = 23 };

static void add_verdict(struct text *text, const json_t *document) {
    uint64_t reads = document_get_count(document, "reads");
    uint64_t writes = document_get_count(document, "writes");
    text_format(text, "%s read%s and %s write%s of global memory in ", GROUPED(reads),
                plural(reads), GROUPED(writes), plural(writes));
    run_text_add_kernel_count(text, document);
}

static void add_strip(struct text *row, const json_t *allocation, uint64_t page_size) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    struct heat_strip strip;
    heat_strip_make(&strip, allocation, page_size, STRIP_CELLS);
    for (size_t at = 0; at < strip.count; at++) {
        double density = strip.cells[at].density;
        text_add(row, density > 0 && density <= strip.peak ? bars[(int)(7.5 * density / strip.peak)]
                                                           : ".");
    }
}

static void write_allocation(const struct page *page, const json_t *allocation,
                             uint64_t page_size) {
    struct text row = {0}, title = {0};
    heat_add_title(&title, allocation);
    text_add(&row, "  ");
    page_add_cell(&row, text_string(&title), TITLE_COLUMNS);
    text_format(&row, "%9s %15s %15s  ", IN_BYTES(document_get_count(allocation, "size")),
                GROUPED(document_get_count(allocation, "reads")),
                GROUPED(document_get_count(allocation, "writes")));
    add_strip(&row, allocation, page_size);
    page_row(page, STYLE_PLAIN, &row);
    text_free(&title);
}

static void write_kernel(const struct page *page, const json_t *document, const json_t *kernel) {
    struct text launches = {0};
    run_text_add_launches(&launches, kernel);
    uint64_t accesses = document_get_count(kernel, "reads") + document_get_count(kernel, "writes");
    page_heading(page, document_get_text(kernel, "name"), STYLE_PLAIN, "%s, %s access%s",
                 text_string(&launches), GROUPED(accesses), accesses == 1 ? "" : "es");
    text_free(&launches);
    if (accesses)
        page_paragraph(page, STYLE_FAINT, "  ", "%*s %15s %15s  %s", TITLE_COLUMNS + 9, "size",
                       "reads", "writes", "from start to end");
    json_t *hottest = largest_first(json_object_get(kernel, "allocations"), "reads", "writes");
    size_t at = 0, count = json_array_size(hottest);
    for (; at < count && (page->shows_all || at < MOST_ALLOCATIONS); at++)
        write_allocation(page, json_array_get(hottest, at),
                         document_get_count(document, "page_size"));
    run_text_rest(page, "  ", count - at);
    json_decref(hottest);
    const json_t *outside = json_object_get(kernel, "outside_allocations");
    uint64_t reads = document_get_count(outside, "reads");
    uint64_t writes = document_get_count(outside, "writes");
    if (reads || writes)
        page_paragraph(page, STYLE_PLAIN, "  ", "%-*s %15s %15s", TITLE_COLUMNS + 9,
                       "outside any known allocation", GROUPED(reads), GROUPED(writes));
}

static void write_ending(const struct page *page, const json_t *document) {
    page_paragraph(
        page, STYLE_FAINT, "",
        "\nEach lane's access counts once. A bar is one or more pages of %s, against the "
        "hottest in its row; a dot was not touched.",
        IN_BYTES(document_get_count(document, "page_size")));
}

static void write_text(const struct page *page, const json_t *document) {
    run_text_write(page, document, &(struct run_text){add_verdict, write_kernel, write_ending});
}

static const struct csv_column columns[] = {
    {"kernel", 1, "name"},   {"launch", 1, NULL},
    {"launches", 1, NULL},   {"process", 2, NULL},
    {"allocation", 2, NULL}, {"name", 2, NULL},
    {"kind", 2, NULL},       {"size", 2, NULL},
    {"page", 3, NULL},       {"address", 3, NULL},
    {"reads", 3, NULL},      {"writes", 3, NULL},
    {"page_size", 0, NULL},  {"outside_allocations", 1, NULL},
    {"origin", 0, NULL},     {"arch", 1, NULL},
    {"counted_on", 1, NULL}, {"uncounted", 1, NULL},
    {"partial", 0, NULL},    {0},
};

const struct view heatmap_view = {
    .text = write_text,
    .csv = {{"kernels", "allocations", "pages"}, columns},
};
