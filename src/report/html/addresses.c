#include "report/html/writer.h"

enum { MOST_KERNELS = 40, MOST_SITES = 30 };

static void write_results(struct html *html, const json_t *handler) {
    const char *name;
    json_t *value;
    html_print(html, "<div class=\"card\"><h3><code class=\"name\">%s</code></h3><table>",
               document_get_text(handler, "path"));
    json_object_foreach (json_object_get(handler, "results"), name, value)
        html_print(html, "<tr><td>%s</td><td class=\"number\">%s</td></tr>", name,
                   json_is_number(value) ? IN_UNIT(json_number_value(value), NULL)
                                         : json_string_value(value));
    html_print(html, "</table></div>\n");
}

static void write_details(struct html *html) {
    static const struct field fields[] = {
        {.title = "Site", .kind = FIELD_PLACE},
        {.title = "Space", .key = "space"},
        {.title = "Access", .key = "access"},
        {.title = "Bytes", .key = "bytes", .kind = FIELD_NUMBER},
        {.title = "Requests", .key = "requests", .kind = FIELD_BAR, .good_key = "logged"},
        {.title = "Logged", .key = "logged", .kind = FIELD_NUMBER},
        {.title = "Lowest address", .key = "lowest_address", .kind = FIELD_HEX},
        {.title = "Highest", .key = "highest_address", .kind = FIELD_HEX},
        {0},
    };
    if (document_get_size(html->document, "handlers")) html_section(html, "Handlers", NULL);
    DOCUMENT_EACH (handler, html->document, "handlers") write_results(html, handler);
    html_section(html, "Sites",
                 "For the log itself: kernhone report --format csv, or --format jsonl.");
    size_t shown = html_shown(html, document_get_size(html->document, "kernels"), MOST_KERNELS);
    DOCUMENT_EACH (kernel, html->document, "kernels") {
        DOCUMENT_EACH (site, kernel, "sites") {
            double requests = document_get_real(site, "requests");
            html_mark_line(html, document_get_text(site, "file"), document_get_count(site, "line"),
                           requests, requests - document_get_real(site, "logged"));
        }
        if (kernel_at >= shown) continue;
        html_print(html, "<div class=\"card\">");
        html_kernel_heading(html, kernel);
        html_table(html, json_object_get(kernel, "sites"), fields, MOST_SITES);
        html_print(html, "</div>\n");
    }
    html_rest(html, document_get_count(html->document, "kernel_count") - shown);
}

static const struct field tiles[] = {
    {.title = "Requests", .key = "requests", .kind = FIELD_NUMBER},
    {.title = "Logged", .key = "logged", .kind = FIELD_NUMBER},
    {.title = "Left out", .key = "left_out", .kind = FIELD_NUMBER},
    {.title = "Limit for a process", .key = "max_requests", .kind = FIELD_NUMBER},
    {0},
};

const struct html_view addresses_html = {
    .tiles = tiles,
    .write_details = write_details,
    .listing_lead = "Each line's requests. The red part is not in the log.",
};
