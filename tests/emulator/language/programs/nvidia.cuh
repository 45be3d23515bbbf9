// What only NVIDIA's chips have: lanes that wait for each other, inline PTX, and the toolkit's
// libraries, which are full of it.
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/ptx>
#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include <algorithm>

CASE(matches_and_reductions) {
    GIVES(__match_any_sync(~0u, t % 4), 0x11111111u << t % 4);
    GIVES(({
              int same;
              __match_all_sync(~0u, (long long)(t < 40), &same) + (long long)same;
          }),
          t / 32 == 1 ? 0 : 1ll << 32);
    GIVES(__reduce_add_sync(~0u, t), t / 32 * 1024 + 496);
    GIVES(__reduce_min_sync(t % 32 < 8 ? 0xff : ~0xffu, -(int)t),
          -(int)(t / 32 * 32 + (t % 32 < 8 ? 7 : 31)));
}

// Each side has its own instruction, and one comes much later.
static __device__ int swap_across_branches(int t) {
    if (t % 2) return __shfl_sync(~0u, t * 3, t - 1) + 1;
    int value = descend_from(t % 3) * 0 + t;
    return __shfl_sync(~0u, value, t + 1) * 2;
}

// The lower half waits for the whole warp, while the upper half first meets on its own.
static __device__ int meet_in_two_steps(int t) {
    if (t % 32 < 16) return __shfl_xor_sync(~0u, t, 16) + 1;
    int value = t % 2 ? __shfl_xor_sync(0xffff0000, t * 3, 1) * 5
                      : __shfl_xor_sync(0xffff0000, descend_from(t % 3) * 0 + t, 1) * 7;
    return __shfl_xor_sync(~0u, value, 16) * 2;
}

static __device__ int pass_through_shared(int t) {
    __shared__ int mail[BLOCK_THREADS];
    if (t % 32 >= 16) {
        mail[threadIdx.x] = t;
        __syncwarp();
        return 0;
    }
    __syncwarp();
    return mail[threadIdx.x + 16];
}

CASE(lanes_meet_across_branches) {
    GIVES(swap_across_branches(t), t % 2 ? t : (t + 1) * 6);
    GIVES(meet_in_two_steps(t),
          t % 32 >= 16 ? (t - 16) * 2 : 1 + (t % 2 ? (t + 15) * 5 : (t + 17) * 21));
    GIVES(pass_through_shared(t), t % 32 < 16 ? t + 16 : 0);
}

static __global__ void count_under_lock(int *lock, volatile int *count) {
    while (atomicCAS(lock, 0, 1)) {
    }
    *count = *count + 1;
    __threadfence();
    atomicExch(lock, 0);
}

CASE(lanes_take_a_lock_in_turn) {
    int *numbers = allocate<int>(2);
    count_under_lock<<<5, 96>>>(numbers, numbers + 1);
    EQUAL(fetch(numbers + 1), 480);
}

// One warp gives to another through a named barrier, while the others go their way.
static __device__ int hand_over(int t) {
    __shared__ int mail[32];
    if (threadIdx.x / 32 == 2) {
        mail[t % 32] = t;
        asm volatile("bar.arrive 3, 64;" ::: "memory");
    } else if (threadIdx.x < 32) {
        asm volatile("bar.sync %0, %1;" ::"n"(3), "r"(64) : "memory");
        return mail[t % 32];
    }
    return -1;
}

CASE(named_barriers) {
    GIVES(hand_over(t), t % BLOCK_THREADS < 32 ? (int)t + 64 : -1);
}

#define PTX32(code, ...)                                                                           \
    ({                                                                                             \
        uint32_t result;                                                                           \
        asm(code : "=r"(result) : __VA_ARGS__);                                                    \
        result;                                                                                    \
    })

static __device__ uint64_t add_with_carry(uint64_t left, uint64_t right) {
    asm("{ .reg .u32 a<2>, b<2>; // halves\n"
        "  mov.b64 {a0, a1}, %0; mov.b64 {b0, b1}, %1;\n"
        "  add.cc.u32 a0, a0, b0; addc.u32 a1, a1, b1; mov.b64 %0, {a0, a1}; }"
        : "+l"(left)
        : "l"(right));
    return left;
}

