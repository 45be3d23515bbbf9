#include <math.h>
#include <string.h>

#include "report/html/writer.h"

enum { MOST_KERNELS = 40, MOST_ROOFS = 4 };
enum { WIDTH = 1000, HEIGHT = 420, LEFT = 76, RIGHT = 985, TOP = 12, BOTTOM = 378 };

// Both axes are logarithmic; these are their ends, as powers of ten.
struct axes {
    double least_x, most_x, least_y, most_y;
};

static double x_of(const struct axes *axes, double intensity) {
    return LEFT +
           (RIGHT - LEFT) * (log10(intensity) - axes->least_x) / (axes->most_x - axes->least_x);
}

static double y_of(const struct axes *axes, double gflops) {
    return BOTTOM -
           (BOTTOM - TOP) * (log10(gflops) - axes->least_y) / (axes->most_y - axes->least_y);
}

// NULL for a kernel that has no place on such axes.
static const json_t *point_of(const json_t *kernel) {
    static const char *const keys[] = {"gflops", "intensity", "peak_gflops", "peak_bandwidth"};
    const json_t *roofline = json_object_get(kernel, "roofline");
    for (size_t at = 0; at < COUNT_OF(keys); at++) {
        double value = document_get_real(roofline, keys[at]);
        if (!(value > 1e-12 && value < 1e15)) return NULL;
    }
    return roofline;
}

static bool find_axes(const json_t *document, struct axes *axes) {
    *axes = (struct axes){INFINITY, -INFINITY, INFINITY, -INFINITY};
    DOCUMENT_EACH (kernel, document, "kernels") {
        const json_t *point = point_of(kernel);
        if (!point) continue;
        double x = log10(document_get_real(point, "intensity")),
               y = log10(document_get_real(point, "gflops"));
        double peak = log10(document_get_real(point, "peak_gflops"));
        double ridge = peak - log10(document_get_real(point, "peak_bandwidth"));
        axes->least_x = fmin(axes->least_x, floor(fmin(x, ridge) - 0.2));
        axes->most_x = fmax(axes->most_x, ceil(fmax(x, ridge) + 0.4));
        axes->least_y = fmin(axes->least_y, floor(fmin(y, peak - ridge + axes->least_x) - 0.1));
        axes->most_y = fmax(axes->most_y, ceil(fmax(y, peak) + 0.2));
    }
    return isfinite(axes->least_x);
}

static void draw_axes(struct html *html, const struct axes *axes) {
    for (int power = (int)axes->least_x; power <= (int)axes->most_x; power++) {
        double x = x_of(axes, pow(10, power));
        html_print(html,
                   "<path class=\"grid\" d=\"M%.1f %dV%d\"/><text class=\"axis middle\" x=\"%.1f\" "
                   "y=\"%d\">%g</text>",
                   x, TOP, BOTTOM, x, BOTTOM + 16, pow(10, power));
    }
    for (int power = (int)axes->least_y; power <= (int)axes->most_y; power++) {
        double y = y_of(axes, pow(10, power));
        html_print(html,
                   "<path class=\"grid\" d=\"M%d %.1fH%d\"/><text class=\"axis end\" x=\"%d\" "
                   "y=\"%.1f\">%s</text>",
                   LEFT, y, RIGHT, LEFT - 6, y + 4, IN_UNIT(pow(10, power), NULL));
    }
    html_print(
        html,
        "<text class=\"axis middle\" x=\"%d\" y=\"%d\">FLOPs for each byte of device memory</text>"
        "<text class=\"axis middle\" transform=\"translate(11 %d) rotate(-90)\">GFLOP/s</text>\n",
        (LEFT + RIGHT) / 2, HEIGHT - 4, (TOP + BOTTOM) / 2);
}

static void draw_roof(struct html *html, const struct axes *axes, const json_t *point,
                      bool is_first) {
    double peak = document_get_real(point, "peak_gflops");
    double bandwidth = document_get_real(point, "peak_bandwidth");
    double start = fmax(pow(10, axes->least_x), pow(10, axes->least_y) / bandwidth);
    double x = x_of(axes, start), y = y_of(axes, start * bandwidth);
    double ridge = x_of(axes, peak / bandwidth), top = y_of(axes, peak);
    html_print(html,
               "<path class=\"roof\" d=\"M%.1f %.1fL%.1f %.1fH%d\"/>"
               "<text class=\"axis end\" x=\"%d\" y=\"%.1f\">%s</text>",
               x, y, ridge, top, RIGHT, RIGHT - 4, top - 5, IN_UNIT(peak, "GFLOP/s"));
    if (is_first)
        html_print(html,
                   "<text class=\"axis middle\" transform=\"translate(%.1f %.1f) rotate(%.1f)\" "
                   "y=\"-7\">%s</text>",
                   (x + ridge) / 2, (y + top) / 2, atan2(top - y, ridge - x) * 180 / M_PI,
                   IN_UNIT(bandwidth, "GB/s"));
}

