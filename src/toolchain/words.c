#include "toolchain/words.h"

#include <ctype.h>
#include <string.h>

static bool make_room(struct words *words) {
    if (words->count + 1 < words->capacity) return true;
    size_t capacity = words->capacity ? 2 * words->capacity : 32;
    const char **items = ARENA_NEW(words->arena, const char *, capacity);
    if (!items) return false;
    if (words->count) memcpy(items, words->items, words->count * sizeof *items);
    words->items = items;
    words->capacity = capacity;
    return true;
}

void words_add(struct words *words, const char *word) {
    if (words->failed || !word || !make_room(words))
        words->failed = true;
    else
        words->items[words->count++] = word;
}

void words_add_array(struct words *words, const char *const *items, size_t count) {
    for (size_t at = 0; at < count; at++) words_add(words, items[at]);
}

void words_add_list(struct words *words, const char *const *list) {
    for (; list && *list; list++) words_add(words, *list);
}

void words_append(struct words *words, const struct words *more) {
    words_add_array(words, more->items, more->count);
    words->failed |= more->failed;
}

// Inside double quotes a backslash is special only before these; inside single quotes, never.
static bool is_escape(const char *at, char quote) {
    if (at[0] != '\\' || !at[1] || quote == '\'') return false;
    return !quote || strchr("\"\\$`", at[1]);
}

bool words_split(struct words *words, const char *line, const char *separators,
                 struct error *error) {
    // Words are never longer than their source, so they all fit in one copy of it.
    char *end = arena_string(words->arena, line);
    if (!end) return FAIL_NO_MEMORY(error);
    const char *word = NULL;
    char quote = 0;
    for (const char *at = line;; at++) {
        if (!*at && quote) return FAIL_USAGE(error, "a %c is never closed in: %s", quote, line);
        if (!*at || (!quote && (isspace((unsigned char)*at) || strchr(separators, *at)))) {
            if (word) {
                *end++ = '\0';
                words_add(words, word);
            }
            word = NULL;
            if (!*at) return !words->failed || FAIL_NO_MEMORY(error);
            continue;
        }
        if (!word) word = end;
        if (is_escape(at, quote))
            *end++ = *++at;
        else if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else
            *end++ = *at;
    }
}

bool words_contain(const struct words *words, const char *word) {
    ARRAY_EACH (item, words)
        if (strcmp(*item, word) == 0) return true;
    return false;
}

const char *past_byte_order_mark(const char *contents) {
    static const char mark[] = "\xEF\xBB\xBF";
    return contents + (strncmp(contents, mark, strlen(mark)) == 0 ? strlen(mark) : 0);
}
