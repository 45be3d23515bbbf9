#include <inttypes.h>
#include <string.h>

#include "report/html/writer.h"

enum { MOST_KERNELS = 100, OPEN_KERNELS = 3, MOST_INSTRUCTIONS = 3000 };

static bool differs(const json_t *instruction, const json_t *before, const char *key) {
    return !json_equal(json_object_get(instruction, key), json_object_get(before, key));
}

// A row for each run of instructions from one line.
static void begin_row(struct html *html, const json_t *instruction) {
    const char *source = document_get_text(instruction, "source");
    html_print(html, "<tr><td>");
    if (document_get_count(instruction, "line")) html_place(html, instruction);
    html_print(html, "</td><td class=\"code\">");
    if (source)
        html_code(html, document_get_text(instruction, "file"), source + strspn(source, " \t"), 0);
    html_print(html, "</td><td class=\"assembly\">");
}

static void write_instructions(struct html *html, const json_t *kernel) {
    size_t count = document_get_size(kernel, "instructions");
    size_t shown = html_shown(html, count, MOST_INSTRUCTIONS);
    html_print(html, "<div class=\"scroll\"><table class=\"listing beside\">");
    const json_t *before = NULL;
    DOCUMENT_EACH (instruction, kernel, "instructions") {
        html_mark_line(html, document_get_text(instruction, "file"),
                       document_get_count(instruction, "line"), 1, 0);
        if (instruction_at >= shown) continue;
        bool is_new_build = before && differs(instruction, before, "build");
        if (is_new_build)
            html_print(html, "<tr class=\"gap\"><td colspan=\"3\">another build of this kernel");
        if (is_new_build || differs(instruction, before, "line") ||
            differs(instruction, before, "file"))
            begin_row(html, instruction);
        if (document_get_text(instruction, "label"))
            html_print(html, "<span class=\"keyword\">%s:</span>\n",
                       document_get_text(instruction, "label"));
        html_print(html, "<span class=\"comment\">%04" PRIx64 "</span>  %s\n",
                   document_get_count(instruction, "offset"),
                   document_get_text(instruction, "text"));
        before = instruction;
    }
    html_print(html, "</table></div>\n");
    html_rest(html, count - shown);
}

static void write_details(struct html *html) {
    const json_t *kernels = json_object_get(html->document, "kernels");
    size_t shown = html_shown(html, json_array_size(kernels), MOST_KERNELS);
    html_section(html, "Assembly", NULL);
    for (size_t at = 0; at < shown; at++) {
        const json_t *kernel = json_array_get(kernels, at);
        size_t count = document_get_size(kernel, "instructions");
        html_print(html, "<details class=\"card\" %s><summary>", at < OPEN_KERNELS ? "open" : "");
        html_name(html, document_get_text(kernel, "name"));
        html_print(html, " <small>%s, %s instruction%s</small></summary><p><code>%s</code></p>\n",
                   document_get_text(kernel, "language"), GROUPED(count), plural(count),
                   document_get_text(kernel, "signature"));
        write_instructions(html, kernel);
        html_print(html, "</details>\n");
    }
    html_rest(html, document_get_count(html->document, "kernel_count") - shown);
}

const struct html_view source_html = {
    .write_details = write_details,
    .listing_lead = "The instructions that each line became.",
};
