#include "emulator/engine/decode/scalars.h"

#include <string.h>

uint64_t reverse_bytes(const uint64_t sources[4], uint32_t immediate) {
    return __builtin_bswap64(sources[0]) >> (64 - immediate);
}

uint64_t reverse_bits(const uint64_t sources[4], uint32_t immediate) {
    uint64_t bits = __builtin_bswap64(sources[0]);
    bits = (bits >> 4 & 0x0f0f0f0f0f0f0f0f) | (bits & 0x0f0f0f0f0f0f0f0f) << 4;
    bits = (bits >> 2 & 0x3333333333333333) | (bits & 0x3333333333333333) << 2;
    bits = (bits >> 1 & 0x5555555555555555) | (bits & 0x5555555555555555) << 1;
    return bits >> (64 - immediate);
}

static int64_t field(uint64_t value, unsigned position, unsigned bits, bool is_signed) {
    value = value >> position << (64 - bits);
    return is_signed ? (int64_t)value >> (64 - bits) : (int64_t)(value >> (64 - bits));
}

uint64_t extract_signed_field(const uint64_t sources[4], uint32_t immediate) {
    unsigned position = sources[1] & 0xff, length = sources[2] & 0xff;
    if (!length) return 0;
    if (position >= immediate) position = immediate - 1;
    if (length > immediate - position) length = immediate - position;
    return (uint64_t)field(sources[0], position, length, true);
}

uint64_t scalar_prmt(const uint64_t sources[4], uint32_t immediate) {
    (void)immediate;
    uint64_t bytes = sources[1] << 32 | sources[0], result = 0;
    for (unsigned at = 0; at < 4; at++) {
        unsigned choice = sources[2] >> 4 * at & 15;
        int64_t byte = field(bytes, 8 * (choice & 7), 8, true);
        result |= (uint64_t)((choice & 8 ? byte >> 7 : byte) & 0xff) << 8 * at;
    }
    return result;
}

uint64_t scalar_fns(const uint64_t sources[4], uint32_t immediate) {
    (void)immediate;
    int64_t offset = (int32_t)sources[2], step = offset < 0 ? -1 : 1, left = offset * step;
    for (uint64_t at = sources[1]; at < 32; at += (uint64_t)step) {
        if (sources[0] >> at & 1 && --left <= 0) return at;
        if (!offset) break;
    }
    return UINT32_MAX;
}

static int64_t clamp(int64_t value, unsigned bits, bool is_signed) {
    int64_t highest = ((int64_t)1 << (bits - is_signed)) - 1, lowest = is_signed ? ~highest : 0;
    return value < lowest ? lowest : value > highest ? highest : value;
}

uint64_t dot_product(const uint64_t sources[4], uint32_t immediate) {
    struct dot_job job;
    memcpy(&job, &immediate, sizeof job);
    bool is_signed = job.left_signed || job.right_signed;
    int64_t sum = field(sources[2], 0, 32, is_signed);
    for (unsigned at = 0; at < job.count; at++)
        sum += field(sources[0], at * job.left_bits, job.left_bits, job.left_signed) *
               field(sources[1], at * job.right_bits, job.right_bits, job.right_signed);
    return (uint64_t)(job.clamps ? clamp(sum, 32, is_signed) : sum);
}

static int64_t video_element(struct video_job job, int64_t left, int64_t right) {
    switch (job.kind) {
    case VIDEO_ADD: return left + right;
    case VIDEO_SUBTRACT: return left - right;
    case VIDEO_AVERAGE: return (left + right + (left + right >= 0)) >> 1;
    case VIDEO_DISTANCE: return left < right ? right - left : left - right;
    case VIDEO_MINIMUM: return left < right ? left : right;
    case VIDEO_MAXIMUM: return left > right ? left : right;
    default: return job.holds_if >> ((left >= right) + (left > right)) & 1;
    }
}

uint64_t video_operation(const uint64_t sources[4], uint32_t immediate) {
    struct video_job job;
    memcpy(&job, &immediate, sizeof job);
    uint64_t result = job.sums ? sources[2] : 0;
    for (unsigned at = 0; at < 32; at += job.bits) {
        int64_t value = video_element(job, field(sources[0], at, job.bits, job.left_signed),
                                      field(sources[1], at, job.bits, job.right_signed));
        if (job.saturates) value = clamp(value, job.bits, job.result_signed);
        result +=
            job.sums ? (uint64_t)value : (uint64_t)field((uint64_t)value, 0, job.bits, false) << at;
    }
    return result;
}
