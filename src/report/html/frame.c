// What every page has: the verdict, what the run lacks, the findings, and the source.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "report/html.h"
#include "report/html/writer.h"
#include "report/run_text.h"
#include "report/spread.h"

__asm__(".pushsection .rodata\n"
        "style_sheet:\n"
        ".incbin \"" STYLE_SHEET_PATH "\"\n"
        ".byte 0\n"
        ".popsection\n");
extern const char style_sheet[] __attribute__((visibility("hidden")));

enum { MOST_FINDINGS = 100, OPEN_FINDINGS = 5, MOST_RANKS = 128, MOST_NAMES = 20 };

static const struct {
    const char *command;
    const struct html_view *view;
} views[] = {
    {"memory", &memory_html},       {"heatmap", &heatmap_html}, {"blocks", &blocks_html},
    {"addresses", &addresses_html}, {"metrics", &metrics_html}, {"hotspots", &hotspots_html},
    {"trace", &trace_html},         {"lines", &lines_html},     {"source", &source_html},
    {"compare", &comparison_html},
};

static const struct html_view *find_view(const char *command) {
    static const struct html_view plain;
    for (size_t at = 0; at < COUNT_OF(views); at++)
        if (strcmp(views[at].command, command) == 0) return views[at].view;
    return &plain;
}

// With a capital and a full stop, and what is between backquotes as code.
static void write_sentence(struct html *html, const char *words) {
    // A name keeps its own spelling.
    size_t first = strspn(words, "abcdefghijklmnopqrstuvwxyz");
    if (first && (words[first] == ' ' || words[first] == ','))
        html_print(html, "%s", (char[]){(char)toupper((unsigned char)*words++), '\0'});
    for (const char *open, *close; (open = strchr(words, '`')) && (close = strchr(open + 1, '`'));
         words = close + 1)
        html_print(html, "%.*s<code>%.*s</code>", (int)(open - words), words,
                   (int)(close - open - 1), open + 1);
    html_print(html, "%s%s", words, ends_with(words, ".") ? "" : ".");
}

static void write_quote(struct html *html, const json_t *finding) {
    const char *source = document_get_text(finding, "source");
    if (!source) return;
    size_t indent = strspn(source, " \t"), column = document_get_count(finding, "column");
    html_print(html, "<pre class=\"quote\"><b>%" PRIu64 "</b>",
               document_get_count(finding, "line"));
    html_code(html, document_get_text(finding, "file"), source + indent,
              column > indent ? column - indent : 0);
    html_print(html, "</pre>\n");
}

static void write_finding(struct html *html, const json_t *finding, size_t number) {
    const char *message = document_get_text(finding, "message"), *detail = strstr(message, ": ");
    const char *advice = document_get_text(finding, "advice");
    const json_t *cost = json_object_get(finding, "cost");
    html_print(
        html,
        "<details class=\"card finding\" id=\"finding-%zu\" %s><summary><b class=\"rank\">%zu</b>"
        "<span class=\"what\"><strong>%.*s</strong><span class=\"where\">",
        number, number <= OPEN_FINDINGS ? "open" : "", number,
        (int)(detail ? (size_t)(detail - message) : strlen(message)), message);
    if (document_get_count(finding, "line") || json_object_get(finding, "offset"))
        html_place(html, finding);
    if (document_get_text(finding, "kernel")) html_name(html, document_get_text(finding, "kernel"));
    if (document_get_text(finding, "status"))
        html_print(html, "<span class=\"worse\">%s</span>", document_get_text(finding, "status"));
    if (json_object_get(finding, "launch"))
        html_print(html, "<span>launch %" PRIu64 "</span>", document_get_count(finding, "launch"));
    html_print(html, "</span></span><span class=\"cost\"><strong>%s</strong>%s</span></summary>\n",
               IN_UNIT(document_get_real(cost, "value"), NULL), document_get_text(cost, "unit"));
    write_quote(html, finding);
    if (detail) {
        html_print(html, "<p>");
        write_sentence(html, detail + 2);
        html_print(html, "</p>\n");
    }
    html_lanes(html, finding);
    if (*advice) {
        html_print(html, "<p class=\"advice\">");
        write_sentence(html, advice);
        html_print(html, "</p>\n");
    }
    html_print(html, "</details>\n");
    html_mark_finding(html, finding, number);
}

