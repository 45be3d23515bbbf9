// The text and the rows of `validate`, `replay` and `capture`.
#include <inttypes.h>
#include <string.h>

#include "report/numbers.h"
#include "report/views.h"

enum { MOST_ARRAYS = 8, MOST_LAUNCHES = 10 };

static void add_origin(struct text *text, const json_t *document) {
    const char *origin = document_get_text(document, "origin");
    if (!origin) return;
    bool is_emulated = strcmp(origin, "emulated") == 0;
    text_format(text, " (%s %s)", is_emulated ? "emulated as" : "on",
                document_get_text(document, is_emulated ? "arch" : "device"));
}

static void write_remarks(const struct page *page, const json_t *document) {
    if (document_get_size(document, "remarks")) fputc('\n', page->file);
    DOCUMENT_EACH (remark, document, "remarks")
        page_paragraph(page, STYLE_ADVICE, "Note: ", "%s.", json_string_value(remark));
}

// validate and replay ----------------------------------------------------------------------------

static void write_verdict(const struct page *page, const json_t *document) {
    size_t count = document_get_size(document, "candidates"), valid = 0;
    DOCUMENT_EACH (candidate, document, "candidates")
        valid += document_get_flag(candidate, "valid");
    struct text line = {0};
    if (document_get_text(document, "reason"))
        text_add(&line, "Nothing was decided");
    else if (count == 1)
        text_format(&line, "The candidate is %s", valid ? "valid" : "not valid");
    else
        text_format(&line, "%zu of %zu candidates %s valid", valid, count,
                    valid == 1 ? "is" : "are");
    add_origin(&line, document);
    page_paragraph(page, STYLE_STRONG, "", "%s.", text_string(&line));
    text_free(&line);
    if (document_get_text(document, "reason"))
        page_paragraph(page, STYLE_BAD, "  ", "%s", document_get_text(document, "reason"));
}

static void write_reference(const struct page *page, const json_t *document) {
    const json_t *reference = json_object_get(document, "reference");
    uint64_t launches = document_get_count(reference, "launches"), shown = 0;
    if (!document_get_size(document, "arrays")) return;
    fputc('\n', page->file);
    if (launches)
        page_heading(page, document_get_text(reference, "kernel"), STYLE_FAINT,
                     "the reference, %s launch%s", GROUPED(launches), launches == 1 ? "" : "es");
    else
        page_heading(page, document_get_text(reference, "name"), STYLE_FAINT, "the reference");
    DOCUMENT_EACH (array, document, "arrays") {
        if (shown++ == MOST_ARRAYS) page_paragraph(page, STYLE_FAINT, "  ", "and more");
        if (shown > MOST_ARRAYS) break;
        char tolerance[64] = "exactly";
        if (document_get_real(array, "atol") || document_get_real(array, "rtol"))
            snprintf(tolerance, sizeof tolerance, "within %.2g + %.2g of each value",
                     document_get_real(array, "atol"), document_get_real(array, "rtol"));
        page_paragraph(page, STYLE_PLAIN, "  ", "%s: %s %s, compared %s",
                       document_get_text(array, "name"),
                       GROUPED(document_get_count(array, "elements")),
                       document_get_text(array, "type") ?: "bytes of unknown type", tolerance);
    }
}

