// These programs are plain CUDA, so that a GPU can vouch for what they expect; the tests also
// rename them to HIP. Most run one function on the device and on the host, and compare.
#pragma once
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "check.h"

#define BOTH __host__ __device__
#define APART __attribute__((noinline))
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

// The whole warp's version of an operation, in either vendor's spelling.
#ifdef __HIP__
#define WARP(name, ...) __##name(__VA_ARGS__)
#else
#define WARP(name, ...) __##name##_sync(0xffffffffu, __VA_ARGS__)
#endif

static inline int warp_size() {
    cudaDeviceProp properties;
    OK(cudaGetDeviceProperties(&properties, 0));
    return properties.warpSize;
}

// Well-mixed bits, the same on both sides.
static inline BOTH uint64_t noise(uint64_t index, uint64_t stream = 0) {
    uint64_t bits = (index * 64 + stream + 1) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9u;
    return bits ^ bits >> 29;
}

static inline BOTH double between(double low, double high, uint64_t index, uint64_t stream = 0) {
    return low + (high - low) * (double)(noise(index, stream) >> 44) / (1 << 20);
}

template <class To, class From> BOTH To bits_as(From from) {
    To to{};
    __builtin_memcpy((void *)&to, &from, sizeof from < sizeof to ? sizeof from : sizeof to);
    return to;
}

template <class T> std::vector<T> fetch_all(const T *values, size_t count) {
    std::vector<T> copy(count);
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(copy.data(), values, count * sizeof(T), cudaMemcpyDeviceToHost));
    return copy;
}

template <class T, class Function> __global__ void tabulate(T *results, Function function) {
    results[THREAD] = function(THREAD);
}

enum { BLOCKS = 2, BLOCK_THREADS = 128, THREADS = BLOCKS * BLOCK_THREADS };

template <class T, class Function> std::vector<T> on_device(Function function) {
    T *results = allocate<T>(THREADS);
    tabulate<<<BLOCKS, BLOCK_THREADS>>>(results, function);
    return fetch_all(results, THREADS);
}

template <class Function, class Model>
void check_threads(Function function, Model model, long long error, int line) {
    std::vector<long long> found = on_device<long long>(function);
    for (unsigned thread = 0; thread < THREADS; thread++) {
        __int128 distance = (__int128)found[thread] - (long long)model(thread);
        if (distance >= -error && distance <= error) continue;
        printf("thread %u, ", thread);
        return check_equal(found[thread], (long long)model(thread), "the result", line);
    }
}

// In each, `t` is the thread's number.
#define GIVES_WITHIN(error, on_the_device, on_the_host)                                            \
    check_threads([=] __device__(unsigned t) -> long long { return on_the_device; },               \
                  [=](unsigned t) { return on_the_host; }, error, __LINE__)
#define GIVES(on_the_device, on_the_host) GIVES_WITHIN(0, (on_the_device), (on_the_host))
#define AGREES(...) GIVES((__VA_ARGS__), (__VA_ARGS__))