CASE(inline_ptx) {
    GIVES(add_with_carry(noise(t), noise(t, 1)), noise(t) + noise(t, 1));
    GIVES(PTX32("mov.u32 %0, %%lanemask_le;", ), UINT32_MAX >> (31 - t % 32));
    GIVES((int)PTX32("bfe.s32 %0, %1, %2, 5;", "r"(word(t, 1)), "r"(t % 27)),
          (int)(word(t, 1) << (27 - t % 27)) >> 27);
    GIVES(PTX32("bfi.b32 %0, %1, -1, 8, 4;", "r"(t)), 0xfffff0ff | t % 16 << 8);
    GIVES(PTX32("lop3.b32 %0, %1, %2, %3, 0xca;", "r"(word(t, 1)), "r"(word(t, 2)), "r"(t)),
          (word(t, 1) & word(t, 2)) | (~word(t, 1) & t));
    GIVES(PTX32("cvt.sat.u8.s32 %0, %1;", "r"(3 * t - 99)), std::clamp(3 * (int)t - 99, 0, 255));
    GIVES(PTX32("{ .reg .pred p, q; setp.lt.s32 p|q, %1, 9; @p mov.u32 %0, 1; @!p selp.u32 %0, 2, "
                "3, q; }",
                "r"(t)),
          t < 9 ? 1 : 2);
    GIVES(PTX32("{ .reg .u32 n; .reg .pred p; mov.u32 n, %1; mov.u32 %0, 0;"
                "AGAIN: setp.eq.u32 p, n, 0; @p bra DONE;"
                "add.u32 %0, %0, n; sub.u32 n, n, 1; bra AGAIN; DONE: }",
                "r"(t)),
          t * (t + 1) / 2);
    GIVES(__funnelshift_r(word(t, 1), word(t, 2), t),
          (uint32_t)(((uint64_t)word(t, 2) << 32 | word(t, 1)) >> t % 32));
    GIVES(__dp4a((int)(t << 8 | 0xff), 0x0203, 7), 7 - 3 + 2 * (int8_t)t);
    GIVES(__vaddus4(t * 0x01000001, 0x80010280), std::min(t + 128, 255u) * 0x01000001 + 0x010200);
    GIVES(__vcmpgts2(t << 8, 0x10005), t && t < 128 ? 0xffff : 0);
}

template <class Function> double rounded(int mode, Function function) {
    fesetround(mode);
    volatile double result = function();
    fesetround(FE_TONEAREST);
    return result;
}

#define ROUNDS(mode, on_the_device, type, on_the_host)                                             \
    GIVES(({                                                                                       \
              type x = (type)(int64_t)noise(t);                                                    \
              bits_as<int64_t>((double)on_the_device);                                             \
          }),                                                                                      \
          ({                                                                                       \
              volatile type x = (type)(int64_t)noise(t);                                           \
              bits_as<int64_t>(rounded(mode, [&] { return on_the_host; }));                        \
          }))

CASE(directed_rounding) {
    ROUNDS(FE_UPWARD, __fadd_ru(x, 0.3f), float, x + 0.3f);
    ROUNDS(FE_DOWNWARD, __fdiv_rd(7, x), float, 7 / x);
    ROUNDS(FE_TOWARDZERO, __dmul_rz(x, x), double, x *x);
    ROUNDS(FE_DOWNWARD, __double2float_rd(x), double, (float)x);
    ROUNDS(FE_UPWARD, __ll2float_ru(x), int64_t, (float)x);
    ROUNDS(FE_TOWARDZERO, __ull2double_rz(x), uint64_t, (double)x);
}

// On the host, the toolkit's headers do these in plain C.
#define BRAIN(stream) __float2bfloat16((float)between(-300, 300, t, stream))
#define SMALL (ldexpf((int)word(t, 1), t % 40 - 52))

CASE(small_floats) {
    AGREES(bits_as<uint16_t>(__float2bfloat16_ru(SMALL)) +
           65536ll * bits_as<uint16_t>(__float2half_rz(SMALL)));
    AGREES(bits_as<uint16_t>(__hsub(BRAIN(0), BRAIN(1))) +
           65536ll * bits_as<uint16_t>(__hmax(BRAIN(0), BRAIN(1))));
    AGREES(bits_as<uint32_t>(
        __hmul2(__nv_bfloat162(BRAIN(0), BRAIN(1)), __nv_bfloat162(BRAIN(2), BRAIN(3)))));
    AGREES(__bfloat162int_rz(BRAIN(0)) + 1000 * __hge(BRAIN(0), BRAIN(1)));
    AGREES(__nv_fp8_e4m3(SMALL).__x + 256 * __nv_fp8_e5m2(SMALL).__x);
    AGREES(bits_as<uint32_t>((float)bits_as<__nv_fp8_e4m3>((uint8_t)(t % 128 == 127 ? 0 : t))));
    __half2 *sum = allocate<__half2>(1);
    GIVES((atomicAdd(sum, __floats2half2_rn(1, 0.5f)), t), t);
    EQUAL(bits_as<uint32_t>(fetch(sum)), nearest_half(THREADS) | nearest_half(THREADS / 2) << 16);
}

