// Arguments as they really are. Usage: arguments FAMILY VARIANT
// The variant "reference" is the reference, "rounded" rounds otherwise, and "wrong" has one
// mistake.
#include <cstdint>

#include "common.cuh"

constexpr int N = 300, BAD = 123;
enum Way { REFERENCE, ROUNDED, WRONG };

// A third, or a little more. The mistake is of a tenth.
template <typename Real> __device__ Real third(Real value, Way way, Real rounding) {
    return value / 3 * (way == ROUNDED ? 1 + rounding : way == WRONG && AT == BAD ? Real(1.1) : 1);
}

template <typename Integer> __global__ void tested_integer(Integer *out, Way way) {
    // All of the width is used, and the mistake is in the last bit.
    out[AT] = (Integer)(0x9e3779b97f4a7c15ull * (AT + 1) >> (64 - 8 * sizeof(Integer)) ^
                        (way == WRONG && AT == BAD));
}

template <typename Short>
__global__ void tested_short(const float *in, Short *out, Way way, float rounding) {
    out[AT] = (Short)third(in[AT], way, rounding);
}

// Float's precision is a mistake here.
__global__ void tested_double(const float *in, double *out, Way way) {
    double value = third<double>(in[AT], way == WRONG ? REFERENCE : way, 1e-15);
    out[AT] = way == WRONG && AT == BAD ? (float)value : value;
}

extern "C" __global__ void tested_plain(const float *__restrict__ in, /* the result, */ float *out,
                                        Way way) {
    out[AT] = third(in[AT], way, 1e-6f);
}

__global__ void tested_untyped(const float *in, void *out, Way way) {
    static_cast<float *>(out)[AT] = third(in[AT], way, 1e-6f);
}

struct Options {
    char flag;
    const float *in;
    struct {
        int count;
        float *data;
    } out;
};

__global__ void tested_struct(Options options, Way way) {
    options.out.data[AT] = third(options.in[AT], way, 1e-6f);
}

__global__ void tested_indirect(const Options *options, Way way) {
    options->out.data[AT] = third(options->in[AT], way, 1e-6f);
}

__global__ void tested_rows(const float *in, float **rows, Way way) {
    rows[AT / 100][AT % 100] = third(in[AT], way, 1e-6f);
}

// Its fields differ in type and in size, and it has padding.
struct Particle {
    float position[2];
    char kind;
    double charge;
    float mass;
};

__global__ void tested_particles(const float *in, Particle *particles, Way way) {
    Particle &it = particles[AT];
    it.position[0] = 1000 * in[AT];
    it.position[1] = third(1000 * in[AT], way == WRONG ? REFERENCE : way, 1e-6f);
    it.kind = (char)AT;
    it.charge = in[AT];
    it.mass = third(1e-9f * in[AT], way, 1e-6f);
}

struct Node {
    Node *next;
    float value;
};

__global__ void tested_links(Node *nodes, Way way) {
    nodes[AT].next = &nodes[(AT + 1 + (way == WRONG && AT == BAD)) % N];
}

__device__ float results[N];
__constant__ float offsets[4];

__global__ void tested_variables(const float *in, Way way) {
    results[AT] = third(in[AT] + offsets[AT % 4], way, 1e-6f);
}

__global__ void tested_in_place(float *data, Way way) {
    data[AT] = third(data[AT], way, 1e-6f);
}

__global__ void tested_nan(const float *in, float *out, Way) {
    out[AT] = sqrtf(in[AT] - 0.25f);
}

__global__ void tested_idle(const float *in, float *out, Way) {
    if (in[AT] < 0) out[AT] = 1;
}

// Which thread takes which place is up to the chip. The emulator's order is fixed, so it gets a
// clock.
__global__ void tested_unsteady(const float *in, float *out, long long *times, Way way) {
    out[AT] = third(in[AT], way, 1e-6f);
    times[AT] = clock64();
}

__global__ void tested_dynamic(const float *in, float *out, Way way) {
    extern __shared__ float staged[];
    staged[15000 + threadIdx.x] = in[AT];
    __syncthreads();
    out[AT] = third(staged[15000 + 99 - threadIdx.x], way, 1e-6f);
}

