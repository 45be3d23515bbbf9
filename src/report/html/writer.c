#include "report/html/writer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/unicode.h"
#include "report/items.h"
#include "report/run_text.h"

enum { NAME_COLUMNS = 90 };

static void write_text(struct html *html, const char *string, int most) {
    struct text part = {0}, harmless = {0};
    if (string)
        text_add_bytes(&part, string, most < 0 ? strlen(string) : strnlen(string, (size_t)most));
    unicode_add_harmless(&harmless, text_string(&part), "\t\n");
    for (const char *next = text_string(&harmless); *next; next++) {
        if (strchr("&<>\"'", *next))
            fprintf(html->page.file, "&#%d;", *next);
        else
            fputc(*next, html->page.file);
    }
    html->failed |= part.failed || harmless.failed;
    text_free(&part);
    text_free(&harmless);
}

// Gives what follows the conversion.
static const char *write_argument(struct html *html, const char *start, va_list *arguments) {
    size_t length = 1 + strcspn(start + 1, "%sdufgx");
    char conversion[16], letter = start[length];
    snprintf(conversion, sizeof conversion, "%.*s", (int)length + 1, start);
    FILE *file = html->page.file;
    if (letter == '%') {
        fputc('%', file);
    } else if (letter == 's') {
        int most = strchr(conversion, '*') ? va_arg(*arguments, int) : -1;
        write_text(html, va_arg(*arguments, const char *), most);
    } else if (letter == 'f' || letter == 'g') {
        fprintf(file, conversion, va_arg(*arguments, double));
    } else if (strpbrk(conversion, "lz")) {
        fprintf(file, conversion, va_arg(*arguments, long));
    } else {
        fprintf(file, conversion, va_arg(*arguments, int));
    }
    return start + length + 1;
}

void html_print(struct html *html, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    while (*format) {
        size_t length = strcspn(format, "%");
        fwrite(format, 1, length, html->page.file);
        format += length;
        if (*format) format = write_argument(html, format, &arguments);
    }
    va_end(arguments);
}

void html_section(struct html *html, const char *title, const char *lead) {
    if (html->sections.count) html_print(html, "</section>\n");
    html_print(html, "<section id=\"section-%zu\"><h2>%s</h2>\n", html->sections.count, title);
    if (lead) html_print(html, "<p class=\"lead\">%s</p>\n", lead);
    html->failed |= !ARRAY_PUSH(&html->sections, title);
}

void html_name(struct html *html, const char *name) {
    struct text brief = {0};
    page_add_name(&brief, name ? name : "", NAME_COLUMNS);
    if (name && strcmp(text_string(&brief), name) != 0)
        html_print(html, "<code class=\"name\" title=\"%s\">%s</code>", name, text_string(&brief));
    else
        html_print(html, "<code class=\"name\">%s</code>", name);
    text_free(&brief);
}

void html_kernel_heading(struct html *html, const json_t *kernel) {
    struct text launches = {0};
    run_text_add_launches(&launches, kernel);
    html_print(html, "<h3>");
    html_name(html, document_get_text(kernel, "name"));
    html_print(html, "<small>%s</small></h3>\n", text_string(&launches));
    DOCUMENT_EACH (what, kernel, "uncounted")
        html_print(html, "<p class=\"faint\">Not counted: %s.</p>\n", json_string_value(what));
    text_free(&launches);
}

size_t html_shown(const struct html *html, size_t count, size_t most) {
    return html->page.shows_all || count < most ? count : most;
}

void html_rest(struct html *html, uint64_t left_out) {
    if (left_out)
        html_print(html, "<p class=\"faint\">And %s more; <code>--top 0</code> shows all.</p>\n",
                   GROUPED(left_out));
}

static double within_100(double percent) {
    return percent > 100 ? 100 : percent > 0 ? percent : 0;
}

void html_bar(struct html *html, double whole, double bad) {
    html_print(html, "<span class=\"bar\"><i style=\"width:%.1f%%\"></i>", within_100(whole - bad));
    if (bad > 0) html_print(html, "<i class=\"bad\" style=\"width:%.1f%%\"></i>", within_100(bad));
    html_print(html, "</span>");
}

static bool has_value(const json_t *item, const struct field *field) {
    const json_t *value = field->key ? member_at(item, field->key) : item;
    return value && !json_is_null(value);
}

static double number_of(const json_t *item, const char *key) {
    return json_number_value(member_at(item, key));
}

