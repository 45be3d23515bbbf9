#include <ctype.h>
#include <string.h>

#include "report/run_text.h"
#include "report/views.h"

// How much is shown without --top.
enum { MOST_WASTEFUL = 20, MOST_CLEAN = 40, MOST_LINES = 10, MOST_INSTRUCTIONS = 2 };

static uint64_t waste_of(const json_t *sums) {
    return document_get_count(sums, "transactions") -
           document_get_count(sums, "ideal_transactions");
}

// Never 0 for some waste, nor 100 for less than all.
static void add_share(struct text *text, const json_t *sums) {
    double percent =
        100.0 * (double)waste_of(sums) / (double)document_get_count(sums, "transactions");
    if (percent < 1)
        text_add(text, "under 1%");
    else
        text_format(text, "%.0f%%", percent > 99 ? 99 : percent);
}

static void write_verdict(const struct page *page, const json_t *document) {
    uint64_t count = document_get_count(document, "kernel_count");
    uint64_t wasteful = document_get_count(document, "wasteful_kernel_count");
    bool by_launch =
        json_object_get(json_array_get(json_object_get(document, "kernels"), 0), "launch");
    const char *noun = by_launch    ? count == 1 ? "launch" : "launches"
                       : count == 1 ? "kernel"
                                    : "kernels";
    struct text verdict = {0};
    if (wasteful) {
        text_format(&verdict, "%s of %s %s waste%s memory traffic: ", GROUPED(wasteful),
                    GROUPED(count), noun, wasteful == 1 ? "s" : "");
        add_share(&verdict, document);
        text_add(&verdict, " of transactions are avoidable (");
    } else {
        text_format(&verdict, "No wasted memory traffic in %s %s (", GROUPED(count), noun);
    }
    run_text_add_origin(&verdict, document);
    page_paragraph(page, wasteful ? STYLE_STRONG : STYLE_GOOD, "", "%s).", text_string(&verdict));
    text_free(&verdict);
}

// Just after the sign that assigns, or 0.
static size_t after_assignment(const char *source) {
    int depth = 0;
    size_t after = 0;
    for (const char *next = source; *next; next++) {
        depth += (*next == '(' || *next == '[') - (*next == ')' || *next == ']');
        if (*next == '=' && !depth && next > source && next[1] != '=' && !strchr("=!<>", next[-1]))
            after = (size_t)(next + 1 - source);
        if (after && *next == ';') break;
    }
    return after;
}

// The start of the name that ends just before `end`.
static size_t name_start(const char *source, size_t end) {
    while (end && (isalnum((unsigned char)source[end - 1]) || strchr("_.", source[end - 1]))) end--;
    return end;
}

// The start of the subscripted name that is assigned to.
static size_t target_start(const char *source, size_t at) {
    for (int depth = 0; at--;) {
        depth += (source[at] == ']') - (source[at] == '[');
        if (!depth && source[at] == '[' && (!at || source[at - 1] != ']'))
            return name_start(source, at);
    }
    return 0;
}

// NVIDIA's line tables have no columns, so the caret goes to the side of the statement that can
// make such an access.
static size_t guess_column(const char *source, const char *access) {
    const char *call = strstr(source, access);
    if (call && call[strspn(call, "_abcdefghijklmnopqrstuvwxyzACEIMOSX")] == '(')
        return name_start(source, (size_t)(call - source));
    size_t value = after_assignment(source);
    const char *subscript = strchr(source + value, '[');
    if (strcmp(access, "load") != 0 || (!subscript && value > 1 && source[value - 2] != ' '))
        return target_start(source, value);
    return subscript ? name_start(source, (size_t)(subscript - source))
                     : value + strspn(source + value, " \t");
}

static void write_findings(const struct page *page, const json_t *findings) {
    size_t lines = 0, instructions = 0, left_out = 0;
    for (size_t at = 0; at < json_array_size(findings); at++) {
        const json_t *finding = json_array_get(findings, at);
        if ((document_get_count(finding, "line") ? lines++ >= MOST_LINES
                                                 : instructions++ >= MOST_INSTRUCTIONS) &&
            !page->shows_all) {
            left_out++;
            continue;
        }
        const char *source = document_get_text(finding, "source");
        size_t column = document_get_count(finding, "column");
        run_text_finding(page, finding,
                         column   ? column - 1
                         : source ? guess_column(source, document_get_text(finding, "access"))
                                  : 0);
    }
    if (left_out)
        page_paragraph(page, STYLE_FAINT, "  ", "and %s smaller finding%s; --top 0 shows all",
                       GROUPED(left_out), plural(left_out));
}