static __device__ int sorted_by_block(unsigned t) {
    using Sort = cub::BlockRadixSort<int, BLOCK_THREADS, 2>;
    __shared__ Sort::TempStorage storage;
    int keys[2] = {(int)(t * 37 % 128) - 64, (int)(t * 11 % 128) + 64};
    Sort(storage).Sort(keys);
    return keys[0] * 1000 + keys[1];
}

static __device__ double scanned_and_reduced(unsigned t) {
    using Scan = cub::BlockScan<int, BLOCK_THREADS>;
    using Reduce = cub::BlockReduce<double, BLOCK_THREADS>;
    __shared__ Scan::TempStorage scan;
    __shared__ Reduce::TempStorage reduce;
    __shared__ cub::WarpScan<float>::TempStorage warps[BLOCK_THREADS / 32];
    int before;
    float within;
    Scan(scan).ExclusiveSum(3, before);
    cub::WarpScan<float>(warps[threadIdx.x / 32]).InclusiveSum(1000.0f, within);
    double total = Reduce(reduce).Sum(1e6);
    return before + within + (t % BLOCK_THREADS ? 0 : total);
}

CASE(cub_primitives) {
    GIVES(sorted_by_block(t), ((int)(t % 128) * 2 - 64) * 1001 + 1);
    GIVES(scanned_and_reduced(t), t % 128 * 3 + (t % 32 + 1) * 1000 + (t % 128 ? 0 : 128000000));
}

static __device__ int rank_and_sum_of_active(int t) {
    if (t % 3) return -1;
    groups::coalesced_group active = groups::coalesced_threads();
    return groups::exclusive_scan(active, 1) + 100 * groups::reduce(active, 1, groups::plus<int>());
}

static __device__ int sum_over_two_warps(int t) {
    return groups::reduce(groups::tiled_partition<64>(groups::this_thread_block()), t,
                          groups::plus<int>());
}

template <int ALIGNMENT = 8>
__device__ int copied_asynchronously(const int *source, bool with_barrier) {
    __shared__ alignas(16) int staged[BLOCK_THREADS * 4];
    __shared__ alignas(8) char storage[sizeof(cuda::barrier<cuda::thread_scope_block>)];
    auto *barrier = (cuda::barrier<cuda::thread_scope_block> *)storage;
    groups::thread_block block = groups::this_thread_block();
    if (with_barrier) {
        if (!threadIdx.x) init(barrier, BLOCK_THREADS);
        block.sync();
        cuda::memcpy_async(block, staged, source, cuda::aligned_size_t<ALIGNMENT>(sizeof staged),
                           *barrier);
        barrier->arrive_and_wait();
    } else {
        groups::memcpy_async(block, staged, source, sizeof staged);
        groups::wait(block);
    }
    return staged[511 - threadIdx.x];
}

// The first warp says what to expect, and waits. The last one copies it, in two unequal parts.
static __device__ int copied_in_bulk(int *memory) {
    __shared__ alignas(16) int staged[BLOCK_THREADS];
    __shared__ uint64_t barrier;
    if (!threadIdx.x) cuda::ptx::mbarrier_init(&barrier, 1);
    cuda::ptx::fence_proxy_async();
    __syncthreads();
    if (threadIdx.x == 0)
        cuda::ptx::mbarrier_arrive_expect_tx(cuda::ptx::sem_release, cuda::ptx::scope_cta,
                                             cuda::ptx::space_shared, &barrier, sizeof staged);
    if (threadIdx.x >= 126)
        cuda::ptx::cp_async_bulk(
            cuda::ptx::space_cluster, cuda::ptx::space_global, staged + (threadIdx.x - 126) * 32,
            memory + 256 + (threadIdx.x - 126) * 32, threadIdx.x == 126 ? 128 : 384, &barrier);
    while (!cuda::ptx::mbarrier_try_wait_parity(&barrier, 0)) continue;
    if (threadIdx.x == 5) {
        cuda::ptx::cp_async_bulk(cuda::ptx::space_global, cuda::ptx::space_shared,
                                 memory + blockIdx.x * BLOCK_THREADS, staged, sizeof staged);
        cuda::ptx::cp_async_bulk_commit_group();
        cuda::ptx::cp_async_bulk_wait_group_read(cuda::ptx::n32_t<0>());
    }
    __syncthreads();
    return staged[127 - threadIdx.x];
}

