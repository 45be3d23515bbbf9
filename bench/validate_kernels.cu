// Kernels for the benchmarks of `validate`. Usage: validate_kernels KIND SIZE EXTRA_PERCENT
// The extra work changes no result, so the variant without it is that much faster.
#include <cstdlib>
#include <cstring>

__global__ void prepare(float *data, size_t count) {
    for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count;
         at += gridDim.x * blockDim.x)
        data[at] = (float)(at * 2654435761u % 1000003) / 1000003;
}

// The extra blocks read and write the same bytes again, long after the cache has lost them.
__global__ void tested_stream(const float4 *in, float4 *out, size_t count) {
    size_t at = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count) at -= count;
    float4 value = in[at];
    out[at] = make_float4(2 * value.x, 2 * value.y, 2 * value.z, 2 * value.w);
}

// It converges long before it ends.
__global__ void tested_compute(const float *in, float *out, int steps) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    float value = 0, target = in[at];
    for (int step = 0; step < steps; step++) value = 0.5f * value + target;
    out[at] = value;
}

// Its output is large, and different everywhere. With any extra it rounds otherwise.
__global__ void tested_fill(float4 *out, size_t count, float scale) {
    for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < count;
         at += gridDim.x * blockDim.x) {
        float value = (float)(at * 2654435761u % 1000003 + 1) * scale;
        out[at] = make_float4(value, value + 1, value + 2, value + 3);
    }
}

int main(int count, char **words) {
    if (count != 4) return 2;
    size_t size = strtoull(words[2], nullptr, 10), extra = strtoull(words[3], nullptr, 10);
    bool streams = strcmp(words[1], "stream") == 0, fills = strcmp(words[1], "fill") == 0;
    size_t floats = streams || fills ? size << 8 : 1 << 18; // SIZE is in KiB, or else in steps
    float *in = nullptr, *out;
    if (cudaMalloc(&out, 4 * floats) || (!fills && cudaMalloc(&in, 4 * floats))) return 1;
    if (!fills) prepare<<<256, 256>>>(in, floats);
    if (fills)
        tested_fill<<<1024, 256>>>((float4 *)out, floats / 4, extra ? 0.3000001f : 0.3f);
    else if (streams)
        tested_stream<<<floats / 1024 * (100 + extra) / 100, 256>>>((float4 *)in, (float4 *)out,
                                                                    floats / 4);
    else
        tested_compute<<<floats / 256, 256>>>(in, out, (int)(size * (100 + extra) / 100));
    return cudaDeviceSynchronize() != cudaSuccess;
}
