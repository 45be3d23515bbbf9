// What compilers do not vectorise well by themselves: going between registers and lane masks. This
// is part of vector_steps.c, which is built with LANES defined.
#ifndef KERNHONE_EMULATOR_ENGINE_RUN_VECTOR_LANES_H
#define KERNHONE_EMULATOR_ENGINE_RUN_VECTOR_LANES_H

#include "emulator/engine/run/worker.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

// A result may be the very register of a source, but never overlaps one otherwise.
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define ALL_LANES(lane) INDEPENDENT for (u32 lane = 0; lane < LANES; lane++) // NOLINT(bugprone-*)
#define ALL_CHUNKS(lane, width)                                                                    \
    _Pragma("GCC unroll 16") for (u32 lane = 0; lane < LANES; lane += (width)) // NOLINT(bugprone-*)

#if LANES == 64
typedef u64 lane_set;
#else
typedef u32 lane_set;
#endif

#if defined(__AVX512F__)

#define LOAD(address) _mm512_load_si512(address)

LANE_FUNCTION u64 nonzero_lanes(const u32 *values) {
    u64 lanes = 0;
    ALL_CHUNKS (lane, 16)
        lanes |= (u64)_mm512_test_epi32_mask(LOAD(values + lane), LOAD(values + lane)) << lane;
    return lanes;
}

// The lanes whose address is not `first` plus their distance.
LANE_FUNCTION u64 narrow_strays(const u32 *addresses, u32 first, const s32 *distances) {
    u64 lanes = 0;
    ALL_CHUNKS (lane, 16) {
        __m512i expected = _mm512_add_epi32(LOAD(distances + lane), _mm512_set1_epi32((int)first));
        lanes |= (u64)_mm512_cmpneq_epi32_mask(expected, LOAD(addresses + lane)) << lane;
    }
    return lanes;
}

LANE_FUNCTION u64 wide_strays(const u64 *addresses, u64 first, const s32 *distances) {
    u64 lanes = 0;
    ALL_CHUNKS (lane, 8) {
        __m512i wide = _mm512_cvtepi32_epi64(_mm256_load_si256((const void *)(distances + lane)));
        __m512i expected = _mm512_add_epi64(wide, _mm512_set1_epi64((long long)first));
        lanes |= (u64)_mm512_cmpneq_epi64_mask(expected, LOAD(addresses + lane)) << lane;
    }
    return lanes;
}

// Copies the lanes in the mask from one register to another.
LANE_FUNCTION void blend_narrow(u32 *to, const u32 *from, u64 mask) {
    ALL_CHUNKS (lane, 16)
        _mm512_store_si512(
            to + lane,
            _mm512_mask_mov_epi32(LOAD(to + lane), (__mmask16)(mask >> lane), LOAD(from + lane)));
}

LANE_FUNCTION void blend_wide(u64 *to, const u64 *from, u64 mask) {
    ALL_CHUNKS (lane, 8)
        _mm512_store_si512(
            to + lane,
            _mm512_mask_mov_epi64(LOAD(to + lane), (__mmask8)(mask >> lane), LOAD(from + lane)));
}

#define CHUNK 16

// Loads the chosen words of the vector at `start`, and gives each lane the one at its distance.
LANE_FUNCTION void load_near(u32 *to, const char *host, s32 start, u32 words,
                             const s32 *distances) {
    __m512i places =
        _mm512_srli_epi32(_mm512_sub_epi32(LOAD(distances), _mm512_set1_epi32(start)), 2);
    _mm512_store_si512(to, _mm512_permutexvar_epi32(
                               places, _mm512_maskz_loadu_epi32((__mmask16)words, host + start)));
}

LANE_FUNCTION void store_row(char *host, u32 words, const u32 *from) {
    _mm512_mask_storeu_epi32(host, (__mmask16)words, LOAD(from));
}

#elif defined(__AVX2__)

#define LOAD(address) _mm256_load_si256((const void *)(address))

LANE_FUNCTION u64 equal_words(__m256i left, __m256i right) {
    return (u64)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(left, right)));
}

LANE_FUNCTION u64 nonzero_lanes(const u32 *values) {
    u64 lanes = 0;
    ALL_CHUNKS (lane, 8)
        lanes |= (equal_words(LOAD(values + lane), _mm256_setzero_si256()) ^ 0xff) << lane;
    return lanes;
}

LANE_FUNCTION u64 narrow_strays(const u32 *addresses, u32 first, const s32 *distances) {
    u64 lanes = 0;
    ALL_CHUNKS (lane, 8) {
        __m256i expected = _mm256_add_epi32(LOAD(distances + lane), _mm256_set1_epi32((int)first));
        lanes |= equal_words(expected, LOAD(addresses + lane)) << lane;
    }
    return ~lanes;
}

