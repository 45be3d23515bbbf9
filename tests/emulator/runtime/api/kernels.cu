#include <string.h>

#include <thread>

#include "check.h"

struct Mixed {
    char letter;
    double real;
    short small[3];
};

__global__ void take_all(double *sum, char letter, Mixed mixed, bool flag, float4 four) {
    *sum = letter + mixed.letter + mixed.real + mixed.small[2] + flag + four.w;
}

__global__ void use_shared(int *out, int last) {
    extern __shared__ int dynamic[];
    __shared__ int fixed[256];
    dynamic[last] = 5;
    fixed[threadIdx.x] = 6;
    __syncthreads();
    *out = dynamic[last] * fixed[last % blockDim.x];
}

__global__ __launch_bounds__(128) void bounded() {}

template <int digit> __global__ void append_fixed(int *number) {
    *number = *number * 10 + digit;
}

__global__ void store_at(char *bytes) {
    *(volatile int *)bytes = 1;
}

__global__ void trap() {
    BY_VENDOR(__trap, __builtin_trap)();
}

CASE(arguments) {
    double *sum = allocate<double>(1);
    take_all<<<1, 1>>>(sum, 1, {2, 4, {0, 0, 8}}, true, make_float4(0, 0, 0, 16));
    EQUAL(fetch(sum), 32);

    int *number = allocate<int>(1), digit = 3;
    void *parameters[] = {&number, &digit};
    append_fixed<1><<<1, 1>>>(number);
    append_fixed<2><<<1, 1>>>((append<<<1, 1>>>(number, 9), number));
    OK(cudaLaunchKernel((const void *)append, 1, 1, parameters, 0, nullptr));
    EQUAL(fetch(number), 1923);
}

CASE(invalid_launches) {
#if defined(__HIP__) || CUDART_VERSION < 13000
    const cudaError_t invalid = cudaErrorInvalidConfiguration;
    const cudaError_t no_kernel = cudaErrorInvalidDeviceFunction;
#else
    const cudaError_t invalid = cudaErrorInvalidValue, no_kernel = cudaErrorInvalidResourceHandle;
#endif
    int *number = allocate<int>(1);
    LAUNCH_FAILS(invalid, append<<<0, 1>>>(number, 1));
    LAUNCH_FAILS(invalid, append<<<1, 1025>>>(number, 1));
    LAUNCH_FAILS(invalid, append<<<1, dim3(32, 32, 2)>>>(number, 1));
    LAUNCH_FAILS(invalid, bounded<<<1, 256>>>());
    LAUNCH_FAILS(cudaErrorInvalidValue, append<<<1, 1, 1 << 20>>>(number, 1));
    FAILS(cudaLaunchKernel((const void *)strlen, 1, 1, nullptr, 0, nullptr), no_kernel);
    int digit = 1;
    void *parameters[] = {&number, &digit};
    FAILS(cudaLaunchCooperativeKernel((const void *)append, 100000, 1, parameters, 0, nullptr),
          cudaErrorCooperativeLaunchTooLarge);
    OK(cudaLaunchCooperativeKernel((const void *)append, 1, 1, parameters, 0, nullptr));
    EQUAL(fetch(number), 1);
}

CASE(shared_memory) {
    int *out = allocate<int>(1);
    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, (const void *)use_shared));
    EQUAL(attributes.sharedSizeBytes, 1024);
    EQUAL(attributes.maxDynamicSharedSizeBytes, BY_VENDOR(47, 63) * 1024);
    OK(cudaFuncGetAttributes(&attributes, (const void *)bounded));
    EQUAL(attributes.maxThreadsPerBlock, 128);
#ifndef __HIP__
    LAUNCH_FAILS(cudaErrorInvalidValue, use_shared<<<1, 32, 60000>>>(out, 14999));
#endif
    const cudaFuncAttribute most = cudaFuncAttributeMaxDynamicSharedMemorySize;
    FAILS(cudaFuncSetAttribute((const void *)use_shared, most, 1 << 20), cudaErrorInvalidValue);
    OK(cudaFuncSetAttribute((const void *)use_shared, most, 60000));
    use_shared<<<1, 32, 60000>>>(out, 14999);
    EQUAL(fetch(out), 30);
}

// These hold for sm_90 and gfx942.
CASE(occupancy) {
    const struct {
        int threads, shared_bytes, blocks;
    } rows[] = {
        {32, 0, 32},
        {256, 0, 8},
        {1024, 0, 2},
        {97, 0, 16},
        {64, 20000, BY_VENDOR(10, 3)},
        {64, 40000, BY_VENDOR(5, 1)},
    };
    for (auto row : rows) {
        int blocks;
        OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, use_shared, row.threads,
                                                         row.shared_bytes));
        EQUAL(blocks, row.blocks);
    }
    int grid, block, multiprocessors;
    OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, bounded));
    EQUAL(block, 128);
    EQUAL(grid, 16 * multiprocessors);
}

