// Every result is a JSON document, built once and then shown in any format. These are shorthands
// for Jansson. Readers accept NULL and absent keys, and give NULL, 0 or false.
#ifndef KERNHONE_BASE_DOCUMENT_H
#define KERNHONE_BASE_DOCUMENT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

// A new document, with its `schema` and `command`.
json_t *document_new(const char *command);

// Whether memory has run out while building any document. Builders need not check each step.
bool document_failed(void);

// Any bytes as a JSON string; what is not UTF-8 is replaced. NULL gives null.
json_t *document_text(const char *string);

// The lines of a text, as an array. NULL gives an empty one.
json_t *document_lines(const char *lines);

// Adds a member, and gives it back; the object owns it.
json_t *document_put(json_t *object, const char *key, json_t *value);
json_t *document_append(json_t *array, json_t *value);
void document_put_text(json_t *object, const char *key, const char *string);
void document_put_format(json_t *object, const char *key, const char *format, ...) PRINTF_LIKE(3);
void document_put_count(json_t *object, const char *key, uint64_t count);
// For lines and columns, where 0 stands for unknown: it gives null.
void document_put_position(json_t *object, const char *key, uint64_t position);
// What is not finite gives null.
void document_put_real(json_t *object, const char *key, double value);

const char *document_get_text(const json_t *object, const char *key);
uint64_t document_get_count(const json_t *object, const char *key);
double document_get_real(const json_t *object, const char *key);
bool document_get_flag(const json_t *object, const char *key);
size_t document_get_size(const json_t *object, const char *key);

// Visits the items of the array under `key`.
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared
#define DOCUMENT_EACH(item, object, key)                                                           \
    for (const json_t *item##_array = json_object_get(object, key), *item; item##_array;           \
         item##_array = NULL)                                                                      \
        for (size_t item##_at = 0; (item = json_array_get(item##_array, item##_at)); item##_at++)
// NOLINTEND(bugprone-macro-parentheses)

#endif
