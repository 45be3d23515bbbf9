// Kernels whose counts are easy to work out by hand. Usage: patterns PATTERN [COUNT]
// Tests find lines by the words in their comments.
#include <cstdlib>
#include <cstring>

// Thread block number n, counted with x fastest, copies elements 64 n to 64 n + 63.
__global__ void copy(const float *in, float *out) {
    int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    int at = block * 64 + threadIdx.x;
    float value = in[at]; // the load
    out[at] = value;      // the store
}

__global__ void branch(const float *in, volatile float *out) {
    float value = in[threadIdx.x]; // before the branch
    if (threadIdx.x % 4 == 0) {
        for (int at = 0; at < 8; at++) out[at * 128 + threadIdx.x] = value * at; // in the branch
    }
}

__global__ void accumulate(const float *in, volatile float *out, int count) {
#pragma unroll 1
    for (int at = 0; at < count; at++) out[threadIdx.x] += in[at * 64 + threadIdx.x]; // the sum
}

// Each thread block reads the same 2,048 elements.
__global__ void reread(const float *in, float *out) {
    float sum = 0;
    for (int at = threadIdx.x; at < 2048; at += blockDim.x) sum += in[at];
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

// Three thread blocks in four add to the first 64 elements.
__global__ void crowd(float *out) {
    atomicAdd(&out[(blockIdx.x % 4 ? 0 : blockIdx.x * 64) + threadIdx.x], 1.0f);
}

// Neighbouring thread blocks write 16 elements twice.
__global__ void overlap(float *out) {
    out[blockIdx.x * 48 + threadIdx.x] = 1; // the overlap
}

int main(int argc, char **argv) {
    auto is = [=](const char *pattern) { return argc > 1 && strcmp(argv[1], pattern) == 0; };
    int count = argc > 2 ? atoi(argv[2]) : 1;
    float *in, *out;
    cudaMalloc(&in, 10000);
    cudaMalloc(&out, 1 << 16);
    cudaMemset(in, 0, 10000);
    if (is("copy"))
        for (int at = 0; at < count; at++) copy<<<dim3(4, 3, 2), 64>>>(in, out);
    if (is("growing"))
        for (int blocks = 1; blocks <= count; blocks++) copy<<<blocks, 64>>>(in, out);
    if (is("short")) copy<<<1, count>>>(in, out);
    if (is("branch")) branch<<<1, 128>>>(in, out);
    if (is("accumulate")) accumulate<<<1, 64>>>(in, out, count);
    if (is("pinned")) cudaMallocHost(&in, 8192);
    if (is("reread") || is("pinned")) reread<<<count, 64>>>(in, out);
    if (is("crowd")) crowd<<<256, 64>>>(out);
    if (is("overlap")) overlap<<<count, 64>>>(out);
    return cudaDeviceSynchronize() != cudaSuccess;
}
