// What every unit test includes: cmocka, and a seeded generator for property tests.
#ifndef KERNHONE_TESTS_UNIT_H
#define KERNHONE_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

// A number below `bound`, from the high bits of a 64-bit linear congruential generator.
static inline uint32_t random_below(uint64_t *seed, uint32_t bound) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((*seed >> 32) * bound >> 32);
}

#endif
