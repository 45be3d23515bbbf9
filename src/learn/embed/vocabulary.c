#include "learn/embed/vocabulary.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"

enum { LONGEST_NAME = 200, LONGEST_NUMBER = 100 };

// The file that shipped.c carries.
extern const char shipped_vocabulary[], shipped_vocabulary_end[];

struct entry {
    const char *name;
    const double *values;
    struct entry *same_hash;
};

struct parser {
    struct kernhone_vocabulary *vocabulary;
    const char *at, *line_end;
    double *values; // of the line; room for LARGEST_DIMENSION
    locale_t plain; // the caller's locale may write numbers with a comma
    struct error *error;
};

static bool is_space(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

// Both skip spaces first.
static bool at_line_end(struct parser *parser) {
    while (parser->at < parser->line_end && is_space(*parser->at)) parser->at++;
    return parser->at == parser->line_end || *parser->at == '#';
}

static bool take(struct parser *parser, char expected) {
    if (at_line_end(parser) || *parser->at != expected) return false;
    parser->at++;
    return true;
}

// Up to 15 digits and their power of ten are both exact as doubles, so one division rounds as
// strtod does, and far sooner.
static bool read_short_decimal(const char *start, const char *end, double *value) {
    bool negative = start < end && *start == '-', past_point = false;
    int64_t digits = 0, scale = 1, count = 0;
    for (const char *at = start + negative; at < end; at++) {
        if (*at == '.' && !past_point) {
            past_point = true;
            continue;
        }
        if (!is_digit(*at) || ++count > 15) return false;
        digits = 10 * digits + (*at - '0');
        if (past_point) scale *= 10;
    }
    *value = (negative ? -1.0 : 1.0) * ((double)digits / (double)scale);
    return count > 0;
}

static bool take_number(struct parser *parser, double *value) {
    if (at_line_end(parser)) return FAIL(parser->error, "the list has no closing ]");
    const char *start = parser->at, *end = start;
    while (end < parser->line_end && !is_space(*end) && *end != ',' && *end != ']') end++;
    parser->at = end;
    if (read_short_decimal(start, end, value)) return true;

    char copy[LONGEST_NUMBER + 1] = "", *stop;
    size_t length = (size_t)(end - start);
    memcpy(copy, start, length < LONGEST_NUMBER ? length : LONGEST_NUMBER);
    *value = strtod_l(copy, &stop, parser->plain);
    if (length && (size_t)(stop - copy) == length && isfinite(*value)) return true;
    return FAIL(parser->error, "expected a finite number, not '%.40s'", copy);
}

static bool take_values(struct parser *parser, size_t *count) {
    *count = 0;
    do {
        if (*count == LARGEST_DIMENSION)
            return FAIL(parser->error, "a vector may have at most %d values", LARGEST_DIMENSION);
        if (!take_number(parser, &parser->values[(*count)++])) return false;
    } while (take(parser, ','));
    if (!take(parser, ']')) return FAIL(parser->error, "expected , or ] after value %zu", *count);
    take(parser, ',');
    return at_line_end(parser) || FAIL(parser->error, "there is more on the line after ]");
}

static bool take_entry(struct parser *parser) {
    struct kernhone_vocabulary *vocabulary = parser->vocabulary;
    const char *start = parser->at;
    while (parser->at < parser->line_end && (unsigned char)*parser->at > ' ' && *parser->at != ':')
        parser->at++;
    size_t length = (size_t)(parser->at - start), count;
    if (!length || length > LONGEST_NAME || !take(parser, ':') || !take(parser, '['))
        return FAIL(parser->error, "expected an entry such as add:[0.25, -1.5]");
    if (!take_values(parser, &count)) return false;

    struct entry *entry = ARENA_NEW(&vocabulary->arena, struct entry, 1);
    if (!entry || !(entry->name = arena_copy(&vocabulary->arena, start, length)) ||
        !(entry->values = arena_copy(&vocabulary->arena, parser->values, count * sizeof(double))))
        return FAIL_NO_MEMORY(parser->error);
    if (vocabulary->dimension && count != vocabulary->dimension)
        return FAIL(parser->error, "%s has %zu values, but the entries before it have %zu",
                    entry->name, count, vocabulary->dimension);
    vocabulary->dimension = count;
    if (kernhone_vocabulary__find(vocabulary, entry->name))
        return FAIL(parser->error, "%s is given twice", entry->name);
    uint64_t hash = hash_string(0, entry->name);
    entry->same_hash = map_get(&vocabulary->entries, hash);
    return map_put(&vocabulary->entries, hash, entry) || FAIL_NO_MEMORY(parser->error);
}

static bool take_line(struct parser *parser) {
    if (at_line_end(parser)) return true;
    size_t length = strlen(VOCABULARY_MAGIC);
    if (parser->vocabulary->dimension || (size_t)(parser->line_end - parser->at) <= length ||
        memcmp(parser->at, VOCABULARY_MAGIC, length) != 0 || !is_space(parser->at[length]))
        return take_entry(parser);
    parser->at += length;
    if (take(parser, '0' + VOCABULARY_VERSION) && at_line_end(parser)) return true;
    return FAIL(parser->error,
                "this Kernhone reads vocabularies of version %d only. Use a newer Kernhone",
                VOCABULARY_VERSION);
}

static bool take_lines(struct parser *parser, const char *name, const char *bytes, size_t size) {
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        return FAIL(parser->error, "%s is in UTF-16. Save it as UTF-8", name);
    size_t offset = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    char separator = size && memchr(bytes, '\n', size) ? '\n' : '\r';
    for (size_t line = 1; offset < size; line++) {
        parser->at = bytes + offset;
        parser->line_end = memchr(parser->at, separator, size - offset);
        if (!parser->line_end) parser->line_end = bytes + size;
        offset = (size_t)(parser->line_end - bytes) + 1;
        if (!take_line(parser))
            return FAIL(parser->error, "%s:%zu: %s", name, line, parser->error->message);
    }
    return parser->vocabulary->dimension || FAIL(parser->error, "%s has no entries", name);
}

static bool lay_out_tiles(struct kernhone_vocabulary *vocabulary, struct error *error) {
    size_t count = tile_count(vocabulary->dimension);
    vocabulary->tiles = arena_allocate(&vocabulary->arena, count, sizeof *vocabulary->tiles);
    if (!vocabulary->tiles) return FAIL_NO_MEMORY(error);
    for (size_t entity = 0; entity < ENTITY_COUNT; entity++) {
        const char *name = entity_names[entity];
        const double *values = name ? kernhone_vocabulary__find(vocabulary, name) : NULL;
        if (!values) continue;
        vocabulary->knows_ir = true;
        for (size_t tile = 0; tile < count; tile++)
            memcpy(&vocabulary->tiles[tile][entity], values + tile * TILE_WIDTH,
                   tile_columns(vocabulary->dimension, tile) * sizeof *values);
    }
    return true;
}

// `name` is for messages.
static struct kernhone_vocabulary *vocabulary_parse(const char *name, const char *bytes,
                                                    size_t size, struct error *error) {
    struct parser parser = {
        .vocabulary = calloc(1, sizeof *parser.vocabulary),
        .values = malloc(LARGEST_DIMENSION * sizeof *parser.values),
        .plain = newlocale(LC_ALL_MASK, "C", NULL),
        .error = error,
    };
    bool parsed = ((parser.vocabulary && parser.values && parser.plain) || FAIL_NO_MEMORY(error)) &&
                  take_lines(&parser, name, bytes, size) && lay_out_tiles(parser.vocabulary, error);
    free(parser.values);
    if (parser.plain) freelocale(parser.plain);
    if (parsed) return parser.vocabulary;
    kernhone_vocabulary__free(parser.vocabulary);
    return NULL;
}

struct kernhone_vocabulary *kernhone_vocabulary__parse(const void *bytes, size_t size,
                                                       struct kernhone_error *public_error) {
    struct error error;
    struct kernhone_vocabulary *vocabulary = vocabulary_parse("vocabulary", bytes, size, &error);
    if (!vocabulary) error_publish(&error, public_error);
    return vocabulary;
}

struct kernhone_vocabulary *kernhone_vocabulary__open(const char *path,
                                                      struct kernhone_error *public_error) {
    if (!path)
        return kernhone_vocabulary__parse(
            shipped_vocabulary, (uintptr_t)shipped_vocabulary_end - (uintptr_t)shipped_vocabulary,
            public_error);
    struct error error;
    struct text text = {0};
    struct kernhone_vocabulary *vocabulary = NULL;
    if (file_read(path, LARGEST_VOCABULARY_BYTES, &text, &error))
        vocabulary = vocabulary_parse(path, text_string(&text), text.length, &error);
    text_free(&text);
    if (!vocabulary) error_publish(&error, public_error);
    return vocabulary;
}

void kernhone_vocabulary__free(struct kernhone_vocabulary *vocabulary) {
    if (!vocabulary) return;
    map_free(&vocabulary->entries);
    arena_release(&vocabulary->arena);
    free(vocabulary);
}

size_t kernhone_vocabulary__dimension(const struct kernhone_vocabulary *vocabulary) {
    return vocabulary->dimension;
}

const double *kernhone_vocabulary__find(const struct kernhone_vocabulary *vocabulary,
                                        const char *name) {
    const struct entry *entry = map_get(&vocabulary->entries, hash_string(0, name));
    while (entry && strcmp(entry->name, name) != 0) entry = entry->same_hash;
    return entry ? entry->values : NULL;
}
