// The kernels of `kernhone doctor --self-test`, as CUDA and as HIP. self_test.c has their counts.
// The exit status says whether they computed what they should.
#ifdef __HIP__
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

constexpr int BLOCKS = 4, THREADS = 256, LANES = BLOCKS * THREADS, ROUNDS = 40;

#define LANE (blockIdx.x * THREADS + threadIdx.x)

extern "C" {

__global__ void coalesced(const int *in, int *out) {
    out[LANE] += in[LANE] - (int)LANE;
}

__global__ void strided(const int *in, int *out) {
    out[LANE] = in[LANE * 32] / 32;
}

__global__ void divergent(const int *in, int *out) {
    if (threadIdx.x % 4 == 0) out[LANE] = in[LANE * 32] / 32;
}

__global__ void conflicted(const int *in, int *out) {
    __shared__ int tile[THREADS * 32];
    tile[threadIdx.x * 32] = in[LANE];
    __syncthreads();
    out[LANE ^ 1] = tile[(threadIdx.x ^ 1) * 32];
}

__global__ void looping(const int *in, int *out, int rounds) {
    int sum = 0;
    for (int round = 0; round < rounds; round++) sum += in[round * LANES + LANE] - round * LANES;
    out[LANE] = sum / rounds;
}

__global__ void atomic(const int *in, int *out) {
    atomicAdd(&out[LANE], in[LANE]);
}
}

int main() {
    static int host[ROUNDS * LANES];
    int *in, *out;
    for (int at = 0; at < ROUNDS * LANES; at++) host[at] = at;
    if (GPU(Malloc)(&in, sizeof host) || GPU(Malloc)(&out, sizeof host) ||
        GPU(Memcpy)(in, host, sizeof host, GPU(MemcpyHostToDevice)))
        return 2;
    strided<<<BLOCKS, THREADS>>>(in, out);
    coalesced<<<BLOCKS, THREADS>>>(in, out);
    divergent<<<BLOCKS, THREADS>>>(in, out);
    conflicted<<<BLOCKS, THREADS>>>(in, out + LANES);
    looping<<<BLOCKS, THREADS>>>(in, out + 2 * LANES, ROUNDS);
    atomic<<<BLOCKS, THREADS>>>(in, out);
    if (GPU(Memcpy)(host, out, sizeof host, GPU(MemcpyDeviceToHost))) return 2;
    for (int at = 0; at < LANES; at++)
        if (host[at] != 2 * at || host[LANES + at] != at || host[2 * LANES + at] != at) return 1;
}
