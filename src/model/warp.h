// How the lanes of a warp or a wave talk to each other, on NVIDIA and on AMD. It compiles as CUDA,
// as HIP, and as plain C++ for either target with no vendor's header.
//
// `lanes` names the lanes that make a call together. On AMD that must be all the active ones.
#ifndef KERNHONE_MODEL_WARP_H
#define KERNHONE_MODEL_WARP_H

#include <stdint.h>

#if defined(__CUDACC__) || defined(__HIP__)
#define WARP_FUNCTION static __device__ __forceinline__
#else
#define WARP_FUNCTION static inline __attribute__((always_inline))
#endif

#if defined(__HIP__) || defined(__AMDGCN__)
#define WARP_IS_AMD 1
typedef uint64_t lane_set;

WARP_FUNCTION uint32_t warp_size_of(lane_set lanes) {
    return (uint32_t)__builtin_popcountll(lanes);
}

WARP_FUNCTION uint32_t warp_first(lane_set lanes) {
    return (uint32_t)__builtin_ctzll(lanes);
}

WARP_FUNCTION uint32_t warp_last(lane_set lanes) {
    return 63 - (uint32_t)__builtin_clzll(lanes);
}

WARP_FUNCTION uint32_t warp_lane() {
    return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
}

WARP_FUNCTION lane_set warp_ballot(lane_set, bool condition) {
#if defined(__GFX9__)
    return __builtin_amdgcn_ballot_w64(condition);
#else
    return __builtin_amdgcn_ballot_w32(condition);
#endif
}

WARP_FUNCTION lane_set warp_active() {
    return warp_ballot(0, true);
}

WARP_FUNCTION bool warp_any(lane_set lanes, bool condition) {
    return warp_ballot(lanes, condition);
}

// The value of a lane that each lane picks for itself.
WARP_FUNCTION uint32_t warp_gather(lane_set, uint32_t value, uint32_t lane) {
    return (uint32_t)__builtin_amdgcn_ds_bpermute((int)lane * 4, (int)value);
}

// The value of the one lane that all of them name.
WARP_FUNCTION uint32_t warp_read(lane_set, uint32_t value, uint32_t lane) {
    return (uint32_t)__builtin_amdgcn_readlane((int)value, (int)lane);
}

// Brings the lanes together again after some have branched.
WARP_FUNCTION void warp_join(lane_set) {
    __builtin_amdgcn_wave_barrier();
}

#else
#define WARP_IS_AMD 0
typedef uint32_t lane_set;

#if defined(__CUDACC__)
#define WARP_BUILT_IN(in_cuda, in_clang) in_cuda
#else
#define WARP_BUILT_IN(in_cuda, in_clang) in_clang
#endif

WARP_FUNCTION uint32_t warp_size_of(lane_set lanes) {
    return (uint32_t)WARP_BUILT_IN(__popc, __builtin_popcount)(lanes);
}

WARP_FUNCTION uint32_t warp_first(lane_set lanes) {
    return (uint32_t)WARP_BUILT_IN(__ffs(lanes) - 1, __builtin_ctz(lanes));
}

WARP_FUNCTION uint32_t warp_last(lane_set lanes) {
    return 31 - (uint32_t)WARP_BUILT_IN(__clz, __builtin_clz)(lanes);
}

WARP_FUNCTION uint32_t warp_lane() {
    uint32_t lane;
    WARP_BUILT_IN(asm("mov.u32 %0, %%laneid;" : "=r"(lane)), lane = __nvvm_read_ptx_sreg_laneid());
    return lane;
}

WARP_FUNCTION lane_set warp_ballot(lane_set lanes, bool condition) {
    return WARP_BUILT_IN(__ballot_sync, __nvvm_vote_ballot_sync)(lanes, condition);
}

WARP_FUNCTION lane_set warp_active() {
    return WARP_BUILT_IN(__activemask, __nvvm_activemask)();
}

WARP_FUNCTION bool warp_any(lane_set lanes, bool condition) {
    return WARP_BUILT_IN(__any_sync, __nvvm_vote_any_sync)(lanes, condition);
}

WARP_FUNCTION uint32_t warp_gather(lane_set lanes, uint32_t value, uint32_t lane) {
    return WARP_BUILT_IN(__shfl_sync(lanes, value, lane),
                         __nvvm_shfl_sync_idx_i32(lanes, value, lane, 31));
}

WARP_FUNCTION uint32_t warp_read(lane_set lanes, uint32_t value, uint32_t lane) {
    return warp_gather(lanes, value, lane);
}

WARP_FUNCTION void warp_join(lane_set lanes) {
    WARP_BUILT_IN(__syncwarp, __nvvm_bar_warp_sync)(lanes);
}

// The lanes that hold this lane's value. Its time grows with the number of distinct values.
WARP_FUNCTION lane_set warp_match(lane_set lanes, uint32_t value) {
    return WARP_BUILT_IN(__match_any_sync, __nvvm_match_any_sync_i32)(lanes, value);
}

WARP_FUNCTION lane_set warp_match(lane_set lanes, uint64_t value) {
    return WARP_BUILT_IN(__match_any_sync, __nvvm_match_any_sync_i64)(lanes, value);
}

WARP_FUNCTION bool warp_agrees(lane_set lanes, uint32_t value) {
    int agrees;
    WARP_BUILT_IN(__match_all_sync, __nvvm_match_all_sync_i32p)(lanes, value, &agrees);
    return agrees;
}

WARP_FUNCTION bool warp_agrees(lane_set lanes, uint64_t value) {
    int agrees;
    WARP_BUILT_IN(__match_all_sync, __nvvm_match_all_sync_i64p)(lanes, value, &agrees);
    return agrees;
}
#endif

WARP_FUNCTION uint64_t warp_gather(lane_set lanes, uint64_t value, uint32_t lane) {
    return (uint64_t)warp_gather(lanes, (uint32_t)(value >> 32), lane) << 32 |
           warp_gather(lanes, (uint32_t)value, lane);
}

WARP_FUNCTION uint64_t warp_read(lane_set lanes, uint64_t value, uint32_t lane) {
    return (uint64_t)warp_read(lanes, (uint32_t)(value >> 32), lane) << 32 |
           warp_read(lanes, (uint32_t)value, lane);
}

#if WARP_IS_AMD
template <typename Value> WARP_FUNCTION bool warp_agrees(lane_set lanes, Value value) {
    return !warp_any(lanes, value != warp_read(lanes, value, warp_first(lanes)));
}
#endif

WARP_FUNCTION lane_set warp_lanes_below(lane_set lanes) {
    return lanes & (((lane_set)1 << warp_lane()) - 1);
}

WARP_FUNCTION uint32_t warp_count(lane_set lanes, bool condition) {
    return warp_size_of(warp_ballot(lanes, condition));
}

// The sum of values that are each below 1 << bits.
WARP_FUNCTION uint32_t warp_sum(lane_set lanes, uint32_t value, uint32_t bits) {
    uint32_t sum = 0;
    for (uint32_t bit = 0; bit < bits; bit++) sum += warp_count(lanes, value >> bit & 1) << bit;
    return sum;
}

#endif
