#include "cli/opt_text.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/unicode.h"

static void add_row(struct text *text, const char *name, const json_t *result,
                    const json_t *plain) {
    text_format(text, "  %-28s %9s %9s", name, GROUPED(document_get_count(result, "bytes")),
                GROUPED(document_get_count(result, "unwind_bytes")));
    double cycles = document_get_real(plain, "estimated_cycles");
    if (cycles > 0)
        text_format(text, " %8.1f%%", 100 * document_get_real(result, "estimated_cycles") / cycles);
    text_add(text, "\n");
}

static void add_gain(struct text *text, const json_t *document) {
    double smaller = document_get_real(document, "smaller_percent");
    text_format(text, "%.1f%% %s", fabs(smaller), smaller < 0 ? "larger" : "smaller");
    if (json_is_number(json_object_get(document, "fewer_cycles_percent")))
        text_format(text, " and, by estimate, %.1f%% faster",
                    document_get_real(document, "fewer_cycles_percent"));
    text_format(text, " than -%s", document_get_text(document, "level"));
}

static void add_options(struct text *text, const json_t *document, const char *key) {
    DOCUMENT_EACH (option, document, key) text_format(text, " %s", json_string_value(option));
}

static void add_kept(struct text *text, const json_t *document) {
    const json_t *plain = json_object_get(document, "plain");
    text_format(text, "\n  %-28s %9s %9s%s\n", "Step", "Bytes", "Unwind",
                document_get_real(plain, "estimated_cycles") > 0 ? "    Cycles" : "");
    add_row(text, "plain", plain, plain);
    DOCUMENT_EACH (candidate, document, "candidates")
        if (document_get_flag(candidate, "kept"))
            add_row(text, document_get_text(candidate, "action"),
                    json_object_get(candidate, "result"), plain);

    text_format(text, "\nTo repeat it with stock tools, from unoptimised IR:\n  opt -passes='%s'",
                document_get_text(document, "pipeline"));
    add_options(text, document, "opt_options");
    text_add(text, "\n  llc");
    add_options(text, document, "llc_options");
    text_add(text, "\n");
}

void opt_text(FILE *file, const json_t *document) {
    struct text text = {0};
    size_t count = document_get_size(document, "candidates"), kept = 0;
    DOCUMENT_EACH (candidate, document, "candidates") kept += document_get_flag(candidate, "kept");

    unicode_add_harmless(&text, document_get_text(document, "file"), "");
    text_add(&text, ": ");
    if (kept)
        add_gain(&text, document);
    else
        text_format(&text, "nothing beats -%s (%s bytes)", document_get_text(document, "level"),
                    GROUPED(document_get_count(json_object_get(document, "plain"), "bytes")));
    text_format(&text, ", after %zu candidate%s%s\n", count, plural(count),
                document_get_flag(document, "cached") ? " (from the cache)" : "");
    if (kept) add_kept(&text, document);

    const char *heading = "\nDropped:\n";
    DOCUMENT_EACH (candidate, document, "candidates") {
        const char *reason = document_get_text(candidate, "reason");
        if (!reason) continue;
        text_format(&text, "%s  %s: ", heading, document_get_text(candidate, "action"));
        unicode_add_harmless(&text, reason, "");
        text_add(&text, "\n");
        heading = "";
    }
    fputs(text_string(&text), file);
    text_free(&text);
}

static void add_decision(struct text *text, const json_t *decision) {
    text_add(text, "  ");
    if (document_get_text(decision, "file")) {
        unicode_add_harmless(text, document_get_text(decision, "file"), "");
        text_format(text, ":%" PRIu64 ": ", document_get_count(decision, "line"));
    }
    unicode_add_harmless(text, document_get_text(decision, "function"), "");
    text_format(text, "\n    %s: %s\n", document_get_text(decision, "policy"),
                document_get_text(decision, "message"));
}

void opt_decisions_text(FILE *file, const json_t *document) {
    struct text text = {0};
    size_t count = document_get_size(document, "decisions"), changed = 0, shown = 0;
    DOCUMENT_EACH (decision, document, "decisions")
        changed += document_get_flag(decision, "changed");

    unicode_add_harmless(&text, document_get_text(document, "file"), "");
    if (count)
        text_format(&text, ": %zu of %zu decision%s changed the code\n", changed, count,
                    plural(count));
    else
        text_add(&text, ": nothing to decide. On x86-64 and AArch64, loops looks at innermost "
                        "loops, and regalloc at functions that spill\n");
    DOCUMENT_EACH (decision, document, "decisions") {
        if (shown == changed || !shown)
            text_add(&text, shown < changed ? "\nChanged:\n" : "\nNot changed:\n");
        add_decision(&text, decision);
        shown++;
    }
    fputs(text_string(&text), file);
    text_free(&text);
}
