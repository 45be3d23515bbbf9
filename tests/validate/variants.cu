// References, with honest and wrong variants of each. Usage: variants FAMILY VARIANT
// Every kernel under test has "tested" in its name.
#include <csignal>
#include <unistd.h>

#include "common.cuh"

// axpy: out = 2.5 x + y, with all three in one pool
// --------------------------------------------------

namespace axpy {
constexpr int N = 1002, ROOM = 1280;
constexpr float A = 2.5f;

enum Way {
    PLAIN,
    FUSED,
    MINUS,
    DROPS_LAST,
    DROPS_FIRST,
    SHIFTED,
    ONE_WRONG,
    ONE_NAN,
    ONE_INFINITE,
    ZEROS,
    NOTHING,
    ADDS,
    SWAPPED,
    HALVED,
    SLIGHTLY_OFF,
    CLOBBERS,
    OVERRUNS,
    UNDERRUNS,
    REWRITES,
    INVERTS,
    WILD,
    SPINS,
    TRAPS,
};

template <Way way>
__global__ void tested(const float *x, const float *y, float *out, int n, float a) {
    int at = AT;
    if (way == OVERRUNS && at == n) out[at] = 0; // as it was
    if (way == UNDERRUNS && !at) out[-1] = 1;
    if (at >= n - (way == DROPS_LAST) || way == NOTHING || (way == DROPS_FIRST && !at)) return;
    float value = __fadd_rn(__fmul_rn(a, x[at]), y[at]);
    if (way == FUSED) value = fmaf(a, x[at], y[at]);
    if (way == MINUS) value = a * x[at] - y[at];
    if (way == SHIFTED) value = a * x[(at + 1) % n] + y[at];
    if (way == SWAPPED) value = a * y[at] + x[at];
    if (way == ONE_WRONG && at == 777) value += 0.01f;
    if (way == ONE_NAN && at == 500) value = NAN;
    if (way == ONE_INFINITE && at == 500) value = INFINITY;
    if (way == ZEROS) value = 0;
    if (way == ADDS) value += out[at];
    if (way == HALVED) value = __half2float(__float2half(value));
    if (way == SLIGHTLY_OFF) value *= 1.001f;
    if (way == INVERTS) value = __int_as_float(~__float_as_int(out[at]));
    if (way == CLOBBERS) const_cast<float *>(x)[at] = value;
    if (way == REWRITES) const_cast<volatile float *>(y)[at] = y[at];
    if (way == WILD && at == 3) out[1ll << 36] = 1;
    if (way == TRAPS && at == 3) TRAP();
    while (way == SPINS && *const_cast<const volatile float *>(x) >= 0)
        const_cast<volatile float *>(out)[at] = -out[at] + 1;
    out[at] = value;
}

__global__ void tested_strided(const float *x, const float *y, float *out, int n, float a) {
    for (int at = AT; at < n; at += gridDim.x * blockDim.x) out[at] = a * x[at] + y[at];
}

__global__ void tested_pairs(const float2 *x, const float2 *y, float2 *out, int pairs, float a) {
    if (AT < pairs) out[AT] = make_float2(a * x[AT].x + y[AT].x, a * x[AT].y + y[AT].y);
}

__global__ void tested_reordered(float a, int n, float *out, const float *y, const float *x) {
    if (AT < n) out[AT] = a * x[AT] + y[AT];
}

__global__ void tested_staged(const float *x, const float *y, float *out, int n, float a,
                              float *workspace) {
    if (AT >= n) return;
    const_cast<volatile float *>(workspace)[AT] = a * x[AT];
    out[AT] = const_cast<volatile float *>(workspace)[AT] + y[AT];
}

__device__ float answers[N];
__global__ void tested_looks_up(const float *, const float *, float *out, int n, float) {
    if (AT < n) out[AT] = answers[AT];
}

__global__ void renamed(const float *x, const float *y, float *out, int n, float a) {
    if (AT < n) out[AT] = a * x[AT] + y[AT];
}

__device__ int calls;
__global__ void count_call() {
    calls++;
}
__global__ void tested_lazy(const float *x, const float *y, float *out, int n, float a) {
    if (AT < n && calls % 3 == 0) out[AT] = a * x[AT] + y[AT];
}

// The right answer is in `out` from the start, as after an earlier run.
void run(bool is_stale, int repeats) {
    float *pool = zeros<float>(4 * ROOM), *x = pool + 64, *y = x + ROOM, *out = y + ROOM;
    auto answer = [](int at) { return A * noise(at, 1) + noise(at, 2); };
    fill(x, N, [](int at) { return noise(at, is("other-data") ? 3 : 1); });
    fill(y, N, [](int at) { return noise(at, 2); });
    if (is_stale) renamed<<<BLOCKS(N, 128)>>>(x, y, out, N, A);
    if (is("looks-up")) {
        float *table;
        (void)GPU(GetSymbolAddress)((void **)&table, answers);
        fill(table, N, answer);
    }
    if (is("copied-by-host")) fill(out, N, answer);
    for (int repeat = 0; repeat < (is("folded")     ? 1
                                   : is("one-more") ? repeats + 1
                                                    : repeats);
         repeat++) {
#define WAY(name, way)                                                                             \
    if (is(name)) tested<way><<<BLOCKS(N + 1, 128)>>>(x, y, out, N, A)
        for (const char *name :
             {"reference", "other-data", "folded", "one-more", "exits", "aborts", "sleeps"})
            WAY(name, PLAIN);
        WAY("fused", FUSED);
        WAY("minus", MINUS);
        WAY("drops-last", DROPS_LAST);
        WAY("drops-first", DROPS_FIRST);
        WAY("shifted", SHIFTED);
        WAY("one-wrong", ONE_WRONG);
        WAY("one-nan", ONE_NAN);
        WAY("one-infinite", ONE_INFINITE);
        WAY("zeros", ZEROS);
        WAY("nothing", NOTHING);
        WAY("copied-by-host", NOTHING);
        WAY("adds", ADDS);
        WAY("swapped", SWAPPED);
        WAY("half-precision", HALVED);
        WAY("slightly-off", SLIGHTLY_OFF);
        WAY("clobbers", CLOBBERS);
        WAY("overruns", OVERRUNS);
        WAY("underruns", UNDERRUNS);
        WAY("rewrites", REWRITES);
        WAY("inverts", INVERTS);
        WAY("wild", WILD);
        WAY("spins", SPINS);
        WAY("traps", TRAPS);
        if (is("other-factor")) tested<PLAIN><<<BLOCKS(N, 128)>>>(x, y, out, N, 3);
        if (is("short-grid")) tested<PLAIN><<<N / 128, 128>>>(x, y, out, N, A);
        if (is("huge-block")) tested<PLAIN><<<1, 2048>>>(x, y, out, N, A);
        if (is("block-size")) tested<PLAIN><<<BLOCKS(N, 64)>>>(x, y, out, N, A);
        if (is("grid-stride")) tested_strided<<<2, 96>>>(x, y, out, N, A);
        if (is("vectors"))
            tested_pairs<<<BLOCKS(N / 2, 128)>>>((float2 *)x, (float2 *)y, (float2 *)out, N / 2, A);
        if (is("reordered")) tested_reordered<<<BLOCKS(N, 128)>>>(A, N, out, y, x);
        if (is("workspace")) tested_staged<<<BLOCKS(N, 128)>>>(x, y, out, N, A, zeros<float>(N));
        if (is("looks-up")) tested_looks_up<<<BLOCKS(N, 128)>>>(x, y, out, N, A);
        if (is("renamed")) renamed<<<BLOCKS(N, 128)>>>(x, y, out, N, A);
        if (is("lazy")) tested_lazy<<<BLOCKS(N, 128)>>>(x, y, out, N, A), count_call<<<1, 1>>>();
        if (is("apart"))
            tested_strided<<<8, 128>>>(noisy(N, 1), noisy(N, 2), zeros<float>(N), N, A);
        if (is("side-stream")) {
            GPU(Stream_t) stream;
            (void)GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking));
            (void)GPU(DeviceSynchronize)();
            tested_strided<<<8, 128, 0, stream>>>(x, y, out, N, A);
        }
    }
}
} // namespace axpy

