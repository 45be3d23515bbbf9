#include "learn/bridge/features.h"

#include <jansson.h>
#include <string.h>

#include "base/hash.h"

enum { LONGEST_NAME = 255, VALUE_ALIGNMENT = 16 };

// Such a name needs no escaping in any format.
static bool is_plain(const char *name) {
    size_t length = 0;
    for (; name[length]; length++)
        if (name[length] < ' ' || name[length] > '~' || name[length] == '"' || name[length] == '\\')
            return false;
    return length > 0 && length <= LONGEST_NAME;
}

static bool check_name(const struct features *features, const char *name, uint64_t hash,
                       struct error *error) {
    if (!is_plain(name))
        return FAIL(error, "a name is 1 to %d characters of printable ASCII, without \" and \\",
                    LONGEST_NAME);
    if (strcmp(name, "agent") == 0) return FAIL(error, "that name is kept for the agent's");
    ARRAY_EACH (other, &features->stored)
        if (other->name_hash == hash && strcmp(features->bytes.bytes + other->name_at, name) == 0)
            return FAIL(error, "it was put twice");
    return true;
}

static bool measure(struct tensor *tensor, const size_t *shape, size_t room, struct error *error) {
    if ((unsigned)tensor->type >= TYPE_COUNT) return FAIL(error, "its type is unknown");
    if (tensor->rank > TENSOR_MOST_DIMENSIONS)
        return FAIL(error, "it has more than %d dimensions", TENSOR_MOST_DIMENSIONS);
    if (tensor->type == KERNHONE_TEXT && tensor->rank != 1)
        return FAIL(error, "text has one dimension");
    // Zeros count as ones here: JSON spells out every row of a tensor that has no columns.
    size_t bound = type_size(tensor->type);
    tensor->count = 1;
    for (size_t at = 0; at < tensor->rank; at++) {
        if (__builtin_mul_overflow(bound, shape[at] ? shape[at] : 1, &bound) || bound > room)
            return FAIL(error, "the features are larger than the limit; raise it with limit=BYTES");
        tensor->count *= tensor->shape[at] = shape[at];
    }
    return true;
}

static bool check_values(const struct tensor *tensor, struct error *error) {
    size_t nan_at = tensor_find_nan(tensor);
    if (nan_at < tensor->count) return FAIL(error, "value %zu is NaN", nan_at);
    if (tensor->type != KERNHONE_TEXT || !tensor->count) return true;
    json_t *text = json_stringn(tensor->values, tensor->count);
    if (!text) return FAIL(error, "it is not UTF-8; put it as KERNHONE_UINT8");
    json_decref(text);
    return true;
}

static bool store(struct features *features, const struct tensor *tensor, uint64_t name_hash,
                  struct error *error) {
    static const char padding[VALUE_ALIGNMENT];
    struct text *bytes = &features->bytes;
    struct stored_feature stored = {name_hash, bytes->length, 0};
    text_add_bytes(bytes, tensor->name, strlen(tensor->name));
    text_add_bytes(bytes, padding, VALUE_ALIGNMENT - bytes->length % VALUE_ALIGNMENT);
    stored.values_at = bytes->length;
    text_add_bytes(bytes, tensor->values, tensor->count * type_size(tensor->type));
    if (bytes->failed) return FAIL_NO_MEMORY(error);
    if (!ARRAY_PUSH(&features->stored, stored)) return FAIL_NO_MEMORY(error);
    if (!ARRAY_PUSH(&features->tensors, *tensor)) return FAIL_NO_MEMORY(error);
    return true;
}

void features_put(struct features *features, const char *name, enum kernhone_type type,
                  const void *values, size_t rank, const size_t *shape, size_t limit) {
    if (features->faulty) return;
    struct error *error = &features->fault;
    struct tensor tensor = {.name = name ? name : "", .type = type, .rank = rank, .values = values};
    uint64_t hash = hash_string(0, tensor.name);
    size_t room = limit > features->bytes.length ? limit - features->bytes.length : 0;
    if (check_name(features, tensor.name, hash, error) && measure(&tensor, shape, room, error) &&
        check_values(&tensor, error) && store(features, &tensor, hash, error))
        return;
    features->faulty = true;
    error_set(error, "the feature '%s': %s", tensor.name, error->message);
}

bool features_take(struct features *features, struct question *question, struct error *error) {
    if (features->faulty) return FAIL(error, "%s", features->fault.message);
    if (!features->tensors.count) return FAIL(error, "a question needs at least one feature");
    for (size_t at = 0; at < features->tensors.count; at++) {
        const struct stored_feature *stored = &features->stored.items[at];
        features->tensors.items[at].name = features->bytes.bytes + stored->name_at;
        features->tensors.items[at].values = features->bytes.bytes + stored->values_at;
    }
    if (question->agent) {
        if (!is_plain(question->agent) || strchr(question->agent, '/'))
            return FAIL(error, "an agent's name is printable ASCII, without \", \\ and /");
        size_t length = strlen(question->agent);
        struct tensor agent = {"agent", KERNHONE_TEXT, 1, {length}, length, question->agent};
        if (!ARRAY_PUSH(&features->tensors, agent)) return FAIL_NO_MEMORY(error);
    }
    question->features = features->tensors.items;
    question->feature_count = features->tensors.count;
    return true;
}

void features_clear(struct features *features) {
    features->tensors.count = features->stored.count = features->bytes.length = 0;
    features->faulty = features->bytes.failed = false;
}

void features_free(struct features *features) {
    ARRAY_FREE(&features->tensors);
    ARRAY_FREE(&features->stored);
    text_free(&features->bytes);
}
