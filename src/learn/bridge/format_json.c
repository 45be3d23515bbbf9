// Strings, and values that are passed over, go through Jansson. Numbers do not: it would allocate
// for each, and it refuses the NaN and -Infinity that Python writes, which need a better message
// and are a masked action's usual score.
#include "learn/bridge/format.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "learn/bridge/decimal.h"

static int add_dumped(const char *bytes, size_t size, void *frame) {
    text_add_bytes(frame, bytes, size);
    return 0;
}

static void write_text(const struct tensor *tensor, struct text *frame) {
    json_t *string = json_stringn_nocheck(tensor->values, tensor->count);
    if (!string || json_dump_callback(string, add_dumped, frame, JSON_ENCODE_ANY) != 0)
        frame->failed = true;
    json_decref(string);
}

static char *write_number(char *out, const struct tensor *tensor, size_t at) {
    switch (tensor->type) {
    case KERNHONE_FLOAT32: return decimal_write_float(out, ((const float *)tensor->values)[at]);
    case KERNHONE_FLOAT64: return decimal_write_double(out, ((const double *)tensor->values)[at]);
    case KERNHONE_BOOL: return stpcpy(out, tensor_integer(tensor, at) ? "true" : "false");
    default: return decimal_write_integer(out, tensor_integer(tensor, at));
    }
}

static void write_numbers(const struct tensor *tensor, size_t first, size_t count,
                          struct text *frame) {
    char batch[4096], *end = batch;
    for (size_t at = 0; at < count; at++) {
        if (at) *end++ = ',';
        end = write_number(end, tensor, first + at);
        if (end + DECIMAL_ROOM >= batch + sizeof batch) {
            text_add_bytes(frame, batch, (size_t)(end - batch));
            end = batch;
        }
    }
    text_add_bytes(frame, batch, (size_t)(end - batch));
}

// `row` counts the arrays at this depth.
static void write_array(const struct tensor *tensor, size_t depth, size_t row, struct text *frame) {
    size_t size = tensor->shape[depth];
    text_add(frame, "[");
    if (depth + 1 == tensor->rank) write_numbers(tensor, row * size, size, frame);
    for (size_t at = 0; depth + 1 < tensor->rank && at < size; at++) {
        if (at) text_add(frame, ",");
        write_array(tensor, depth + 1, row * size + at, frame);
    }
    text_add(frame, "]");
}

static void write_question(const struct question *question, struct text *frame) {
    for (size_t at = 0; at < question->feature_count; at++) {
        const struct tensor *feature = &question->features[at];
        text_add(frame, at ? ",\"" : "{\"");
        text_add(frame, feature->name);
        text_add(frame, "\":");
        if (feature->type == KERNHONE_TEXT)
            write_text(feature, frame);
        else if (feature->rank)
            write_array(feature, 0, 0, frame);
        else
            write_numbers(feature, 0, 1, frame);
    }
    text_add(frame, "}");
}

struct reader {
    const char *at, *end;
    struct text *room; // the advice: int64 until the first real, then float64; or text
    enum kernhone_type type;
};

static char peek(struct reader *reader) {
    while (*reader->at == ' ' || *reader->at == '\n' || *reader->at == '\r' || *reader->at == '\t')
        reader->at++;
    return *reader->at;
}

static bool take(struct reader *reader, const char *word) {
    if (peek(reader) != *word || (word[1] && !starts_with(reader->at, word))) return false;
    reader->at += strlen(word);
    return true;
}

static json_t *take_value(struct reader *reader) {
    json_error_t place;
    json_t *value = json_loadb(reader->at, (size_t)(reader->end - reader->at),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &place);
    if (value) reader->at += place.position;
    return value;
}

static void add_real(struct reader *reader, double real) {
    for (size_t at = 0; reader->type == KERNHONE_INT64 && at < reader->room->length; at += 8) {
        int64_t integer;
        memcpy(&integer, reader->room->bytes + at, sizeof integer);
        memcpy(reader->room->bytes + at, &(double){(double)integer}, sizeof(double));
    }
    reader->type = KERNHONE_FLOAT64;
    text_add_bytes(reader->room, &real, sizeof real);
}

static bool add_integer(struct reader *reader, int64_t integer) {
    if (reader->type == KERNHONE_FLOAT64)
        add_real(reader, (double)integer);
    else
        text_add_bytes(reader->room, &integer, sizeof integer);
    return true;
}

static bool take_number(struct reader *reader) {
    if (take(reader, "true")) return add_integer(reader, 1);
    if (take(reader, "false")) return add_integer(reader, 0);
    double real;
    const char *start = reader->at, *end = decimal_read(start, &real), *digit = start;
    if (!end) return false;
    reader->at = end;
    while (*digit == '-' || (*digit >= '0' && *digit <= '9')) digit++;
    if (digit >= end) {
        errno = 0;
        int64_t integer = strtoll(start, NULL, 10);
        if (!errno) return add_integer(reader, integer);
    }
    add_real(reader, real);
    return true;
}

static bool take_numbers(struct reader *reader, size_t depth) {
    if (!take(reader, "[")) return take_number(reader);
    if (take(reader, "]")) return true;
    do {
        if (depth == TENSOR_MOST_DIMENSIONS || !take_numbers(reader, depth + 1)) return false;
    } while (take(reader, ","));
    return take(reader, "]");
}

static bool take_advice(struct reader *reader) {
    text_clear(reader->room);
    reader->type = peek(reader) == '"' ? KERNHONE_TEXT : KERNHONE_INT64;
    if (reader->type != KERNHONE_TEXT) return take_numbers(reader, 0);
    json_t *string = take_value(reader);
    if (!string) return false;
    text_add_bytes(reader->room, json_string_value(string), json_string_length(string));
    json_decref(string);
    return true;
}

static bool take_member(struct reader *reader, bool *found) {
    bool is_advice = take(reader, "\"out\"");
    if (!is_advice) {
        json_t *key = peek(reader) == '"' ? take_value(reader) : NULL;
        if (!key) return false;
        is_advice = json_string_length(key) == 3 && strcmp(json_string_value(key), "out") == 0;
        json_decref(key);
    }
    if (!take(reader, ":")) return false;
    if (is_advice) return *found = take_advice(reader);
    json_t *other = take_value(reader);
    if (!other) return false;
    json_decref(other);
    return true;
}

static bool take_object(struct reader *reader, bool *found) {
    if (!take(reader, "{")) return false;
    if (peek(reader) != '}') {
        do {
            if (!take_member(reader, found)) return false;
        } while (take(reader, ","));
    }
    return take(reader, "}") && !peek(reader) && reader->at == reader->end;
}

static bool read_answer(const struct question *question, const char *bytes, size_t size,
                        struct text *room, struct tensor *advice, struct error *error) {
    (void)question;
    struct reader reader = {bytes, bytes + size, room, KERNHONE_INT64};
    bool found = false;
    room->failed = false;
    if (!take_object(&reader, &found))
        return FAIL(error,
                    "the answer is not JSON of the form {\"out\": NUMBERS or TEXT}: see byte "
                    "%td of %zu",
                    reader.at - bytes, size);
    if (!found) return FAIL(error, "the answer has no key \"out\"");
    if (room->failed) return FAIL_NO_MEMORY(error);
    *advice = (struct tensor){
        .type = reader.type, .count = room->length / type_size(reader.type), .values = room->bytes};
    return true;
}

const struct format format_json = {write_question, read_answer};
