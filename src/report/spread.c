#include "report/spread.h"

#include <inttypes.h>

#include "report/numbers.h"
#include "report/run_text.h"

enum { MOST_KERNELS = 5, NAME_COLUMNS = 44 };

#define SHOWN(item, key, unit) IN_UNIT(document_get_real(item, key), unit)

void spread_summarise(struct text *text, const json_t *spread) {
    const char *unit = document_get_text(spread, "unit");
    double most = document_get_real(spread, "max");
    text_format(text, "Across %zu ranks, %s: ", document_get_size(spread, "ranks"),
                document_get_text(spread, "label"));
    if (most == document_get_real(spread, "min"))
        text_format(text, "%s on each.", SHOWN(spread, "max", unit));
    else
        text_format(
            text, "from %s on rank %" PRIu64 " to %s on rank %" PRIu64 ", which is %.2fx the mean.",
            SHOWN(spread, "min", unit), document_get_count(spread, "min_rank"),
            SHOWN(spread, "max", unit), document_get_count(spread, "max_rank"),
            most / document_get_real(spread, "avg"));
}

static void write_kernel(const struct page *page, const json_t *kernel, const char *unit) {
    struct text row = {0}, name = {0};
    page_add_name(&name, document_get_text(kernel, "name"), NAME_COLUMNS);
    text_add(&row, "  ");
    page_add_cell(&row, text_string(&name), NAME_COLUMNS);
    text_format(&row, " %14s %14s %14s %8" PRIu64, SHOWN(kernel, "min", unit),
                SHOWN(kernel, "avg", unit), SHOWN(kernel, "max", unit),
                document_get_count(kernel, "max_rank"));
    page_row(page, STYLE_PLAIN, &row);
    text_free(&name);
}

void spread_text(const struct page *page, const json_t *document) {
    const json_t *spread = json_object_get(document, "spread");
    if (!spread) return;
    struct text text = {0};
    spread_summarise(&text, spread);
    fputc('\n', page->file);
    page_paragraph(page, STYLE_STRONG, "", "%s", text_string(&text));
    text_free(&text);
    size_t uneven = 0, shown = 0;
    DOCUMENT_EACH (kernel, spread, "kernels") {
        if (document_get_real(kernel, "min") == document_get_real(kernel, "max")) break;
        if (!uneven++) {
            text_format(&text, "  %-*s %14s %14s %14s %8s", NAME_COLUMNS, "Kernel", "Least", "Mean",
                        "Most", "On rank");
            page_row(page, STYLE_FAINT, &text);
        }
        if (shown == MOST_KERNELS && !page->shows_all) continue;
        write_kernel(page, kernel, document_get_text(spread, "unit"));
        shown++;
    }
    run_text_rest(page, "  ", uneven - shown);
}