int main(int count, char **words) {
    if (count != 3) return 2;
    wanted = words[2];
    Way way = is("wrong") ? WRONG : is("rounded") ? ROUNDED : REFERENCE;
    // So that the two sides' addresses differ.
    if (way != REFERENCE) zeros<char>(5 << 20), zeros<char>(700);
    wanted = words[1];
    float *in = noisy(N, 1, 0.1f), *out = zeros<float>(N), *variable;
#define LAUNCH(family, kernel, ...)                                                                \
    if (is(family)) kernel<<<3, 100>>>(__VA_ARGS__)
#define INTEGER(type) LAUNCH(#type, tested_integer, zeros<type##_t>(N), way)
    INTEGER(int8);
    INTEGER(uint8);
    INTEGER(int16);
    INTEGER(uint16);
    INTEGER(int32);
    INTEGER(uint32);
    INTEGER(int64);
    INTEGER(uint64);
    LAUNCH("half", tested_short, in, zeros<__half>(N), way, 3e-4f);
    LAUNCH("bfloat16", tested_short, in, zeros<bfloat16>(N), way, 2e-3f);
    LAUNCH("double", tested_double, in, zeros<double>(N), way);
    LAUNCH("plain", tested_plain, in, out, way);
    LAUNCH("untyped", tested_untyped, in, out, way);
    Options options = {'x', in, {N, out}};
    LAUNCH("struct", tested_struct, options, way);
    LAUNCH("indirect", tested_indirect, array_of<Options>(1, [=](int) { return options; }), way);
    LAUNCH("rows", tested_rows, in,
           array_of<float *>(3, [=](int row) { return row ? out + 100 * row : zeros<float>(100); }),
           way);
    LAUNCH("particles", tested_particles, in, zeros<Particle>(N), way);
    LAUNCH("links", tested_links, zeros<Node>(N), way);
    (void)GPU(GetSymbolAddress)((void **)&variable, offsets);
    fill(variable, 4, [](int at) { return at + 1.0f; });
    LAUNCH("variables", tested_variables, in, way);
    (void)GPU(GetSymbolAddress)((void **)&variable, results);
    LAUNCH("variable-pointer", tested_plain, in, variable, way);
    LAUNCH("in-place", tested_in_place, in, way);
    LAUNCH("aliased", tested_plain, in, in, way);
    LAUNCH("nan", tested_nan, in, out, way);
    LAUNCH("idle", tested_idle, in, out, way);
    LAUNCH("unsteady", tested_unsteady, in, out, zeros<long long>(N), way);
    if (is("managed") && !GPU(MallocManaged)(&variable, N * sizeof(float)))
        tested_plain<<<3, 100>>>(in, variable, way);
    if (is("pinned") && !GPU(MallocHost)((void **)&variable, N * sizeof(float)))
        tested_plain<<<3, 100>>>(in, variable, way);
    if (is("asynchronous") && !GPU(MallocAsync)((void **)&variable, N * sizeof(float), 0))
        tested_plain<<<3, 100>>>(in, variable, way);
    if (is("dynamic")) {
        (void)GPU(FuncSetAttribute)((const void *)tested_dynamic,
                                    GPU(FuncAttributeMaxDynamicSharedMemorySize), 61000);
        tested_dynamic<<<3, 100, 61000>>>(in, out, way);
    }
    if (is("graph")) {
        GPU(Stream_t) stream;
        GPU(Graph_t) graph;
        GPU(GraphExec_t) executable;
        (void)GPU(StreamCreate)(&stream);
        (void)GPU(StreamBeginCapture)(stream, GPU(StreamCaptureModeGlobal));
        tested_plain<<<3, 100, 0, stream>>>(in, out, way);
        if (GPU(StreamEndCapture)(stream, &graph) ||
            GPU(GraphInstantiateWithFlags)(&executable, graph, 0) ||
            GPU(GraphLaunch)(executable, stream))
            return 8;
    }
    return GPU(DeviceSynchronize)() ? 7 : 0;
}
