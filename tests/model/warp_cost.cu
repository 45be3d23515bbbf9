// Holds the devices' sum across lanes equal to the host's, on seeded random requests.
#include <cstdio>
#include <random>

#include "model/warp_cost.h"

extern "C" {
#include "model/cost.h"
}

struct Trial {
    uint32_t space, access, operation, bytes, lanes;
    uint64_t addresses[32];
    cost seen[32];
};

__global__ void sum_on_device(Trial *trials) {
    Trial &trial = trials[blockIdx.x];
    uint32_t lanes = trial.lanes, bytes = trial.bytes;
    if (!(lanes >> threadIdx.x & 1)) return;
    uint64_t address = trial.addresses[threadIdx.x];
    trial.seen[threadIdx.x] =
        trial.space == SPACE_GLOBAL ? warp_global_cost(lanes, address, bytes)
        : trial.space == SPACE_LOCAL
            ? warp_local_cost(lanes, address, bytes)
            : warp_shared_cost(lanes, address, bytes, trial.access, trial.operation);
}

static Trial draw(std::mt19937 &random) {
    auto below = [&](uint32_t bound) { return (uint32_t)(random() % bound); };
    Trial trial = {below(SPACE_COUNT), below(ACCESS_COUNT), below(OPERATION_COUNT), 1u << below(5)};
    const uint32_t masks[] = {~0u, ~0u, below(~0u), below(~0u) & below(~0u) & below(~0u),
                              ~0u >> below(32)};
    trial.lanes = masks[below(5)] | 1u << below(2) * below(32);
    uint32_t start = below(2) * below(40), stride = below(3) ? below(3) : below(40);
    uint32_t scatter = below(3) ? 1 : 1 + below(300), twin = below(2) * below(4);
    for (uint32_t lane = 0; lane < 32; lane++) {
        uint64_t far = trial.space == SPACE_GLOBAL && scatter > 250 ? (uint64_t)below(2) << 32 : 0;
        trial.addresses[lane] = (lane ^ twin) < lane
                                    ? trial.addresses[lane ^ twin]
                                    : far + (start + lane * stride + below(scatter)) * trial.bytes;
    }
    return trial;
}

int main() {
    const int count = 20000;
    std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed): the same trials every time
    Trial *trials;
    if (cudaMallocHost(&trials, count * sizeof *trials)) return 2;
    for (int at = 0; at < count; at++) trials[at] = draw(random);
    sum_on_device<<<count, 32>>>(trials);
    if (cudaDeviceSynchronize()) return 2;
    int agreed = 0;
    for (const Trial *trial = trials; trial < trials + count; trial++) {
        request same = {(space)trial->space,
                        (enum access)trial->access,
                        (operation)trial->operation,
                        trial->bytes,
                        trial->lanes,
                        trial->addresses};
        cost expected = request_cost(arch_find("sm_90"), &same);
        bool agrees = true;
        EACH_LANE (lane, trial->lanes)
            agrees &= trial->seen[lane].transactions == expected.transactions &&
                      trial->seen[lane].ideal == expected.ideal;
        if (!agrees) printf("trial %d differs\n", (int)(trial - trials));
        agreed += agrees;
    }
    printf("%d agree\n", agreed);
}
