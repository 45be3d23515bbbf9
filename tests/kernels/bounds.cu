// A kernel for each verdict, with a known number of operations.
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <mma.h>

__global__ void stream(const float4 *in, float4 *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 v = in[i];
    out[i] = make_float4(v.x + v.y, v.y, v.z, v.w);
}

template <class Real> __global__ void multiply_add(Real *out, Real a) {
    Real x = threadIdx.x, y = blockIdx.x;
#pragma unroll 128
    for (int step = 0; step < 4096; step++) x = x * a + a, y = y * a + a;
    out[blockIdx.x * blockDim.x + threadIdx.x] = x + y;
}

__global__ void tensor(const half *in, float *out) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    load_matrix_sync(a, in, 16);
    load_matrix_sync(b, in, 16);
    fill_fragment(c, 0);
    for (int step = 0; step < 1024; step++) mma_sync(c, a, b, c);
    store_matrix_sync(out + blockIdx.x * 256, c, 16, mem_row_major);
}

__global__ void chase(int *next) {
    int at = 0;
    for (int step = 0; step < 2048; step++) at = next[at + step * 64];
    next[0] = at;
}

__global__ void tiny(float *out) {
    out[threadIdx.x] = 1;
}

int main() {
    char *in, *out;
    cudaMalloc(&in, 1 << 29);
    cudaMalloc(&out, 1 << 29);
    cudaMemset(in, 0, 1 << 29);
    for (int round = 0; round < 8; round++) {
        stream<<<1 << 17, 256>>>((float4 *)in, (float4 *)out);
        multiply_add<<<4096, 256>>>((float *)out, 0.5f);
        multiply_add<<<4096, 256>>>((double *)out, 0.5);
        tensor<<<4096, 256>>>((half *)in, (float *)out);
        chase<<<1, 1>>>((int *)in);
        tiny<<<1, 32>>>((float *)out);
    }
    return cudaDeviceSynchronize();
}
