// The text of `build`: the compiler's own words, and the outcome.
#include "base/unicode.h"
#include "report/views.h"

static void write_build(const struct page *page, const json_t *document) {
    struct text log = {0};
    unicode_add_harmless(&log, document_get_text(document, "log"), "\n\t");
    fputs(text_string(&log), page->file);
    text_free(&log);
    const char *file = document_get_text(document, "file");
    if (document_get_flag(document, "built"))
        page_paragraph(page, STYLE_GOOD, "", "%s%s for %s (%s).", file ? "Built " : "It builds",
                       file ?: "", document_get_text(document, "arch"),
                       document_get_text(document, "device"));
    else
        page_paragraph(page, STYLE_BAD, "", "%s", document_get_text(document, "reason"));
}

const struct view build_view = {.text = write_build};
