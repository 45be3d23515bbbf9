// Source files, with a bar and the findings beside each line that something was counted on.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "report/html/writer.h"

enum { WHOLE_FILE_LINES = 150, CONTEXT_LINES = 3, LONGEST_LINE = 2000, PLACE_COLUMNS = 48 };

struct mark {
    const char *file;
    uint64_t line;
    double amount, bad, file_amount;
    struct remark {
        const json_t *finding;
        size_t number;
        struct remark *next;
    } *remarks, **last_remark;
};

static uint64_t key_of(const char *file, uint64_t line) {
    return hash_string(line, file);
}

// NULL for a line that the run does not have.
static struct mark *mark_of(struct html *html, const char *file, uint64_t line) {
    struct mark *mark = map_get(&html->marks, key_of(file, line));
    if (mark || !sources_line(&html->sources, file, line)) return mark;
    mark = ARENA_NEW(&html->arena, struct mark, 1);
    if (mark) *mark = (struct mark){.file = file, .line = line, .last_remark = &mark->remarks};
    if (mark && map_put(&html->marks, key_of(file, line), mark)) return mark;
    html->failed = true;
    return NULL;
}

void html_mark_line(struct html *html, const char *file, uint64_t line, double amount, double bad) {
    struct mark *mark = mark_of(html, file, line);
    if (!mark) return;
    mark->amount += amount;
    mark->bad += bad;
}

void html_mark_finding(struct html *html, const json_t *finding, size_t number) {
    struct mark *mark =
        mark_of(html, document_get_text(finding, "file"), document_get_count(finding, "line"));
    struct remark *remark = mark ? ARENA_NEW(&html->arena, struct remark, 1) : NULL;
    if (!remark) return;
    *remark = (struct remark){.finding = finding, .number = number};
    *mark->last_remark = remark;
    mark->last_remark = &remark->next;
}

void html_place(struct html *html, const json_t *item) {
    const char *file = document_get_text(item, "file");
    uint64_t line = document_get_count(item, "line") | document_get_count(item, "first_line");
    struct text place = {0};
    page_add_short_place(&place, item, PLACE_COLUMNS);
    if (mark_of(html, file, line))
        html_print(html, "<a class=\"place\" href=\"#line-%" PRIx64 "\" title=\"%s\">%s</a>",
                   key_of(file, line), file, text_string(&place));
    else
        html_print(html, "<span class=\"place\" title=\"%s\">%s</span>", file, text_string(&place));
    text_free(&place);
}

static bool is_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

static bool is_keyword(const char *word, size_t length) {
    static const char keywords[] =
        " auto bool break case char class const constexpr continue def do double elif else enum"
        " extern false float for from half if import inline int long namespace return short signed"
        " sizeof static struct switch template true typedef typename unsigned using void volatile"
        " while __global__ __device__ __host__ __shared__ __constant__ __restrict__ ";
    char spaced[20];
    return snprintf(spaced, sizeof spaced, " %.*s ", (int)length, word) < (int)sizeof spaced &&
           strstr(keywords, spaced);
}

// The length of the token at `next`. Each line is read alone, so a long comment has no colour.
static size_t read_token(const char *next, bool is_python, const char **style) {
    size_t length = 1;
    *style = NULL;
    if (is_python ? *next == '#' : starts_with(next, "//")) {
        *style = "comment";
        return strlen(next);
    }
    if (*next == '"') {
        while (next[length] && next[length] != '"')
            length += next[length] == '\\' && next[length + 1] ? 2 : 1;
        *style = "literal";
        return length + (next[length] == '"');
    }
    if (!is_word(*next)) return 1;
    while (is_word(next[length])) length++;
    *style = isdigit((unsigned char)*next) ? "literal"
             : is_keyword(next, length)    ? "keyword"
                                           : NULL;
    return length;
}

void html_code(struct html *html, const char *file, const char *source, size_t at) {
    bool is_python = file && ends_with(file, ".py");
    size_t start = 0, plain = 0; // the text from `plain` to `start` is still to be written
    while (source[start] && start < LONGEST_LINE) {
        const char *style;
        size_t length = read_token(source + start, is_python, &style);
        if (at > start && at <= start + length) style = "here";
        if (style)
            html_print(html, "%.*s<span class=\"%s\">%.*s</span>", (int)(start - plain),
                       source + plain, style, (int)length, source + start);
        start += length;
        if (style) plain = start;
    }
    html_print(html, "%.*s%s", (int)(start - plain), source + plain, source[start] ? "..." : "");
}

