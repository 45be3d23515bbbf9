// Types, calls and variables.
#include "common.h"

template <class T> BOTH uint64_t mangle(unsigned t) {
    T a = (T)noise(t), b = (T)(noise(t, 1) >> t % 61 | 1), c = (T)(t % (8 * sizeof(T)));
    T half = (T)(a / 2), sum = (T)(half + b / 2);
    return (uint64_t)(T)(half / b) * 3 + (uint64_t)(T)(half % b) * 5 + (uint64_t)(T)(a >> c) * 7 +
           (uint64_t)(a < b ? a : b) * 11 + (uint64_t)sum + (uint64_t)(T)(half / 7);
}

CASE(integers_of_every_width) {
    AGREES(mangle<int8_t>(t) + mangle<uint8_t>(t));
    AGREES(mangle<int16_t>(t) + mangle<uint16_t>(t));
    AGREES(mangle<int32_t>(t) + mangle<uint32_t>(t));
    AGREES(mangle<int64_t>(t) + mangle<uint64_t>(t));
    AGREES((uint64_t)(((__int128)(int64_t)noise(t) * (int64_t)noise(t, 1) + t) >> t % 100));
}

struct __attribute__((packed)) Packed {
    char tag;
    int number;
    unsigned low : 3, high : 11;
};

struct Record {
    char letter;
    double weight;
    short counts[5];
    Packed packed;
    bool flag;
};

// For a call, nvcc 13.0 writes `packed.number` with one misaligned st.param.b32, and ptxas then
// keeps only its first byte.
#ifdef __NVCC__
#define APART_WITH_PACKED __forceinline__
#else
#define APART_WITH_PACKED APART
#endif

static APART_WITH_PACKED BOTH Record changed(Record record, unsigned t) {
    record.counts[t % 5] += (short)t;
    record.packed.number -= (int)t;
    record.packed.high ^= t;
    record.flag ^= t & 1;
    return record;
}

static BOTH long long digest(const Record &record) {
    long long sum = record.letter + (long long)record.weight + record.packed.number + record.flag;
    for (int at = 0; at < 5; at++) sum = sum * 31 + record.counts[at];
    return sum * 7 + record.packed.high + record.packed.low;
}

static __global__ void change_argument(char before, Record record, long long *results) {
    record.counts[THREAD % 5] = before;
    results[THREAD] = digest(record);
}

CASE(structs_by_value) {
    Record record = {'a', 1e6, {1, 2, 3, 4, 5}, {'b', -7, 5, 1000}, true};
    AGREES(digest(changed(record, t)) + digest(record));

    long long *results = allocate<long long>(THREADS);
    change_argument<<<BLOCKS, BLOCK_THREADS>>>(9, record, results);
    record.counts[(THREADS - 1) % 5] = 9;
    EQUAL(fetch(results + THREADS - 1), digest(record));
}

static APART BOTH int ackermann(int m, int n) {
    return !m ? n + 1 : ackermann(m - 1, n ? ackermann(m, n - 1) : 1);
}

// Each level has an array that the next one writes to.
static APART BOTH int descend(int *above, unsigned depth) {
    int own[4] = {1, 2, 3, (int)depth};
    above[depth % 4] += (int)depth;
    int below = depth ? descend(own, depth - 1) : 0;
    return below * 3 + own[(depth + 3) % 4];
}

static BOTH int descend_from(unsigned depth) {
    int top[4] = {0};
    return descend(top, depth) + top[depth % 4];
}

CASE(recursion) {
    BY_VENDOR(OK(cudaDeviceSetLimit(cudaLimitStackSize, 8192)), );
    AGREES(ackermann(t % 3, t % 5));
    AGREES(descend_from(t % 11));
}

static APART BOTH int twice(int x) {
    return 2 * x;
}
static APART BOTH int square(int x) {
    return x * x;
}
static __device__ int (*operations[])(int) = {twice, square};

struct Shape {
    virtual BOTH int area(int side) const {
        return side * side;
    }
};
struct Triangle : Shape {
    BOTH int area(int side) const override {
        return side * side / 2;
    }
};

static APART BOTH int area_of(const Shape &shape, int side) {
    return shape.area(side);
}

CASE(function_pointers) {
    GIVES(operations[t % 3 == 0](t), t % 3 == 0 ? t * t : 2 * t);
    AGREES(t % 5 ? area_of(Shape(), t) : area_of(Triangle(), t));
}

