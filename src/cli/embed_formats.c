#include "cli/embed_formats.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/npy.h"
#include "base/unicode.h"
#include "report/csv.h"

// As "%.12g" would, give or take the last digit, in a tenth of its time.
static void write_number(FILE *file, double value) {
    static const double powers[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    double size = value < 0 ? -value : value;
    if (size == 0) {
        fputc_unlocked('0', file);
        return;
    }
    if (size < 1e-4 || size >= 1e12) {
        fprintf(file, "%.12g", value);
        return;
    }
    int decimals = COUNT_OF(powers) - 1;
    while (decimals && size * powers[decimals] >= 1e12) decimals--;
    uint64_t digits = (uint64_t)(size * powers[decimals] + 0.5); // NOLINT(*-incorrect-roundings)
    for (; decimals && digits % 10 == 0; decimals--) digits /= 10;

    char buffer[24], *end = buffer + sizeof buffer, *start = end;
    for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
        if (place && place == decimals) *--start = '.';
        *--start = (char)('0' + digits % 10);
    }
    if (value < 0) *--start = '-';
    fwrite_unlocked(start, 1, (size_t)(end - start), file);
}

static void write_numbers(FILE *file, const struct vector_row *row, char separator) {
    for (size_t at = 0; at < row->dimension; at++) {
        if (at) fputc_unlocked(separator, file);
        write_number(file, row->values[at]);
    }
}

static void write_text_row(FILE *file, const struct vector_row *row) {
    struct text name = {0};
    if (row->among_files && row->symbol) {
        unicode_add_harmless(&name, row->file, "");
        text_add(&name, ":");
    }
    unicode_add_harmless(&name, row->name, "");
    fprintf(file, "%s\t", text_string(&name));
    text_free(&name);
    write_numbers(file, row, '\t');
    fputc('\n', file);
}

static void write_csv_head(FILE *file, const struct vector_table *table) {
    fputs("file,name", file);
    for (size_t at = 0; at < table->dimension; at++) fprintf(file, ",v%zu", at);
    fputc('\n', file);
}

static void write_csv_row(FILE *file, const struct vector_row *row) {
    csv_write_text(file, row->file);
    fputc(',', file);
    csv_write_text(file, row->name);
    fputc(',', file);
    write_numbers(file, row, ',');
    fputc('\n', file);
}

static void write_json_head(FILE *file, const struct vector_table *table) {
    const char *key;
    json_t *value;
    fputc('{', file);
    json_object_foreach ((json_t *)table->document, key, value) {
        fprintf(file, "\n  \"%s\": ", key);
        json_dumpf(value, file, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
        fputc(',', file);
    }
    fputs("\n  \"vectors\": [", file);
}

static void write_json_row(FILE *file, const struct vector_row *row) {
    json_t *names = json_object();
    document_put_text(names, "name", row->name);
    document_put_text(names, "file", row->file);
    document_put_text(names, "symbol", row->symbol);
    fputs(",\n    {", file);
    json_dumpf(names, file, JSON_EMBED);
    json_decref(names);
    fputs(", \"values\": [", file);
    write_numbers(file, row, ',');
    fputs("]}", file);
}

static void write_npy_head(FILE *file, const struct vector_table *table) {
    npy_write_head(file, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ">f8" : "<f8",
                   table->bytes / sizeof(double) / table->dimension, table->dimension);
}

static void write_npy_row(FILE *file, const struct vector_row *row) {
    fwrite(row->values, sizeof *row->values, row->dimension, file);
}

const char *const vector_format_names[] = {"text", "json", "csv", "npy", NULL};

static const struct vector_format formats[] = {
    {NULL, write_text_row, 0, ""},
    {write_json_head, write_json_row, 1, "\n  ]\n}\n"},
    {write_csv_head, write_csv_row, 0, ""},
    {write_npy_head, write_npy_row, 0, ""},
};

const struct vector_format *vector_format_find(const char *name) {
    for (size_t at = 0; at < COUNT_OF(formats); at++)
        if (strcmp(name, vector_format_names[at]) == 0) return &formats[at];
    return NULL;
}
