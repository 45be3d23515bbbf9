// Each way of wording a message is one pattern with named parts. A source is compiled once for the
// device and once for the host, so most messages come twice, and the second is dropped.
#include "toolchain/diagnostics.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/array.h"

#define SEVERITY "(?:fatal |catastrophic )?(?<severity>error|fatal|warning|remark|note)"
#define MESSAGE_AND_FLAG "(?<message>.*?)(?: \\[(?:-Werror,)?(?<code>-[WRf][^]]+)\\])?$"
#define LINKER_MESSAGE "(?<message>(?:undefined reference|multiple definition|cannot find) .*)"

// The first that matches counts. One with no severity is an error.
static const char *const patterns[] = {
    // clang and GCC
    "^(?<file>\\S.*?):(?<line>\\d+):(?:(?<column>\\d+):)? " SEVERITY ": " MESSAGE_AND_FLAG,
    // nvcc's front end
    "^(?<file>\\S.*?)\\((?<line>\\d+)\\): " SEVERITY "(?: #(?<code>[-\\w]+))?: (?<message>.*)",
    // ptxas, whose lines are those of a temporary file
    "^(?:nvcc|ptxas|nvlink) (?:.*?; )?" SEVERITY " *: (?<message>.*)",
    // GNU ld, with a line table and without
    "^(?:\\S*ld(?:\\.\\w+)?: )?(?<file>\\S[^:]*):(?<line>\\d+):(?:\\(.*?\\):)? " LINKER_MESSAGE,
    "^\\S.*?: " LINKER_MESSAGE,
    // A driver or lld, or a back end that knows no place
    "^(?:\\S+: )?" SEVERITY ": " MESSAGE_AND_FLAG,
};

enum { PATTERN_COUNT = COUNT_OF(patterns), MOST_MESSAGES = 1000 };

struct parser {
    pcre2_code *codes[PATTERN_COUNT];
    pcre2_match_data *match;
    json_t *errors, *others;
    json_t *notes; // of the latest message; NULL if that was dropped
};

// NULL if the pattern has no such part, or it did not match.
static char *part(const struct parser *parser, const char *name, struct arena *arena) {
    PCRE2_UCHAR *bytes;
    PCRE2_SIZE length;
    if (pcre2_substring_get_byname(parser->match, (PCRE2_SPTR)name, &bytes, &length) != 0)
        return NULL;
    char *copy = arena_copy(arena, (const char *)bytes, length);
    pcre2_substring_free(bytes);
    return copy;
}

static bool is_among(const json_t *list, const json_t *message) {
    static const char *const keys[] = {"file", "line", "column", "message"};
    for (size_t at = 0; at < json_array_size(list); at++) {
        size_t same = 0;
        while (same < COUNT_OF(keys) &&
               json_equal(json_object_get(json_array_get(list, at), keys[same]),
                          json_object_get(message, keys[same])))
            same++;
        if (same == COUNT_OF(keys)) return true;
    }
    return false;
}

static void add_match(struct parser *parser) {
    struct arena arena = {0};
    const char *severity = part(parser, "severity", &arena) ?: "error";
    if (strcmp(severity, "fatal") == 0) severity = "error";
    bool is_note = strcmp(severity, "note") == 0;
    json_t *message = json_object();
    if (!is_note) document_put_text(message, "severity", severity);
    document_put_text(message, "file", part(parser, "file", &arena));
    document_put_position(message, "line", strtoull(part(parser, "line", &arena) ?: "", NULL, 10));
    document_put_position(message, "column",
                          strtoull(part(parser, "column", &arena) ?: "", NULL, 10));
    document_put_text(message, "message", part(parser, "message", &arena));

    json_t *list = is_note                          ? parser->notes
                   : strcmp(severity, "error") == 0 ? parser->errors
                                                    : parser->others;
    bool is_kept = list && json_array_size(list) < MOST_MESSAGES && !is_among(list, message);
    if (!is_note) {
        document_put_text(message, "code", part(parser, "code", &arena));
        json_t *notes = document_put(message, "notes", json_array());
        parser->notes = is_kept ? notes : NULL;
    }
    if (is_kept) json_array_append(list, message);
    json_decref(message);
    arena_release(&arena);
}

json_t *diagnostics_parse(const char *log) {
    struct parser parser = {
        .match = pcre2_match_data_create(8, NULL), .errors = json_array(), .others = json_array()};
    bool ready = parser.match && parser.errors && parser.others;
    for (size_t at = 0; ready && at < PATTERN_COUNT; at++)
        ready = (parser.codes[at] = pcre2_compile((PCRE2_SPTR)patterns[at], PCRE2_ZERO_TERMINATED,
                                                  0, &(int){0}, &(PCRE2_SIZE){0}, NULL));
    for (size_t length; ready && *log; log += length + (log[length] != '\0')) {
        length = strcspn(log, "\r\n");
        for (size_t at = 0; at < PATTERN_COUNT; at++) {
            if (pcre2_match(parser.codes[at], (PCRE2_SPTR)log, length, 0, 0, parser.match, NULL) <
                0)
                continue;
            add_match(&parser);
            break;
        }
    }
    json_t *all = ready && json_array_extend(parser.errors, parser.others) == 0
                      ? json_incref(parser.errors)
                      : NULL;
    for (size_t at = 0; at < PATTERN_COUNT; at++) pcre2_code_free(parser.codes[at]);
    pcre2_match_data_free(parser.match);
    json_decref(parser.errors);
    json_decref(parser.others);
    return all;
}
