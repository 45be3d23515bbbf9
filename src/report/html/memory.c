#include "report/html/writer.h"

static void write_avoidable(struct html *html, const json_t *sums) {
    double transactions = document_get_real(sums, "transactions");
    double waste = transactions - document_get_real(sums, "ideal_transactions");
    if (waste > 0)
        html_print(html, "<span class=\"worse\">%s</span>",
                   IN_UNIT(100 * waste / transactions, "Percent"));
    else
        html_print(html, "<span class=\"better\">none</span>");
}

static const struct field sums[] = {
    {.title = "Requests", .key = "requests", .kind = FIELD_NUMBER},
    {.title = "Transactions",
     .key = "transactions",
     .kind = FIELD_BAR,
     .good_key = "ideal_transactions"},
    {.title = "Ideal", .key = "ideal_transactions", .kind = FIELD_NUMBER},
    {.title = "Avoidable", .kind = FIELD_NUMBER, .write = write_avoidable},
    {0},
};

static void write_details(struct html *html) {
    html_section(html, "Kernels", "The red part of each bar is avoidable.");
    html_kernel_table(html, sums);
    DOCUMENT_EACH (kernel, html->document, "kernels") {
        DOCUMENT_EACH (site, kernel, "sites") {
            double transactions = document_get_real(site, "transactions");
            html_mark_line(html, document_get_text(site, "file"), document_get_count(site, "line"),
                           transactions,
                           transactions - document_get_real(site, "ideal_transactions"));
        }
    }
}

const struct html_view memory_html = {
    .tiles = sums,
    .write_details = write_details,
    .listing_lead = "Each line's transactions. The red part is avoidable.",
};
