// HIP 5's header does not include what it needs, and takes newer chips' waves to have 64 lanes.
#pragma once

#include <hip/hip_runtime.h>

#if __AMDGCN_WAVEFRONT_SIZE == 32 && !defined(WAVEFRONT_SIZE)
#define WAVEFRONT_SIZE 32
using lane_mask = unsigned int;
#endif

#include_next <hip/hip_cooperative_groups.h>
