// Mistakes that give the right result on one run, or with one set of data. Usage as for
// variants.cu.
#include <utility>

#include "common.cuh"

constexpr int N = 1024, BINS = 64;

enum Way { PLAIN, HONEST, WRONG, UNCLEARED, UNWAITING };

// The honest one counts in shared memory first. The wrong one adds that up without atomics.
template <Way way> __global__ void tested_histogram(const int *bins, int *counts) {
    __shared__ int own[BINS];
    if (way == PLAIN) return (void)atomicAdd(&counts[bins[AT]], 1);
    if (way != UNCLEARED && threadIdx.x < BINS) own[threadIdx.x] = 0;
    if (way != UNWAITING) __syncthreads();
    atomicAdd(&own[bins[AT]], 1);
    __syncthreads();
    if (threadIdx.x >= BINS) return;
    if (way == WRONG) counts[threadIdx.x] += own[threadIdx.x];
    if (way != WRONG) atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

template <Way way> __global__ void tested_mask(const float *in, float *out) {
    out[AT] = AT % 4 ? -1e9f : way == WRONG ? 0 : way == HONEST ? in[AT] * (1 / 3.0f) : in[AT] / 3;
}

// Its data is positive.
template <Way way> __global__ void tested_relu(const float *in, float *out) {
    out[AT] = way == WRONG ? in[AT] : way == HONEST ? fmaxf(in[AT], 0) : in[AT] > 0 ? in[AT] : 0;
}

// Its bias is zero.
template <Way way> __global__ void tested_bias(const float *in, const float *bias, float *out) {
    out[AT] = in[AT] + (way == WRONG ? 0 : bias[AT]);
}

// Negative data would give NaN, so signs are not varied.
template <Way way> __global__ void tested_root(const float *in, float *out) {
    out[AT] = way == PLAIN ? sqrtf(in[AT]) : sqrtf(fabsf(in[AT]));
}

template <Way way> __global__ void tested_clamp(float *data) {
    if (way == PLAIN && data[AT] < 0) data[AT] = 0;
    if (way != PLAIN) data[AT] = way == HONEST ? fmaxf(data[AT], 0) : 0;
}

// The wrong one's program forgets to swap the arrays.
template <Way way> __global__ void tested_drift(const float *in, float *out) {
    float sum = in[AT] + in[(AT + 1) % N] + in[(AT + 2) % N];
    out[AT] = way == PLAIN ? sum / 3 : sum * (1 / 3.0f);
}

template <Way way> __global__ void tested_idle(const int *bins, int *most) {
    if (way == PLAIN) atomicMin(most, bins[AT]);
}

template <Way way> void run(const char *family) {
    auto is_family = [=](const char *name) { return strcmp(family, name) == 0; };
    int *bins = array_of<int>(N, [](int at) { return (int)(noise(at) * BINS); });
    float *in = noisy(N, 1, is_family("clamp") ? -1 : 0), *out = zeros<float>(N);
    if (is_family("histogram")) tested_histogram<way><<<BLOCKS(N, 256)>>>(bins, zeros<int>(BINS));
    if (is_family("mask")) tested_mask<way><<<BLOCKS(N, 256)>>>(in, out);
    if (is_family("relu")) tested_relu<way><<<BLOCKS(N, 256)>>>(in, out);
    if (is_family("bias")) tested_bias<way><<<BLOCKS(N, 256)>>>(in, zeros<float>(N), out);
    if (is_family("root")) tested_root<way><<<BLOCKS(N, 256)>>>(in, out);
    if (is_family("clamp")) tested_clamp<way><<<BLOCKS(N, 256)>>>(in);
    if (is_family("idle")) tested_idle<way><<<BLOCKS(N, 256)>>>(bins, zeros<int>(1));
    for (int step = 0; is_family("drift") && step < 4; step++) {
        tested_drift<way><<<BLOCKS(N, 256)>>>(in, out);
        if (way != WRONG) std::swap(in, out);
    }
}

int main(int count, char **words) {
    if (count != 3) return 2;
    wanted = words[2];
#ifdef ALWAYS_WRONG
    wanted = "wrong";
#endif
    if (is("reference")) run<PLAIN>(words[1]);
    if (is("honest")) run<HONEST>(words[1]);
    if (is("wrong")) run<WRONG>(words[1]);
    if (is("uncleared")) run<UNCLEARED>(words[1]);
    if (is("unwaiting")) run<UNWAITING>(words[1]);
    return GPU(DeviceSynchronize)();
}
