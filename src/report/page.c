#include "report/page.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/unicode.h"

#define GAP "..."

static void write_bytes(const struct page *page, enum style style, const char *bytes, size_t size) {
    static const char *const codes[] = {[STYLE_STRONG] = "1",
                                        [STYLE_FAINT] = "2",
                                        [STYLE_BAD] = "1;31",
                                        [STYLE_GOOD] = "32",
                                        [STYLE_ADVICE] = "36"};
    bool styled = page->colour && style != STYLE_PLAIN;
    if (styled) fprintf(page->file, "\033[%sm", codes[style]);
    fwrite(bytes, 1, size, page->file);
    if (styled) fputs("\033[0m", page->file);
}

void page_write(const struct page *page, enum style style, const char *string) {
    struct text harmless = {0};
    unicode_add_harmless(&harmless, string, "");
    write_bytes(page, style, text_string(&harmless), harmless.length);
    text_free(&harmless);
}

static void add_formatted(struct text *text, const char *keep, const char *format,
                          va_list arguments) {
    char *string;
    if (vasprintf(&string, format, arguments) < 0) return;
    unicode_add_harmless(text, string, keep);
    free(string);
}

// How much of the text goes on this line: whole words, unless one is longer than a line.
static size_t line_length(const char *text, size_t columns) {
    size_t length = unicode_prefix(text, columns), to_newline = strcspn(text, "\n");
    if (to_newline <= length) return to_newline;
    const char *space = memrchr(text, ' ', length + 1);
    return space && space > text ? (size_t)(space - text) : length;
}

void page_paragraph(const struct page *page, enum style style, const char *lead, const char *format,
                    ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    add_formatted(&text, "\n", format, arguments);
    va_end(arguments);
    int indent = (int)strlen(lead);
    const char *next = text_string(&text);
    do {
        size_t length = line_length(next, (size_t)(PAGE_COLUMNS - indent));
        fprintf(page->file, "%*s", indent, lead);
        write_bytes(page, style, next, length);
        fputc('\n', page->file);
        next += length + (next[length] == ' ' || next[length] == '\n');
        lead = "";
    } while (*next);
    text_free(&text);
}

// The part of the string from which at most `columns` remain.
static const char *tail_of(const char *string, size_t columns) {
    for (size_t width = unicode_string_width(string); width > columns;)
        width -= (size_t)unicode_width(unicode_take(&string));
    return string;
}

// Takes out what lies inside brackets that are nested more than `depth` deep.
static void add_shallow(struct text *text, const char *name, int depth) {
    int level = 0;
    for (; *name; name++) {
        if ((*name == '>' || *name == ')') && level) level--;
        if (level <= depth) text_add_bytes(text, name, 1);
        if ((*name == '<' || *name == '(') && level++ == depth && !strchr(">)", name[1]))
            text_add(text, GAP);
    }
}

static void drop_noise(struct text *name) {
    static const char anonymous[] = "(anonymous namespace)::";
    for (char *found; (found = strstr(name->bytes, anonymous));)
        memmove(found, found + strlen(anonymous), strlen(found + strlen(anonymous)) + 1);
    if (starts_with(name->bytes, "void "))
        memmove(name->bytes, name->bytes + 5, strlen(name->bytes) - 4);
    name->length = strlen(name->bytes);
}

static void drop_parameters(struct text *name) {
    int level = 0;
    for (size_t at = ends_with(name->bytes, ")") ? name->length : 0; at--;) {
        level += (name->bytes[at] == ')') - (name->bytes[at] == '(');
        if (level || !at) continue;
        name->bytes[name->length = at] = '\0';
        return;
    }
}

// Long template names differ in their innermost words, and their namespaces say least.
static void drop_namespaces(struct text *name) {
    char *end = name->bytes, *word = end;
    for (const char *next = name->bytes; *next; next++) {
        if (next[0] == ':' && next[1] == ':' && end > word) {
            end = word;
            next++;
            continue;
        }
        *end++ = *next;
        if (strchr("<>(){}, *&:", *next)) word = end;
    }
    *end = '\0';
    name->length = (size_t)(end - name->bytes);
}

static bool fits(const struct text *text, size_t columns) {
    return unicode_string_width(text_string(text)) <= columns;
}

void page_add_name(struct text *text, const char *name, size_t columns) {
    struct text whole = {0}, brief = {0};
    unicode_add_harmless(&whole, name, "");
    if (whole.length && !fits(&whole, columns)) drop_noise(&whole);
    if (whole.length && !fits(&whole, columns)) drop_parameters(&whole);
    if (whole.length && !fits(&whole, columns)) drop_namespaces(&whole);
    text_add(&brief, text_string(&whole));
    for (int depth = 2; depth >= 1 && !fits(&brief, columns); depth--) {
        text_clear(&brief);
        add_shallow(&brief, text_string(&whole), depth);
    }
    const char *shown = text_string(&brief);
    if (!fits(&brief, columns)) {
        size_t ending = columns / 4;
        text_add_bytes(text, shown, unicode_prefix(shown, columns - ending - strlen(GAP)));
        text_add(text, GAP);
        shown = tail_of(shown, ending);
    }
    text_add(text, shown);
    text_free(&whole);
    text_free(&brief);
}