static void write_value(struct html *html, const json_t *item, const struct field *field) {
    const json_t *value = field->key ? member_at(item, field->key) : item;
    if (!has_value(item, field))
        html_print(html, "<span class=\"faint\" title=\"not known\">&ndash;</span>");
    else if (field->write)
        field->write(html, item);
    else if (field->kind == FIELD_TEXT)
        html_print(html, "%s", json_string_value(value));
    else if (field->kind == FIELD_NAME)
        html_name(html, json_string_value(value));
    else if (field->kind == FIELD_PLACE)
        html_place(html, item);
    else if (field->kind == FIELD_SIZE)
        html_print(html, "%s", IN_BYTES((uint64_t)json_integer_value(value)));
    else if (field->kind == FIELD_HEX)
        html_print(html, "<code>0x%" PRIx64 "</code>", (uint64_t)json_integer_value(value));
    else
        html_print(html, "%s", IN_UNIT(json_number_value(value), field->unit));
}

struct column {
    const struct field *field;
    double full; // the value of a whole bar
};

static void write_cell(struct html *html, const json_t *item, const struct column *column) {
    const struct field *field = column->field;
    html_print(html, "<td class=\"%s\">", field->kind >= FIELD_NUMBER ? "number" : "text");
    write_value(html, item, field);
    html_print(html, "</td>");
    if (field->kind != FIELD_BAR) return;
    double value = number_of(item, field->key);
    double bad = field->good_key ? value - number_of(item, field->good_key) : 0;
    html_print(html, "<td class=\"graph\">");
    html_bar(html, 100 * value / column->full, 100 * bad / column->full);
    html_print(html, "</td>");
}

void html_table(struct html *html, const json_t *items, const struct field *fields, size_t most) {
    size_t count = json_array_size(items), shown = html_shown(html, count, most);
    if (!count) return;
    ARRAY(struct column) columns = {0};
    for (const struct field *field = fields; field->title; field++) {
        struct column column = {field,
                                field->unit && strcmp(field->unit, "Percent") == 0 ? 100 : 0};
        bool is_used = false;
        for (size_t at = 0; at < shown; at++) {
            const json_t *item = json_array_get(items, at);
            is_used |= has_value(item, field);
            if (field->kind == FIELD_BAR && number_of(item, field->key) > column.full)
                column.full = number_of(item, field->key);
        }
        html->failed |= is_used && !ARRAY_PUSH(&columns, column);
    }
    html_print(html, "<div class=\"scroll\"><table><thead><tr>");
    ARRAY_EACH (column, &columns) {
        html_print(html, "<th class=\"%s\">%s</th>",
                   column->field->kind >= FIELD_NUMBER ? "number" : "text", column->field->title);
        if (column->field->kind == FIELD_BAR) html_print(html, "<td></td>");
    }
    html_print(html, "</tr></thead><tbody>\n");
    for (size_t at = 0; at < shown; at++) {
        html_print(html, "<tr>");
        ARRAY_EACH (column, &columns) write_cell(html, json_array_get(items, at), column);
        html_print(html, "</tr>\n");
    }
    html_print(html, "</tbody></table></div>\n");
    html_rest(html, count - shown);
    ARRAY_FREE(&columns);
}

void html_tiles(struct html *html, const json_t *item, const struct field *fields) {
    html_print(html, "<dl class=\"tiles\">");
    for (const struct field *field = fields; field->title; field++) {
        if (!has_value(item, field)) continue;
        html_print(html, "<div><dt>%s</dt><dd>", field->title);
        write_value(html, item, field);
        html_print(html, "</dd></div>");
    }
    html_print(html, "</dl>\n");
}

void html_kernel_table(struct html *html, const struct field *fields) {
    enum { MOST_KERNELS = 200 };
    const json_t *kernels = json_object_get(html->document, "kernels");
    struct field all[16] = {
        {.title = "Kernel", .key = "name", .kind = FIELD_NAME},
        {.title = "Launches", .key = "launches", .kind = FIELD_NUMBER},
    };
    if (json_object_get(json_array_get(kernels, 0), "launch"))
        all[1] = (struct field){.title = "Launch", .key = "launch", .kind = FIELD_NUMBER};
    for (size_t at = 2; fields->title && at < COUNT_OF(all) - 1; at++) all[at] = *fields++;
    html_print(html, "<div class=\"card\">");
    html_table(html, kernels, all, MOST_KERNELS);
    html_print(html, "</div>\n");
}