static void add_value(struct text *text, const json_t *sample, const char *key, const char *type) {
    const json_t *value = json_object_get(sample, key);
    if (json_is_string(value))
        text_add(text, json_string_value(value));
    else if (json_is_integer(value))
        text_format(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        text_format(text, "%.*g", strstr(type, "double") ? 16 : 8, json_real_value(value));
}

static void write_sample(const struct page *page, const json_t *mismatch, const char *which) {
    const json_t *sample = json_object_get(mismatch, which);
    struct text line = {0};
    text_format(&line, "%s %s[%" JSON_INTEGER_FORMAT "]%s: ", which,
                document_get_text(mismatch, "argument"),
                json_integer_value(json_object_get(sample, "index")),
                document_get_text(sample, "field") ?: "");
    add_value(&line, sample, "candidate", document_get_text(mismatch, "type"));
    text_add(&line, ", where the reference has ");
    add_value(&line, sample, "reference", document_get_text(mismatch, "type"));
    page_paragraph(page, STYLE_PLAIN, "    ", "%s", text_string(&line));
    text_free(&line);
}

static void write_mismatches(const struct page *page, const json_t *candidate) {
    bool is_first = true; // the reason speaks of that one
    DOCUMENT_EACH (mismatch, candidate, "mismatches") {
        if (!json_object_get(mismatch, "first")) continue;
        if (!is_first)
            page_paragraph(page, STYLE_BAD, "  ", "%s of %s elements of %s differ too",
                           GROUPED(document_get_count(mismatch, "count")),
                           GROUPED(document_get_count(mismatch, "elements")),
                           document_get_text(mismatch, "argument"));
        is_first = false;
        write_sample(page, mismatch, "first");
        if (!json_equal(json_object_get(mismatch, "first"), json_object_get(mismatch, "worst")))
            write_sample(page, mismatch, "worst");
    }
}

static void write_speed(const struct page *page, const json_t *candidate) {
    const json_t *speedup = json_object_get(candidate, "speedup"),
                 *transactions = json_object_get(candidate, "transactions");
    if (json_is_object(speedup)) {
        const char *verdict = document_get_text(speedup, "verdict");
        bool is_same = strcmp(verdict, "no-difference") == 0;
        page_paragraph(page,
                       is_same           ? STYLE_PLAIN
                       : *verdict == 'f' ? STYLE_GOOD
                                         : STYLE_BAD,
                       "  ", "%s: %.3fx (%.3f to %.3f), %s against %s",
                       is_same ? "no measurable difference" : verdict,
                       document_get_real(speedup, "estimate"), document_get_real(speedup, "low"),
                       document_get_real(speedup, "high"),
                       IN_UNIT(document_get_real(speedup, "candidate_us"), "us"),
                       IN_UNIT(document_get_real(speedup, "reference_us"), "us"));
    } else if (json_is_object(transactions)) {
        page_paragraph(page, STYLE_PLAIN, "  ", "%s memory transactions against %s; %s",
                       GROUPED(document_get_count(transactions, "candidate")),
                       GROUPED(document_get_count(transactions, "reference")),
                       document_get_text(candidate, "speedup_reason"));
    } else if (document_get_flag(candidate, "valid")) {
        page_paragraph(page, STYLE_FAINT, "  ", "not timed: %s",
                       document_get_text(candidate, "speedup_reason"));
    }
}

static void write_validation(const struct page *page, const json_t *document) {
    write_verdict(page, document);
    write_reference(page, document);
    DOCUMENT_EACH (candidate, document, "candidates") {
        bool is_valid = document_get_flag(candidate, "valid");
        fputc('\n', page->file);
        page_heading(page, document_get_text(candidate, "name"), is_valid ? STYLE_GOOD : STYLE_BAD,
                     "%s", document_get_text(candidate, "verdict"));
        if (!is_valid)
            page_paragraph(page, STYLE_BAD, "  ", "%s", document_get_text(candidate, "reason"));
        write_mismatches(page, candidate);
        write_speed(page, candidate);
    }
    write_remarks(page, document);
}

static const struct csv_column validation_columns[] = {
    {"candidate", 1, "name"},
    {"valid", 1, NULL},
    {"verdict", 1, NULL},
    {"reason", 1, NULL},
    {"arrays_compared", 1, NULL},
    {"speedup", 1, "speedup.estimate"},
    {"speedup_low", 1, "speedup.low"},
    {"speedup_high", 1, "speedup.high"},
    {"reference_transactions", 1, "transactions.reference"},
    {"candidate_transactions", 1, "transactions.candidate"},
    {0},
};

const struct view validation_view = {.text = write_validation,
                                     .csv = {{"candidates"}, validation_columns}};

// capture ----------------------------------------------------------------------------------------

static void add_sizes(struct text *text, const json_t *launch, const char *key) {
    const json_t *sizes = json_object_get(launch, key);
    for (size_t axis = 0; axis < 3; axis++)
        text_format(text, "%s%" JSON_INTEGER_FORMAT, axis ? "," : " ",
                    json_integer_value(json_array_get(sizes, axis)));
}

static void write_launch(const struct page *page, const json_t *launch) {
    struct text shape = {0};
    text_add(&shape, "grid");
    add_sizes(&shape, launch, "grid");
    text_add(&shape, ", block");
    add_sizes(&shape, launch, "block");
    fputc('\n', page->file);
    page_heading(page, document_get_text(launch, "kernel"), STYLE_FAINT, "launch %" PRIu64 ", %s",
                 document_get_count(launch, "launch"), text_string(&shape));
    text_free(&shape);
    size_t shown = 0;
    DOCUMENT_EACH (array, launch, "arrays") {
        if (shown++ == MOST_ARRAYS) page_paragraph(page, STYLE_FAINT, "  ", "and more");
        if (shown > MOST_ARRAYS) break;
        bool is_guessed = json_is_null(json_object_get(array, "read_bytes"));
        page_paragraph(page, STYLE_PLAIN, "  ", "%s: %s; reads %s, writes %s",
                       document_get_text(array, "name"),
                       document_get_text(array, "type") ?: "unknown type",
                       is_guessed ? "some" : IN_BYTES(document_get_count(array, "read_bytes")),
                       IN_BYTES(document_get_count(array, "written_bytes")));
    }
}

static void write_capture(const struct page *page, const json_t *document) {
    size_t count = document_get_size(document, "launches"), shown = 0;
    struct text line = {0};
    text_format(&line, "Saved %s launch%s in %s, %s", GROUPED(count), count == 1 ? "" : "es",
                document_get_text(document, "file"),
                IN_BYTES(document_get_count(document, "bytes")));
    add_origin(&line, document);
    page_paragraph(page, STYLE_STRONG, "", "%s.", text_string(&line));
    text_free(&line);
    DOCUMENT_EACH (launch, document, "launches")
        if (shown++ < MOST_LAUNCHES) write_launch(page, launch);
    if (count > MOST_LAUNCHES)
        page_paragraph(page, STYLE_FAINT, "", "\nand %s more", GROUPED(count - MOST_LAUNCHES));
    write_remarks(page, document);
}

static const struct csv_column capture_columns[] = {
    {"kernel", 1, NULL},     {"launch", 1, NULL},        {"array", 2, "name"}, {"type", 2, NULL},
    {"read_bytes", 2, NULL}, {"written_bytes", 2, NULL}, {"file", 2, NULL},    {0},
};

const struct view capture_view = {.text = write_capture,
                                  .csv = {{"launches", "arrays"}, capture_columns}};
