#include <math.h>

#include "report/heat_strip.h"
#include "report/html/writer.h"
#include "report/items.h"

enum { MOST_KERNELS = 40, MOST_ALLOCATIONS = 12, CELLS = 128, SHADES = 8 };

// Accesses to each word. Each shade is twice the one before, and the second is 1.
static int shade_of(double density) {
    double shade = round(log2(4 * density)) + 2;
    return shade >= SHADES ? SHADES : shade > 1 ? (int)shade : 1;
}

static void draw_row(struct html *html, const struct heat_strip *strip, bool reads) {
    html_print(html, "<div class=\"%s\">", reads ? "strip reads" : "strip writes");
    for (size_t at = 0; at < strip->count; at++) {
        const struct heat_cell *cell = &strip->cells[at];
        uint64_t count = reads ? cell->reads : cell->writes;
        if (count)
            html_print(
                html, "<i class=\"shade-%d\" title=\"from byte %s: %s %s%s\"></i>",
                shade_of(cell->density * (double)count / (double)(cell->reads + cell->writes)),
                GROUPED(at * strip->cell_bytes), GROUPED(count), reads ? "read" : "write",
                plural(count));
        else
            html_print(html, "<i></i>");
    }
    html_print(html, "</div>");
}

static void write_strips(struct html *html, const json_t *allocation) {
    struct heat_strip strip;
    heat_strip_make(&strip, allocation, document_get_count(html->document, "page_size"), CELLS);
    if (document_get_count(allocation, "reads")) draw_row(html, &strip, true);
    if (document_get_count(allocation, "writes")) draw_row(html, &strip, false);
}

static void write_title(struct html *html, const json_t *allocation) {
    struct text title = {0};
    heat_add_title(&title, allocation);
    html_print(html, "%s", text_string(&title));
    text_free(&title);
}

static void write_legend(struct html *html) {
    for (int row = 0; row < 2; row++) {
        html_print(html, "<div class=\"legend\"><span>%s</span><div class=\"strip %s\">",
                   row ? "Writes" : "Reads", row ? "writes" : "reads");
        for (int shade = 1; shade <= SHADES; shade++)
            html_print(html, "<i class=\"shade-%d\">%s%g</i>", shade,
                       shade == 1        ? "≤"
                       : shade == SHADES ? "≥"
                                         : "",
                       exp2(shade - 2));
        html_print(html, "</div></div>\n");
    }
}

static void write_details(struct html *html) {
    static const struct field fields[] = {
        {.title = "Allocation", .write = write_title},
        {.title = "Size", .key = "size", .kind = FIELD_SIZE},
        {.title = "Reads", .key = "reads", .kind = FIELD_NUMBER},
        {.title = "Writes", .key = "writes", .kind = FIELD_NUMBER},
        {.title = "From start to end", .write = write_strips},
        {0},
    };
    html_section(
        html, "Heatmap",
        "The shade is the accesses to every 4 bytes, over all of a kernel's launches. Each "
        "lane's access counts once.");
    write_legend(html);
    const json_t *kernels = json_object_get(html->document, "kernels");
    size_t shown = html_shown(html, json_array_size(kernels), MOST_KERNELS);
    for (size_t at = 0; at < shown; at++) {
        const json_t *kernel = json_array_get(kernels, at);
        json_t *hottest = largest_first(json_object_get(kernel, "allocations"), "reads", "writes");
        html_print(html, "<div class=\"card heat\">");
        html_kernel_heading(html, kernel);
        html_table(html, hottest, fields, MOST_ALLOCATIONS);
        const json_t *outside = json_object_get(kernel, "outside_allocations");
        uint64_t reads = document_get_count(outside, "reads"),
                 writes = document_get_count(outside, "writes");
        if (reads || writes)
            html_print(
                html,
                "<p class=\"faint\">Outside any known allocation: %s read%s and %s write%s.</p>",
                GROUPED(reads), plural(reads), GROUPED(writes), plural(writes));
        html_print(html, "</div>\n");
        json_decref(hottest);
    }
    html_rest(html, document_get_count(html->document, "kernel_count") - shown);
}

static const struct field tiles[] = {
    {.title = "Reads", .key = "reads", .kind = FIELD_NUMBER},
    {.title = "Writes", .key = "writes", .kind = FIELD_NUMBER},
    {.title = "Page size", .key = "page_size", .kind = FIELD_SIZE},
    {.title = "Findings", .key = "finding_count", .kind = FIELD_NUMBER},
    {0},
};

const struct html_view heatmap_html = {.tiles = tiles, .write_details = write_details};
