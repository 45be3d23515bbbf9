// HIP 5's header calls two functions that clang's own headers once declared.
#pragma once

#define __llvm_amdgcn_rcp_f16(x) ((_Float16)1 / (x))
#define __llvm_amdgcn_rcp_2f16(x) (__half2_raw{(_Float16)1 / static_cast<__half2_raw>(x).data})

#include_next <hip/hip_fp16.h>
