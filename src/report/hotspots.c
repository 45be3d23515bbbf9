#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/path.h"
#include "base/unicode.h"
#include "report/folded.h"
#include "report/run_text.h"
#include "report/views.h"

// How much is shown without --top.
enum { MOST_FUNCTIONS = 12, MOST_INLINED = 3, MOST_LINES = 8, MOST_CALLS = 24, MOST_THREADS = 6 };
#define LEAST_PERCENT 0.5
#define LEAST_CALL_PERCENT 3.0

enum {
    SHARE_COLUMNS = 16, // " 100.0% 100.0%  "
    RATE_COLUMNS = 20,
    PLACE_COLUMNS = 26,
    DEEPEST_INDENT = 30,
    FEW_SAMPLES = 200,
};
// A callee with this much of its caller's time goes on the same row.
#define NEARLY_ALL 0.95

static bool has_text(const json_t *item, const char *key, const char *wanted) {
    const char *text = document_get_text(item, key);
    return text && strcmp(text, wanted) == 0;
}

static const json_t *counter_of(const json_t *document, const char *key) {
    return json_object_get(json_object_get(document, "counters"), key);
}

static bool is_known(const json_t *item, const char *key) {
    return json_is_number(json_object_get(item, key));
}

static void write_verdict(const struct page *page, const json_t *document) {
    const json_t *hottest = json_array_get(json_object_get(document, "functions"), 0);
    uint64_t samples = document_get_count(document, "samples");
    uint64_t threads = document_get_count(document, "thread_count");
    uint64_t processes = document_get_count(document, "process_count");
    struct text name = {0}, scope = {0};
    page_add_name(&name, document_get_text(hottest, "name"), 40);
    if (threads > 1) text_format(&scope, " of %s threads", GROUPED(threads));
    if (processes > 1) text_format(&scope, " in %s processes", GROUPED(processes));
    page_paragraph(page, STYLE_STRONG, "",
                   "%s takes %.0f%% of the CPU time (measured: %s sample%s%s, over %.2f s).",
                   text_string(&name), document_get_real(hottest, "self_percent"), GROUPED(samples),
                   plural(samples), text_string(&scope),
                   document_get_real(document, "wall_seconds"));
    text_free(&name);
    text_free(&scope);
}

static void write_counters(const struct page *page, const json_t *document) {
    static const struct {
        const char *key, *title, *unit;
    } rates[] = {
        {"ipc", "IPC", "instructions a cycle"},
        {"cache_mpki", "cache misses", "cache misses in 1,000 instructions"},
        {"branch_mpki", "branch misses", "branch misses in 1,000 instructions"},
    };
    struct text known = {0}, unknown = {0};
    const char *reason = NULL;
    for (size_t at = 0; at < COUNT_OF(rates); at++) {
        const json_t *rate = counter_of(document, rates[at].key);
        if (is_known(rate, "value")) {
            text_format(&known, "; %.2f %s", document_get_real(rate, "value"), rates[at].unit);
        } else {
            text_format(&unknown, "%s%s", reason ? ", " : "", rates[at].title);
            if (!reason) reason = document_get_text(rate, "reason");
        }
    }
    page_paragraph(page, STYLE_PLAIN, "", "%.2f s of CPU time%s.",
                   document_get_real(document, "cpu_seconds"), text_string(&known));
    if (reason)
        page_paragraph(page, STYLE_FAINT, "", "Unknown: %s; %s.", text_string(&unknown), reason);
    text_free(&known);
    text_free(&unknown);
}

// Appends text that has been made harmless, cut or filled to this width.
static void add_cell(struct text *row, const char *string, size_t columns) {
    struct text cell = {0};
    unicode_add_harmless(&cell, string, "");
    size_t start = row->length;
    bool is_cut = unicode_string_width(text_string(&cell)) > columns;
    text_add_bytes(row, text_string(&cell),
                   unicode_prefix(text_string(&cell), is_cut ? columns - 3 : columns));
    if (is_cut) text_add(row, "...");
    text_format(row, "%*s", (int)(columns - unicode_string_width(text_string(row) + start)), "");
    text_free(&cell);
}

static void add_name(struct text *row, const char *lead, const char *name, size_t columns) {
    struct text cell = {0};
    text_add(&cell, lead);
    page_add_name(&cell, name, columns - strlen(lead));
    add_cell(row, text_string(&cell), columns);
    text_free(&cell);
}

