// Holds the devices' sum across lanes equal to the host's, on seeded random requests.
#include <cstdio>
#include <random>

#ifdef __HIP__
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

#include "model/warp_cost.h"

extern "C" {
#include "model/cost.h"
}

struct Trial {
    uint32_t space, access, operation, bytes;
    uint64_t lanes, addresses[MAX_LANES];
    cost seen[MAX_LANES], shortcuts[MAX_LANES]; // the second stay 0 where none applies
};

__global__ void sum_on_device(Trial *trials, cost_rules rules) {
    Trial &trial = trials[blockIdx.x];
    lane_set lanes = (lane_set)trial.lanes;
    uint32_t bytes = trial.bytes;
    if (!(lanes >> threadIdx.x & 1)) return;
    uint64_t address = trial.addresses[threadIdx.x];
    trial.seen[threadIdx.x] =
        trial.space == SPACE_GLOBAL ? warp_global_cost(lanes, address, bytes, rules)
        : trial.space == SPACE_LOCAL
            ? warp_local_cost(lanes, address, bytes, rules)
            : warp_shared_cost(lanes, address, bytes, trial.access, trial.operation, rules);
    cost *shortcut = &trial.shortcuts[threadIdx.x];
    if (trial.space == SPACE_GLOBAL) warp_rising_cost(lanes, address, bytes, rules, shortcut);
    if (trial.space == SPACE_SHARED)
        warp_strided_cost(lanes, address, bytes, trial.access, trial.operation, rules, shortcut);
}

static Trial draw(std::mt19937_64 &random, uint32_t wave) {
    auto below = [&](uint32_t bound) { return (uint32_t)(random() % bound); };
    Trial trial = {below(SPACE_COUNT), below(ACCESS_COUNT), below(OPERATION_COUNT), 1u << below(5)};
    uint64_t all = UINT64_MAX >> (64 - wave), some = random(), others = random(),
             few = some & others & random();
    const uint64_t masks[] = {all, all, some & all, few & all, all >> below(wave)};
    trial.lanes = masks[below(5)] | 1ull << below(2) * below(wave);
    // AMD also moves three words at once, and from any address.
    bool is_loose = WARP_IS_AMD && trial.access != ACCESS_ATOMIC && !below(3);
    if (is_loose && !below(4)) trial.bytes = 12;
    uint32_t unit = is_loose ? 1 + below(trial.bytes) : trial.bytes;
    uint32_t start = below(2) * below(40), stride = below(3) ? below(3) : below(40);
    uint32_t scatter = below(3) ? 1 : 1 + below(300), twin = below(2) * below(4);
    for (uint32_t lane = 0; lane < wave; lane++) {
        uint64_t far = trial.space == SPACE_GLOBAL && scatter > 250 ? (uint64_t)below(2) << 32 : 0;
        trial.addresses[lane] = (lane ^ twin) < lane
                                    ? trial.addresses[lane ^ twin]
                                    : far + (start + lane * stride + below(scatter)) * unit;
    }
    return trial;
}

// Usage: warp_cost CHIP COUNT. The chip has the wave size that this was built for.
int main(int, char **words) {
    const arch *chip = arch_find(words[1]);
    const int count = (int)strtol(words[2], nullptr, 10);
    std::mt19937_64 random(3); // NOLINT(bugprone-random-generator-seed): the same trials every time
    Trial *trials;
    if (GPU(MallocManaged)(&trials, count * sizeof *trials)) return 2;
    for (int at = 0; at < count; at++) trials[at] = draw(random, chip->rules.wave_size);
    sum_on_device<<<count, chip->rules.wave_size>>>(trials, chip->rules);
    if (GPU(DeviceSynchronize)()) return 2;
    int agreed = 0, shortened = 0;
    for (const Trial *trial = trials; trial < trials + count; trial++) {
        request same = {(space)trial->space,
                        (enum access)trial->access,
                        (operation)trial->operation,
                        trial->bytes,
                        trial->lanes,
                        trial->addresses};
        cost expected = request_cost(chip, &same);
        bool agrees = true;
        bool is_short = trial->shortcuts[__builtin_ctzll(trial->lanes)].ideal;
        EACH_LANE (lane, trial->lanes)
            for (cost seen : {trial->seen[lane], (is_short ? trial->shortcuts : trial->seen)[lane]})
                agrees &=
                    seen.transactions == expected.transactions && seen.ideal == expected.ideal;
        shortened += is_short;
        if (!agrees) printf("trial %d differs\n", (int)(trial - trials));
        agreed += agrees;
    }
    printf("%d agree\n", agreed);
    return shortened < count / 10;
}
