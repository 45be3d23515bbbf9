// Kernhone has clang include this before every CUDA source. The toolkit's own headers are used as
// they are; this adds what programs get from nvcc itself, and clang lacks.
#pragma once
#pragma clang system_header

// nvcc gives min and max to host code too. As templates, these yield to any of the program's own.
template <class _A, class _B,
          bool = (__is_arithmetic(_A) || __is_enum(_A)) && (__is_arithmetic(_B) || __is_enum(_B))>
struct __kernhone_common {};
template <class _A, class _B> struct __kernhone_common<_A, _B, true> {
    typedef decltype(+_A() + +_B()) type;
};

// Like fmin and fmax, they prefer a number to a NaN.
template <class _A, class _B, class _T = typename __kernhone_common<_A, _B>::type>
__host__ inline _T min(_A __a, _B __b) {
    return _T(__b) < _T(__a) || __a != __a ? _T(__b) : _T(__a);
}
template <class _A, class _B, class _T = typename __kernhone_common<_A, _B>::type>
__host__ inline _T max(_A __a, _B __b) {
    return _T(__b) > _T(__a) || __a != __a ? _T(__b) : _T(__a);
}

// clang declares these two for the device, and defines neither. The tag is ignored.
static __device__ inline double nan(const char *) {
    return __builtin_nan("");
}
static __device__ inline float nanf(const char *) {
    return __builtin_nanf("");
}

// The accesses with cache hints that clang lacks. With no debug information of their own, they are
// counted on the line that calls them.
#define __KERNHONE_ACCESS                                                                          \
    template <class _T> __device__ inline __attribute__((always_inline, nodebug))

template <class _T> struct __kernhone_same {
    typedef _T type;
};

// PTX defines these three as a plain load, a streaming one and a plain store.
__KERNHONE_ACCESS _T __ldca(const _T *__at) {
    return *__at;
}
__KERNHONE_ACCESS _T __ldlu(const _T *__at) {
    return __ldcs(__at);
}
__KERNHONE_ACCESS void __stwb(_T *__at, typename __kernhone_same<_T>::type __value) {
    *__at = __value;
}

