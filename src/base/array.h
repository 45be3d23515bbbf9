// Growing arrays of any type. A zeroed array is empty. The macros take a pointer to the array, and
// evaluate it more than once.
#ifndef KERNHONE_BASE_ARRAY_H
#define KERNHONE_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

// Makes room for `more` items. False, with the array unchanged, when memory runs out.
#define ARRAY_RESERVE(array, more)                                                                 \
    array_reserve(&(array)->items, &(array)->capacity, (array)->count + (more),                    \
                  sizeof *(array)->items)

// Appends one item. False, with the array unchanged, when memory runs out.
#define ARRAY_PUSH(array, ...)                                                                     \
    (ARRAY_RESERVE(array, 1)                                                                       \
         ? ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count += 1, true)             \
         : false)

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         item && item < (array)->items + (array)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

#define ARRAY_SORT(array, compare)                                                                 \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare)   \
                        : (void)0)

#define ARRAY_FREE(array)                                                                          \
    (free((void *)(array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

// These evaluate an argument twice.
#define LEAST(left, right) ((left) < (right) ? (left) : (right))
#define MOST(left, right) ((left) > (right) ? (left) : (right))

// -1, 0 or 1, for the comparisons that sorting needs.
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

bool array_reserve(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

#endif