// A kernel's peak depends on its mix of precisions, so there is a roof for each that differs much.
static void draw_roofs(struct html *html, const struct axes *axes) {
    double peaks[MOST_ROOFS];
    size_t count = 0;
    DOCUMENT_EACH (kernel, html->document, "kernels") {
        double peak = document_get_real(point_of(kernel), "peak_gflops");
        bool is_new = peak > 0 && count < MOST_ROOFS;
        for (size_t at = 0; at < count; at++) is_new &= fabs(log2(peak / peaks[at])) > 0.7;
        if (!is_new) continue;
        draw_roof(html, axes, point_of(kernel), !count);
        peaks[count++] = peak;
    }
}

static void draw_roofline(struct html *html) {
    struct axes axes;
    if (!find_axes(html->document, &axes)) return;
    html_section(
        html, "Roofline",
        "No kernel can lie above its roof. Under the slope, memory is the limit; under the "
        "flat part, arithmetic is.");
    html_print(
        html,
        "<div class=\"card\"><figure><svg class=\"roofline\" viewBox=\"0 0 %d %d\" role=\"img\" "
        "aria-label=\"roofline\">\n",
        WIDTH, HEIGHT);
    draw_axes(html, &axes);
    draw_roofs(html, &axes);
    // The longest kernels come first, and are drawn last, on top.
    const json_t *kernels = json_object_get(html->document, "kernels");
    for (size_t at = html_shown(html, json_array_size(kernels), MOST_KERNELS); at--;) {
        const json_t *kernel = json_array_get(kernels, at), *point = point_of(kernel);
        if (!point) continue;
        double gflops = document_get_real(point, "gflops"),
               intensity = document_get_real(point, "intensity");
        html_print(
            html,
            "<a href=\"#kernel-%zu\" class=\"point\"><title>%s: %s at %s, %.0f%% of its "
            "roof</title>"
            "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"9\"/><text x=\"%.1f\" y=\"%.1f\">%zu</text></a>\n",
            at + 1, document_get_text(kernel, "name"), IN_UNIT(gflops, "GFLOP/s"),
            IN_UNIT(intensity, "FLOPs/Byte"), document_get_real(point, "percent_of_roof"),
            x_of(&axes, intensity), y_of(&axes, gflops), x_of(&axes, intensity),
            y_of(&axes, gflops) + 3.5, at + 1);
    }
    html_print(html, "</svg><figcaption>");
    DOCUMENT_EACH (kernel, html->document, "kernels") {
        if (!point_of(kernel) ||
            kernel_at >= html_shown(html, json_array_size(kernels), MOST_KERNELS))
            continue;
        html_print(html, "<a class=\"entry\" href=\"#kernel-%zu\"><b>%zu</b>", kernel_at + 1,
                   kernel_at + 1);
        html_name(html, document_get_text(kernel, "name"));
        html_print(html, "</a>");
    }
    html_print(html, "</figcaption></figure></div>\n");
}

static void write_values(struct html *html, const json_t *values) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)values, name, value) {
        const char *label = document_get_text(json_object_get(html->document, "labels"), name);
        const char *unit = document_get_text(value, "unit");
        double average = document_get_real(value, "avg");
        if (!json_is_number(json_object_get(value, "avg"))) continue;
        html_print(html, "<div title=\"%s\"><dt>%s</dt><dd>%s%s", name, label ? label : name,
                   IN_UNIT(average, unit),
                   document_get_flag(value, "impossible") ? " (impossible)" : "");
        if (unit && strcmp(unit, "Percent") == 0) html_bar(html, average, 0);
        html_print(html, "</dd></div>");
    }
}

static void write_unknown(struct html *html, const json_t *kernel) {
    const char *name;
    json_t *value;
    size_t count = 0;
    json_object_foreach (json_object_get(kernel, "metrics"), name, value) {
        if (!document_get_text(value, "reason")) continue;
        if (!count++) html_print(html, "<details class=\"faint\"><summary>Not known</summary><ul>");
        html_print(html, "<li><code>%s</code>: %s</li>", name, document_get_text(value, "reason"));
    }
    if (count) html_print(html, "</ul></details>");
}

static void write_details(struct html *html) {
    static const struct field fields[] = {
        {.title = "Time", .key = "duration_us.total", .kind = FIELD_BAR, .unit = "us"},
        {.title = "Each", .key = "duration_us.avg", .kind = FIELD_NUMBER, .unit = "us"},
        {.title = "Bound by", .key = "verdict.bound"},
        {.title = "Of its roof",
         .key = "roofline.percent_of_roof",
         .kind = FIELD_BAR,
         .unit = "Percent"},
        {0},
    };
    html_section(html, "Kernels", NULL);
    html_kernel_table(html, fields);
    html_section(html, "Metrics", "Averages over each kernel's launches.");
    const json_t *kernels = json_object_get(html->document, "kernels");
    size_t shown = html_shown(html, json_array_size(kernels), MOST_KERNELS);
    for (size_t at = 0; at < shown; at++) {
        const json_t *kernel = json_array_get(kernels, at);
        html_print(html, "<div class=\"card\" id=\"kernel-%zu\">", at + 1);
        html_kernel_heading(html, kernel);
        html_print(html, "<dl class=\"values\">");
        write_values(html, json_object_get(kernel, "metrics"));
        html_print(html, "</dl>");
        write_unknown(html, kernel);
        html_print(html, "</div>\n");
    }
    html_rest(html, json_array_size(kernels) - shown);
}

const struct html_view metrics_html = {.write_overview = draw_roofline,
                                       .write_details = write_details};