LANE_FUNCTION u64 wide_strays(const u64 *addresses, u64 first, const s32 *distances) {
    u64 lanes = 0;
    ALL_CHUNKS (lane, 4) {
        __m256i wide = _mm256_cvtepi32_epi64(_mm_load_si128((const void *)(distances + lane)));
        __m256i expected = _mm256_add_epi64(wide, _mm256_set1_epi64x((long long)first));
        __m256i equal = _mm256_cmpeq_epi64(expected, LOAD(addresses + lane));
        lanes |= (u64)_mm256_movemask_pd(_mm256_castsi256_pd(equal)) << lane;
    }
    return ~lanes;
}

LANE_FUNCTION void blend_chunk(void *to, const void *from, __m256i chosen) {
    _mm256_store_si256(to, _mm256_blendv_epi8(LOAD(to), LOAD(from), chosen));
}

LANE_FUNCTION __m256i spread(u64 mask) {
    const __m256i bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    return _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32((int)mask), bits), bits);
}

LANE_FUNCTION void blend_narrow(u32 *to, const u32 *from, u64 mask) {
    ALL_CHUNKS (lane, 8) blend_chunk(to + lane, from + lane, spread(mask >> lane));
}

#define CHUNK 8

LANE_FUNCTION void load_near(u32 *to, const char *host, s32 start, u32 words,
                             const s32 *distances) {
    __m256i places =
        _mm256_srli_epi32(_mm256_sub_epi32(LOAD(distances), _mm256_set1_epi32(start)), 2);
    __m256i loaded = _mm256_maskload_epi32((const int *)(host + start), spread(words));
    _mm256_store_si256((void *)to, _mm256_permutevar8x32_epi32(loaded, places));
}

LANE_FUNCTION void store_row(char *host, u32 words, const u32 *from) {
    _mm256_maskstore_epi32((int *)host, spread(words), LOAD(from));
}

LANE_FUNCTION void blend_wide(u64 *to, const u64 *from, u64 mask) {
    ALL_CHUNKS (lane, 4) {
        __m256i bits = _mm256_slli_epi64(_mm256_setr_epi64x(1, 2, 4, 8), (int)lane);
        __m256i chosen = _mm256_and_si256(_mm256_set1_epi64x((long long)mask), bits);
        blend_chunk(to + lane, from + lane, _mm256_cmpeq_epi64(chosen, bits));
    }
}

#else

LANE_FUNCTION u64 nonzero_lanes(const u32 *values) {
    u64 lanes = 0;
    ALL_LANES (lane) lanes |= (u64)(values[lane] != 0) << lane;
    return lanes;
}

LANE_FUNCTION u64 narrow_strays(const u32 *addresses, u32 first, const s32 *distances) {
    u64 lanes = 0;
    ALL_LANES (lane) lanes |= (u64)(addresses[lane] != first + (u32)distances[lane]) << lane;
    return lanes;
}

LANE_FUNCTION u64 wide_strays(const u64 *addresses, u64 first, const s32 *distances) {
    u64 lanes = 0;
    ALL_LANES (lane) lanes |= (u64)(addresses[lane] != first + (u64)distances[lane]) << lane;
    return lanes;
}

LANE_FUNCTION void blend_narrow(u32 *to, const u32 *from, u64 mask) {
    EACH_LANE (lane, mask) to[lane] = from[lane];
}

LANE_FUNCTION void blend_wide(u64 *to, const u64 *from, u64 mask) {
    EACH_LANE (lane, mask) to[lane] = from[lane];
}

#endif

// Gives each lane the value of its source lane.
LANE_FUNCTION void permute(u32 *to, const u32 *from, const u32 *sources) {
#ifdef __AVX512F__
    ALL_CHUNKS (lane, 16) {
        __m512i source = LOAD(sources + lane);
        __m512i low = _mm512_permutex2var_epi32(LOAD(from), source, LOAD(from + 16));
        __m512i high =
            _mm512_permutex2var_epi32(LOAD(from + LANES - 32), source, LOAD(from + LANES - 16));
        __mmask16 is_high = _mm512_test_epi32_mask(source, _mm512_set1_epi32(LANES - 32));
        _mm512_store_si512(to + lane, _mm512_mask_mov_epi32(low, is_high, high));
    }
#else
    ALL_LANES (lane) to[lane] = from[sources[lane] % LANES];
#endif
}

// A step writes all lanes of a result. If some must keep their values, it writes to scratch memory,
// and then commits the active ones.
LANE_FUNCTION bool is_whole(const struct warp *warp) {
    return __builtin_expect(warp->mask == warp->live, true);
}

LANE_FUNCTION void *result_at(const struct warp *warp, operand result, bool whole) {
    return __builtin_assume_aligned(whole ? register_at(warp, result) : warp->worker->scratch,
                                    REGISTER_ALIGNMENT);
}

LANE_FUNCTION void commit(const struct warp *warp, operand result, bool wide) {
    const void *scratch = warp->worker->scratch;
    if (wide)
        blend_wide(register_at(warp, result), scratch, warp->mask);
    else
        blend_narrow(register_at(warp, result), scratch, warp->mask);
}

// Each step ends in a jump to the next, which gives the CPU many places to predict them from.
#define STEP(name)                                                                                 \
    static const struct instruction *name(struct warp *warp, const struct instruction *instruction)
#define CONTINUE_AT(next) return (next)->step(warp, next)

#endif