static void add_uncounted(struct text *text, const json_t *kernel) {
    DOCUMENT_EACH (what, kernel, "uncounted")
        text_format(text, "%s%s", what_at ? "; " : "not counted: ", json_string_value(what));
}

static void write_wasteful(const struct page *page, const json_t *kernel, const json_t *findings) {
    struct text text = {0};
    run_text_add_launches(&text, kernel);
    text_format(&text, ", %s wasted (", GROUPED(waste_of(kernel)));
    add_share(&text, kernel);
    page_heading(page, document_get_text(kernel, "name"), STYLE_BAD, "%s)", text_string(&text));
    write_findings(page, findings);
    text_clear(&text);
    add_uncounted(&text, kernel);
    if (text.length) page_paragraph(page, STYLE_FAINT, "  ", "%s", text_string(&text));
    text_free(&text);
}

static void write_clean(const struct page *page, const json_t *kernel) {
    struct text text = {0};
    run_text_add_launches(&text, kernel);
    uint64_t requests = document_get_count(kernel, "requests");
    page_heading(page, document_get_text(kernel, "name"), STYLE_GOOD, "%s, %s request%s, clean%s",
                 text_string(&text), GROUPED(requests), plural(requests),
                 document_get_size(kernel, "uncounted") ? "*" : "");
    text_free(&text);
}

static void write_footnotes(const struct page *page, const json_t *document) {
    json_t *uncounted = json_object(); // a set
    bool lacks_lines = false;
    DOCUMENT_EACH (kernel, document, "kernels") {
        DOCUMENT_EACH (what, kernel, "uncounted")
            if (!waste_of(kernel)) document_put(uncounted, json_string_value(what), json_null());
    }
    DOCUMENT_EACH (finding, document, "findings")
        lacks_lines |= !document_get_count(finding, "line");

    struct text list = {0};
    for (void *item = json_object_iter(uncounted); item;
         item = json_object_iter_next(uncounted, item))
        text_format(&list, "%s%s", list.length ? "; " : "", json_object_iter_key(item));
    if (list.length || lacks_lines) fputc('\n', page->file);
    if (list.length)
        page_paragraph(page, STYLE_PLAIN, "* ", "It also has traffic that cannot be counted: %s.",
                       text_string(&list));
    if (lacks_lines)
        page_paragraph(page, STYLE_PLAIN, "Note: ",
                       "some code has no line table, so it is shown by instruction offset. To get "
                       "lines, build it with nvcc -lineinfo or clang -gline-tables-only; neither "
                       "makes it slower.");
    text_free(&list);
    json_decref(uncounted);
}

static void write_kernels(const struct page *page, const json_t *document) {
    json_t *findings = run_text_findings_by_kernel(document);
    size_t wasteful = 0, clean = 0, shown = 0;
    bool after_block = true;
    DOCUMENT_EACH (kernel, document, "kernels") {
        const json_t *own = json_array_get(findings, kernel_at);
        if ((waste_of(kernel) ? wasteful++ >= MOST_WASTEFUL : clean++ >= MOST_CLEAN) &&
            !page->shows_all)
            continue;
        if (after_block || json_array_size(own)) fputc('\n', page->file);
        after_block = json_array_size(own);
        if (waste_of(kernel))
            write_wasteful(page, kernel, own);
        else
            write_clean(page, kernel);
        shown++;
    }
    uint64_t left_out = document_get_count(document, "kernel_count") - shown;
    if (left_out)
        page_paragraph(page, STYLE_FAINT, "", "\nand %s more; --top 0 shows all",
                       GROUPED(left_out));
    json_decref(findings);
}

static void write_text(const struct page *page, const json_t *document) {
    if (document_get_size(document, "kernels")) {
        write_verdict(page, document);
        write_kernels(page, document);
        write_footnotes(page, document);
    } else {
        run_text_nothing_selected(page, document);
    }
    run_text_closing(page, document);
}

static const struct csv_column columns[] = {
    {"kernel", 1, "name"},     {"launch", 1, NULL},
    {"launches", 1, NULL},     {"file", 2, NULL},
    {"line", 2, NULL},         {"column", 2, NULL},
    {"offset", 2, NULL},       {"space", 2, NULL},
    {"access", 2, NULL},       {"operation", 2, NULL},
    {"bytes", 2, NULL},        {"requests", 2, NULL},
    {"transactions", 2, NULL}, {"ideal_transactions", 2, NULL},
    {"origin", 0, NULL},       {"arch", 1, NULL},
    {"counted_on", 1, NULL},   {"uncounted", 1, NULL},
    {"partial", 0, NULL},      {0},
};

const struct view memory_view = {.text = write_text, .csv = {{"kernels", "sites"}, columns}};
