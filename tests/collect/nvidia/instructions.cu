// One launch for each kind of memory instruction. The tests find lines by the marks at their ends.
#include <cooperative_groups.h>
#include <cstdint>
#include <cstdio>
#include <cuda.h>
#include <cuda_pipeline.h>

__device__ uint32_t shared_address(const void *pointer) {
    return __cvta_generic_to_shared(pointer);
}

extern "C" {

__global__ void atomics(int *data) {
    __shared__ int bins[1024];
    atomicAdd(&data[threadIdx.x * 8], 1);                           // global reduction
    int old = atomicMax(&bins[threadIdx.x * 32], (int)threadIdx.x); // shared atomic
    atomicAdd(&bins[threadIdx.x / 16 * 32], 1);                     // shared increment
    if (atomicCAS(&data[threadIdx.x], old, 1) == 12345) __trap();   // global swap
}

__global__ void local_array(int *data, int step) {
    int own[64];
#pragma unroll 1
    for (int at = 0; at < 64; at++) own[at] = at * step; // local store
    data[threadIdx.x] = own[threadIdx.x * step];         // local load
}

__device__ __noinline__ int fetch(const int *from, int at) {
    return from[at]; // generic load
}

__global__ void generic_pointers(int *data, int use_shared) {
    __shared__ int table[1024];
    table[threadIdx.x] = 1;
    __syncwarp();
    data[threadIdx.x] = fetch(use_shared ? table : data + 1024, threadIdx.x * 2);
}

// Each third of the warp reads from another space, with one instruction.
__global__ void mixed_pointers(int *data, int step) {
    __shared__ int table[1024];
    int own[100];
#pragma unroll 1
    for (int at = 0; at < 100; at++) own[at] = at * step;
    table[threadIdx.x] = 1;
    __syncwarp();
    const int *from = threadIdx.x < 8 ? table : threadIdx.x < 16 ? own : data + 2048;
    if (fetch(from, threadIdx.x) != (threadIdx.x < 8 ? 1 : threadIdx.x < 16 ? threadIdx.x : 0))
        __trap();
}

__global__ void __cluster_dims__(2) cluster(int *) {
    __shared__ int table[32];
    auto group = cooperative_groups::this_cluster();
    table[threadIdx.x] = blockIdx.x;
    group.sync();
    if (group.map_shared_rank(table, blockIdx.x ^ 1)[threadIdx.x] != (blockIdx.x ^ 1)) __trap();
    group.sync();
}

__global__ void asynchronous_copy(int4 *data) {
    __shared__ int4 tile[64];
    __pipeline_memcpy_async(&tile[threadIdx.x * 2], &data[threadIdx.x], 16); // asynchronous copy
    __pipeline_commit();
    __pipeline_wait_prior(0);
    data[64 + threadIdx.x] = tile[threadIdx.x * 2];
}

__global__ void matrix_load(uint4 *data) {
    __shared__ uint4 rows[256];
    rows[threadIdx.x] = data[threadIdx.x];
    __syncwarp();
    uint4 v;
    uint32_t at = shared_address(&rows[threadIdx.x * 8]);
#define LOAD_FOUR "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
    asm volatile(LOAD_FOUR : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "r"(at)); // matrix load
    data[threadIdx.x] = v;
}

#define START_BARRIER                                                                              \
    "mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"                                         \
    "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 1024;"
#define AWAIT_BARRIER                                                                              \
    "{.reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra "      \
    "again;}"
#define COPY_IN "shared::cluster.global.mbarrier::complete_tx::bytes"

__global__ void bulk_copy(int *data) {
    __shared__ __align__(128) int tile[256];
    __shared__ uint64_t barrier;
    asm volatile(START_BARRIER "cp.async.bulk." COPY_IN " [%1], [%2], 1024, [%0];" AWAIT_BARRIER
                               "cp.async.bulk.global.shared::cta.bulk_group [%2+2048], [%1], 512;"
                               "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"r"(
                                   shared_address(&barrier)),
                 "r"(shared_address(tile)), "l"(data)
                 : "memory");
}

__global__ void tensor_copy(const __grid_constant__ CUtensorMap map, int *data) {
    __shared__ __align__(128) int tile[256];
    __shared__ uint64_t barrier;
    asm volatile(START_BARRIER
                 "cp.async.bulk.tensor.1d." COPY_IN
                 " [%1], [%2, {%3}], [%0];" AWAIT_BARRIER ::"r"(shared_address(&barrier)),
                 "r"(shared_address(tile)), "l"(&map), "r"(0)
                 : "memory");
    data[1024] = tile[5];
}

__global__ void printing(const int *data) {
    printf("printed %d\n", data[4000]); // printed load
}
}

static CUtensorMap map_of(int *data) {
    decltype(&cuTensorMapEncodeTiled) encode;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, 0);
    CUtensorMap map;
    cuuint64_t size = 1024, no_stride = 0;
    cuuint32_t box = 256, step = 1;
    encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 1, data, &size, &no_stride, &box, &step,
           CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
           CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return map;
}

int main() {
    int *data;
    cudaMalloc(&data, 16384);
    cudaMemset(data, 0, 16384);
    atomics<<<1, 32>>>(data);
    local_array<<<1, 32>>>(data, 1);
    generic_pointers<<<1, 32>>>(data, 0);
    generic_pointers<<<1, 32>>>(data, 1);
    mixed_pointers<<<1, 32>>>(data, 1);
    cluster<<<2, 32>>>(data);
    asynchronous_copy<<<1, 32>>>((int4 *)data);
    matrix_load<<<1, 32>>>((uint4 *)data);
    bulk_copy<<<1, 1>>>(data);
    tensor_copy<<<1, 1>>>(map_of(data), data);
    printing<<<1, 1>>>(data);
    return cudaDeviceSynchronize() != cudaSuccess;
}
