#include "run/import/table.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "run/import/number.h"

enum { MOST_LINES_ABOVE = 50, LONGEST_QUOTED = 60 };

static const char *skip_spaces(const char *next, char delimiter) {
    while ((*next == ' ' || *next == '\t') && *next != delimiter) next++;
    return next;
}

static bool ends_cell(const char *next, char delimiter) {
    return !*next || *next == delimiter || *next == '\n';
}

// rocprofv3 does not double the quotes inside a cell, so only one at the cell's end closes it.
static const char *read_quoted(struct table_cursor *cursor, const char *next, char delimiter,
                               struct table_row *row) {
    for (;;) {
        size_t length = strcspn(next, "\"\n");
        text_add_bytes(&row->bytes, next, length);
        next += length;
        row->is_cut = !*next;
        if (!*next) return next;
        const char *after = skip_spaces(next + 1, delimiter);
        if (*next == '"' && ends_cell(after, delimiter)) return after;
        text_add_bytes(&row->bytes, next, 1);
        cursor->line += *next == '\n';
        next += next[0] == '"' && next[1] == '"' ? 2 : 1;
    }
}

static bool end_cell(struct table_row *row, size_t start) {
    struct text *bytes = &row->bytes;
    while (bytes->length > start && isspace((unsigned char)bytes->bytes[bytes->length - 1]))
        bytes->length--;
    while (start < bytes->length && isspace((unsigned char)bytes->bytes[start])) start++;
    text_add_bytes(bytes, "\0", 1);
    return !bytes->failed && ARRAY_PUSH(&row->starts, start);
}

// False when memory runs out.
static bool read_row(struct table_cursor *cursor, char delimiter, struct table_row *row) {
    text_clear(&row->bytes);
    row->starts.count = 0;
    row->line = cursor->line;
    row->is_cut = false;
    const char *next = cursor->next;
    for (;; next++) {
        size_t start = row->bytes.length;
        next = skip_spaces(next, delimiter);
        // ="0012" and '0012 are how spreadsheets are told to keep a number's digits.
        next += (next[0] == '=' && next[1] == '"') ||
                (*next == '\'' && isdigit((unsigned char)next[1]));
        if (*next == '"') {
            next = read_quoted(cursor, next + 1, delimiter, row);
        } else {
            size_t length = strcspn(next, (char[]){delimiter, '\n', '\0'});
            text_add_bytes(&row->bytes, next, length);
            next += length;
        }
        if (!end_cell(row, start)) return false;
        if (*next != delimiter) break;
    }
    cursor->next = next + (*next == '\n');
    cursor->line++;
    return true;
}

static const char *cell_of(const struct table_row *row, int column) {
    return column >= 0 && (size_t)column < row->starts.count
               ? row->bytes.bytes + row->starts.items[column]
               : "";
}

static void free_row(struct table_row *row) {
    text_free(&row->bytes);
    ARRAY_FREE(&row->starts);
}

static bool run_out_of_memory(struct table *table) {
    table->failed = true;
    return FAIL_NO_MEMORY(table->error);
}

// A header has no decimal commas and no kernels' names, so its commonest mark is the delimiter.
static char guess_delimiter(const char *line) {
    static const char marks[] = ",;\t|";
    size_t counts[sizeof marks] = {0}, best = 0;
    for (; *line && *line != '\n'; line++) {
        const char *mark = strchr(marks, *line);
        if (mark && ++counts[mark - marks] > counts[best]) best = (size_t)(mark - marks);
    }
    return marks[best];
}

