#include "cli/filters.h"

#include <string.h>

#include "base/document.h"
#include "base/file.h"
#include "base/unicode.h"
#include "collect/interval.h"

// A filter travels in an environment variable, and Linux allows those 128 KiB.
enum { LARGEST_FILTER = 100000, LARGEST_FILE = 1 << 20 };

const struct option counting_options[] = {
    {"--probes", NULL, "count with compiled-in probes, on a GPU or in the emulator", false},
    {"--filter-x", "N[:M]", "only thread blocks with this x index, or from N up to M", false},
    {"--filter-y", "N[:M]", "the same for y", false},
    {"--filter-z", "N[:M]", "the same for z", false},
    {"--scope", "LINES", "only these source lines: FILE[:N[:M],...][;FILE...]", true},
    {"--scope-file", "FILE", "the same, from a file with an entry on each line; # starts a comment",
     true},
    {0},
};

static bool read_text(const char *path, struct text *text, struct error *error) {
    if (file_read(path, LARGEST_FILE, text, error) &&
        (unicode_decode_file(text) || FAIL(error, "%s is not a text file", path)))
        return true;
    error->kind = ERROR_USAGE;
    return false;
}

static bool add_scope(struct text *joined, const char *source, const char *words,
                      struct error *error) {
    struct scope scope = {0};
    bool sound = scope_parse(&scope, source, words, error);
    scope_free(&scope);
    text_format(joined, "%s%s", joined->length ? ";" : "", words);
    return sound;
}

static bool add_scope_file(struct text *joined, const char *path, struct error *error) {
    struct text file = {0};
    size_t before = joined->length;
    bool sound = read_text(path, &file, error);
    char *rest = file.bytes;
    for (int number = 1; sound && rest; number++) {
        char *line = strsep(&rest, "\n"), source[300];
        line += strspn(line, " \t");
        snprintf(source, sizeof source, "%s:%d", path, number);
        if (*line && *line != '#') sound = add_scope(joined, source, line, error);
    }
    text_free(&file);
    return sound && (joined->length > before || FAIL_USAGE(error, "%s names no source file", path));
}

static bool read_scope(struct arguments *arguments, struct text *joined, struct error *error) {
    for (const struct given_option *given = arguments->given; given->name; given++)
        if ((strcmp(given->name, "--scope") == 0 &&
             !add_scope(joined, "--scope", given->value, error)) ||
            (strcmp(given->name, "--scope-file") == 0 &&
             !add_scope_file(joined, given->value, error)))
            return false;
    return true;
}

// Points at a byte of a file.
static bool refuse_at(const char *path, char *text, char *fault, const char *why,
                      struct error *error) {
    int number = 1;
    char *line = text, source[300];
    for (char *end; (end = strchr(line, '\n')) && end < fault; line = end + 1) number++;
    line[strcspn(line, "\n")] = '\0';
    snprintf(source, sizeof source, "%s:%d", path, number);
    return phrase_refuse(&(struct phrase){source, line, fault}, why, error);
}

// Every library is watched in any case, so those that are to be included need no rule.
static const char *add_library_rules(struct text *rules, const char *key, const json_t *globs) {
    int sign = strcmp(key, "exclude") == 0 ? '-' : strcmp(key, "only") == 0 ? '+' : 0;
    if (!sign && strcmp(key, "include") != 0 && strcmp(key, "include_with_deps") != 0)
        return "expected exclude, only, include or include_with_deps";
    if (!json_is_array(globs)) return "expected a list of paths or globs";
    for (size_t at = 0; at < json_array_size(globs); at++) {
        const char *glob = json_string_value(json_array_get(globs, at));
        if (!glob || !*glob || strchr(glob, '\n')) return "expected a list of paths or globs";
        glob += strspn(glob, " \t");
        int length = (int)strlen(glob);
        while (length && strchr(" \t", glob[length - 1])) length--;
        if (sign) text_format(rules, "%c%.*s\n", sign, length, glob);
    }
    return NULL;
}

static bool parse_libraries(const char *path, char *text, struct text *rules, struct error *error) {
    json_error_t fault;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &fault), *globs;
    if (!root)
        return refuse_at(path, text, text + (fault.position ? fault.position - 1 : 0), fault.text,
                         error);
    bool sound =
        json_is_object(root) || refuse_at(path, text, text + strspn(text, " \t\n"),
                                          "expected an object, as in {\"exclude\": [...]}", error);
    const char *key;
    json_object_foreach (root, key, globs) {
        const char *why = sound ? add_library_rules(rules, key, globs) : NULL;
        char quoted[100];
        snprintf(quoted, sizeof quoted, "\"%s\"", key);
        char *place = strstr(text, quoted);
        if (why) sound = refuse_at(path, text, place ? place : text, why, error);
    }
    json_decref(root);
    return sound;
}

static bool read_libraries(struct arguments *arguments, struct text *rules, struct error *error) {
    const char *path = arguments_value(arguments, "--library-filter");
    struct text file = {0};
    bool sound =
        !path || (read_text(path, &file, error) && parse_libraries(path, file.bytes, rules, error));
    text_free(&file);
    return sound;
}

bool filters_read(struct filter_words *filters, struct arguments *arguments, struct error *error) {
    for (int option = FILTER_RANGE; option <= FILTER_Z; option++)
        filters->of[option] = arguments_value(arguments, filter_names[option].option);
    if (filters->of[FILTER_START_PAUSED]) filters->of[FILTER_START_PAUSED] = "1";
    if (filters->of[FILTER_RANGE] && !*filters->of[FILTER_RANGE])
        return FAIL_USAGE(error, "--range needs the name of a range");

    struct text words[FILTER_OPTION_COUNT] = {0};
    bool sound = read_scope(arguments, &words[FILTER_SCOPE], error) &&
                 read_libraries(arguments, &words[FILTER_LIBRARIES], error);
    for (int option = FILTER_SCOPE; option <= FILTER_LIBRARIES; option++) {
        if (sound && words[option].length > LARGEST_FILTER)
            sound = FAIL_USAGE(error, "%s is over the limit of 100,000 bytes",
                               filter_names[option].option);
        if (sound && words[option].length &&
            !(filters->of[option] = arena_string(&arguments->arena, words[option].bytes)))
            sound = FAIL_NO_MEMORY(error);
        text_free(&words[option]);
    }
    struct filter checked = {0};
    sound = sound && filter_parse(&checked, filters, error);
    filter_free(&checked);
    return sound;
}