struct listing {
    struct html *html;
    const char *unit;
    double largest;
};

static void write_line(const struct listing *listing, const char *file, uint64_t line) {
    struct html *html = listing->html;
    const struct mark *mark = map_get(&html->marks, key_of(file, line));
    if (mark)
        html_print(html, "<tr id=\"line-%" PRIx64 "\" class=\"%s\">", key_of(file, line),
                   mark->remarks ? "faulty" : "counted");
    else
        html_print(html, "<tr>");
    if (listing->largest > 0 && mark && mark->amount > 0) {
        html_print(html, "<td class=\"amount\">%s</td><td class=\"graph\">",
                   IN_UNIT(mark->amount, listing->unit));
        html_bar(html, 100 * mark->amount / listing->largest, 100 * mark->bad / listing->largest);
    } else if (listing->largest > 0) {
        html_print(html, "<td></td><td>");
    }
    html_print(html, "<th>%" PRIu64 "</th><td class=\"code\">", line);
    html_code(html, file, sources_line(&html->sources, file, line), 0);
    for (const struct remark *remark = mark ? mark->remarks : NULL; remark; remark = remark->next)
        html_print(html, "<a class=\"remark\" href=\"#finding-%zu\">%s</a>", remark->number,
                   document_get_text(remark->finding, "message"));
    html_print(html, "</td></tr>\n");
}

static void write_gap(const struct listing *listing) {
    html_print(listing->html,
               "<tr class=\"gap\"><td colspan=\"%d\">&middot;&middot;&middot;</td></tr>\n",
               listing->largest > 0 ? 4 : 2);
}

static void write_file(const struct listing *listing, struct mark *const *marks, size_t count) {
    struct html *html = listing->html;
    const char *file = marks[0]->file, *folder = html->page.folder;
    bool is_under = folder && starts_with(file, folder) && file[strlen(folder)] == '/';
    uint64_t context =
        sources_line(&html->sources, file, WHOLE_FILE_LINES + 1) ? CONTEXT_LINES : WHOLE_FILE_LINES;
    html_print(html,
               "<div class=\"card\"><h3><code class=\"name\">%s</code></h3>\n"
               "<div class=\"scroll\"><table class=\"listing\">\n",
               is_under ? file + strlen(folder) + 1 : file);
    uint64_t next = 1;
    for (size_t at = 0; at < count; at++) {
        uint64_t line = marks[at]->line;
        if (line > next + 2 * context) {
            write_gap(listing);
            next = line - context;
        }
        for (; next <= line + context && sources_line(&html->sources, file, next); next++)
            write_line(listing, file, next);
    }
    if (sources_line(&html->sources, file, next)) write_gap(listing);
    html_print(html, "</table></div></div>\n");
}

static int by_file_and_line(const void *left, const void *right) {
    const struct mark *a = *(struct mark *const *)left, *b = *(struct mark *const *)right;
    int order = COMPARE(b->file_amount, a->file_amount);
    if (!order) order = strcmp(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

static size_t count_in_file(struct mark *const *marks, size_t most) {
    size_t count = 1;
    while (count < most && strcmp(marks[count]->file, marks[0]->file) == 0) count++;
    return count;
}

void html_listing(struct html *html, const char *lead, const char *unit) {
    struct listing listing = {.html = html, .unit = unit};
    ARRAY(struct mark *) marks = {0};
    MAP_EACH (entry, &html->marks) html->failed |= !ARRAY_PUSH(&marks, entry->value);
    ARRAY_SORT(&marks, by_file_and_line);
    // Then again, with the busiest files first.
    for (size_t first = 0, count; first < marks.count; first += count) {
        struct mark **own = marks.items + first;
        double sum = 0;
        count = count_in_file(own, marks.count - first);
        for (size_t at = 0; at < count; at++) sum += own[at]->amount;
        for (size_t at = 0; at < count; at++) {
            own[at]->file_amount = sum;
            if (own[at]->amount > listing.largest) listing.largest = own[at]->amount;
        }
    }
    ARRAY_SORT(&marks, by_file_and_line);
    if (marks.count) html_section(html, "Source", listing.largest > 0 ? lead : NULL);
    for (size_t first = 0, count; first < marks.count; first += count) {
        count = count_in_file(marks.items + first, marks.count - first);
        write_file(&listing, marks.items + first, count);
    }
    ARRAY_FREE(&marks);
}
