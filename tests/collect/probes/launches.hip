// Launches one kernel in each of HIP's ways, each with another stride. Usage: launches MODULE
// PLUGIN
#include <cstdio>
#include <dlfcn.h>

#include <hip/hip_ext.h>
#include <hip/hip_runtime.h>

extern "C" int roctxRangePushA(const char *), roctxRangePop();

extern "C" __global__ void spread(const float *in, float *out, char stride) {
    out[threadIdx.x] += in[threadIdx.x * stride];
}

#ifdef AS_LIBRARY
static __global__ void in_library(const float *in, float *out) {
    out[threadIdx.x] += in[threadIdx.x * 9];
}

extern "C" void launch_in_library(const float *in, float *out) {
    in_library<<<1, 64>>>(in, out);
}
#else
#define CHECK(call)                                                                                \
    if (call) return printf("%s failed\n", #call)

int main(int, char **words) {
    struct {
        float *in, *out;
        char stride;
    } given = {};
    void *parameters[] = {&given.in, &given.out, &given.stride};
    CHECK(hipMallocManaged(&given.in, 4096) || hipMallocManaged(&given.out, 256));
    for (int at = 0; at < 1024; at++) given.in[at] = (float)at;
    hipStream_t stream;
    CHECK(hipStreamCreate(&stream));

    spread<<<1, 64>>>(given.in, given.out, ++given.stride);
    given.stride++;
    CHECK(hipExtLaunchKernel((void *)spread, 1, 64, parameters, 0, stream, nullptr, nullptr, 0));
    given.stride++;
    CHECK(hipLaunchCooperativeKernel((void *)spread, 1, 64, parameters, 0, stream));

    hipModule_t module;
    hipFunction_t function;
    CHECK(hipModuleLoad(&module, words[1]) || hipModuleGetFunction(&function, module, "spread"));
    roctxRangePushA("loaded");
    given.stride++;
    CHECK(hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, stream, parameters, nullptr));
    size_t size = 17;
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &given, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     HIP_LAUNCH_PARAM_END};
    given.stride++;
    CHECK(hipExtModuleLaunchKernel(function, 64, 1, 1, 64, 1, 1, 0, stream, nullptr, extra));
    roctxRangePop();
    CHECK(hipModuleUnload(module));

    void *library = dlopen(words[2], RTLD_NOW | RTLD_LOCAL);
    CHECK(!library);
    ((void (*)(float *, float *))dlsym(library, "launch_in_library"))(given.in, given.out);
    CHECK(dlclose(library));

    hipGraph_t graph;
    hipGraphExec_t executable;
    CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    spread<<<1, 64, 0, stream>>>(given.in, given.out, 7);
    CHECK(hipStreamEndCapture(stream, &graph) ||
          hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    CHECK(hipGraphLaunch(executable, stream) || hipStreamSynchronize(stream) || hipGetLastError());
    printf("%g\n", given.out[1]);

    // Nothing waits for the last one.
    CHECK(hipDeviceReset() || hipMalloc(&given.in, 4096) || hipMalloc(&given.out, 256));
    spread<<<1, 64>>>(given.in, given.out, 8);
}
#endif
