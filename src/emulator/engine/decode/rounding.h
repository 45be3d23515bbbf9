// Rounding to any floating-point format in any direction, in software.
#ifndef KERNHONE_EMULATOR_ENGINE_DECODE_ROUNDING_H
#define KERNHONE_EMULATOR_ENGINE_DECODE_ROUNDING_H

#include "emulator/engine/program.h"

// Formats that kernels only convert to and from. They continue enum float_format.
enum { FORMAT_TF32 = FORMAT_F64 + 1, FORMAT_E4M3, FORMAT_E5M2 };

// Added to a job: what is too large becomes the largest number, not infinity.
enum { ROUNDING_SATURATES = 1 << 16 };

static inline uint32_t rounding_job(unsigned format, enum rounding rounding) {
    return format | rounding << 8;
}

// The bits of the first source, rounded as the job in `immediate` says.
scalar_function round_double, round_signed, round_unsigned;
// An 8-bit float as a half; `immediate` is its format.
scalar_function widen_byte_float;

unsigned fraction_bits(unsigned format);
// The operation that rounds a float to a whole number in this direction.
enum opcode rounding_opcode(enum rounding rounding);

#endif