CASE(properties) {
    cudaDeviceProp it;
    int count, value;
    OK(cudaGetDeviceCount(&count));
    OK(cudaGetDeviceProperties(&it, 0));
    EQUAL(it.major * 10 + it.minor, BY_VENDOR(90, 94));
    EQUAL(it.warpSize, BY_VENDOR(32, 64));
    EQUAL(it.multiProcessorCount, BY_VENDOR(132, 304));
    EQUAL(it.sharedMemPerBlock, BY_VENDOR(49152, 65536));
    EQUAL(it.maxThreadsPerMultiProcessor, 2048);
    EQUAL(it.maxThreadsDim[2], BY_VENDOR(64, 1024));
#ifndef __HIP__
    EQUAL(it.sharedMemPerBlockOptin, 232448);
    EQUAL(it.sharedMemPerMultiprocessor, 233472);
    EQUAL(it.reservedSharedMemPerBlock, 1024);
#endif
    OK(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
    EQUAL(value, it.warpSize);
    FAILS(cudaSetDevice(count), cudaErrorInvalidDevice);
    FAILS(cudaGetDeviceProperties(&it, -1), cudaErrorInvalidDevice);
}

CASE(last_error) {
    EQUAL(cudaSetDevice(99), cudaErrorInvalidDevice);
    OK(cudaDeviceSynchronize());
    std::thread([] { OK(cudaGetLastError()); }).join();
    EQUAL(cudaPeekAtLastError(), cudaErrorInvalidDevice);
    EQUAL(cudaGetLastError(), cudaErrorInvalidDevice);
    OK(cudaGetLastError());
    EQUAL(strcmp(cudaGetErrorName(cudaErrorInvalidDevice), "cudaErrorInvalidDevice"), 0);
    EQUAL(strcmp(cudaGetErrorName(cudaErrorNotReady), "cudaErrorNotReady"), 0);
    EQUAL(strcmp(cudaGetErrorString(cudaErrorInvalidValue), "invalid argument"), 0);
}

CASE(functions_by_name) {
    void *function = nullptr;
    int count = 0;
#ifdef __HIP__
    OK(hipGetProcAddress("hipGetDeviceProperties", &function, HIP_VERSION, 0, nullptr));
    EQUAL(function, (void *)hipGetDeviceProperties);
    hipDriverProcAddressQueryResult result;
    FAILS(hipGetProcAddress("malloc", &function, HIP_VERSION, 0, &result), hipErrorInvalidValue);
    EQUAL(result, HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    OK(hipGetProcAddress("hipGetDeviceCount", &function, HIP_VERSION, 0, nullptr));
#else
    OK(cudaGetDriverEntryPointByVersion("cuDeviceGetCount", &function, 12000, 0, nullptr));
#endif
    OK(cudaFree(nullptr));
    OK(((int (*)(int *))function)(&count));
    EQUAL(count > 0, true);
}

static void expect_spoilt(cudaError_t error) {
    void *memory;
    int count;
    EQUAL(cudaDeviceSynchronize(), error);
    EQUAL(cudaGetLastError(), error);
    OK(cudaGetLastError());
    EQUAL(cudaMalloc(&memory, 4), error);
    OK(cudaGetDeviceCount(&count));
}

CASE(fault_on_address) {
    store_at<<<1, 1>>>(nullptr);
    expect_spoilt(cudaErrorIllegalAddress);
}

CASE(fault_on_alignment) {
    store_at<<<1, 1>>>(allocate<char>(16) + 1);
    expect_spoilt(BY_VENDOR(cudaErrorMisalignedAddress, cudaErrorIllegalAddress));
}

CASE(fault_on_trap) {
    trap<<<1, 1>>>();
    expect_spoilt(cudaErrorLaunchFailure);
}

CASE(host_threads) {
    int results[4];
    std::vector<std::thread> threads;
    for (int &result : results)
        threads.emplace_back([&result, digit = (int)(&result - results) + 1] {
            int *number = allocate<int>(1);
            for (int launch = 0; launch < 8; launch++)
                append<<<1, 1, 0, cudaStreamPerThread>>>(number, digit);
            result = fetch(number);
            OK(cudaFree(number));
        });
    for (std::thread &thread : threads) thread.join();
    for (int at = 0; at < 4; at++) EQUAL(results[at], 11111111 * (at + 1));
}
