// These programs check the runtime's API from inside. They are plain CUDA, so that a GPU can vouch
// for what they expect; the tests also rename them to HIP.
#pragma once
#include <cuda_runtime.h>
#include <stdio.h>

#include <vector>

#ifdef __HIP__
#define BY_VENDOR(nvidia, amd) amd
#else
#define BY_VENDOR(nvidia, amd) nvidia
#endif

struct Case {
    const char *name;
    void (*run)();
    Case *next;
    Case(const char *name, void (*run)());
};

#define CASE(name)                                                                                 \
    static void name();                                                                            \
    static Case name##_case(#name, name);                                                          \
    static void name()

void check_equal(long long found, long long expected, const char *what, int line);
#define EQUAL(found, expected)                                                                     \
    check_equal((long long)(found), (long long)(expected), #found, __LINE__)
#define OK(call) EQUAL(call, cudaSuccess)
// The call must fail so, and leave that as the last error.
#define FAILS(call, error) (EQUAL(call, error), EQUAL(cudaGetLastError(), error))
#define LAUNCH_FAILS(error, ...) (__VA_ARGS__, EQUAL(cudaGetLastError(), error))

template <class T> T *allocate(size_t count) {
    T *memory = nullptr;
    OK(cudaMalloc(&memory, count * sizeof(T)));
    OK(cudaMemset(memory, 0, count * sizeof(T)));
    OK(cudaDeviceSynchronize());
    return memory;
}

template <class T> T fetch(const T *address) {
    T value{};
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

// Appends a decimal digit, so that the result shows the order of the launches.
static __global__ void append(int *number, int digit) {
    *number = *number * 10 + digit;
}
