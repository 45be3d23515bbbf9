// Ways in which views pick and order the parts of a document.
#ifndef KERNHONE_REPORT_ITEMS_H
#define KERNHONE_REPORT_ITEMS_H

#include "base/document.h"

// The member under `key`, where "a.b" is a member's member. NULL if there is none.
const json_t *member_at(const json_t *item, const char *key);

// A new array with the same items, by the sum of two of their members; `second` may be NULL. Equals
// keep their order.
json_t *largest_first(const json_t *items, const char *first, const char *second);

// The keys of an object of numbers, likewise, as a new array of {"name", "count"}.
json_t *members_largest_first(const json_t *object);

#endif
