// Saves what a launch wrote, for NumPy.
#ifndef KERNHONE_VALIDATE_EXPORT_H
#define KERNHONE_VALIDATE_EXPORT_H

#include "validate/expectation.h"

// Writes a flat .npy file, from element 0 to the last that was written. What the launch did not
// write is zero. bfloat16 becomes float32, and a struct of mixed types its bytes.
bool export_array(const struct expectation *expectation, const struct array *array,
                  const char *path, struct error *error);

#endif