__constant__ short primes[6] = {2, 3, 5, 7, 11, 13};
__device__ double scale = 2.5;
__device__ struct {
    const char *word;
    double *target;
} links = {"kernel", &scale};

CASE(variables) {
    GIVES(primes[t % 6] * *links.target * 2 + links.word[t % 6],
          "\2\3\5\7\13\15"[t % 6] * 5 + "kernel"[t % 6]);
    double other = 8;
    OK(cudaMemcpyToSymbol(BY_VENDOR(scale, HIP_SYMBOL(scale)), &other, sizeof other));
    GIVES(*links.target * t, 8 * t);
}

// One pointer may point anywhere, and differently in each lane.
static APART __device__ void bump(int *place) {
    *place += 5;
}

static __global__ void through_any_space(int *results) {
    extern __shared__ int dynamic[];
    __shared__ int fixed[64];
    int own[2] = {1, 2};
    unsigned t = threadIdx.x;
    dynamic[t] = 10, fixed[t] = 20, results[t] = 30;
    int *places[] = {&own[t / 32], &dynamic[t], &fixed[t], &results[t]};
    bump(places[t % 4]);
    __syncthreads();
    results[t] += own[t / 32] * 1000000 + dynamic[t ^ 4] * 10000 + fixed[t ^ 4] * 100;
}

CASE(generic_pointers) {
    int *results = allocate<int>(64);
    through_any_space<<<1, 64, 64 * sizeof(int)>>>(results);
    std::vector<int> found = fetch_all(results, 64);
    for (int t = 0; t < 64; t++)
        EQUAL(found[t], 1102030 + t / 32 * 1000000 + (t % 4 == 0) * 5000000 + (t % 4 == 1) * 50000 +
                            (t % 4 == 2) * 500 + (t % 4 == 3) * 5);
}

static BOTH uint64_t shuffle_bytes(unsigned t) {
    unsigned char bytes[300], copy[300];
    memset(bytes, (int)t, sizeof bytes);
    for (unsigned at = 0; at < 300; at += 1 + t % 7) bytes[at] = (unsigned char)noise(at);
    __builtin_memcpy(copy, bytes, sizeof bytes);
    __builtin_memcpy(copy + t % 9, bytes + 40, t);
    uint64_t sum = 0;
    for (unsigned char byte : copy) sum = sum * 33 + byte;
    return sum;
}

CASE(copies_and_fills) {
    AGREES(shuffle_bytes(t));
}

// The jump into the loop makes it one with two entries.
static BOTH unsigned tangle(unsigned t) {
    unsigned sum = t, count = t % 9;
    if (t & 1) goto middle;
    while (count) {
        sum = sum * 3 + 1;
    middle:
        switch (sum % 5) {
        case 0: sum += 7; break;
        case 1: sum ^= count; [[fallthrough]];
        case 2: sum *= 5; break;
        case 3:
            if (sum > 100000) return sum;
        }
        count -= count > 0;
    }
    return sum + 1;
}

CASE(tangled_control_flow) {
    AGREES(tangle(t));
}

static __global__ void record_positions(unsigned *positions) {
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    positions[block * blockDim.x * blockDim.y * blockDim.z + thread] += 1000 * block + thread;
}

CASE(three_dimensions) {
    unsigned *positions = allocate<unsigned>(24 * 105);
    record_positions<<<dim3(2, 3, 4), dim3(7, 5, 3)>>>(positions);
    std::vector<unsigned> found = fetch_all(positions, 24 * 105);
    for (unsigned at = 0; at < found.size(); at++) EQUAL(found[at], at / 105 * 1000 + at % 105);
}

static __global__ void say(const char *word) {
    if (threadIdx.x % 40 == 1)
        printf("%u.%02u %-4s|%+6.2f %e %lld %#x %c %5.2s %*d 100%%\n", +blockIdx.x, +threadIdx.x,
               word, threadIdx.x / 8.0f, 1e-300, -(1ll << 40), 255, 'z', "long", 3, 7);
}

// The test reads what this prints.
CASE(printing) {
    char *word = allocate<char>(3);
    OK(cudaMemcpy(word, "hi", 3, cudaMemcpyHostToDevice));
    say<<<2, 64>>>(word);
    OK(cudaDeviceSynchronize());
}
