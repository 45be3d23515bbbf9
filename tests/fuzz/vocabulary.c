// A libFuzzer target. Whatever is accepted must be whole, and its numbers must be strtod's.
#include <math.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "learn/embed/vocabulary.h"

static void check_as_file(const uint8_t *bytes, size_t size) {
    struct kernhone_error error = {""};
    struct kernhone_vocabulary *vocabulary = kernhone_vocabulary__parse(bytes, size, &error);
    if (!vocabulary) {
        if (!error.message[0]) abort();
        return;
    }
    size_t dimension = kernhone_vocabulary__dimension(vocabulary);
    if (dimension < 1 || dimension > LARGEST_DIMENSION) abort();
    for (size_t entity = 0; entity < ENTITY_COUNT; entity++) {
        const char *name = entity_names[entity];
        const double *values = name ? kernhone_vocabulary__find(vocabulary, name) : NULL;
        for (size_t at = 0; at < dimension; at++) {
            double tiled = vocabulary->tiles[at / TILE_WIDTH][entity].at[at % TILE_WIDTH];
            if (!isfinite(tiled) || tiled != (values ? values[at] : 0)) abort();
        }
    }
    kernhone_vocabulary__free(vocabulary);
}

static void check_as_number(const uint8_t *bytes, size_t size) {
    char line[40] = "x:[";
    size_t length = 3;
    for (size_t at = 0; at < size && at < 24; at++) line[length++] = "0123456789.-"[bytes[at] % 12];
    line[length++] = ']';
    char *end;
    double expected = strtod(line + 3, &end);
    struct kernhone_vocabulary *vocabulary = kernhone_vocabulary__parse(line, length, NULL);
    if ((vocabulary != NULL) != (size && *end == ']')) abort();
    if (vocabulary && *kernhone_vocabulary__find(vocabulary, "x") != expected) abort();
    kernhone_vocabulary__free(vocabulary);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    check_as_file(bytes, size);
    check_as_number(bytes, size);
    return 0;
}
