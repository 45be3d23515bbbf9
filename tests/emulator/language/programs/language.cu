// One translation unit, since reading the vendors' headers takes most of the time.
#define HIP_ENABLE_WARP_SYNC_BUILTINS
#include "main.cu"

#include "core.cuh"
#include "numbers.cuh"
#include "together.cuh"
#ifdef __HIP__
#include "amd.cuh"
#else
#include "nvidia.cuh"
#endif
#ifdef EMULATOR_ONLY
#include "faults.cuh"
#endif
