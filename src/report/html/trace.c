#include <inttypes.h>
#include <math.h>

#include "base/hash.h"
#include "report/html/writer.h"

enum { MOST_COPIES = 100, MOST_TRACKS = 16, MOST_EVENTS = 5000 };

static bool is_timed(const json_t *event) {
    return json_is_number(json_object_get(event, "start_us")) &&
           json_is_number(json_object_get(json_object_get(event, "duration_us"), "total"));
}

static double length_of(const json_t *event) {
    return document_get_real(json_object_get(event, "duration_us"), "total");
}

static bool shares_track(const json_t *a, const json_t *b) {
    return document_get_count(a, "process") == document_get_count(b, "process") &&
           document_get_count(a, "device") == document_get_count(b, "device") &&
           document_get_count(a, "stream") == document_get_count(b, "stream");
}

struct timeline {
    ARRAY(const json_t *) events;
    const json_t *tracks[MOST_TRACKS]; // the first event of each
    size_t track_count, left_out;
    double start, end;
};

static void add_event(struct html *html, struct timeline *timeline, const json_t *event) {
    size_t track = 0;
    while (track < timeline->track_count && !shares_track(event, timeline->tracks[track])) track++;
    if (track == MOST_TRACKS || (timeline->events.count == MOST_EVENTS && !html->page.shows_all)) {
        timeline->left_out++;
        return;
    }
    if (track == timeline->track_count) timeline->tracks[timeline->track_count++] = event;
    html->failed |= !ARRAY_PUSH(&timeline->events, event);
    timeline->start = fmin(timeline->start, document_get_real(event, "start_us"));
    timeline->end = fmax(timeline->end, document_get_real(event, "start_us") + length_of(event));
}

static void draw_track(struct html *html, const struct timeline *timeline, const json_t *first) {
    double span = timeline->end - timeline->start;
    html_print(html, "<div class=\"track\"><span>stream %" PRIu64 "</span><div class=\"flames\">",
               document_get_count(first, "stream"));
    ARRAY_EACH (event, &timeline->events) {
        if (!shares_track(*event, first)) continue;
        const char *kernel = document_get_text(*event, "name");
        const char *name = kernel ? kernel : document_get_text(*event, "kind");
        double start = document_get_real(*event, "start_us"),
               width = 100 * length_of(*event) / span;
        struct text brief = {0};
        page_add_name(&brief, name, 60);
        html_print(html,
                   "<i class=\"%s hue-%d\" style=\"left:%.3f%%;width:%.3f%%\" title=\"%s: %s, at "
                   "%s\">%s</i>\n",
                   kernel ? "launch" : "copy", (int)(hash_string(0, name) % 4),
                   100 * (start - timeline->start) / span, width, text_string(&brief),
                   IN_UNIT(length_of(*event), "us"), IN_UNIT(start, "us"),
                   width < 3 ? "" : text_string(&brief));
        text_free(&brief);
    }
    html_print(html, "</div></div>\n");
}

// Only under --per-launch does the document say when each began.
static void draw_timeline(struct html *html) {
    struct timeline timeline = {.start = INFINITY, .end = -INFINITY};
    DOCUMENT_EACH (launch, html->document, "kernels")
        if (is_timed(launch)) add_event(html, &timeline, launch);
    DOCUMENT_EACH (copy, html->document, "copies")
        if (is_timed(copy)) add_event(html, &timeline, copy);
    if (timeline.end > timeline.start) {
        html_section(html, "Timeline",
                     "Kernels are blue, and copies orange. To zoom, use --format perfetto.");
        html_print(html, "<div class=\"card\">");
        for (size_t at = 0; at < timeline.track_count; at++)
            draw_track(html, &timeline, timeline.tracks[at]);
        html_print(html,
                   "<div class=\"track faint\"><span></span><div class=\"ends\"><span>%s</span>"
                   "<span>%s</span></div></div>",
                   IN_UNIT(timeline.start, "us"), IN_UNIT(timeline.end, "us"));
        if (timeline.left_out)
            html_print(html, "<p class=\"faint\">%s more are not drawn.</p>",
                       GROUPED(timeline.left_out));
        html_print(html, "</div>\n");
    }
    ARRAY_FREE(&timeline.events);
}

static void write_details(struct html *html) {
    static const struct field kernels[] = {
        {.title = "Time", .key = "duration_us.total", .kind = FIELD_BAR, .unit = "us"},
        {.title = "Mean", .key = "duration_us.avg", .kind = FIELD_NUMBER, .unit = "us"},
        {.title = "Least", .key = "duration_us.min", .kind = FIELD_NUMBER, .unit = "us"},
        {.title = "Most", .key = "duration_us.max", .kind = FIELD_NUMBER, .unit = "us"},
        {.title = "Registers", .key = "registers", .kind = FIELD_NUMBER},
        {.title = "Shared", .key = "shared_bytes", .kind = FIELD_SIZE},
        {0},
    };
    static const struct field launches[] = {
        {.title = "Stream", .key = "stream", .kind = FIELD_NUMBER},
        {.title = "Start", .key = "start_us", .kind = FIELD_NUMBER, .unit = "us"},
        {.title = "Time", .key = "duration_us.total", .kind = FIELD_BAR, .unit = "us"},
        {.title = "Registers", .key = "registers", .kind = FIELD_NUMBER},
        {0},
    };
    static const struct field copies[] = {
        {.title = "Kind", .key = "kind"},
        {.title = "Copies", .key = "copies", .kind = FIELD_NUMBER},
        {.title = "Size", .key = "bytes", .kind = FIELD_SIZE},
        {.title = "Time", .key = "duration_us.total", .kind = FIELD_BAR, .unit = "us"},
        {0},
    };
    const json_t *first = json_array_get(json_object_get(html->document, "kernels"), 0);
    const char *reason = document_get_text(json_object_get(first, "duration_us"), "reason");
    html_section(html, "Kernels",
                 reason || json_object_get(first, "launch") ? NULL
                                                            : "--per-launch adds a timeline.");
    if (reason) html_print(html, "<p class=\"lead\">Times are not known: %s.</p>\n", reason);
    html_kernel_table(html, json_object_get(first, "launch") ? launches : kernels);
    if (!document_get_size(html->document, "copies")) return;
    html_section(html, "Copies", NULL);
    html_print(html, "<div class=\"card\">");
    html_table(html, json_object_get(html->document, "copies"), copies, MOST_COPIES);
    html_print(html, "</div>\n");
}

static const struct field tiles[] = {
    {.title = "In kernels", .key = "kernel_time_us", .kind = FIELD_NUMBER, .unit = "us"},
    {.title = "In copies", .key = "copy_time_us", .kind = FIELD_NUMBER, .unit = "us"},
    {.title = "Findings", .key = "finding_count", .kind = FIELD_NUMBER},
    {0},
};

const struct html_view trace_html = {
    .tiles = tiles, .write_overview = draw_timeline, .write_details = write_details};
