#include "analysis/places.h"

#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "model/cost.h"

static uint64_t hash_place(const struct place *place) {
    uint32_t numbers[] = {place->line, place->column, place->offset};
    uint64_t hash =
        hash_bytes(hash_bytes(0, numbers, sizeof numbers), &place->kind, sizeof place->kind);
    return hash_string(hash_string(hash, place->file), place->function);
}

static bool read_place(struct run *run, struct rows *site, struct place *place) {
    int space = space_named(row_text(site, 6)), access = access_named(row_text(site, 7));
    int operation = operation_named(row_text(site, 8));
    uint64_t bytes = row_count(site, 9);
    if (space < 0 || access < 0 || operation < 0 || bytes > 32 ||
        (!bytes && operation != OPERATION_BULK_COPY)) {
        run_mark_damaged(run, "a site is of no known kind");
        return false;
    }
    *place = (struct place){
        .file = row_text(site, 1),
        .line = (uint32_t)row_count(site, 2),
        .column = (uint32_t)row_count(site, 3),
        .kind = {(uint8_t)space, (uint8_t)access, (uint8_t)operation, (uint8_t)bytes},
    };
    if (place->file && place->line) return true;
    place->function = row_text(site, 4);
    place->offset = (uint32_t)row_count(site, 5);
    return true;
}

void places_read(struct map *places, struct run *run, struct arena *arena) {
    struct map alike = {0};
    struct rows *site = run_query(run,
                                  "SELECT id, file, line, column, function, offset, space, access,"
                                  " operation, bytes FROM sites",
                                  "");
    for (struct place found; rows_next(site) && read_place(run, site, &found);) {
        uint64_t key = hash_place(&found);
        struct place *place = map_get(&alike, key);
        if (!place) {
            found.file = row_keep(site, 1);
            if (found.function) found.function = row_keep(site, 4);
            place = arena_copy(arena, &found, sizeof found);
        }
        if (!place || !map_put(&alike, key, place) || !map_put(places, row_count(site, 0), place))
            run_mark_out_of_memory(run);
    }
    map_free(&alike);
}

static int compare_texts(const char *a, const char *b) {
    return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

int place_compare(const struct place *a, const struct place *b) {
    int order = compare_texts(a->file, b->file);
    if (!order) order = COMPARE(a->line, b->line);
    if (!order) order = COMPARE(a->column, b->column);
    if (!order) order = compare_texts(a->function, b->function);
    if (!order) order = COMPARE(a->offset, b->offset);
    return order ? order : memcmp(&a->kind, &b->kind, sizeof a->kind);
}

json_t *place_describe(const struct place *place) {
    json_t *site = json_object();
    document_put_text(site, "file", place->file);
    document_put_position(site, "line", place->line);
    document_put_position(site, "column", place->column);
    if (place->function) {
        document_put_text(site, "function", place->function);
        document_put_count(site, "offset", place->offset);
    }
    document_put_text(site, "space", space_name(place->kind.space));
    document_put_text(site, "access", access_name(place->kind.access));
    document_put_text(site, "operation", operation_name(place->kind.operation));
    document_put_position(site, "bytes", place->kind.bytes);
    return site;
}