static void write_findings(struct html *html) {
    const json_t *findings = json_object_get(html->document, "findings");
    size_t shown = html_shown(html, json_array_size(findings), MOST_FINDINGS);
    if (!shown) return;
    html_section(html, "Findings", NULL);
    for (size_t at = 0; at < shown; at++) write_finding(html, json_array_get(findings, at), at + 1);
    uint64_t count = document_get_count(html->document, "finding_count");
    html_rest(html, count > shown ? count - shown : 0);
}

static void write_notices(struct html *html) {
    const json_t *document = html->document;
    DOCUMENT_EACH (fault, document, "faults")
        html_print(html, "<p class=\"notice bad\"><b>Kernhone failed:</b> %s</p>\n",
                   json_string_value(fault));
    DOCUMENT_EACH (reason, document, "partial_reasons")
        html_print(html, "<p class=\"notice bad\"><b>This run is partial:</b> %s.</p>\n",
                   json_string_value(reason));
    size_t count = document_get_size(document, "unprobed"),
           shown = html_shown(html, count, MOST_NAMES);
    for (size_t at = 0; at < shown; at++) {
        const json_t *kernel = json_array_get(json_object_get(document, "unprobed"), at);
        html_print(html, "<p class=\"notice bad\"><b>Some launches were not counted,</b> of ");
        html_name(html, document_get_text(kernel, "name"));
        html_print(html, ": %s.</p>\n", document_get_text(kernel, "reason"));
    }
    html_rest(html, count - shown);
    struct text filters = {0};
    run_text_add_filters(&filters, document);
    if (filters.length)
        html_print(html, "<p class=\"notice\">The counts cover only <code>%s</code>.</p>\n",
                   filters.bytes + 1);
    text_free(&filters);
    DOCUMENT_EACH (remark, document, "remarks")
        html_print(html, "<p class=\"notice\"><b>Note:</b> %s.</p>\n", json_string_value(remark));
}

// The first sentence of the text report, so that the two cannot disagree. What is in brackets
// at its end says where the numbers came from.
static void write_verdict(struct html *html, const char *text) {
    struct text verdict = {0};
    size_t length = 0;
    while (text[length] && !(text[length] == '\n' && length && strchr(".:\n", text[length - 1])))
        length++;
    text_add_bytes(&verdict, text, length);
    for (char *end = verdict.bytes; end && (end = strchr(end, '\n'));) *end = ' ';
    const char *words = text_string(&verdict), *bracket = strrchr(words, '(');
    if (bracket && bracket > words && bracket[-1] == ' ' && ends_with(words, ")."))
        html_print(html, "<h1>%.*s <small>%.*s</small></h1>\n", (int)(bracket - words - 1), words,
                   (int)strlen(bracket) - 3, bracket + 1);
    else
        html_print(html, "<h1>%s</h1>\n", words);
    text_free(&verdict);
}

