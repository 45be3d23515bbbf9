// What the programs of these tests share. They are CUDA, and HIP too.
#pragma once
#ifdef __HIP__
#include <hip/hip_runtime.h>

#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#define GPU(name) hip##name
#define TRAP __builtin_trap
using bfloat16 = __hip_bfloat16;
#else
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define GPU(name) cuda##name
#define TRAP __trap
using bfloat16 = __nv_bfloat16;
#endif

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

inline const char *wanted; // the variant's name, from the command line

inline bool is(const char *name) {
    return strcmp(wanted, name) == 0;
}

// In [0, 1), and the same on every machine.
inline float noise(unsigned at, unsigned salt = 0) {
    unsigned bits = (at + 7919 * salt + 1) * 2654435761u;
    bits = (bits ^ bits >> 15) * 2246822519u;
    return (float)((bits ^ bits >> 13) >> 8) / (1 << 24);
}

template <typename Type, typename Make> void fill(Type *array, int count, Make make) {
    std::vector<Type> values(count);
    for (int at = 0; at < count; at++) values[at] = make(at);
    (void)GPU(Memcpy)(array, values.data(), count * sizeof(Type), GPU(MemcpyHostToDevice));
}

template <typename Type, typename Make> Type *array_of(int count, Make make) {
    Type *array;
    if (GPU(Malloc)(&array, count * sizeof(Type))) exit(9);
    fill(array, count, make);
    return array;
}

template <typename Type> Type *zeros(int count) {
    return array_of<Type>(count, [](int) { return Type{}; });
}

inline float *noisy(int count, unsigned salt, float low = 0) {
    return array_of<float>(count, [=](int at) { return low + noise(at, salt) * (1 - low); });
}

#define AT (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define BLOCKS(count, threads) (((count) + (threads) - 1) / (threads)), (threads)