// clang-format off
#define __KERNHONE_STORE(name, st) \
    __KERNHONE_ACCESS void name(_T *__at, typename __kernhone_same<_T>::type __value) { \
        static_assert(sizeof(_T) <= 16 && sizeof(_T) == alignof(_T), "no store fits this type"); \
        unsigned __w[4] = {}; \
        __builtin_memcpy(__w, &__value, sizeof __value); \
        if (sizeof(_T) == 1) asm volatile(st ".b8 [%0], %1;" ::"l"(__at), "r"(__w[0]) : "memory"); \
        if (sizeof(_T) == 2) asm volatile(st ".b16 [%0], %1;" ::"l"(__at), "r"(__w[0]) : "memory"); \
        if (sizeof(_T) == 4) asm volatile(st ".b32 [%0], %1;" ::"l"(__at), "r"(__w[0]) : "memory"); \
        if (sizeof(_T) == 8) \
            asm volatile(st ".v2.b32 [%0], {%1, %2};" ::"l"(__at), "r"(__w[0]), "r"(__w[1]) : "memory"); \
        if (sizeof(_T) == 16) \
            asm volatile(st ".v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(__at), "r"(__w[0]), "r"(__w[1]), \
                         "r"(__w[2]), "r"(__w[3]) : "memory"); \
    }
__KERNHONE_STORE(__stcg, "st.global.cg")
__KERNHONE_STORE(__stcs, "st.global.cs")
// clang-format on
#undef __KERNHONE_STORE
#undef __KERNHONE_ACCESS

#if CUDA_VERSION >= 12080
// nvcc's atomic built-ins are GCC's with a scope after the order. The widest scope serves for all.
enum {
    __NV_ATOMIC_RELAXED = __ATOMIC_RELAXED,
    __NV_ATOMIC_CONSUME = __ATOMIC_CONSUME,
    __NV_ATOMIC_ACQUIRE = __ATOMIC_ACQUIRE,
    __NV_ATOMIC_RELEASE = __ATOMIC_RELEASE,
    __NV_ATOMIC_ACQ_REL = __ATOMIC_ACQ_REL,
    __NV_ATOMIC_SEQ_CST = __ATOMIC_SEQ_CST
};
enum {
    __NV_THREAD_SCOPE_THREAD,
    __NV_THREAD_SCOPE_BLOCK,
    __NV_THREAD_SCOPE_CLUSTER,
    __NV_THREAD_SCOPE_DEVICE,
    __NV_THREAD_SCOPE_SYSTEM
};
// clang-format off
#define __nv_atomic_thread_fence(order, ...) __atomic_thread_fence(order)
#define __nv_atomic_load_n(at, order, ...) __atomic_load_n(at, order)
#define __nv_atomic_load(at, old, order, ...) __atomic_load(at, old, order)
#define __nv_atomic_store_n(at, value, order, ...) __atomic_store_n(at, value, order)
#define __nv_atomic_store(at, value, order, ...) __atomic_store(at, value, order)
#define __nv_atomic_exchange_n(at, value, order, ...) __atomic_exchange_n(at, value, order)
#define __nv_atomic_exchange(at, value, old, order, ...) __atomic_exchange(at, value, old, order)
#define __nv_atomic_compare_exchange_n(at, old, value, weak, order, otherwise, ...) \
    __atomic_compare_exchange_n(at, old, value, weak, order, otherwise)
#define __nv_atomic_compare_exchange(at, old, value, weak, order, otherwise, ...) \
    __atomic_compare_exchange(at, old, value, weak, order, otherwise)
#define __nv_atomic_fetch_add(at, value, order, ...) __atomic_fetch_add(at, value, order)
#define __nv_atomic_fetch_sub(at, value, order, ...) __atomic_fetch_sub(at, value, order)
#define __nv_atomic_fetch_and(at, value, order, ...) __atomic_fetch_and(at, value, order)
#define __nv_atomic_fetch_or(at, value, order, ...) __atomic_fetch_or(at, value, order)
#define __nv_atomic_fetch_xor(at, value, order, ...) __atomic_fetch_xor(at, value, order)
#define __nv_atomic_fetch_min(at, value, order, ...) __atomic_fetch_min(at, value, order)
#define __nv_atomic_fetch_max(at, value, order, ...) __atomic_fetch_max(at, value, order)
#define __nv_atomic_add(...) ((void)__nv_atomic_fetch_add(__VA_ARGS__))
#define __nv_atomic_sub(...) ((void)__nv_atomic_fetch_sub(__VA_ARGS__))
#define __nv_atomic_and(...) ((void)__nv_atomic_fetch_and(__VA_ARGS__))
#define __nv_atomic_or(...) ((void)__nv_atomic_fetch_or(__VA_ARGS__))
#define __nv_atomic_xor(...) ((void)__nv_atomic_fetch_xor(__VA_ARGS__))
#define __nv_atomic_min(...) ((void)__nv_atomic_fetch_min(__VA_ARGS__))
#define __nv_atomic_max(...) ((void)__nv_atomic_fetch_max(__VA_ARGS__))
// clang-format on
#endif

#ifdef __KERNHONE_EMULATOR__
// clang has managed variables only for HIP. The emulator's runtime knows these by their section,
// and has kernels use the host's copy.
#undef __managed__
#define __managed__ __device__ __attribute__((section("kernhone_managed")))

extern "C" {
extern char __start_kernhone_managed[] __attribute__((weak, visibility("hidden")));
extern char __stop_kernhone_managed[] __attribute__((weak, visibility("hidden")));
// Weak, so that a Makefile may link against the toolkit's libcudart, for which ours can stand in.
void __kernhoneRegisterManagedSection(void *, void *) __attribute__((weak));
}

#ifndef __CUDA_ARCH__
// It runs before the constructors that register variables.
__attribute__((constructor(101), visibility("hidden"))) inline void __kernhone_find_managed() {
    if (__kernhoneRegisterManagedSection)
        __kernhoneRegisterManagedSection(__start_kernhone_managed, __stop_kernhone_managed);
}
#endif
#endif

// See cuda_shield.h.
#pragma pop_macro("MAT")
#pragma pop_macro("N")
#pragma pop_macro("T")
#pragma pop_macro("U")
#pragma pop_macro("V")
#pragma pop_macro("X")
#pragma pop_macro("X1")
#pragma pop_macro("X2")
#pragma pop_macro("Y")
