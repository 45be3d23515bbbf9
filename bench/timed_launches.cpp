// Linked into a CUDA program with --wrap=cudaLaunchKernel, this repeats each launch and prints its
// median time on the GPU, in microseconds, to stderr. The kernels must not mind being repeated.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <cuda_runtime_api.h>
#include <unistd.h>

extern "C" decltype(cudaLaunchKernel) __real_cudaLaunchKernel;

// The stream is held until the launch is in it, so the host's time is not measured.
static void hold(void *) {
    usleep(5000);
}

extern "C" cudaError_t __wrap_cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block,
                                               void **parameters, size_t shared_bytes,
                                               cudaStream_t stream) {
    const char *wanted = getenv("REPEATS");
    std::vector<float> times(wanted ? strtoul(wanted, nullptr, 10) : 7);
    cudaEvent_t start, end;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    // The first launch loads the code, and is not timed.
    cudaError_t status =
        __real_cudaLaunchKernel(kernel, grid, block, parameters, shared_bytes, stream);
    for (float &time : times) {
        cudaStreamSynchronize(stream);
        cudaLaunchHostFunc(stream, hold, nullptr);
        cudaEventRecord(start, stream);
        __real_cudaLaunchKernel(kernel, grid, block, parameters, shared_bytes, stream);
        cudaEventRecord(end, stream);
        cudaEventSynchronize(end);
        cudaEventElapsedTime(&time, start, end);
    }
    std::sort(times.begin(), times.end());
    fprintf(stderr, "microseconds %.2f\n", 1000 * times[times.size() / 2]);
    return status;
}
