// Makes one memory request for each line of a file, each in a launch of its own, so that a GPU's
// counters can be read for it. A line is: instruction,bytes,lane mask in hex,32 offsets with
// spaces.
#include <cstdint>
#include <cstdio>
#include <cstring>

struct Lanes {
    uint32_t mask, offsets[32];
};

enum Instruction {
    LOAD,
    STORE,
    ADD,
    INCREMENT,
    SWAP,
    LOAD_MATRIX,
    STORE_MATRIX,
    LOAD_LOCAL,
    NOTHING
};

#define WIDTHS(ONE)                                                                                \
    if (Bytes == 1) ONE(".u8", "%0");                                                              \
    if (Bytes == 2) ONE(".u16", "%0");                                                             \
    if (Bytes == 4) ONE(".u32", "%0");                                                             \
    if (Bytes == 8) ONE(".v2.u32", "{%0, %1}");                                                    \
    if (Bytes == 16) ONE(".v4.u32", "{%0, %1, %2, %3}")
// NOLINTBEGIN(bugprone-macro-parentheses): asm takes a bare literal
#define RUN(text)                                                                                  \
    asm volatile(text : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w) : "r"(at), "l"(far) : "memory")
// NOLINTEND(bugprone-macro-parentheses)
#define LOAD_SHARED(type, values) RUN("ld.shared" type " " values ", [%4];")
#define STORE_SHARED(type, values) RUN("st.shared" type " [%4], " values ";")
#define LOAD_PRIVATE(type, values) RUN("ld.local" type " " values ", [%5];")

template <Instruction What, int Bytes> __global__ void request(Lanes lanes, uint4 *out) {
    __shared__ __align__(1024) char pool[32768];
    __align__(16) char own[512];
    uint32_t offset = 0;
#pragma unroll
    for (int lane = 0; lane < 32; lane++) offset |= threadIdx.x == lane ? lanes.offsets[lane] : 0;
    uint32_t at = __cvta_generic_to_shared(pool) + offset;
    uint64_t far = What == LOAD_LOCAL ? __cvta_generic_to_local(own) + offset : offset;
    uint4 v = {offset, 1, 2, 3};
    // All lanes run a matrix instruction. There `Bytes` is the number of lanes that name rows.
    if constexpr (What == LOAD_MATRIX || What == STORE_MATRIX) {
#define MATRIX(rows, count, values)                                                                \
    if (Bytes == (rows) && What == LOAD_MATRIX)                                                    \
        RUN("ldmatrix.sync.aligned.m8n8." count ".shared.b16 " values ", [%4];");                  \
    if (Bytes == (rows) && What == STORE_MATRIX)                                                   \
    RUN("stmatrix.sync.aligned.m8n8." count ".shared.b16 [%4], " values ";")
        MATRIX(8, "x1", "{%0}");
        MATRIX(16, "x2", "{%0, %1}");
        MATRIX(32, "x4", "{%0, %1, %2, %3}");
    } else if (lanes.mask >> threadIdx.x & 1) {
        if constexpr (What == LOAD) {
            WIDTHS(LOAD_SHARED);
        } else if constexpr (What == STORE) {
            WIDTHS(STORE_SHARED);
        } else if constexpr (What == LOAD_LOCAL) {
            WIDTHS(LOAD_PRIVATE);
        } else if constexpr (What == ADD) {
            RUN("atom.shared.add.u32 %0, [%4], %0;");
        } else if constexpr (What == SWAP) {
            if (Bytes == 4) RUN("atom.shared.exch.b32 %0, [%4], %0;");
            if (Bytes == 8)
                RUN("{.reg .b64 w; atom.shared.exch.b64 w, [%4], %5; mov.b64 {%0, %1}, w;}");
        } else if constexpr (What == INCREMENT) {
            atomicAdd((int *)(pool + offset), 1);
        }
    }
    out[threadIdx.x] = v;
}

#define KERNEL(name, What, bytes) {name, bytes, request<What, bytes>}
#define ALL_WIDTHS(name, What)                                                                     \
    KERNEL(name, What, 1), KERNEL(name, What, 2), KERNEL(name, What, 4), KERNEL(name, What, 8),    \
        KERNEL(name, What, 16)

static const struct {
    const char *name;
    int bytes;
    void (*kernel)(Lanes, uint4 *);
} kernels[] = {
    ALL_WIDTHS("load", LOAD),
    ALL_WIDTHS("store", STORE),
    ALL_WIDTHS("load-local", LOAD_LOCAL),
    KERNEL("add", ADD, 4),
    KERNEL("swap", SWAP, 4),
    KERNEL("swap", SWAP, 8),
    KERNEL("increment", INCREMENT, 4),
    KERNEL("load-matrix", LOAD_MATRIX, 8),
    KERNEL("load-matrix", LOAD_MATRIX, 16),
    KERNEL("load-matrix", LOAD_MATRIX, 32),
    KERNEL("store-matrix", STORE_MATRIX, 8),
    KERNEL("store-matrix", STORE_MATRIX, 16),
    KERNEL("store-matrix", STORE_MATRIX, 32),
    KERNEL("nothing", NOTHING, 4),
};

int main(int count, char **words) {
    FILE *file = count > 1 ? fopen(words[1], "r") : nullptr;
    if (!file) return 2;
    uint4 *out;
    cudaMalloc(&out, 32 * sizeof *out);
    char line[1000], name[32];
    while (fgets(line, sizeof line, file)) {
        Lanes lanes;
        int bytes, used, more;
        if (sscanf(line, "%31[^,],%d,%x,%n", name, &bytes, &lanes.mask, &used) != 3) continue;
        for (uint32_t &offset : lanes.offsets)
            if (sscanf(line + used, "%u%n", &offset, &more) == 1) used += more;
        if (strstr(name, "matrix")) bytes = __builtin_popcount(lanes.mask);
        for (auto &row : kernels)
            if (!strcmp(row.name, name) && row.bytes == bytes) row.kernel<<<1, 32>>>(lanes, out);
    }
    fclose(file);
    return cudaDeviceSynchronize() != cudaSuccess;
}