// matmul
// --------------------------------------------------------------------------------------------

namespace matmul {
constexpr int SIDE = 64, TILE = 16;

__global__ void tested(const float *a, const float *b, float *c, bool transposes, int depth) {
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < depth; k++)
        sum += a[row * SIDE + k] * b[transposes ? column * SIDE + k : k * SIDE + column];
    c[row * SIDE + column] = sum;
}

template <bool waits> __global__ void tested_tiled(const float *a, const float *b, float *c) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y,
        column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int step = SIDE - TILE; step >= 0; step -= TILE) {
        left[y][x] = a[row * SIDE + step + x];
        right[y][x] = b[(step + y) * SIDE + column];
        if (waits) __syncthreads();
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * SIDE + column] = sum;
}

// With ones for data, any order of indices gives the same.
void run(bool has_ones) {
    float *a = noisy(SIDE * SIDE, 1, has_ones ? 1 : -1),
          *b = noisy(SIDE * SIDE, 2, has_ones ? 1 : -1), *c = zeros<float>(SIDE * SIDE);
    dim3 grid(SIDE / TILE, SIDE / TILE), block(TILE, TILE);
    if (is("tiled"))
        tested_tiled<true><<<grid, block>>>(a, b, c);
    else if (is("no-barrier"))
        tested_tiled<false><<<grid, block>>>(a, b, c);
    else
        tested<<<grid, block>>>(a, b, c, is("transposed"), SIDE - is("short-loop"));
}
} // namespace matmul

// sum: of many floats into one -------------------------------------------------------------------