// "solver.c:120", else the object's name.
static void add_place(struct text *row, const json_t *item) {
    const char *file = document_get_text(item, "file"), *object = document_get_text(item, "object");
    char line[32] = "";
    if (file && is_known(item, "line"))
        snprintf(line, sizeof line, ":%" PRIu64, document_get_count(item, "line"));
    struct text cell = {0};
    page_add_name(&cell,
                  path_name(file     ? file
                            : object ? object
                                     : ""),
                  PLACE_COLUMNS - strlen(line) > 8 ? PLACE_COLUMNS - strlen(line) : 8);
    text_add(&cell, line);
    add_cell(row, text_string(&cell), PLACE_COLUMNS);
    text_free(&cell);
}

static void add_shares(struct text *row, double self, double total) {
    text_format(row, " %5.1f%% %5.1f%%  ", self, total);
}

static void add_item_shares(struct text *row, const json_t *item) {
    add_shares(row, document_get_real(item, "self_percent"),
               document_get_real(item, "total_percent"));
}

static void write_row(const struct page *page, enum style style, struct text *row) {
    while (row->length && row->bytes[row->length - 1] == ' ') row->bytes[--row->length] = '\0';
    page_write(page, style, text_string(row));
    fputc('\n', page->file);
    text_free(row);
}

static void write_title(const struct page *page, const char *title) {
    page_paragraph(page, STYLE_FAINT, "", "\n   self  total  %s", title);
}

static bool is_shown(const struct page *page, const json_t *item, size_t at, size_t most) {
    return page->shows_all ||
           (at < most && document_get_real(item, "self_percent") >= LEAST_PERCENT);
}

static void write_rest(const struct page *page, const json_t *document, const char *count_key,
                       size_t shown) {
    uint64_t rest = document_get_count(document, count_key) - shown;
    if (rest)
        page_paragraph(page, STYLE_FAINT, "                ", "and %s more; --top 0 shows all",
                       GROUPED(rest));
}

static void add_rates(struct text *row, const json_t *item) {
    static const char *const keys[] = {"ipc", "cache_mpki", "branch_mpki"};
    for (size_t at = 0; at < COUNT_OF(keys); at++) {
        double rate = document_get_real(item, keys[at]);
        if (is_known(item, keys[at]) && rate < 1e6)
            text_format(row, "%6.*f", rate >= 100 ? 0 : at ? 1 : 2, rate);
        else
            text_format(row, "%6s", "-");
    }
    text_add(row, "  ");
}

static void write_functions(const struct page *page, const json_t *document) {
    bool has_rates = is_known(counter_of(document, "instructions"), "value");
    size_t columns = PAGE_COLUMNS - SHARE_COLUMNS - PLACE_COLUMNS - 2 - has_rates * RATE_COLUMNS;
    struct text row = {0};
    add_cell(&row, "function", columns + 2);
    text_add(&row, has_rates ? "   IPC cache  brch  where" : "where");
    write_title(page, text_string(&row));
    text_free(&row);
    size_t shown = 0;
    DOCUMENT_EACH (function, document, "functions") {
        if (!is_shown(page, function, shown, MOST_FUNCTIONS)) break;
        add_item_shares(&row, function);
        add_name(&row, "", document_get_text(function, "name"), columns);
        text_add(&row, "  ");
        if (has_rates) add_rates(&row, function);
        add_place(&row, function);
        write_row(page, STYLE_PLAIN, &row);
        shown++;
        DOCUMENT_EACH (inlined, function, "inlined") {
            if (!is_shown(page, inlined, inlined_at, MOST_INLINED)) break;
            add_item_shares(&row, inlined);
            add_name(&row, "  of it, inlined: ", document_get_text(inlined, "name"), columns);
            add_cell(&row, "", 2 + has_rates * RATE_COLUMNS);
            add_place(&row, inlined);
            write_row(page, STYLE_FAINT, &row);
        }
    }
    write_rest(page, document, "function_count", shown);
}

static void write_lines(const struct page *page, const json_t *document) {
    size_t shown = 0, columns = PAGE_COLUMNS - SHARE_COLUMNS - PLACE_COLUMNS - 2;
    DOCUMENT_EACH (line, document, "lines") {
        if (!is_shown(page, line, shown, MOST_LINES)) break;
        if (!shown++) write_title(page, "line");
        struct text row = {0}, source = {0};
        add_item_shares(&row, line);
        const char *quoted = document_get_text(line, "source");
        if (quoted) {
            text_add(&source, quoted + strspn(quoted, " \t"));
            for (char *tab = source.bytes; tab && (tab = strchr(tab, '\t'));) *tab = ' ';
            add_cell(&row, text_string(&source), columns);
        } else {
            add_name(&row, "in ", document_get_text(line, "name"), columns);
        }
        text_add(&row, "  ");
        add_place(&row, line);
        write_row(page, STYLE_PLAIN, &row);
        text_free(&source);
    }
    if (shown) write_rest(page, document, "line_count", shown);
}

