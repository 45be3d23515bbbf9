// The values that cross the bridge, and the rules that every runner shares for changing their type
// and their shape.
#ifndef KERNHONE_BRIDGE_TENSOR_H
#define KERNHONE_BRIDGE_TENSOR_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"
#include "kernhone/bridge.h"

enum { TENSOR_MOST_DIMENSIONS = 8, TYPE_COUNT = KERNHONE_TEXT + 1 };

// It owns nothing. The values are aligned for their type.
struct tensor {
    const char *name;
    enum kernhone_type type;
    size_t rank, shape[TENSOR_MOST_DIMENSIONS];
    size_t count;
    const void *values;
};

size_t type_size(enum kernhone_type type);
const char *type_name(enum kernhone_type type);
bool type_is_real(enum kernhone_type type);

// One value of a tensor whose type is not a real one.
int64_t tensor_integer(const struct tensor *tensor, size_t at);

// The place of the first NaN, or the count if there is none.
size_t tensor_find_nan(const struct tensor *tensor);

// Writes the values as another type. Reals may lose precision; anything else that would change a
// value is an error. Text converts only to and from bytes.
bool tensor_convert(const struct tensor *tensor, enum kernhone_type type, void *values,
                    struct error *error);

// The values as `type`: the tensor's own if they have it, else a copy in `room`.
const void *tensor_as(const struct tensor *tensor, enum kernhone_type type, struct text *room,
                      struct error *error);

// Gives the shape in which a model's input, whose negative dimensions are free, takes the tensor.
// Leading dimensions of 1 come and go as needed, and a vector fills any fixed shape of its size.
bool tensor_fit(const struct tensor *tensor, size_t rank, const int64_t *wanted, int64_t *fitted,
                struct error *error);

// Makes `room` hold `size` bytes, whatever they are. NULL when memory runs out.
void *room_make(struct text *room, size_t size, struct error *error);

#endif
