#include "validate/export.h"

#include "base/npy.h"

static enum scalar only_scalar(const struct layout *layout) {
    uint64_t covered = 0;
    for (size_t at = 0; at < layout->field_count; at++) {
        if (layout->fields[at].scalar != layout->fields->scalar) return SCALAR_UNKNOWN;
        covered += layout->fields[at].count * scalars[layout->fields->scalar].bytes;
    }
    return covered == layout->size ? layout->fields->scalar : SCALAR_UNKNOWN;
}

static bool write_values(FILE *file, const struct expectation *expectation,
                         const struct array *array, struct bounds bounds, bool widens,
                         struct error *error) {
    static uint8_t bytes[CHUNK_BYTES], marks[CHUNK_BYTES], wide[2 * CHUNK_BYTES];
    int64_t origin = array_origin(expectation->launch, array);
    for (int64_t at = bounds.begin; at < bounds.end; at += CHUNK_BYTES) {
        size_t size = (size_t)LEAST(bounds.end - at, CHUNK_BYTES);
        if (!blob_read(&expectation->launch->memories[array->memory].after, origin + at, bytes,
                       size, error) ||
            !blob_read(&expectation->marks[array->memory], origin + at, marks, size, error))
            return false;
        for (size_t byte = 0; byte < size; byte++) {
            if (!(marks[byte] & MARK_WRITTEN)) bytes[byte] = 0;
            if (widens) wide[byte / 2 * 4 + 2 + byte % 2] = bytes[byte];
        }
        fwrite(widens ? wide : bytes, 1, size << widens, file);
    }
    return true;
}

bool export_array(const struct expectation *expectation, const struct array *array,
                  const char *path, struct error *error) {
    enum scalar scalar = only_scalar(array->layout);
    int64_t size = (int64_t)array->layout->size;
    struct bounds bounds = {LEAST(floor_divide(array->written.begin, array->layout->size), 0) *
                                size,
                            -floor_divide(-array->written.end, array->layout->size) * size};
    FILE *file = fopen(path, "wbe");
    if (!file) return FAIL_ERRNO(error, "cannot write %s", path);
    npy_write_head(file, scalars[scalar].numpy ?: scalars[SCALAR_FLOAT].numpy,
                   (uint64_t)(bounds.end - bounds.begin) / scalars[scalar].bytes, 0);
    bool read = write_values(file, expectation, array, bounds, !scalars[scalar].numpy, error),
         failed = ferror(file);
    return fclose(file) == 0 && !failed ? read : FAIL_ERRNO(error, "cannot write %s", path);
}