// The frames with which the C library starts every program and thread.
static bool is_start_up(const json_t *call) {
    static const char *const names[] = {
        "_start",   "__libc_start_main", "__libc_start_call_main", "clone", "clone3",
        "__clone3", "start_thread"};
    for (size_t at = 0; at < COUNT_OF(names); at++)
        if (has_text(call, "name", names[at])) return true;
    return false;
}

// Where the chain of calls that starts at `first` ends.
static size_t chain_end(const json_t *calls, size_t first) {
    double total = document_get_real(json_array_get(calls, first), "total_percent");
    for (size_t last = first;; last++) {
        const json_t *next = json_array_get(calls, last + 1);
        if (document_get_count(next, "depth") <=
                document_get_count(json_array_get(calls, last), "depth") ||
            document_get_real(next, "total_percent") < NEARLY_ALL * total)
            return last;
    }
}

static void add_link(struct text *text, const json_t *call, size_t columns) {
    page_add_name(text, document_get_text(call, "name"), columns);
    if (has_text(call, "kind", "thread")) text_add(text, ":");
}

// "first > ... > last", with as many of the innermost as fit.
static void add_chain(struct text *row, const json_t *calls, size_t first, size_t last,
                      size_t columns) {
    while (first < last && is_start_up(json_array_get(calls, first))) first++;
    size_t each = first == last ? columns - 1 : (columns - 12) / 2;
    struct text head = {0}, tail = {0};
    add_link(&head, json_array_get(calls, first), each);
    const char *joint = has_text(json_array_get(calls, first), "kind", "thread") ? " " : " > ";
    size_t room = columns - unicode_string_width(text_string(&head)) - strlen(" > ... > ");
    bool is_cut = false;
    for (size_t at = last; at > first && !is_cut; at--) {
        if (at < last && is_start_up(json_array_get(calls, at))) continue;
        struct text longer = {0};
        add_link(&longer, json_array_get(calls, at), each);
        if (tail.length) text_format(&longer, " > %s", tail.bytes);
        is_cut = unicode_string_width(text_string(&longer)) > room;
        text_free(is_cut ? &longer : &tail);
        if (!is_cut) tail = longer;
    }
    text_format(row, "%s%s%s%s", text_string(&head), tail.length ? joint : "",
                is_cut ? "... > " : "", text_string(&tail));
    text_free(&head);
    text_free(&tail);
}

// Draws the branches with at least this share, if `page` is set, and gives their count.
static size_t draw_calls(const struct page *page, const json_t *calls, double least) {
    ARRAY(uint64_t) open = {0}; // the depth at which each row above this one starts
    size_t count = 0;
    for (size_t first = 0; first < json_array_size(calls); first++) {
        const json_t *call = json_array_get(calls, first);
        double total = document_get_real(call, "total_percent"), self = 0;
        uint64_t depth = document_get_count(call, "depth");
        if (total < least) continue;
        while (open.count && open.items[open.count - 1] >= depth) open.count--;
        size_t indent = 2 * open.count < DEEPEST_INDENT ? 2 * open.count : DEEPEST_INDENT;
        size_t last = chain_end(calls, first);
        if (!ARRAY_PUSH(&open, depth)) break;
        count++;
        if (page) {
            struct text row = {0};
            for (size_t at = first; at <= last; at++)
                self += document_get_real(json_array_get(calls, at), "self_percent");
            add_shares(&row, self < total ? self : total, total);
            add_cell(&row, "", indent);
            add_chain(&row, calls, first, last, PAGE_COLUMNS - SHARE_COLUMNS - indent);
            write_row(page, STYLE_PLAIN, &row);
        }
        first = last;
    }
    ARRAY_FREE(&open);
    return count;
}

static void write_calls(const struct page *page, const json_t *document) {
    const json_t *calls = json_object_get(document, "calls");
    double least = page->shows_all ? 1 : LEAST_CALL_PERCENT;
    while (!page->shows_all && draw_calls(NULL, calls, least) > MOST_CALLS) least++;
    if (!draw_calls(NULL, calls, least)) return;
    char title[64];
    snprintf(title, sizeof title, "calls with %.0f%% or more", least);
    write_title(page, title);
    draw_calls(page, calls, least);
}

