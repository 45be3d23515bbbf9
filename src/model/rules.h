// The rules of the cost model, valid as C, CUDA and HIP. They say which lanes are served together
// and in what units; the sums across lanes are in cost.c for the host and warp_cost.h for devices.
#ifndef KERNHONE_MODEL_RULES_H
#define KERNHONE_MODEL_RULES_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__CUDACC__) || defined(__HIP__)
#define RULE static inline __attribute__((host, device, always_inline))
#else
#define RULE static inline
#endif

enum { MAX_LANES = 64, BANK_BYTES = 4 };

// These numbers are part of the spool.
enum space { SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_COUNT };
enum access { ACCESS_LOAD, ACCESS_STORE, ACCESS_ATOMIC, ACCESS_COUNT };
enum operation {
    OPERATION_PLAIN,
    OPERATION_ASYNC_COPY, // one side of cp.async: a global load or a shared store
    OPERATION_MATRIX,     // ldmatrix or stmatrix: each lane in the mask names a row of 16 bytes
    OPERATION_BULK_COPY,  // one side of cp.async.bulk: each lane moves one run of bytes
    OPERATION_INCREMENT,  // from sm_80, a shared 4-byte atomic that adds 1 and gives no result
    OPERATION_COUNT
};

enum bank_layout { BANKS_NVIDIA, BANKS_GCN, BANKS_CDNA4, BANKS_RDNA4 };

struct cost_rules {
    uint8_t wave_size;
    uint8_t line_shift;  // a global transaction moves 1 << line_shift bytes
    uint8_t bank_layout; // enum bank_layout
};

struct cost {
    uint32_t transactions, ideal;
};

RULE uint32_t rules_bank_count(struct cost_rules rules, uint32_t access) {
    return rules.bank_layout == BANKS_CDNA4 && access == ACCESS_LOAD ? 64 : 32;
}

// The lanes that share one pass through the banks with `lane`, as a mask.
RULE uint64_t rules_bank_group(struct cost_rules rules, uint32_t access, uint32_t bytes,
                               uint32_t lane) {
    if (bytes > 8 && access == ACCESS_LOAD && rules.bank_layout == BANKS_GCN) {
        // Lanes 0-3 go with 20-23, 4-7 with 16-19, 8-11 with 28-31 and 12-15 with 24-27.
        uint32_t run = (lane ^ (lane & 16) >> 2) & 12;
        return (uint64_t)(0xfu << run | 0xf0000u << (run ^ 4)) << (lane & 32);
    }
    if (bytes > 8 && access == ACCESS_LOAD && rules.bank_layout == BANKS_CDNA4) {
        uint32_t first = 0x0ff0f00f; // lanes 0-3, 12-15 and 20-27
        return (uint64_t)(first >> lane % 32 & 1 ? first : ~first) << (lane & 32);
    }
    uint32_t width = bytes < BANK_BYTES ? (uint32_t)BANK_BYTES : bytes > 8 ? 16 : bytes;
    uint32_t lanes = rules_bank_count(rules, access) * BANK_BYTES / width;
    return UINT64_MAX >> (64 - lanes) << (lane & ~(lanes - 1));
}

// NVIDIA serves twice the lanes in each pass of such a load, if every lane reads what its neighbour
// does: all of them lane ^ 1, or all of them lane ^ 2. An idle neighbour counts as agreeing.
RULE bool rules_may_pair(struct cost_rules rules, uint32_t access, uint32_t operation,
                         uint32_t bytes) {
    return rules.bank_layout == BANKS_NVIDIA && access == ACCESS_LOAD &&
           operation == OPERATION_PLAIN && bytes > BANK_BYTES;
}

// Lanes that load or store one word share a pass. Atomics on one word take turns, which is no bank
// conflict, so their ideal includes it.
RULE bool rules_shares_words(uint32_t access, uint32_t operation) {
    return access != ACCESS_ATOMIC || operation == OPERATION_INCREMENT;
}

// Private memory is interleaved by 4-byte words, so that like variables of a wave lie together.
RULE uint64_t rules_local_address(struct cost_rules rules, uint64_t offset, uint32_t lane) {
    return (offset / 4 * rules.wave_size + lane) * 4 + offset % 4;
}

#endif
