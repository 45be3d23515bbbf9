// What the fuzz targets share. test_parsers.py builds and runs them, each in a folder of its own.
#ifndef KERNHONE_TESTS_FUZZ_FUZZ_H
#define KERNHONE_TESTS_FUZZ_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static inline void require(int truth) {
    if (!truth) abort();
}

// The input up to its first zero, with no room after it, so that reading past its end is seen.
static inline char *string_of(const uint8_t *bytes, size_t size) {
    char *string = strndup((const char *)bytes, size);
    require(string != NULL);
    return string;
}

static inline void save_as(const char *path, const uint8_t *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

// Makes the sanitizer look at a result.
static inline void touch(const char *string) {
    static volatile size_t length;
    if (string) length += strlen(string);
}

#endif
