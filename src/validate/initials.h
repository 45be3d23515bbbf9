// In `replay`, changed code may give a variable another initial value, as when a table is edited.
#ifndef KERNHONE_VALIDATE_INITIALS_H
#define KERNHONE_VALIDATE_INITIALS_H

#include "validate/reference.h"

// `changed` has the reference's launches with other code. Each variable that still held its initial
// value in the capture gets that of the new code. What goes wrong with that code is left for the
// judging to find.
bool initials_adopt(struct reference *reference, struct capture *changed,
                    const struct filter *choice, struct error *error);

#endif
