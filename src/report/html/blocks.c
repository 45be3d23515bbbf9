#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "report/html/writer.h"
#include "report/items.h"

enum { MOST_KERNELS = 40, MOST_BLOCKS = 12, MOST_OPCODES = 5, LONGEST_BLOCK = 200 };

static void write_lanes(struct html *html, const json_t *block) {
    html_print(html, "<span class=\"%s\">%.1f</span>",
               document_get_real(block, "branchiness") >= 0.25 ? "worse" : "",
               document_get_real(block, "active_lanes") / document_get_real(block, "executions"));
}

static void write_opcodes(struct html *html, const json_t *block) {
    json_t *opcodes = members_largest_first(json_object_get(block, "opcodes"));
    struct text all = {0};
    size_t brief = 0;
    for (size_t at = 0; at < json_array_size(opcodes); at++) {
        const json_t *opcode = json_array_get(opcodes, at);
        text_format(&all, "%s%" PRIu64 " %s", at ? ", " : "", document_get_count(opcode, "count"),
                    document_get_text(opcode, "name"));
        if (at < MOST_OPCODES) brief = all.length;
    }
    html_print(html, "<span class=\"faint\" title=\"%s\">%.*s%s</span>", text_string(&all),
               (int)brief, text_string(&all), brief < all.length ? ", ..." : "");
    text_free(&all);
    json_decref(opcodes);
}

static void draw_placement(struct html *html, const json_t *kernel) {
    double most = 0;
    DOCUMENT_EACH (unit, kernel, "placement")
        if (document_get_real(unit, "waves") > most) most = document_get_real(unit, "waves");
    if (!(most > 0)) return;
    html_print(html, "<figure><div class=\"units\">");
    DOCUMENT_EACH (unit, kernel, "placement")
        html_print(html,
                   "<i style=\"height:%.1f%%\" title=\"die %" PRIu64 ", engine %" PRIu64
                   ", unit %" PRIu64 ": %s waves\"></i>",
                   100 * document_get_real(unit, "waves") / most, document_get_count(unit, "die"),
                   document_get_count(unit, "engine"), document_get_count(unit, "compute_unit"),
                   GROUPED(document_get_count(unit, "waves")));
    html_print(
        html,
        "</div><figcaption>Waves on each of the %s compute units that had any; the most is %s."
        "</figcaption></figure>\n",
        GROUPED(document_get_size(kernel, "placement")), IN_UNIT(most, NULL));
}

static uint64_t span_of(const json_t *block) {
    return document_get_count(block, "last_line") - document_get_count(block, "first_line");
}

// Blocks overlap in the source, and the narrowest says most about a line; of equals, the busiest.
static bool says_more(const json_t *block, const json_t *other) {
    return !other || span_of(block) < span_of(other) ||
           (span_of(block) == span_of(other) &&
            document_get_count(block, "executions") > document_get_count(other, "executions"));
}

static void visit_lines(struct html *html, const json_t *block, struct map *best, bool marks) {
    const char *file = document_get_text(block, "file");
    uint64_t first = document_get_count(block, "first_line");
    double executions = document_get_real(block, "executions");
    for (uint64_t line = first; span_of(block) < LONGEST_BLOCK && line <= first + span_of(block);
         line++) {
        const char *source = sources_line(&html->sources, file, line);
        if (source) source += strspn(source, " \t{}");
        if (!source || !*source || starts_with(source, "//") || *source == '#') continue;
        uint64_t key = hash_string(line, file);
        if (!marks && says_more(block, map_get(best, key)))
            html->failed |= !map_put(best, key, (void *)block);
        if (marks && map_get(best, key) == block)
            html_mark_line(html, file, line, executions,
                           executions * document_get_real(block, "branchiness"));
    }
}

static void mark_lines(struct html *html, const json_t *kernel) {
    struct map best = {0};
    DOCUMENT_EACH (block, kernel, "blocks") visit_lines(html, block, &best, false);
    DOCUMENT_EACH (block, kernel, "blocks") visit_lines(html, block, &best, true);
    map_free(&best);
}

static void write_kernel(struct html *html, const json_t *kernel) {
    static const struct field fields[] = {
        {.title = "Lines", .kind = FIELD_PLACE},
        {.title = "Time", .key = "time_percent", .kind = FIELD_BAR, .unit = "Percent"},
        {.title = "Instructions",
         .key = "instruction_percent",
         .kind = FIELD_BAR,
         .unit = "Percent"},
        {.title = "Executions", .key = "executions", .kind = FIELD_NUMBER},
        {.title = "Lanes", .kind = FIELD_NUMBER, .write = write_lanes},
        {.title = "Opcodes", .write = write_opcodes},
        {0},
    };
    json_t *blocks =
        largest_first(json_object_get(kernel, "blocks"),
                      document_get_count(kernel, "cycles") ? "cycles" : "instructions", NULL);
    html_print(html, "<div class=\"card\">");
    html_kernel_heading(html, kernel);
    html_table(html, blocks, fields, MOST_BLOCKS);
    draw_placement(html, kernel);
    html_print(html, "</div>\n");
    json_decref(blocks);
}

static const struct field sums[] = {
    {.title = "Instructions", .key = "instructions", .kind = FIELD_BAR},
    {.title = "Lanes active", .key = "active_lane_percent", .kind = FIELD_BAR, .unit = "Percent"},
    {.title = "Findings", .key = "finding_count", .kind = FIELD_NUMBER},
    {0},
};

static void write_details(struct html *html) {
    const json_t *kernels = json_object_get(html->document, "kernels");
    html_section(html, "Kernels", "An instruction counts once for each wave that executes it.");
    html_kernel_table(html, sums);
    html_section(html, "Basic blocks", NULL);
    const char *time = document_get_text(json_array_get(kernels, 0), "time_reason");
    if (time) html_print(html, "<p class=\"lead\">Shares of time are not known: %s.</p>\n", time);
    size_t shown = html_shown(html, json_array_size(kernels), MOST_KERNELS);
    DOCUMENT_EACH (kernel, html->document, "kernels") {
        if (kernel_at < shown) write_kernel(html, kernel);
        mark_lines(html, kernel);
    }
    html_rest(html, document_get_count(html->document, "kernel_count") - shown);
}

const struct html_view blocks_html = {
    .tiles = sums,
    .write_details = write_details,
    .listing_lead =
        "How often waves ran the narrowest basic block around each line. The red part is "
        "the share of idle lanes.",
};
