// Atomic operations, warp operations, barriers, and threads that wait for each other.
#include "common.h"

#ifdef __HIP__
#include <hip/hip_cooperative_groups.h>
#else
#include <cooperative_groups.h>
#endif

struct Totals {
    int sum, difference, least, most, all, any, odd, swapped;
    unsigned up, down, most_unsigned;
    unsigned long long wide, wide_most;
    float single;
    double twofold;
};

static __device__ void contribute(Totals *totals, int t) {
    atomicAdd(&totals->sum, t);
    atomicSub(&totals->difference, t);
    atomicMin(&totals->least, 100 - t);
    atomicMax(&totals->most, t - 100);
    atomicMax(&totals->most_unsigned, (unsigned)(t - 100));
    atomicAnd(&totals->all, ~(1 << t % 20));
    atomicOr(&totals->any, 1 << t % 20);
    atomicXor(&totals->odd, t * t);
    atomicInc(&totals->up, 99u);
    atomicDec(&totals->down, 99u);
    atomicAdd(&totals->wide, 1ull << 33);
    atomicMax(&totals->wide_most, (unsigned long long)t << 40);
    atomicAdd(&totals->single, 0.5f);
    atomicAdd(&totals->twofold, 0.25);
}

static __global__ void in_global_memory(Totals *totals) {
    contribute(totals, THREAD);
}

static __global__ void in_shared_memory(Totals *result) {
    __shared__ Totals totals;
    if (!threadIdx.x) totals = *result;
    __syncthreads();
    contribute(&totals, threadIdx.x);
    for (int seen = 0, tried = -1; seen != tried;)
        seen = atomicCAS(&totals.swapped, tried = seen, seen + 3);
    __syncthreads();
    if (!threadIdx.x) *result = totals;
}

static Totals check_totals(void (*kernel)(Totals *), int blocks, int threads) {
    Totals start = {}, *totals = allocate<Totals>(1);
    start.all = -1;
    OK(cudaMemcpy(totals, &start, sizeof start, cudaMemcpyHostToDevice));
    kernel<<<blocks, threads>>>(totals);
    Totals found = fetch(totals);
    int count = blocks * threads, odd = 0;
    for (int t = 0; t < count; t++) odd ^= t * t;
    EQUAL(found.sum, count / 2 * (count - 1));
    EQUAL(found.difference, -found.sum);
    EQUAL(found.least, 101 - count);
    EQUAL(found.most, count - 101);
    EQUAL(found.most_unsigned, UINT32_MAX);
    EQUAL(found.all, -(1 << 20));
    EQUAL(found.any, (1 << 20) - 1);
    EQUAL(found.odd, odd);
    EQUAL(found.up, count % 100);
    EQUAL(found.down, (100 - count % 100) % 100);
    EQUAL(found.wide, (long long)count << 33);
    EQUAL(found.wide_most, (count - 1ll) << 40);
    EQUAL(found.single * 2, count);
    EQUAL(found.twofold * 4, count);
    return found;
}

CASE(atomics) {
    check_totals(in_global_memory, 160, 256);
    EQUAL(check_totals(in_shared_memory, 1, 250).swapped, 750);
}

CASE(shuffles) {
    unsigned size = warp_size();
    GIVES(WARP(shfl, t, 5), t / size * size + 5);
    GIVES(WARP(shfl, t, t * 7 % 8, 8), t / 8 * 8 + t * 7 % 8);
    GIVES(WARP(shfl_up, t, 3), t % size < 3 ? t : t - 3);
    GIVES(WARP(shfl_up, t, 3, 16), t % 16 < 3 ? t : t - 3);
    GIVES(WARP(shfl_down, t, 9), t % size + 9 >= size ? t : t + 9);
    GIVES(WARP(shfl_down, t, 1, 4), t % 4 == 3 ? t : t + 1);
    GIVES(WARP(shfl_xor, (double)t * (1ll << 40), 21), (t ^ 21) * (1ll << 40));
}