void page_add_cell(struct text *row, const char *string, size_t columns) {
    struct text cell = {0};
    unicode_add_harmless(&cell, string, "");
    size_t start = row->length, gap = fits(&cell, columns) || columns < 4 ? 0 : strlen(GAP);
    text_add_bytes(row, text_string(&cell), unicode_prefix(text_string(&cell), columns - gap));
    text_add_bytes(row, GAP, gap);
    if (!row->failed)
        text_format(row, "%*s", (int)(columns - unicode_string_width(text_string(row) + start)),
                    "");
    text_free(&cell);
}

void page_row(const struct page *page, enum style style, struct text *row) {
    while (row->length && row->bytes[row->length - 1] == ' ') row->bytes[--row->length] = '\0';
    page_write(page, style, text_string(row));
    fputc('\n', page->file);
    text_free(row);
}

void page_heading(const struct page *page, const char *name, enum style style, const char *format,
                  ...) {
    struct text remark = {0}, left = {0};
    va_list arguments;
    va_start(arguments, format);
    add_formatted(&remark, "", format, arguments);
    va_end(arguments);
    size_t length = unicode_prefix(text_string(&remark), PAGE_COLUMNS - 20);
    if (remark.bytes) remark.bytes[length] = '\0';
    size_t room = PAGE_COLUMNS - unicode_string_width(text_string(&remark));
    page_add_name(&left, name, room - 2);
    page_write(page, STYLE_STRONG, text_string(&left));
    fprintf(page->file, "%*s", (int)(room - unicode_string_width(text_string(&left))), "");
    page_write(page, style, text_string(&remark));
    fputc('\n', page->file);
    text_free(&remark);
    text_free(&left);
}

void page_add_place(const struct page *page, struct text *text, const json_t *item) {
    const char *file = document_get_text(item, "file");
    uint64_t line = document_get_count(item, "line"), column = document_get_count(item, "column");
    if (!file || !line) {
        if (document_get_text(item, "function"))
            text_format(text, "instruction 0x%04" PRIx64, document_get_count(item, "offset"));
        else
            text_add(text, "unknown line");
        return;
    }
    if (page->folder && starts_with(file, page->folder) && file[strlen(page->folder)] == '/')
        file += strlen(page->folder) + 1;
    const char *tail = tail_of(file, PAGE_COLUMNS - 25);
    text_format(text, "%s%s:%" PRIu64, tail == file ? "" : GAP, tail, line);
    if (column) text_format(text, ":%" PRIu64, column);
}

void page_add_short_place(struct text *text, const json_t *item, size_t columns) {
    const char *file = document_get_text(item, "file");
    uint32_t line =
        (uint32_t)(document_get_count(item, "line") | document_get_count(item, "first_line"));
    uint32_t last = (uint32_t)document_get_count(item, "last_line");
    uint32_t column = (uint32_t)document_get_count(item, "column");
    if (!file || !line) {
        page_add_place(&(struct page){0}, text, item);
        return;
    }
    char numbers[32];
    size_t length = (size_t)snprintf(numbers, sizeof numbers, ":%u", line);
    if ((last > line || column) && length < 8)
        snprintf(numbers + length, 9, last > line ? "-%u" : ":%u", last > line ? last : column);
    page_add_name(text, path_name(file), columns - strlen(numbers));
    text_add(text, numbers);
}

static void add_source(struct text *text, const char *source, size_t size) {
    struct text part = {0};
    text_add_bytes(&part, source, size);
    for (char *tab = part.bytes; tab && (tab = strchr(tab, '\t'));) *tab = ' ';
    unicode_add_harmless(text, text_string(&part), "");
    text_free(&part);
}

void page_quote(const struct page *page, uint64_t line, const char *source, size_t at) {
    size_t start = strspn(source, " \t"), end = strlen(source);
    while (end > start && strchr(" \t", source[end - 1])) end--;
    if (at < start || at >= end) at = start;
    struct text before = {0}, after = {0};
    add_source(&before, source + start, at - start);
    add_source(&after, source + at, end - at);

    // A long line is cut on both sides, so that the caret stays in view.
    int margin = fprintf(page->file, "%8" PRIu64 " | ", line);
    size_t room = (size_t)(PAGE_COLUMNS - margin), gap = strlen(GAP);
    size_t after_width = unicode_string_width(text_string(&after));
    size_t before_room = room - (after_width < room / 2 ? after_width : room / 2);
    const char *head = text_string(&before), *lead = fits(&before, before_room) ? "" : GAP;
    if (*lead) head = tail_of(head, before_room - gap);
    size_t caret = strlen(lead) + unicode_string_width(head);
    bool is_cut = after_width > room - caret;
    fprintf(page->file, "%s%s%.*s%s\n%*s| %*s", lead, head,
            (int)unicode_prefix(text_string(&after), room - caret - (is_cut ? gap : 0)),
            text_string(&after), is_cut ? GAP : "", margin - 2, "", (int)caret, "");
    page_write(page, STYLE_BAD, "^");
    fputc('\n', page->file);
    text_free(&before);
    text_free(&after);
}