CASE(bulk_copies) {
    int *memory = allocate<int>(512);
    GIVES(memory[t + 256] = t + 1, t + 1);
    GIVES(copied_asynchronously<16>(memory, true), 256 - t % 128);
    GIVES(copied_in_bulk(memory), 128 - t % 128);
    GIVES(memory[t], t % 128 + 1);
}

template <class T> __device__ T stored_with_hints(void *memory, unsigned t, T value) {
    T *own = (T *)memory + 3 * t;
    __stcg(own, value);
    __stcs(own + 1, __ldcv(own));
    __stwb(own + 2, __ldcg(own + 1));
    return own[2];
}

CASE(cache_hints) {
    int *memory = allocate<int>(12 * THREADS);
    GIVES(stored_with_hints<unsigned char>(memory, t, t), t);
    GIVES(stored_with_hints<short>(memory, t, -t), -(int)t);
    GIVES(stored_with_hints<double>(memory, t, t * 1e9), t * 1e9);
    GIVES(stored_with_hints(memory, t, make_float4(1, 2, 3, t)).w, t);
    GIVES(stored_with_hints<int>(memory, t, t), t);
    GIVES(__ldca(memory + 3 * t) + __ldlu(memory + 3 * t + 1), 2 * t);
}

CASE(more_groups) {
    GIVES(rank_and_sum_of_active(t), t % 3 ? -1
                                           : (int)(t % 32 / 3 + 100 * (t / 32 % 3 == 1 ? 11
                                                                       : t / 32 % 3    ? 10
                                                                                       : 11)));
    GIVES(sum_over_two_warps(t), t / 64 * 4096 + 2016);
    int *source = allocate<int>(512);
    GIVES(source[t + 256] = t, t);
    GIVES(copied_asynchronously(source, false), 255 - t % 128);
    GIVES(copied_asynchronously(source, true), 255 - t % 128);
    GIVES(__ldg(source + 256 + t) + __ldcg((int2 *)source + 130).y, t + 5);
}

// Each block publishes its own sum, adds up those before it until it finds a whole prefix, and
// publishes that.
static __global__ void look_back(unsigned long long *states) {
    enum : unsigned long long { OWN = 1ull << 62, PREFIX = 2ull << 62 };
    using State = cuda::atomic_ref<unsigned long long, cuda::thread_scope_device>;
    unsigned long long own = __syncthreads_count(threadIdx.x <= blockIdx.x % 64), sum = 0;
    if (threadIdx.x) return;
    State(states[blockIdx.x]).store(OWN | own, cuda::memory_order_release);
    for (int other = blockIdx.x; other-- && !(sum & PREFIX);) {
        unsigned long long state;
        while (!(state = State(states[other]).load(cuda::memory_order_acquire))) __nanosleep(20);
        sum += state & ~OWN;
    }
    State(states[blockIdx.x]).store(PREFIX | (sum + own), cuda::memory_order_release);
}

CASE(decoupled_look_back) {
    unsigned long long *states = allocate<unsigned long long>(6400);
    look_back<<<6400, 64>>>(states);
    EQUAL(fetch(states + 6399) << 2 >> 2, 100 * 64 * 65 / 2);
}

static __device__ uint32_t load_matrix(unsigned t, bool transposed) {
    __shared__ alignas(16) uint16_t rows[BLOCK_THREADS][8];
    for (int column = 0; column < 8; column++) rows[threadIdx.x][column] = t % 32 * 8 + column;
    __syncthreads();
    uint32_t first, second, address = (uint32_t)__cvta_generic_to_shared(rows[threadIdx.x]);
    if (transposed)
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                     : "=r"(first), "=r"(second)
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                     : "=r"(first), "=r"(second)
                     : "r"(address)
                     : "memory");
    return second;
}

CASE(matrix_loads) {
    GIVES(load_matrix(t, false), (64 + t % 32 * 2) * 0x10001 + 0x10000);
    GIVES(load_matrix(t, true), (64 + t % 4 * 16 + t % 32 / 4) * 0x10001 + 0x80000);
}

static __device__ int sum_on_heap(unsigned count) {
    int *numbers = new int[count + 1], sum = 0;
    for (unsigned at = 0; at <= count; at++) ((volatile int *)numbers)[at] = (int)at;
    for (unsigned at = 0; at <= count; at++) sum += numbers[at];
    delete[] numbers;
    return sum;
}

CASE(heap) {
    GIVES(sum_on_heap(t), t * (t + 1) / 2);
}
