// The mathematical functions that the emulator computes itself, in double precision.
#ifndef KERNHONE_EMULATOR_ENGINE_DECODE_MATH_FUNCTIONS_H
#define KERNHONE_EMULATOR_ENGINE_DECODE_MATH_FUNCTIONS_H

#include "emulator/engine/program.h"

// By the name that C's library or AMD's gives it; NULL if there is none. Integers go in and out as
// doubles. A second result is a function of its own: frexp_exponent, remquo_quotient, modf_whole.
math_function *find_math_function(const char *name);

#endif
