// What only AMD's chips have. The expected values follow its instruction set manuals.
#include <hip/hip_bf16.h>
#include <hip/hip_fp8.h>

#include "common.h"

CASE(lane_crossings) {
    unsigned size = warp_size();
    GIVES(__builtin_amdgcn_ds_permute((t + 3) * 4, t), t / size * size + (t - 3) % size);
    GIVES(t % 2 ? __builtin_amdgcn_ds_bpermute((t + 1) * 4, t) : 0, 0);
    GIVES(__builtin_amdgcn_ds_swizzle(t, 0x041f), t ^ 1);
    GIVES(__builtin_amdgcn_ds_swizzle(t, 0x801b), t ^ 3);
    GIVES(__builtin_amdgcn_update_dpp(-1, (int)t, 0x112, 0xf, 0x7, false),
          t % 16 < 2 || t % 16 >= 12 ? -1 : (int)t - 2);
    GIVES(__builtin_amdgcn_mov_dpp(t, 0x101, 0xf, 0xf, true), t % 16 == 15 ? 0 : t + 1);
    GIVES(__builtin_amdgcn_readlane(t, 7), t / size * size + 7);
    GIVES(t % 8 > 4 ? __builtin_amdgcn_readfirstlane(t) : 0, t % 8 > 4 ? t / size * size + 5 : 0);
    GIVES(__builtin_amdgcn_mbcnt_hi(0x11111111, __builtin_amdgcn_mbcnt_lo(0x11111111, 100)),
          100 + (t % size + 3) / 4);
}

CASE(what_hip_6_added) {
    unsigned size = warp_size();
    GIVES(__shfl_xor_sync(__activemask(), t, 5), t ^ 5);
    GIVES(__match_any_sync(__activemask(), t % 4), (0x1111111111111111u >> (64 - size)) << t % 4);
    // From 256 on, a bfloat16 holds only even numbers, and a tie goes to a multiple of four.
    GIVES(__bfloat162float(__hadd(__float2bfloat16(t), __float2bfloat16(256))),
          256 + (t % 2 ? (t + 1) / 4 * 4 : t));
    GIVES((float)__hip_fp8_e4m3_fnuz(t % 16 * 32.0f), t % 16 < 8 ? t % 16 * 32 : 240);
}

CASE(single_instructions) {
    GIVES(__builtin_amdgcn_ubfe(word(t, 1), t % 20, 7), word(t, 1) >> t % 20 & 127);
    GIVES(__builtin_amdgcn_fmed3f(t, 200, 50), t < 50 ? 50 : t > 200 ? 200 : t);
    GIVES(__builtin_amdgcn_fractf(t / -4.0f) * 4, -t % 4);
    GIVES(__builtin_amdgcn_sinf(t / 4.0f), t % 2 ? 2 - (int)(t % 4) : 0);
    GIVES(amd_mixed_dot(make_uchar4(t, t, 0, 0), make_uchar4(3, 2, 0, 0), UINT32_MAX - 500, true),
          t > 100 ? UINT32_MAX : UINT32_MAX - 500 + 5 * t);
}

// The value of one of gfx942's 8-bit floats, straight from the definition.
static double value_of_byte(unsigned bits, int fraction_bits) {
    int exponent = (bits & 127) >> fraction_bits, fraction = bits % (1 << fraction_bits);
    int digits = exponent ? (1 << fraction_bits) + fraction : 2 * fraction;
    return (bits >> 7 ? -1 : 1) * ldexp(digits, exponent - (64 >> fraction_bits) - fraction_bits);
}

#ifdef __gfx942__
#define ON_GFX942(...) __VA_ARGS__
#else
#define ON_GFX942(...) 0
#endif

CASE(byte_floats) {
    GIVES(t == 128 ? 0 : ON_GFX942(__builtin_amdgcn_cvt_f32_fp8(t << 16, 2)) * 0x1p20,
          value_of_byte(t, 3) * 0x1p20);
    GIVES(t == 128 ? 0 : ON_GFX942(__builtin_amdgcn_cvt_pk_f32_bf8(t << 8, false)[1]) * 0x1p20,
          value_of_byte(t, 2) * 0x1p20);
    GIVES((uint32_t)ON_GFX942(__builtin_amdgcn_cvt_pk_fp8_f32(
              __builtin_amdgcn_cvt_f32_fp8(t, 0) * 1.02f, 249, 7, true)),
          0x80000007 | t << 16);
    GIVES(ON_GFX942(__builtin_amdgcn_cvt_pk_bf8_f32(
              -0.0f, __builtin_amdgcn_cvt_f32_bf8(t, 0) * 0.95f, 0, false)),
          t << 8);
}