static void write_spread(struct html *html) {
    const json_t *spread = json_object_get(html->document, "spread");
    if (!spread) return;
    const char *unit = document_get_text(spread, "unit");
    const struct field ranks[] = {
        {.title = "Rank", .key = "rank", .kind = FIELD_NUMBER},
        {.title = "Host", .key = "host", .kind = FIELD_TEXT},
        {.title = "In all", .key = "value", .kind = FIELD_BAR, .unit = unit},
        {0},
    };
    const struct field kernels[] = {
        {.title = "Kernel", .key = "name", .kind = FIELD_NAME},
        {.title = "Least", .key = "min", .kind = FIELD_NUMBER, .unit = unit},
        {.title = "Mean", .key = "avg", .kind = FIELD_NUMBER, .unit = unit},
        {.title = "Most", .key = "max", .kind = FIELD_BAR, .unit = unit},
        {.title = "On rank", .key = "max_rank", .kind = FIELD_NUMBER},
        {0},
    };
    struct text lead = {0};
    spread_summarise(&lead, spread);
    html_section(html, "Ranks", text_string(&lead));
    text_free(&lead);
    html_table(html, json_object_get(spread, "ranks"), ranks, MOST_RANKS);
    if (document_get_size(spread, "kernels"))
        html_table(html, json_object_get(spread, "kernels"), kernels, MOST_NAMES);
}

static void write_body(struct html *html, const struct html_view *view, const char *text) {
    bool has_data = document_get_size(html->document, "kernels") ||
                    document_get_size(html->document, "functions");
    write_verdict(html, text);
    DOCUMENT_EACH (name, html->document, "not_selected")
        if (!has_data)
            html_print(html, "<p><code class=\"name\">%s</code></p>\n", json_string_value(name));
    write_notices(html);
    if (has_data && view->tiles) html_tiles(html, html->document, view->tiles);
    if (has_data && view->write_overview) view->write_overview(html);
    write_findings(html);
    write_spread(html);
    if (has_data && view->write_details) view->write_details(html);
    html_listing(html, view->listing_lead, view->listing_unit);
    if (html->sections.count) html_print(html, "</section>\n");
    html_print(html,
               "<details class=\"card\" %s><summary>The report as text</summary>"
               "<pre class=\"scroll\">%s</pre></details>\n",
               view->write_details ? "" : "open", text);
}

static void write_head(struct html *html) {
    const char *command = document_get_text(html->document, "command");
    const char *program = document_get_text(html->document, "program");
    html_print(
        html,
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
        "'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>kernhone %s %s</title>\n<style>\n",
        command, program);
    fputs(style_sheet, html->page.file);
    html_print(html, "</style></head><body>\n<nav><b>kernhone <span>%s</span></b><code>%s</code>",
               command, program);
    for (size_t at = 0; at < html->sections.count; at++)
        html_print(html, "<a href=\"#section-%zu\">%s</a>", at, html->sections.items[at]);
    html_print(html, "</nav>\n<main>\n");
}

static void write_foot(struct html *html) {
    static const struct field facts[] = {
        {.title = "Program", .key = "program"},
        {.title = "Exit status", .key = "program_exit", .kind = FIELD_NUMBER},
        {.title = "Device", .key = "device"},
        {.title = "Run", .key = "run_id"},
        {.title = "Compared with", .key = "before.run_id"},
        {.title = "Built with", .key = "build_line"},
        {0},
    };
    html_print(html, "<footer>");
    html_tiles(html, html->document, facts);
    html_print(html, "</footer></main></body></html>\n");
}

bool report_html(const struct page *page, const json_t *document, const struct view *view,
                 struct run *run) {
    struct html html = {.page = *page, .document = document, .sources.run = run};
    char *text = NULL, *body = NULL;
    size_t text_size, body_size;
    html.page.colour = false;
    // The links at the top depend on what comes below them.
    if ((html.page.file = open_memstream(&text, &text_size))) view->text(&html.page, document);
    bool written = html.page.file && fclose(html.page.file) == 0 &&
                   (html.page.file = open_memstream(&body, &body_size));
    if (written) write_body(&html, find_view(document_get_text(document, "command")), text);
    written = written && fclose(html.page.file) == 0;
    if (written) {
        html.page.file = page->file;
        write_head(&html);
        fwrite(body, 1, body_size, page->file);
        write_foot(&html);
    }
    free(text);
    free(body);
    ARRAY_FREE(&html.sections);
    map_free(&html.marks);
    sources_free(&html.sources);
    arena_release(&html.arena);
    return written && !html.failed;
}
