// Kernels that reach memory in every way that the probes must follow. It prints their checksums.
#include <cstdio>
#include <cstring>

#include <cuda_runtime.h>

constexpr int COUNT = 4096;

struct Triple {
    int x, y, z;
};

struct Lookup {
    int steps[8];
};

__device__ int tally[64];

__global__ void atomics(int *data) {
    __shared__ int bins[64];
    if (threadIdx.x < 64) bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[threadIdx.x % 7 * 8], 1);
    atomicMax(&bins[threadIdx.x / 4 * 2 % 64], 3 * COUNT);
    __syncthreads();
    atomicAdd(&tally[threadIdx.x % 64], 1);
    atomicCAS(&data[threadIdx.x * 3 + blockIdx.x * 1024], -1, 0);
}

__global__ void copies(int *data, int bytes) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    Triple *triples = (Triple *)data;
    triples[at + 600] = triples[at];
    __builtin_memcpy(data + 3000 + at * 2, (char *)data + at * 3, bytes);
    __builtin_memset((char *)(data + 3700) + at * 5, 1, 5);
}

// A pointer that leads into three spaces in one request.
__noinline__ __device__ int fetch(const int *pointer) {
    return *pointer;
}

__global__ void generic(int *data, int choice) {
    __shared__ int tile[512];
    int own[16];
    for (int at = 0; at < 16; at++) own[at] = at * choice;
    for (int at = threadIdx.x; at < 512; at += blockDim.x) tile[at] = at;
    __syncthreads();
    int lane = threadIdx.x;
    const int *pointer = lane % choice == 0   ? &tile[lane * 4 % 512]
                         : lane % choice == 1 ? &own[lane % 16]
                                              : &data[2048 + lane * 5];
    data[blockIdx.x * blockDim.x + lane] = fetch(pointer);
}

__noinline__ __device__ int descend(const int *data, int depth) {
    return depth ? data[depth * 37] ^ descend(data + 1, depth - 1) * 3 : 0;
}

__noinline__ __device__ int near(const int *data) {
    return data[threadIdx.x];
}

__noinline__ __device__ int far(const int *data) {
    return data[threadIdx.x * 9];
}

__device__ int (*ways[2])(const int *) = {near, far};

__global__ void calls(int *data) {
    int value = descend(data + 1024, threadIdx.x % 4) + ways[threadIdx.x % 3 % 2](data + 2048);
    data[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

// More requests than one register holds, by lanes that leave at different times.
template <typename Value> __global__ void loops(Value *data, Lookup lookup, int rounds) {
    __shared__ Value tile[256];
    for (int at = threadIdx.x; at < 256; at += blockDim.x) tile[at] = (Value)at;
    __syncthreads();
    Value sum = 0;
    for (int round = 0; round < rounds + threadIdx.x % 5; round++) {
        if ((threadIdx.x + round) % 3) sum += data[512 + (threadIdx.x * round + 7) % 1024];
        sum += tile[(threadIdx.x * lookup.steps[round % 8]) % 256];
    }
    data[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

static __global__ void unrolled(int *data) {
    const int *row = data + 1024 + threadIdx.x * 2;
    data[blockIdx.x * blockDim.x + threadIdx.x] =
        row[0] + row[64] + row[131] + row[195] + data[2000 + blockIdx.x];
}

#ifdef __NVPTX__
__device__ int through_ptx(int *data, int *tile) {
    unsigned target = (unsigned)__cvta_generic_to_shared(tile + threadIdx.x * 4), row;
    int2 pair;
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(target),
                 "l"(data + threadIdx.x * 6), "r"(threadIdx.x % 2 * 8));
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(row) : "r"(target));
    asm volatile("ld.global.cs.v2.s32 {%0, %1}, [%2+8];"
                 : "=r"(pair.x), "=r"(pair.y)
                 : "l"(data + threadIdx.x * 2));
    return pair.x + __ldg(data + threadIdx.x * 7) + __ldcg(data + threadIdx.x * 3) + (int)(row & 0);
}
#endif

__global__ void assembly(int *data) {
#ifdef __NVPTX__
    __shared__ __align__(16) int tile[256];
    data[threadIdx.x] = through_ptx(data + 1024, tile);
#else
    data[threadIdx.x] = 1;
#endif
}

static int *data, host[COUNT];

static void finish(const char *name) {
    unsigned sum = cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost);
    for (int at = 0; at < COUNT; at++) sum = sum * 31 + host[at], host[at] = at;
    printf("%s %u %d\n", name, sum, cudaGetLastError());
    (void)cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
}

int main() {
    if (cudaMalloc(&data, sizeof host) || cudaMemset(data, 0, sizeof host)) return 1;
    finish("start");
    Lookup lookup = {{0, 1, 2, 3, 8, 32, 33, 255}};
#define RUN(kernel, grid, block, ...) kernel<<<grid, block>>>(__VA_ARGS__), finish(#kernel)
    RUN(atomics, 3, 200, data);
    RUN(copies, 2, 100, data, 7);
    RUN(generic, 3, 96, data, 3);
    RUN(calls, 2, 128, data);
    RUN(loops<char>, 2, 100, (char *)data, lookup, 70);
    RUN(loops<short>, 2, 100, (short *)data, lookup, 9);
    RUN(loops<long>, 2, 100, (long *)data, lookup, 9);
    RUN(unrolled, dim3(4, 3, 2), 96, data);
    RUN(assembly, 1, 64, data);
}
