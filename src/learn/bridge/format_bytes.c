#include "learn/bridge/format.h"

#include <string.h>

#include "learn/bridge/decimal.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the wire formats are little-endian");

// The format has no booleans, text or scalars. Keys that ML-Compiler-Bridge's reader passes over
// let Kernhone's own give a model the same values as the other runners do.
static const char *const wire_types[TYPE_COUNT] = {
    [KERNHONE_FLOAT32] = "\"float\"",
    [KERNHONE_FLOAT64] = "\"double\"",
    [KERNHONE_INT32] = "\"int32_t\"",
    [KERNHONE_INT64] = "\"int64_t\"",
    [KERNHONE_UINT8] = "\"uint8_t\"",
    [KERNHONE_BOOL] = "\"uint8_t\",\"as\":\"bool\"",
    [KERNHONE_TEXT] = "\"uint8_t\",\"as\":\"text\"",
};

static void describe(const struct tensor *tensor, struct text *frame) {
    char shape[TENSOR_MOST_DIMENSIONS * DECIMAL_ROOM], *end = shape;
    for (size_t at = 0; at < tensor->rank; at++) {
        if (at) *end++ = ',';
        end = decimal_write_integer(end, (int64_t)tensor->shape[at]);
    }
    text_add(frame, "{\"name\":\"");
    text_add(frame, tensor->name);
    text_add(frame, "\",\"type\":");
    text_add(frame, wire_types[tensor->type]);
    text_add(frame, ",\"port\":0,\"shape\":[");
    text_add_bytes(frame, shape, (size_t)(end - shape));
    text_add(frame, tensor->rank ? "]}" : "1],\"scalar\":true}");
}

static void write_question(const struct question *question, struct text *frame) {
    text_add(frame, "{\"features\":[");
    for (size_t at = 0; at < question->feature_count; at++) {
        if (at) text_add(frame, ",");
        describe(&question->features[at], frame);
    }
    // The answer has no types, so the peer is told which one it will be read as.
    text_add(frame, "],\"advice\":");
    describe(&(struct tensor){.name = question->want == WANT_CHOICE ? "choice" : "advice",
                              .type = question->type,
                              .rank = 1,
                              .shape = {question->count}},
             frame);
    text_add(frame, "}\n");
    for (size_t at = 0; at < question->feature_count; at++) {
        const struct tensor *feature = &question->features[at];
        text_add_bytes(frame, feature->values, feature->count * type_size(feature->type));
    }
    text_add(frame, "\n");
}

// A lone integer comes in 4 or 8 bytes, as the peer likes. Where those could also be all the
// scores, they are an action's number only if they would make a denormal first score and no other.
static enum kernhone_type guess_type(const struct question *question, const char *bytes,
                                     size_t size) {
    if (question->want == WANT_CHOICE) {
        if (size == question->count * sizeof(float) &&
            !(size == sizeof(int64_t) && *(const int64_t *)bytes == 1))
            return KERNHONE_FLOAT32;
        return size == sizeof(int32_t)   ? KERNHONE_INT32
               : size == sizeof(int64_t) ? KERNHONE_INT64
                                         : KERNHONE_FLOAT32;
    }
    bool lone_integer = question->want == WANT_EXACTLY && question->count == 1 &&
                        !type_is_real(question->type) && question->type != KERNHONE_TEXT;
    return lone_integer && size == sizeof(int32_t) ? KERNHONE_INT32 : question->type;
}

static bool read_answer(const struct question *question, const char *bytes, size_t size,
                        struct text *room, struct tensor *advice, struct error *error) {
    (void)room;
    enum kernhone_type type = guess_type(question, bytes, size);
    if (size % type_size(type))
        return FAIL(error, "the advice has %zu bytes, which is no whole number of %s values", size,
                    type_name(type));
    *advice = (struct tensor){.type = type, .count = size / type_size(type), .values = bytes};
    return true;
}

const struct format format_bytes = {write_question, read_answer};