bool table_open(struct table *table, const char *path, const char *text,
                bool (*accept)(const struct table *table, void *context), void *context,
                struct error *error) {
    *table = (struct table){.path = path, .error = error};
    for (size_t line = 1; *text && line <= MOST_LINES_ABOVE; line++) {
        table->delimiter = guess_delimiter(text);
        table->cursor = (struct table_cursor){text, line};
        if (!read_row(&table->cursor, table->delimiter, &table->header))
            return run_out_of_memory(table);
        table->body = table->cursor;
        if (accept(table, context)) return true;
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return false;
}

void table_close(struct table *table) {
    free_row(&table->header);
    free_row(&table->row);
}

static bool is_titled(const char *title, const char *name) {
    for (;; title++, name++) {
        while (*title && !isalnum((unsigned char)*title)) title++;
        while (*name == '_') name++;
        if (!*name || *name == '|') return !*title;
        if (tolower((unsigned char)*title) != tolower((unsigned char)*name)) return false;
    }
}

int table_column(const struct table *table, const char *names) {
    while (*names) {
        for (int column = 0; (size_t)column < table_width(table); column++)
            if (is_titled(table_title(table, column), names)) return column;
        names += strcspn(names, "|");
        names += *names == '|';
    }
    return -1;
}

size_t table_width(const struct table *table) {
    return table->header.starts.count;
}

const char *table_title(const struct table *table, int column) {
    return cell_of(&table->header, column);
}

const char *table_text(const struct table *table, int column) {
    return cell_of(&table->row, column);
}

void table_refuse(struct table *table, int column, const char *problem) {
    if (table->failed) return;
    table->failed = true;
    const char *cell = table_text(table, column);
    error_set(table->error, "%s, line %zu: %s is %s%.*s%s, %s", table->path, table->row.line,
              table_title(table, column), *cell ? "\"" : "empty", LONGEST_QUOTED, cell,
              *cell ? "\"" : "", problem);
}

// Empty rows, remarks, totals, and the header again where files were joined.
static bool holds_no_data(const struct table *table) {
    size_t filled = 0, titles = 0;
    const char *first = "";
    for (int column = 0; (size_t)column < table->row.starts.count; column++) {
        const char *cell = table_text(table, column);
        if (!*cell) continue;
        if (!filled++) first = cell;
        titles += strcmp(cell, table_title(table, column)) == 0;
    }
    return filled <= 1 || filled == titles || starts_with(first, "# ") ||
           strcasecmp(first, "Total") == 0;
}

static bool fits_header(struct table *table) {
    for (size_t column = table_width(table); column < table->row.starts.count; column++) {
        if (!*table_text(table, (int)column)) continue;
        table->failed = true;
        return FAIL(table->error,
                    "%s, line %zu: it has %zu cells, but the header has %zu. A cell that holds "
                    "the delimiter needs quotes",
                    table->path, table->row.line, table->row.starts.count, table_width(table));
    }
    return true;
}

bool table_next(struct table *table) {
    while (!table->failed && *table->cursor.next) {
        if (!read_row(&table->cursor, table->delimiter, &table->row))
            return run_out_of_memory(table);
        bool is_short = !*table->cursor.next && table->cursor.next[-1] != '\n' &&
                        table->row.starts.count < table_width(table);
        if (table->row.is_cut || (is_short && table->row.starts.count > 1))
            table->is_cut = true;
        else if (!holds_no_data(table))
            return fits_header(table);
    }
    return false;
}

// The first cell that is a number by only one of the two marks decides. '?' if none does.
static char find_decimal_mark(struct table *table) {
    struct table_row row = {0};
    struct number number;
    char mark = '?';
    for (struct table_cursor cursor = table->body;
         mark == '?' && *cursor.next && read_row(&cursor, table->delimiter, &row);)
        for (int column = 0; mark == '?' && (size_t)column < row.starts.count; column++) {
            bool by_point = number_parse(cell_of(&row, column), '.', &number);
            if (by_point != number_parse(cell_of(&row, column), ',', &number))
                mark = by_point ? '.' : ',';
        }
    free_row(&row);
    return mark;
}

// 1,234 and 1.234 can each be read in two ways.
static bool choose_reading(struct table *table, int column, bool wants_count,
                           const struct number readings[2], struct number *number) {
    if (!table->decimal_mark) table->decimal_mark = find_decimal_mark(table);
    char mark = table->decimal_mark, usual = table->delimiter == ';' ? ',' : '.';
    if (mark == '?' && wants_count && readings[0].is_count != readings[1].is_count)
        mark = readings[0].is_count ? '.' : ',';
    else if (mark == '?' && strchr(table_text(table, column), usual))
        mark = usual;
    *number = readings[mark == ','];
    if (mark == '?')
        table_refuse(table, column,
                     "which can be read in two ways. Save the file without thousands separators");
    return mark != '?';
}

static bool is_blank(const char *cell) {
    static const char *const words[] = {"", "-", "NA", "N/A", "#N/A", "NaN", "null", "None"};
    for (size_t at = 0; at < COUNT_OF(words); at++)
        if (strcasecmp(cell, words[at]) == 0) return true;
    return false;
}

static bool read_number(struct table *table, int column, bool wants_count, struct number *number) {
    const char *cell = table_text(table, column);
    struct number readings[2];
    bool by_point = number_parse(cell, '.', &readings[0]);
    bool by_comma = strpbrk(cell, ".,") && number_parse(cell, ',', &readings[1]);
    if (by_point && by_comma && readings[0].real != readings[1].real)
        return choose_reading(table, column, wants_count, readings, number);
    if (by_point || by_comma)
        *number = readings[!by_point];
    else if (!is_blank(cell))
        table_refuse(table, column, "which is not a number");
    return by_point || by_comma;
}

bool table_is_number(const struct table *table, int column) {
    struct number number;
    const char *cell = table_text(table, column);
    return number_parse(cell, '.', &number) || number_parse(cell, ',', &number);
}

double table_real(struct table *table, int column) {
    struct number number;
    if (!read_number(table, column, false, &number)) return NAN;
    table->is_rounded |= number.step > 1;
    return number.real;
}

uint64_t table_rough_count(struct table *table, int column, uint64_t *step) {
    struct number number;
    *step = 1;
    if (!read_number(table, column, true, &number)) return UNKNOWN;
    if (!number.is_count) table_refuse(table, column, "which is not a whole number from 0 to 2^64");
    *step = number.step;
    return number.is_count ? number.count : UNKNOWN;
}

uint64_t table_count(struct table *table, int column) {
    uint64_t step, count = table_rough_count(table, column, &step);
    return step > 1 ? UNKNOWN : count;
}
