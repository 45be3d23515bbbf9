#include "report/csv.h"

#include <string.h>

#include "base/array.h"
#include "base/unicode.h"
#include "report/items.h"

void csv_write_text(FILE *file, const char *string) {
    struct text cell = {0};
    const char *first = string + strspn(string, " \t\r\n");
    if (*first && strchr("=+-@", *first)) text_add(&cell, "'");
    unicode_add_harmless(&cell, string, "\n");
    const char *next = text_string(&cell);
    if (!strpbrk(next, ",;\"\n")) {
        fputs(next, file);
    } else {
        fputc('"', file);
        for (; *next; next++) {
            if (*next == '"') fputc('"', file);
            fputc(*next, file);
        }
        fputc('"', file);
    }
    text_free(&cell);
}

void csv_write_cell(FILE *file, const json_t *value) {
    if (json_is_string(value)) {
        csv_write_text(file, json_string_value(value));
    } else if (json_is_array(value)) {
        struct text joined = {0};
        for (size_t at = 0; at < json_array_size(value); at++) {
            const json_t *item = json_array_get(value, at);
            if (json_is_string(item))
                text_format(&joined, "%s%s", at ? "; " : "", json_string_value(item));
            else
                text_format(&joined, "%s%.12g", at ? " " : "", json_number_value(item));
        }
        csv_write_text(file, text_string(&joined));
        text_free(&joined);
    } else if (json_is_object(value)) {
        struct text joined = {0};
        const char *key;
        json_t *member;
        json_object_foreach ((json_t *)value, key, member)
            text_format(&joined, "%s%s %.15g", joined.length ? "; " : "", key,
                        json_number_value(member));
        csv_write_text(file, text_string(&joined));
        text_free(&joined);
    } else if (value && !json_is_null(value)) {
        json_dumpf(value, file, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    }
}

static void write_rows(FILE *file, const struct csv_layout *layout, const json_t **path, int depth,
                       const char *own_key) {
    bool is_innermost = depth + 1 == COUNT_OF(layout->arrays);
    json_t *inner = json_object_get(path[depth], layout->arrays[depth]), *item;
    if (!is_innermost && (depth == 0 || json_array_size(inner) || json_object_size(inner))) {
        size_t index;
        const char *key;
        json_array_foreach (inner, index, item) {
            path[depth + 1] = item;
            write_rows(file, layout, path, depth + 1, "");
        }
        json_object_foreach (inner, key, item) {
            path[depth + 1] = item;
            write_rows(file, layout, path, depth + 1, key);
        }
        return;
    }
    for (const struct csv_column *column = layout->columns; column->title; column++) {
        const char *key = column->key ? column->key : column->title;
        if (column != layout->columns) fputc(',', file);
        if (column->depth > depth) continue;
        if (*key)
            csv_write_cell(file, member_at(path[column->depth], key));
        else
            csv_write_text(file, own_key);
    }
    fputc('\n', file);
}

void report_csv(FILE *file, const json_t *document, const struct csv_layout *layout) {
    for (const struct csv_column *column = layout->columns; column->title; column++)
        fprintf(file, "%s%s", column == layout->columns ? "" : ",", column->title);
    fputc('\n', file);
    const json_t *path[COUNT_OF(layout->arrays)] = {document};
    write_rows(file, layout, path, 0, "");
}