CASE(votes) {
    unsigned size = warp_size();
    GIVES(WARP(ballot, t % 4 == 1), 0x2222222222222222 >> (64 - size));
    GIVES(WARP(any, t == 70), t / size == 70 / size);
    GIVES(WARP(all, t != 70), t / size != 70 / size);
    GIVES(t % 2 ? BY_VENDOR(__activemask(), __ballot(1)) : 0,
          t % 2 * (0xaaaaaaaaaaaaaaaa >> (64 - size)));
    GIVES(__syncthreads_count(t % 3 == 0), 43);
    GIVES(__syncthreads_and(t != 200) + 2 * __syncthreads_or(t == 3), t < BLOCK_THREADS ? 3 : 0);
}

static __global__ void after_some_have_left(int *results, unsigned count) {
    __shared__ int values[128];
    if (threadIdx.x >= count) return;
    values[threadIdx.x] = threadIdx.x;
    __syncthreads();
    results[threadIdx.x] = values[count - 1 - threadIdx.x];
}

CASE(barrier_without_threads_that_have_left) {
    int *results = allocate<int>(128);
    after_some_have_left<<<1, 128>>>(results, 70);
    EQUAL(fetch(results), 69);
    EQUAL(fetch(results + 68), 1);
}

// The first warp waits for the last, and each block for the one before it.
static __global__ void relay(volatile int *totals) {
    __shared__ volatile int ready;
    if (!threadIdx.x) ready = 0;
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1) ready = blockIdx.x + 1;
    if (threadIdx.x) return;
    while (!ready) {
    }
    while (blockIdx.x && !totals[blockIdx.x - 1]) {
    }
    totals[blockIdx.x] = ready + (blockIdx.x ? totals[blockIdx.x - 1] : 0);
}

CASE(waiting_for_warps_and_earlier_blocks) {
    int *totals = allocate<int>(3000);
    relay<<<3000, 192>>>(totals);
    EQUAL(fetch(totals + 2999), 3000 * 3001 / 2);
}

static __global__ void meet(unsigned *arrivals, unsigned *tries) {
    if (threadIdx.x) return;
    atomicAdd(arrivals, 1);
    unsigned count = 1;
    while (atomicAdd(arrivals, 0) < gridDim.x) count++;
    tries[blockIdx.x] = count;
}

CASE(waiting_for_later_blocks) {
    unsigned *arrivals = allocate<unsigned>(1), *tries = allocate<unsigned>(8);
    meet<<<8, 64>>>(arrivals, tries);
    for (unsigned count : fetch_all(tries, 8)) EQUAL(count > 0, true);
}

static APART __device__ int look_at(volatile int *flag) {
    return *flag;
}

static APART __device__ bool may_try_again(int *tries) {
    return ++*tries < 5000;
}

// These look like spins that never end, but each counts its tries somewhere out of sight.
static __device__ int give_up_waiting(volatile int *flag, int *tries, int limit) {
    int count = 0;
    while (!look_at(flag) && count < limit) count++;
    while (!*flag && may_try_again(tries)) {
    }
    return count + *tries;
}

CASE(waiting_with_a_limit) {
    int *numbers = allocate<int>(THREADS + 1);
    GIVES(give_up_waiting(numbers + THREADS, numbers + t, 3000 + t), 8000 + t);
}

namespace groups = cooperative_groups;

static __device__ int sum_over_tile(int value) {
    auto tile = groups::tiled_partition<8>(groups::this_thread_block());
    for (int step = 4; step; step /= 2) value += tile.shfl_xor(value, step);
    tile.sync();
    return value * 10 + (int)tile.thread_rank();
}

static __global__ void rotate_across_grid(int *values) {
    groups::grid_group grid = groups::this_grid();
    for (int round = 0; round < 3; round++) {
        int next = values[(grid.thread_rank() + 100) % grid.size()];
        grid.sync();
        values[grid.thread_rank()] = round ? next : (int)grid.thread_rank();
        grid.sync();
    }
}

CASE(groups_of_threads) {
    GIVES(sum_over_tile(t), (t / 8 * 64 + 28) * 10 + t % 8);
    int *values = allocate<int>(6 * 96);
    void *arguments[] = {&values};
    OK(cudaLaunchCooperativeKernel((void *)rotate_across_grid, 6, 96, arguments, 0, 0));
    std::vector<int> found = fetch_all(values, 6 * 96);
    for (int t = 0; t < 6 * 96; t++) EQUAL(found[t], (t + 200) % (6 * 96));
}
