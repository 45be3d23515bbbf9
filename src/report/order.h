// Documents keep some lists in the order of the code or of addresses, and views want the largest
// first.
#ifndef KERNHONE_REPORT_ORDER_H
#define KERNHONE_REPORT_ORDER_H

#include "base/document.h"

// A new array with the same items, by the sum of two of their members; `second` may be NULL. Equals
// keep their order.
json_t *largest_first(const json_t *items, const char *first, const char *second);

// The keys of an object of numbers, likewise, as a new array of {"name", "count"}.
json_t *members_largest_first(const json_t *object);

#endif
