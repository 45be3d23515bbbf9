// HIP 5's header does not include what it needs, and takes newer chips' waves to have 64 lanes.
#pragma once

#include <hip/hip_runtime.h>

// Defining its WAVEFRONT_SIZE would hide all of the header, so it is told of a chip that it knows.
#pragma push_macro("__gfx1030__")
#if __AMDGCN_WAVEFRONT_SIZE == 32 && !defined(__gfx1030__)
#define __gfx1030__ 1
#endif
#include_next <hip/hip_cooperative_groups.h>
#pragma pop_macro("__gfx1030__")
