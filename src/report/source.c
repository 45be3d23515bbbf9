#include <inttypes.h>
#include <string.h>

#include "report/run_text.h"
#include "report/views.h"

enum { MOST_INSTRUCTIONS = 300, ASSEMBLY_COLUMNS = 44 };

static void add_verdict(struct text *text, const json_t *document) {
    text_add(text, "The code of ");
    run_text_add_kernel_count(text, document);
}

static bool differs(const json_t *instruction, const json_t *before, const char *key) {
    return !json_equal(json_object_get(instruction, key), json_object_get(before, key));
}

// A line is shown beside the first of each run of its instructions.
static void write_instruction(const struct page *page, const json_t *instruction,
                              const json_t *before) {
    const char *label = document_get_text(instruction, "label"),
               *file = document_get_text(instruction, "file");
    const char *source = document_get_text(instruction, "source");
    uint64_t line = document_get_count(instruction, "line");
    if (before && differs(instruction, before, "build"))
        page_paragraph(page, STYLE_STRONG, "  ", "\nanother build of this kernel");
    if (label) page_paragraph(page, STYLE_FAINT, "  ", "%s:", label);
    struct text row = {0};
    if (file && differs(instruction, before, "file")) {
        text_format(&row, "%*s| ", ASSEMBLY_COLUMNS + 9, "");
        page_add_short_place(&row, instruction, PAGE_COLUMNS - ASSEMBLY_COLUMNS - 11);
        page_row(page, STYLE_FAINT, &row);
    }
    text_format(&row, "  %5" PRIx64 "  ", document_get_count(instruction, "offset"));
    page_add_cell(&row, document_get_text(instruction, "text"), ASSEMBLY_COLUMNS);
    text_add(&row, "|");
    if (line && (differs(instruction, before, "line") || differs(instruction, before, "file"))) {
        text_format(&row, "%5" PRIu64 " ", line % 100000);
        page_add_cell(&row, source ? source + strspn(source, " \t") : "",
                      PAGE_COLUMNS - ASSEMBLY_COLUMNS - 16);
    }
    page_row(page, STYLE_PLAIN, &row);
}

static void write_kernel(const struct page *page, const json_t *document, const json_t *kernel) {
    (void)document;
    size_t count = document_get_size(kernel, "instructions"), shown = 0;
    page_heading(page, document_get_text(kernel, "name"), STYLE_PLAIN, "%s, %s instruction%s",
                 document_get_text(kernel, "language"), GROUPED(count), plural(count));
    page_paragraph(page, STYLE_FAINT, "  ", "%s", document_get_text(kernel, "signature"));
    const json_t *before = NULL;
    DOCUMENT_EACH (instruction, kernel, "instructions") {
        if (shown == MOST_INSTRUCTIONS && !page->shows_all) break;
        write_instruction(page, instruction, before);
        before = instruction;
        shown++;
    }
    run_text_rest(page, "  ", count - shown);
}

static void write_text(const struct page *page, const json_t *document) {
    run_text_write(page, document,
                   &(struct run_text){.add_verdict = add_verdict, .write_kernel = write_kernel});
}

static const struct csv_column columns[] = {
    {"kernel", 1, "name"}, {"build", 2, NULL},  {"offset", 2, NULL},
    {"label", 2, NULL},    {"text", 2, NULL},   {"file", 2, NULL},
    {"line", 2, NULL},     {"source", 2, NULL}, {0},
};

const struct view source_view = {.text = write_text, .csv = {{"kernels", "instructions"}, columns}};
