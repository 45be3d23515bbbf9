// The registers that unwinding needs, by their numbers in DWARF.
#ifndef KERNHONE_COLLECT_CPU_REGISTERS_H
#define KERNHONE_COLLECT_CPU_REGISTERS_H

#include <stdint.h>

#if defined(__x86_64__)
enum { REGISTER_COUNT = 17, REGISTER_FRAME = 6, REGISTER_STACK = 7, REGISTER_PROGRAM = 16 };
#define SAMPLED_REGISTERS UINT64_C(0xff01ff) // perf's mask: all but the flags and the segments
#define CODE_ADDRESS_MASK UINT64_MAX

// Of the register that comes at this position in a sample.
static inline int register_number(int position) {
    static const uint8_t first[] = {0, 3, 2, 1, 4, 5, 6, 7, 16};
    return position < (int)sizeof first ? first[position] : position - 1;
}
#elif defined(__aarch64__)
enum { REGISTER_COUNT = 33, REGISTER_FRAME = 29, REGISTER_STACK = 31, REGISTER_PROGRAM = 32 };
#define SAMPLED_REGISTERS ((UINT64_C(1) << REGISTER_COUNT) - 1)
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1) // a signature may sit above

static inline int register_number(int position) {
    return position;
}
#else
#error "the sampler knows the registers of x86-64 and AArch64"
#endif

#endif
