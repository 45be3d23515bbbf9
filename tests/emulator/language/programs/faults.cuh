// Each case faults on the line that is marked with its name, and the test reads the message.
#include <assert.h>

#include "common.h"

#define FAULT(name, blocks, threads, ...)                                                          \
    static __global__ void name##_kernel(int *numbers, int zero);                                  \
    CASE(name) {                                                                                   \
        int *numbers = allocate<int>(1000);                                                        \
        __VA_ARGS__;                                                                               \
        name##_kernel<<<blocks, threads, 40>>>(numbers, 0);                                        \
        EQUAL(cudaDeviceSynchronize() != cudaSuccess, true);                                       \
    }                                                                                              \
    static __global__ void name##_kernel(int *numbers, int zero)

FAULT(past_the_end, 5000, 96, ) {
    numbers[THREAD] = zero; // past_the_end
}

FAULT(before_the_start, 1, dim3(4, 4, 4), ) {
    numbers[5] = numbers[zero - (int)(threadIdx.z * threadIdx.y)]; // before_the_start
}

FAULT(after_free, 1, 1, OK(cudaFree(numbers))) {
    atomicAdd(numbers + 3, zero + 1); // after_free
}

FAULT(null_pointer, 1, 1, numbers = nullptr) {
    numbers[2] = zero; // null_pointer
}

FAULT(host_memory, 1, 1, numbers = new int[4]) {
    numbers[2] = zero; // host_memory
}

FAULT(misaligned, 1, 32, ) {
    ((double *)(numbers + threadIdx.x * 3))[zero] = 1; // misaligned
}

FAULT(outside_a_shared_array, 2, 64, ) {
    __shared__ int first[63], second[64];
    second[threadIdx.x] = zero;
    first[threadIdx.x + zero] = 1; // outside_a_shared_array
    __syncthreads();
    numbers[threadIdx.x] = first[zero] + second[zero];
}

FAULT(outside_dynamic_shared_memory, 1, 32, ) {
    extern __shared__ int dynamic[];
    numbers[threadIdx.x] = dynamic[threadIdx.x + zero]; // outside_dynamic_shared_memory
}

FAULT(outside_local_memory, 1, 32, ) {
    volatile int own[100];
    own[zero + 5000] = 1; // outside_local_memory
    *numbers = own[zero];
}

static APART __device__ int sink(int *numbers, int depth) {
    return depth < 0 ? 0 : numbers[sink(numbers, depth + 1)]; // endless_recursion
}

FAULT(endless_recursion, 1, 32, ) {
    *numbers = sink(numbers, zero);
}

FAULT(wild_call, 1, 32, ) {
    ((void (*)(int))numbers)(zero); // wild_call
}

FAULT(failed_assertion, 3, 64, ) {
    assert(numbers[0] + THREAD != 135); // failed_assertion
}

FAULT(endless_spin, 2, 64, ) {
    while (((volatile int *)numbers)[zero] == 0) continue; // endless_spin
}

FAULT(unknown_assembly, 1, 64, ) {
    if (threadIdx.x == 33 + zero) asm volatile("wobble.b32 7;"); // unknown_assembly
}

#ifdef __HIP__
FAULT(lock_within_a_wave, 1, 64, ) {
    while (atomicCAS(numbers, zero, 1)) continue; // lock_within_a_wave
    atomicExch(numbers, 0);
}
#else
FAULT(barrier_of_too_many, 1, 64, ) {
    asm volatile("bar.sync 1, 96;"); // barrier_of_too_many
}

FAULT(warp_barrier_against_block_barrier, 1, 32, ) {
    if (threadIdx.x < 8) __syncwarp(); // warp_barrier_against_block_barrier
    __syncthreads();
}

FAULT(shuffles_of_two_kinds, 1, 32, ) {
    int lane = threadIdx.x;
    if (lane < 8)
        numbers[lane] = __shfl_xor_sync(~0u, lane, 1); // shuffles_of_two_kinds
    else
        numbers[lane] = __shfl_sync(~0u, lane, zero);
}

FAULT(vote_against_warp_barrier, 1, 32, ) {
    if (threadIdx.x < 8)
        *numbers = __any_sync(~0u, zero); // vote_against_warp_barrier
    else
        __syncwarp();
}

FAULT(votes_with_two_masks, 1, 32, ) {
    if (threadIdx.x < 8)
        atomicOr(numbers, __ballot_sync(0xffff, zero)); // votes_with_two_masks
    else
        numbers[1] = __ballot_sync(~0u, 1);
}
#endif
