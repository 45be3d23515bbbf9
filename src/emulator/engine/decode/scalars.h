// Rare operations on bits, done one lane at a time. Those with PTX's names do what its manual says.
#ifndef KERNHONE_EMULATOR_ENGINE_DECODE_SCALARS_H
#define KERNHONE_EMULATOR_ENGINE_DECODE_SCALARS_H

#include "emulator/engine/program.h"

// `immediate` is the number of bits.
scalar_function reverse_bits, reverse_bytes;
// Value, position and length; `immediate` is the number of bits. The field's top bit fills the
// rest.
scalar_function extract_signed_field;
scalar_function scalar_prmt, scalar_fns;

// The sum of the third source and the products of the pieces of the first two.
scalar_function dot_product;
struct dot_job {
    uint32_t count : 4, left_bits : 5, right_bits : 5;
    uint32_t left_signed : 1, right_signed : 1, clamps : 1;
};

// PTX's operations on two or four small integers at once.
scalar_function video_operation;
enum video_kind {
    VIDEO_ADD,
    VIDEO_SUBTRACT,
    VIDEO_AVERAGE,
    VIDEO_DISTANCE,
    VIDEO_MINIMUM,
    VIDEO_MAXIMUM,
    VIDEO_COMPARE,
};
struct video_job {
    uint32_t kind : 3, bits : 5;
    uint32_t result_signed : 1, left_signed : 1, right_signed : 1, saturates : 1, sums : 1;
    uint32_t holds_if : 3; // of a comparison: a bit each for less, equal and greater
};

// A job as an instruction's `immediate`.
#define JOB_BITS(type, ...)                                                                        \
    ((union {                                                                                      \
         type job;                                                                                 \
         uint32_t bits;                                                                            \
     }){.job = {__VA_ARGS__}}                                                                      \
         .bits)

#endif
