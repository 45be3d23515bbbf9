#include "base/document.h"

#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

enum { SCHEMA = 1 };

static atomic_bool failed;

bool document_failed(void) {
    return failed;
}

json_t *document_new(const char *command) {
    json_t *document = json_object();
    document_put_count(document, "schema", SCHEMA);
    document_put_text(document, "command", command);
    return document;
}

json_t *document_text(const char *string) {
    if (!string) return json_null();
    json_t *value = json_string(string);
    if (value) return value;
    struct text valid = {0};
    unicode_add_valid(&valid, string);
    value = valid.failed ? NULL : json_string(text_string(&valid));
    text_free(&valid);
    return value;
}

json_t *document_lines(const char *lines) {
    json_t *list = json_array();
    struct text line = {0};
    while (lines && *lines) {
        size_t length = strcspn(lines, "\n");
        text_clear(&line);
        text_add_bytes(&line, lines, length);
        document_append(list, document_text(text_string(&line)));
        lines += length + (lines[length] == '\n');
    }
    text_free(&line);
    return list;
}

json_t *document_put(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new_nocheck(object, key, value) == 0) return value;
    failed = true;
    return NULL;
}

json_t *document_append(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) == 0) return value;
    failed = true;
    return NULL;
}

void document_put_text(json_t *object, const char *key, const char *string) {
    document_put(object, key, document_text(string));
}

void document_put_format(json_t *object, const char *key, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string;
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    document_put(object, key, length < 0 ? NULL : document_text(string));
    if (length >= 0) free(string);
}

void document_put_count(json_t *object, const char *key, uint64_t count) {
    document_put(object, key, json_integer((json_int_t)count));
}

void document_put_position(json_t *object, const char *key, uint64_t position) {
    document_put(object, key, position ? json_integer((json_int_t)position) : json_null());
}

void document_put_real(json_t *object, const char *key, double value) {
    document_put(object, key, isfinite(value) ? json_real(value) : json_null());
}

const char *document_get_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

uint64_t document_get_count(const json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

double document_get_real(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

bool document_get_flag(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

size_t document_get_size(const json_t *object, const char *key) {
    return json_array_size(json_object_get(object, key));
}