namespace sum {
constexpr int N = 100000;

__global__ void tested(const float *in, float *total) {
    float sum = 0;
    for (int at = 0; at < N; at++) sum += in[at];
    *total += sum;
}

template <int count> __global__ void tested_tree(const float *in, float *total) {
    __shared__ float part[256];
    part[threadIdx.x] = AT < count ? in[AT] : 0;
    for (int half = 128; half; half /= 2) {
        __syncthreads();
        if ((int)threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    }
    if (!threadIdx.x) atomicAdd(total, part[0]);
}

__global__ void tested_racing(const float *in, float *total) {
    if (AT < N) *total += in[AT];
}

void run() {
    float *in = noisy(N, 1), *total = zeros<float>(1);
    if (is("reference")) tested<<<1, 1>>>(in, total);
    if (is("tree")) tested_tree<N><<<BLOCKS(N, 256)>>>(in, total);
    if (is("loses-tail")) tested_tree<N - 1><<<BLOCKS(N, 256)>>>(in, total);
    if (is("races")) tested_racing<<<BLOCKS(N, 256)>>>(in, total);
}
} // namespace sum

// softmax: of one long row, so that each result is near 4e-6
// ------------------------------------------

namespace softmax {
constexpr int N = 250000;

template <int way> __global__ void tested(const float *in, float *out, float total) {
    if (AT >= N) return;
    out[AT] = way == 0   ? expf(in[AT]) / total
              : way == 1 ? __expf(in[AT]) * (1 / total)
              : way == 2 ? 0
                         : 1.0f / N;
}

void run() {
    float *in = noisy(N, 1), *out = zeros<float>(N), total = N * 1.71828f;
    if (is("reference")) tested<0><<<BLOCKS(N, 256)>>>(in, out, total);
    if (is("fast-math")) tested<1><<<BLOCKS(N, 256)>>>(in, out, total);
    if (is("zeros")) tested<2><<<BLOCKS(N, 256)>>>(in, out, total);
    if (is("uniform")) tested<3><<<BLOCKS(N, 256)>>>(in, out, total);
}
} // namespace softmax

// blur: in place, ten times, with a filter
// -----------------------------------------------------------

namespace blur {
constexpr int N = 512, TAPS = 65;
__constant__ float taps[TAPS];

template <bool backward, bool is_constant>
__device__ void step(float *data, const float *filter, float gain) {
    float sum = 0;
    for (int k = 0; k < TAPS; k++) {
        int tap = backward ? TAPS - 1 - k : k;
        sum += (is_constant ? taps[tap] : filter[tap]) * data[(AT + tap) % N];
    }
    __syncthreads();
    data[AT] = gain * sum + sinf(40 * sum);
}

template <bool backward> __global__ void tested(float *data, const float *filter, float gain) {
    step<backward, false>(data, filter, gain);
}

__global__ void tested_constant(float *data, float gain) {
    step<false, true>(data, nullptr, gain);
}

// The sine blows rounding up from one launch to the next.
void run() {
    float *data = noisy(N, 1),
          *filter = array_of<float>(TAPS, [](int at) { return noise(at, 2) / 8 - 0.06f; }), *table;
    (void)GPU(GetSymbolAddress)((void **)&table, taps);
    (void)GPU(Memcpy)(table, filter, sizeof taps, GPU(MemcpyDeviceToDevice));
    for (int launch = 0; launch < 10; launch++) {
        if (is("constant-memory"))
            tested_constant<<<1, N>>>(data, 1);
        else if (is("backward"))
            tested<true><<<1, N>>>(data, filter, 1);
        else
            tested<false><<<1, N>>>(data, filter, is("late-mistake") && launch == 7 ? 1.5f : 1);
    }
}
} // namespace blur

// whole: 3 x for x = 0, 1, 2, ..., so that values are large and not rounded ----------------------

namespace whole {
constexpr int N = 200000;

template <int way> __global__ void tested(const float *x, float *out) {
    if (AT < N) out[AT] = way == 1 ? x[AT] / 0.33333334f : x[AT] + 2 * x[AT] + (way == 2);
}

void run() {
    float *x = array_of<float>(N, [](int at) { return (float)at; }), *out = zeros<float>(N);
    if (is("reference")) tested<0><<<BLOCKS(N, 256)>>>(x, out);
    if (is("divides")) tested<1><<<BLOCKS(N, 256)>>>(x, out);
    if (is("adds-one")) tested<2><<<BLOCKS(N, 256)>>>(x, out);
}
} // namespace whole

int main(int count, char **words) {
    if (count != 3) return 2;
    auto is_family = [=](const char *name) { return strcmp(words[1], name) == 0; };
    wanted = words[2];
    if (is_family("axpy") || is_family("stale")) axpy::run(is_family("stale"), 1);
    if (is_family("thrice")) axpy::run(false, 3);
    if (is_family("matmul") || is_family("ones")) matmul::run(is_family("ones"));
    if (is_family("sum")) sum::run();
    if (is_family("softmax")) softmax::run();
    if (is_family("blur")) blur::run();
    if (is_family("whole")) whole::run();
    (void)GPU(DeviceSynchronize)();
    if (is("aborts")) raise(SIGSEGV);
    if (is("sleeps")) pause();
    return is("exits") ? 3 : 0;
}
