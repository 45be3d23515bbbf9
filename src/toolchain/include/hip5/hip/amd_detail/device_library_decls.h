// HIP 5's barriers and fences call a function that the device libraries no longer have.
#pragma once

#include_next <hip/amd_detail/device_library_decls.h>

#define __atomic_work_item_fence(flags, order, scope)                                              \
    ((scope) == __memory_scope_all_svm_devices ? __builtin_amdgcn_fence(order, "")                 \
     : (scope) == __memory_scope_device        ? __builtin_amdgcn_fence(order, "agent")            \
                                               : __builtin_amdgcn_fence(order, "workgroup"))
