#include "run/sources.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"

struct source {
    size_t line_count;
    char **lines;
};

// Compilers end a line at LF, CR LF or a lone CR.
static size_t split_lines(char *text, size_t size, char **lines) {
    size_t count = 0;
    for (char *next = text, *end = text + size; next < end; count++) {
        char *start = next;
        while (next < end && *next != '\n' && *next != '\r') next++;
        char *ending = next;
        next += next[0] == '\r' && next[1] == '\n' ? 2 : 1;
        if (!lines) continue;
        *ending = '\0';
        lines[count] = start;
    }
    return count;
}

static struct source *load(struct sources *sources, const char *file) {
    struct source *source = ARENA_NEW(&sources->arena, struct source, 1);
    struct rows *rows =
        run_query(sources->run, "SELECT text FROM sources WHERE file = ?", "t", file);
    size_t size = 0;
    const void *bytes = rows_next(rows) ? row_bytes(rows, 0, &size) : NULL;
    if (!source || !bytes) return source;
    char *text = arena_copy(&sources->arena, bytes, size);
    if (!text) return NULL;
    size_t mark = starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    source->lines = ARENA_NEW(&sources->arena, char *, split_lines(text + mark, size - mark, NULL));
    if (source->lines) source->line_count = split_lines(text + mark, size - mark, source->lines);
    return source;
}

const char *sources_line(struct sources *sources, const char *file, uint64_t line) {
    if (!file) return NULL;
    uint64_t key = hash_string(0, file);
    struct source *source = map_get(&sources->files, key);
    if (!source && (!(source = load(sources, file)) || !map_put(&sources->files, key, source))) {
        run_mark_out_of_memory(sources->run);
        return NULL;
    }
    return line - 1 < source->line_count ? source->lines[line - 1] : NULL;
}

void sources_free(struct sources *sources) {
    map_free(&sources->files);
    arena_release(&sources->arena);
}
