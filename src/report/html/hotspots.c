#include <inttypes.h>

#include "base/hash.h"
#include "report/html/writer.h"

enum { MOST_FUNCTIONS = 30, MOST_LINES = 300, MOST_THREADS = 16, DEEPEST = 60, ROW_PIXELS = 20 };

// The document lists each call after its caller.
static void draw_calls(struct html *html) {
    double next_left[DEEPEST + 1] = {0};
    uint64_t rows = 0;
    DOCUMENT_EACH (call, html->document, "calls")
        if (document_get_count(call, "depth") == rows && rows < DEEPEST) rows++;
    if (!rows) return;
    html_section(html, "Calls",
                 "Each function lies under its caller, and is as wide as its share of the time.");
    html_print(html, "<div class=\"card\"><div class=\"flames\" style=\"height:%" PRIu64 "px\">\n",
               rows * ROW_PIXELS);
    DOCUMENT_EACH (call, html->document, "calls") {
        uint64_t depth = document_get_count(call, "depth");
        if (depth >= DEEPEST) continue;
        double total = document_get_real(call, "total_percent"), left = next_left[depth];
        const char *name = document_get_text(call, "name");
        struct text brief = {0};
        page_add_name(&brief, name, total > 10 ? (size_t)(1.5 * total) + 8 : 23);
        html_print(
            html,
            "<i class=\"hue-%d\" data-kind=\"%s\" style=\"left:%.3f%%;width:%.3f%%;top:%" PRIu64
            "px\" title=\"%s: %.1f%%, of which %.1f%% in itself\">%s</i>\n",
            (int)(hash_string(0, name) % 4), document_get_text(call, "kind"), left, total,
            depth * ROW_PIXELS, name, total, document_get_real(call, "self_percent"),
            total < 2 ? "" : text_string(&brief));
        text_free(&brief);
        next_left[depth + 1] = left;
        next_left[depth] += total;
    }
    html_print(html, "</div></div>\n");
}

static void write_details(struct html *html) {
    static const struct field functions[] = {
        {.title = "Function", .key = "name", .kind = FIELD_NAME},
        {.title = "Self", .key = "self_percent", .kind = FIELD_BAR, .unit = "Percent"},
        {.title = "Total", .key = "total_percent", .kind = FIELD_NUMBER, .unit = "Percent"},
        {.title = "IPC", .key = "ipc", .kind = FIELD_NUMBER},
        {.title = "Cache MPKI", .key = "cache_mpki", .kind = FIELD_NUMBER},
        {.title = "Branch MPKI", .key = "branch_mpki", .kind = FIELD_NUMBER},
        {.title = "Where", .key = "line", .kind = FIELD_PLACE},
        {0},
    };
    static const struct field threads[] = {
        {.title = "Thread", .key = "name"},
        {.title = "Share", .key = "self_percent", .kind = FIELD_BAR, .unit = "Percent"},
        {.title = "Samples", .key = "samples", .kind = FIELD_NUMBER},
        {0},
    };
    html_section(html, "Functions", NULL);
    html_print(html, "<div class=\"card\">");
    html_table(html, json_object_get(html->document, "functions"), functions, MOST_FUNCTIONS);
    html_print(html, "</div>\n");
    if (document_get_size(html->document, "threads") > 1) {
        html_section(html, "Threads", NULL);
        html_print(html, "<div class=\"card\">");
        html_table(html, json_object_get(html->document, "threads"), threads, MOST_THREADS);
        html_print(html, "</div>\n");
    }
    size_t shown = html_shown(html, document_get_size(html->document, "lines"), MOST_LINES);
    DOCUMENT_EACH (line, html->document, "lines")
        if (line_at < shown && document_get_real(line, "self_percent") > 0)
            html_mark_line(html, document_get_text(line, "file"), document_get_count(line, "line"),
                           document_get_real(line, "self_percent"), 0);
}

static const struct field tiles[] = {
    {.title = "CPU time", .key = "cpu_seconds", .kind = FIELD_NUMBER, .unit = "s"},
    {.title = "Elapsed", .key = "wall_seconds", .kind = FIELD_NUMBER, .unit = "s"},
    {.title = "Samples", .key = "samples", .kind = FIELD_NUMBER},
    {.title = "Threads", .key = "thread_count", .kind = FIELD_NUMBER},
    {.title = "Instructions a cycle", .key = "counters.ipc.value", .kind = FIELD_NUMBER},
    {0},
};

const struct html_view hotspots_html = {
    .tiles = tiles,
    .write_overview = draw_calls,
    .write_details = write_details,
    .listing_lead = "Each line's own share of the CPU time.",
    .listing_unit = "Percent",
};
