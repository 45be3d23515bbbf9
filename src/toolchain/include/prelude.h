// Kernhone has clang include this before every CUDA and HIP source. The vendors' own headers are
// used as they are; this only bridges the gaps between them and clang.
#pragma once
#pragma clang system_header

#ifdef __HIP__

#include <hip/hip_version.h>

#if HIP_VERSION_MAJOR < 6
// hip_fp16.h calls two functions that clang's own headers once declared.
#define __llvm_amdgcn_rcp_f16(x) ((_Float16)1 / (x))
#define __llvm_amdgcn_rcp_2f16(x) (__half2_raw{(_Float16)1 / static_cast<__half2_raw>(x).data})
#endif

#else

#ifdef __KERNHONE_EMULATOR__
// clang has managed variables only for HIP. The emulator's runtime knows these by their section,
// and has kernels use the host's copy.
#undef __managed__
#define __managed__ __device__ __attribute__((section("kernhone_managed")))

extern "C" {
extern char __start_kernhone_managed[] __attribute__((weak, visibility("hidden")));
extern char __stop_kernhone_managed[] __attribute__((weak, visibility("hidden")));
void __kernhoneRegisterManagedSection(void *begin, void *end);
}

#ifndef __CUDA_ARCH__
// It runs before the constructors that register variables.
__attribute__((constructor(101), visibility("hidden"))) inline void __kernhone_find_managed() {
    __kernhoneRegisterManagedSection(__start_kernhone_managed, __stop_kernhone_managed);
}
#endif
#endif

#endif