static void write_threads(const struct page *page, const json_t *document) {
    if (document_get_count(document, "thread_count") < 2) return;
    size_t shown = 0;
    DOCUMENT_EACH (thread, document, "threads") {
        if (!is_shown(page, thread, shown, MOST_THREADS)) break;
        if (!shown++) page_paragraph(page, STYLE_FAINT, "", "\n   self         thread");
        struct text row = {0};
        const char *name = document_get_text(thread, "name");
        text_format(&row, " %5.1f%%%9s", document_get_real(thread, "self_percent"), "");
        add_cell(&row, name ? name : "", 18);
        if (is_known(thread, "thread_id"))
            text_format(&row, "%" PRIu64 " of process %" PRIu64,
                        document_get_count(thread, "thread_id"),
                        document_get_count(thread, "process_id"));
        write_row(page, STYLE_PLAIN, &row);
        text_free(&row);
    }
    if (shown) write_rest(page, document, "thread_count", shown);
}

static void write_findings(const struct page *page, const json_t *document) {
    const char *last_advice = "";
    DOCUMENT_EACH (finding, document, "findings") {
        if (!finding_at) page_paragraph(page, STYLE_STRONG, "", "\nFindings");
        const char *advice = document_get_text(finding, "advice");
        bool has_line = is_known(finding, "line"), is_new = strcmp(advice, last_advice) != 0;
        last_advice = advice;
        if (has_line && is_new) {
            run_text_finding(page, finding, 0);
            continue;
        }
        struct text place = {0};
        if (has_line) page_add_place(page, &place, finding);
        page_paragraph(page, STYLE_PLAIN, "  ", "%s%s%s", text_string(&place), has_line ? ": " : "",
                       document_get_text(finding, "message"));
        page_paragraph(page, STYLE_ADVICE, "         = ", "%s", is_new ? advice : "Likewise.");
        text_free(&place);
    }
}

static void write_doubts(const struct page *page, const json_t *document) {
    uint64_t samples = document_get_count(document, "samples");
    const char *lead = "\nNote: ";
    DOCUMENT_EACH (gap, document, "stack_gaps") {
        if (!page->shows_all && document_get_real(gap, "percent") < LEAST_PERCENT) continue;
        if (*lead == '\n') fputc(*lead++, page->file);
        page_paragraph(page, STYLE_PLAIN, lead, "in %.1f%% of the samples, marked %s, %s.",
                       document_get_real(gap, "percent"), document_get_text(gap, "marker"),
                       document_get_text(gap, "reason"));
    }
    if (!samples || samples >= FEW_SAMPLES) return;
    if (*lead == '\n') fputc(*lead++, page->file);
    page_paragraph(page, STYLE_PLAIN, lead,
                   "with so few samples the shares are rough. Give the program more work, or raise "
                   "--frequency.");
}

static void write_text(const struct page *page, const json_t *document) {
    if (document_get_size(document, "functions")) {
        write_verdict(page, document);
        write_counters(page, document);
        write_functions(page, document);
        write_lines(page, document);
        write_calls(page, document);
        write_threads(page, document);
    } else if (is_known(document, "cpu_seconds")) {
        page_paragraph(page, STYLE_STRONG, "",
                       "No sample was taken in %.1f ms of CPU time. Give the program more work, or "
                       "raise --frequency.",
                       1e3 * document_get_real(document, "cpu_seconds"));
    } else {
        page_paragraph(page, STYLE_STRONG, "", "No sample was recorded.");
    }
    write_findings(page, document);
    write_doubts(page, document);
    run_text_closing(page, document);
}

static const struct csv_column columns[] = {
    {"function", 1, "name"},   {"object", 1, NULL},
    {"file", 1, NULL},         {"line", 1, NULL},
    {"self_percent", 1, NULL}, {"total_percent", 1, NULL},
    {"self_samples", 1, NULL}, {"total_samples", 1, NULL},
    {"ipc", 1, NULL},          {"cache_mpki", 1, NULL},
    {"branch_mpki", 1, NULL},  {"origin", 0, NULL},
    {"partial", 0, NULL},      {0},
};

const struct view hotspots_view = {
    .text = write_text, .csv = {{"functions"}, columns}, .folded = report_folded};
