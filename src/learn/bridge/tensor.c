#include "learn/bridge/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/array.h"

static const struct {
    const char *name;
    size_t size;
    int64_t least, most;
} types[TYPE_COUNT] = {
    [KERNHONE_FLOAT32] = {"float32", 4, 0, 0},
    [KERNHONE_FLOAT64] = {"float64", 8, 0, 0},
    [KERNHONE_INT32] = {"int32", 4, INT32_MIN, INT32_MAX},
    [KERNHONE_INT64] = {"int64", 8, INT64_MIN, INT64_MAX},
    [KERNHONE_UINT8] = {"uint8", 1, 0, UINT8_MAX},
    [KERNHONE_BOOL] = {"bool", 1, 0, 1},
    [KERNHONE_TEXT] = {"text", 1, 0, UINT8_MAX},
};

size_t type_size(enum kernhone_type type) {
    return types[type].size;
}

const char *type_name(enum kernhone_type type) {
    return types[type].name;
}

bool type_is_real(enum kernhone_type type) {
    return type == KERNHONE_FLOAT32 || type == KERNHONE_FLOAT64;
}

int64_t tensor_integer(const struct tensor *tensor, size_t at) {
    switch (tensor->type) {
    case KERNHONE_INT32: return ((const int32_t *)tensor->values)[at];
    case KERNHONE_INT64: return ((const int64_t *)tensor->values)[at];
    default: return ((const uint8_t *)tensor->values)[at];
    }
}

static double tensor_real(const struct tensor *tensor, size_t at) {
    switch (tensor->type) {
    case KERNHONE_FLOAT32: return ((const float *)tensor->values)[at];
    case KERNHONE_FLOAT64: return ((const double *)tensor->values)[at];
    default: return (double)tensor_integer(tensor, at);
    }
}

size_t tensor_find_nan(const struct tensor *tensor) {
    if (!type_is_real(tensor->type)) return tensor->count;
    if (tensor->type == KERNHONE_FLOAT32) {
        // Every embedding passes through here, and a loop with no early exit is vectorised.
        const float *values = tensor->values;
        int found = 0;
        for (size_t at = 0; at < tensor->count; at++) found |= isunordered(values[at], values[at]);
        if (!found) return tensor->count;
    }
    size_t at = 0;
    while (at < tensor->count && !isnan(tensor_real(tensor, at))) at++;
    return at;
}

static bool convert_to_real(const struct tensor *tensor, size_t at, enum kernhone_type type,
                            void *values, struct error *error) {
    double real = tensor_real(tensor, at);
    if (type == KERNHONE_FLOAT64) {
        ((double *)values)[at] = real;
        return true;
    }
    if (isinf((float)real) && !isinf(real))
        return FAIL(error, "value %zu is %g, which float32 cannot hold", at, real);
    ((float *)values)[at] = (float)real;
    return true;
}

static bool convert_to_integer(const struct tensor *tensor, size_t at, enum kernhone_type type,
                               void *values, struct error *error) {
    int64_t integer;
    if (type_is_real(tensor->type)) {
        double real = tensor_real(tensor, at);
        if (!(real >= -0x1p63 && real < 0x1p63) || (double)(int64_t)real != real)
            return FAIL(error, "value %zu is %g, which %s cannot hold", at, real, type_name(type));
        integer = (int64_t)real;
    } else {
        integer = tensor_integer(tensor, at);
    }
    if (integer < types[type].least || integer > types[type].most)
        return FAIL(error, "value %zu is %" PRId64 ", which %s cannot hold", at, integer,
                    type_name(type));
    switch (type) {
    case KERNHONE_INT32: ((int32_t *)values)[at] = (int32_t)integer; break;
    case KERNHONE_INT64: ((int64_t *)values)[at] = integer; break;
    default: ((uint8_t *)values)[at] = (uint8_t)integer;
    }
    return true;
}

bool tensor_convert(const struct tensor *tensor, enum kernhone_type type, void *values,
                    struct error *error) {
    // A peer's booleans are checked one by one: C's bool must not hold a 2.
    if (tensor->type == type && type != KERNHONE_BOOL) {
        if (tensor->count) memcpy(values, tensor->values, tensor->count * type_size(type));
        return true;
    }
    if ((tensor->type == KERNHONE_TEXT && type != KERNHONE_UINT8) ||
        (type == KERNHONE_TEXT && tensor->type != KERNHONE_UINT8))
        return FAIL(error, "it is %s, not %s", type_name(tensor->type), type_name(type));
    for (size_t at = 0; at < tensor->count; at++)
        if (!(type_is_real(type) ? convert_to_real : convert_to_integer)(tensor, at, type, values,
                                                                         error))
            return false;
    return true;
}

const void *tensor_as(const struct tensor *tensor, enum kernhone_type type, struct text *room,
                      struct error *error) {
    if (tensor->type == type) return tensor->values;
    void *values = room_make(room, tensor->count * type_size(type), error);
    return values && tensor_convert(tensor, type, values, error) ? values : NULL;
}

static bool fit_by_dimensions(const struct tensor *tensor, size_t rank, const int64_t *wanted,
                              int64_t *fitted) {
    for (size_t at = 0; at + rank < tensor->rank; at++)
        if (tensor->shape[at] != 1) return false;
    for (size_t back = 1; back <= rank; back++) {
        int64_t size = back <= tensor->rank ? (int64_t)tensor->shape[tensor->rank - back] : 1;
        if (wanted[rank - back] >= 0 && wanted[rank - back] != size) return false;
        fitted[rank - back] = size;
    }
    return true;
}

static bool fit_by_count(const struct tensor *tensor, size_t rank, const int64_t *wanted,
                         int64_t *fitted) {
    size_t count = 1;
    for (size_t at = 0; at < rank; at++) {
        if (wanted[at] < 0 || __builtin_mul_overflow(count, wanted[at], &count)) return false;
        fitted[at] = wanted[at];
    }
    return tensor->rank == 1 && count == tensor->count;
}

bool tensor_fit(const struct tensor *tensor, size_t rank, const int64_t *wanted, int64_t *fitted,
                struct error *error) {
    if (fit_by_dimensions(tensor, rank, wanted, fitted) ||
        fit_by_count(tensor, rank, wanted, fitted))
        return true;
    struct text shapes = {0};
    for (size_t at = 0; at < tensor->rank; at++)
        text_format(&shapes, "%s%zu", at ? ", " : "", tensor->shape[at]);
    text_add(&shapes, "], but the model takes [");
    for (size_t at = 0; at < rank; at++) {
        text_add(&shapes, at ? ", " : "");
        if (wanted[at] < 0)
            text_add(&shapes, "any");
        else
            text_format(&shapes, "%" PRId64, wanted[at]);
    }
    error_set(error, "its shape is [%s]", text_string(&shapes));
    text_free(&shapes);
    return false;
}

void *room_make(struct text *room, size_t size, struct error *error) {
    if (size < SIZE_MAX && array_reserve(&room->bytes, &room->capacity, size + 1, 1)) {
        room->length = size;
        return room->bytes;
    }
    error_set(error, "out of memory");
    return NULL;
}
