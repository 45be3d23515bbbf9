#include <string.h>

#include "report/comparison.h"
#include "report/html/writer.h"

enum { MOST_KERNELS = 60, MOST_LINES = 20, MOST_FIXED = 50 };

static void write_change(struct html *html, const json_t *measure) {
    struct text change = {0};
    comparison_add_change(&change, measure);
    html_print(html, "<span class=\"%s\">%s</span>", document_get_text(measure, "verdict"),
               text_string(&change));
    text_free(&change);
}

static void write_numbers(struct html *html, const json_t *measure, double full) {
    html_print(html,
               "<td class=\"number\">%s</td><td class=\"number\">%s</td><td class=\"graph pair\">",
               IN_MEASURE(measure, "before"), IN_MEASURE(measure, "after"));
    html_bar(html, 100 * document_get_real(measure, "before") / full, 0);
    html_bar(html, 100 * document_get_real(measure, "after") / full, 0);
    html_print(html, "</td><td class=\"number\">");
    write_change(html, measure);
    html_print(html, "</td></tr>\n");
}

static double larger_side(const json_t *measure) {
    double before = document_get_real(measure, "before"),
           after = document_get_real(measure, "after");
    return before > after ? before : after;
}

static void begin_table(struct html *html, const char *title) {
    html_print(
        html,
        "<div class=\"scroll\"><table class=\"changes\"><thead><tr><th>%s</th><th class=\"number\">"
        "Before</th><th class=\"number\">After</th><td></td><th class=\"number\">Change</th></tr>"
        "</thead><tbody>\n",
        title);
}

static void write_measures(struct html *html, const json_t *owner) {
    const char *name;
    json_t *measure;
    begin_table(html, "Measure");
    json_object_foreach (json_object_get(owner, "measures"), name, measure) {
        html_print(html, "<tr><td>%s</td>", document_get_text(measure, "label"));
        write_numbers(html, measure, larger_side(measure));
    }
    html_print(html, "</tbody></table></div>\n");
}

static void write_line(struct html *html, const json_t *line, double full) {
    const char *source = document_get_text(line, "source");
    struct text place = {0};
    comparison_add_place(&place, line, 48);
    html_print(html, "<tr><td><span class=\"where\">");
    if (document_get_count(line, "line")) html_place(html, line);
    if (strcmp(document_get_text(line, "status"), "removed") == 0)
        html_print(html, "<span class=\"place\">%s</span>", text_string(&place));
    else if (comparison_has_moved(line))
        html_print(html, "<span>was line %s</span>",
                   GROUPED(document_get_count(line, "before_line")));
    html_print(html, "<span>%s</span></span><code>", document_get_text(line, "what"));
    if (source) html_code(html, document_get_text(line, "file"), source + strspn(source, " \t"), 0);
    html_print(html, "</code></td>");
    write_numbers(html, comparison_main_measure(html->document, line), full);
    text_free(&place);
}

static void write_lines(struct html *html, const json_t *kernel) {
    double full = 0;
    size_t count = 0;
    DOCUMENT_EACH (line, kernel, "lines") {
        const json_t *measure = comparison_main_measure(html->document, line);
        double after = document_get_real(measure, "after"),
               rise = after - document_get_real(measure, "before");
        bool has_changed = comparison_has_changed(line);
        if (larger_side(measure) > full) full = larger_side(measure);
        count += has_changed;
        html_mark_line(html, document_get_text(line, "file"), document_get_count(line, "line"),
                       after, has_changed && rise > 0 ? rise : 0);
    }
    if (!count) return;
    size_t shown = html_shown(html, count, MOST_LINES), written = 0;
    begin_table(html, "By line");
    DOCUMENT_EACH (line, kernel, "lines")
        if (comparison_has_changed(line) && written++ < shown) write_line(html, line, full);
    html_print(html, "</tbody></table></div>\n");
    html_rest(html, count - shown);
}

static void write_kernel(struct html *html, const json_t *kernel) {
    const char *name = document_get_text(kernel, "name"),
               *before = document_get_text(kernel, "before_name");
    const char *status = document_get_text(kernel, "status");
    struct text launch = {0};
    comparison_add_launch(&launch, kernel);
    html_print(html, "<div class=\"card\"><h3>");
    html_name(html, name);
    html_print(html, "<small>%s<span class=\"%s\">%s</span></small></h3>\n", text_string(&launch),
               status, status);
    if (before && strcmp(before, name) != 0) {
        html_print(html, "<p class=\"faint\">It was ");
        html_name(html, before);
        html_print(html, "</p>");
    }
    write_measures(html, kernel);
    write_lines(html, kernel);
    html_print(html, "</div>\n");
    text_free(&launch);
}

static void write_totals(struct html *html) {
    if (!json_object_size(json_object_get(html->document, "measures"))) return;
    html_print(html, "<div class=\"card\">");
    write_measures(html, html->document);
    html_print(html, "</div>\n");
}

// Its line is in the earlier source, which the listing does not show.
static void write_old_place(struct html *html, const json_t *finding) {
    struct text place = {0};
    page_add_short_place(&place, finding, 48);
    html_print(html, "<span class=\"place\">%s</span>", text_string(&place));
    text_free(&place);
}

static void write_details(struct html *html) {
    static const struct field fixed[] = {
        {.title = "Kernel", .key = "kernel", .kind = FIELD_NAME},
        {.title = "Was at", .key = "line", .write = write_old_place},
        {.title = "Finding", .key = "message"},
        {0},
    };
    if (document_get_size(html->document, "fixed")) {
        html_section(html, "Fixed", NULL);
        html_print(html, "<div class=\"card\">");
        html_table(html, json_object_get(html->document, "fixed"), fixed, MOST_FIXED);
        html_print(html, "</div>\n");
    }
    html_section(html, "Changes", "In each pair of bars, the lower one is the later run.");
    size_t shown = 0;
    DOCUMENT_EACH (kernel, html->document, "kernels") {
        if (!comparison_has_changed(kernel) || shown == html_shown(html, SIZE_MAX, MOST_KERNELS))
            continue;
        write_kernel(html, kernel);
        shown++;
    }
    uint64_t changed = document_get_count(html->document, "changed_count");
    uint64_t same = document_get_count(html->document, "kernel_count") - changed;
    html_rest(html, changed - shown);
    if (same) html_print(html, "<p class=\"faint\">%s did not change.</p>\n", GROUPED(same));
}

const struct html_view comparison_html = {
    .write_overview = write_totals,
    .write_details = write_details,
    .listing_lead =
        "The later run's source, beside what changed in it. The red part of a bar is the rise.",
};
