#include "collect/scope.h"

#include <string.h>

#include "base/text.h"
#include "collect/interval.h"

#define BLANKS " \t"

static const char *take_file(struct scope *scope, const char **next) {
    const char *start = *next;
    *next += strcspn(start, ":;");
    size_t length = (size_t)(*next - start);
    while (length && strchr(BLANKS, start[length - 1])) length--;
    for (; length > 2 && starts_with(start, "./"); length -= 2) start += 2;
    return arena_copy(&scope->arena, start, length);
}

static bool take_entry(struct scope *scope, struct phrase *phrase, struct error *error) {
    if (*phrase->next == ':')
        return phrase_refuse(phrase, "expected a file before its lines", error);
    struct scope_entry entry = {take_file(scope, &phrase->next), 0, UINT64_MAX};
    bool has_lines = *phrase->next == ':';
    do {
        phrase->next += has_lines;
        if (has_lines && !phrase_take_interval(phrase, ",;", "expected a line N, or N:M",
                                               &entry.first_line, &entry.end_line, error))
            return false;
        if (!entry.file || !ARRAY_PUSH(&scope->entries, entry)) return FAIL_NO_MEMORY(error);
    } while (*phrase->next == ',');
    return true;
}

bool scope_parse(struct scope *scope, const char *source, const char *words, struct error *error) {
    struct phrase phrase = {source, words, words};
    size_t before = scope->entries.count;
    while (*(phrase.next += strspn(phrase.next, BLANKS ";")))
        if (!take_entry(scope, &phrase, error)) return false;
    return scope->entries.count > before || phrase_refuse(&phrase, "expected a file", error);
}

void scope_free(struct scope *scope) {
    ARRAY_FREE(&scope->entries);
    arena_release(&scope->arena);
}

static bool names_file(const char *wanted, const char *path) {
    if (!ends_with(path, wanted)) return false;
    size_t before = strlen(path) - strlen(wanted);
    return !before || (wanted[0] != '/' && path[before - 1] == '/');
}

bool scope_wants(const struct scope *scope, const char *file, uint64_t line) {
    ARRAY_EACH (entry, &scope->entries)
        if (file && line && line >= entry->first_line && line < entry->end_line &&
            names_file(entry->file, file))
            return true;
    return !scope->entries.count;
}
