#include "report/html/writer.h"

enum { MOST_KERNELS = 40, MOST_LINES = 10, MOST_INSTRUCTIONS = 25, MOST_REASONS = 2 };

// The document has the largest first.
static void write_stalls(struct html *html, const json_t *item) {
    const char *reason;
    json_t *cycles;
    int count = 0;
    json_object_foreach (json_object_get(item, "stalls"), reason, cycles)
        if (count++ < MOST_REASONS)
            html_print(html, "%s%s <span class=\"faint\">%.0f%%</span>", count > 1 ? ", " : "",
                       reason, 100 * json_number_value(cycles) / document_get_real(item, "cycles"));
}

static void write_kernel(struct html *html, const json_t *kernel) {
    static const struct field fields[] = {
        {.title = "Line", .key = "line", .kind = FIELD_PLACE},
        {.title = "Offset", .key = "offset", .kind = FIELD_HEX},
        {.title = "Instruction", .key = "text", .kind = FIELD_NAME},
        {.title = "Cycles", .key = "percent", .kind = FIELD_BAR, .unit = "Percent"},
        {.title = "Executions", .key = "executions", .kind = FIELD_NUMBER},
        {.title = "Lanes", .key = "active_lanes", .kind = FIELD_NUMBER},
        {.title = "Waits for", .key = "cycles", .write = write_stalls},
        {0},
    };
    html_print(html, "<div class=\"card\">");
    html_kernel_heading(html, kernel);
    if (document_get_text(kernel, "reason"))
        html_print(html, "<p class=\"faint\">Not all is known: %s.</p>",
                   document_get_text(kernel, "reason"));
    html_table(html, json_object_get(kernel, "lines"), fields, MOST_LINES);
    if (document_get_size(kernel, "instructions")) {
        html_print(html, "<details %s><summary class=\"faint\">By instruction</summary>",
                   document_get_size(kernel, "lines") ? "" : "open");
        html_table(html, json_object_get(kernel, "instructions"), fields, MOST_INSTRUCTIONS);
        html_print(html, "</details>");
    }
    html_print(html, "</div>\n");
}

static void write_details(struct html *html) {
    static const struct field fields[] = {
        {.title = "Cycles", .key = "percent", .kind = FIELD_BAR, .unit = "Percent"},
        {.title = "Samples", .key = "samples", .kind = FIELD_NUMBER},
        {.title = "Waits for", .key = "cycles", .write = write_stalls},
        {0},
    };
    html_section(html, "Kernels", NULL);
    html_kernel_table(html, fields);
    html_section(html, "Lines", "Shares are of each kernel's own cycles.");
    size_t shown = html_shown(html, document_get_size(html->document, "kernels"), MOST_KERNELS);
    DOCUMENT_EACH (kernel, html->document, "kernels") {
        if (kernel_at < shown) write_kernel(html, kernel);
        const char *amount = document_get_count(html->document, "cycles") ? "cycles" : "samples";
        DOCUMENT_EACH (line, kernel, "lines")
            html_mark_line(html, document_get_text(line, "file"), document_get_count(line, "line"),
                           document_get_real(line, amount),
                           document_get_real(line, "stall_cycles"));
    }
    html_rest(html, document_get_count(html->document, "kernel_count") - shown);
}

const struct html_view lines_html = {
    .write_details = write_details,
    .listing_lead = "Each line's cycles, or its samples where those are not known. The red part "
                    "was spent waiting.",
};
