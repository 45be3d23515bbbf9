"""Whole programs over the emulator's runtimes: their chip, their modules, and Kernhone's hooks."""

import json
from pathlib import Path

import pytest

from programs import CC, VENDORS, build, run, save

MANY = """
#include <cuda_runtime.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __HIP__
extern "C" int roctxRangePushA(const char *), roctxRangePop();
#define nvtxRangePushA roctxRangePushA
#define nvtxRangePop roctxRangePop
#else
#include <nvtx3/nvToolsExt.h>
extern "C" cudaError_t cudaProfilerStart(), cudaProfilerStop();
#endif

__managed__ int counter = 40;
__global__ void before() { counter++; }
__global__ void during() { counter++; }
__global__ void after() { counter = warpSize; }

int main(int, char **words) {
    if (!strcmp(words[1], "chip")) {
        cudaDeviceProp it = {};
        cudaGetDeviceProperties(&it, 0);
        after<<<1, 1>>>();
        printf("%s %d %d\\n", it.name, counter, cudaGetLastError());
    }
    if (!strcmp(words[1], "marks")) {
        printf("%d ", counter++);
        before<<<1, 1>>>();
        cudaProfilerStart();
        nvtxRangePushA("step");
        during<<<1, 1>>>();
        nvtxRangePop();
        cudaProfilerStop();
        before<<<1, 1>>>();
        cudaDeviceSynchronize();
        printf("%d\\n", counter);
    }
    if (!strcmp(words[1], "unsupported")) {
        cudaIpcMemHandle_t handle;
        puts(cudaGetErrorName(cudaIpcGetMemHandle(&handle, words)));
    }
    if (!strcmp(words[1], "fork")) {
        before<<<1, 1>>>();
        if (fork() == 0) return printf("%d ", cudaDeviceSynchronize()) < 0;
        wait(nullptr);
        printf("%d\\n", cudaDeviceSynchronize());
    }
}
"""


@pytest.fixture(scope="module", params=VENDORS)
def vendor(request):
    return request.param


@pytest.fixture(scope="module")
def many(vendor, tmp_path_factory):
    arch = {"cuda": "-arch=sm_80", "hip": "--offload-arch=gfx1100"}[vendor]
    return build(tmp_path_factory.mktemp(vendor), MANY, "-w", arch, vendor=vendor)


def test_the_chip_is_the_one_built_for(vendor, many):
    name = {"cuda": "NVIDIA A100", "hip": "AMD RX 7900 XTX"}[vendor]
    assert run(many.parent, many, "chip").stdout == f"{name} (emulated) 32 0\n"


def test_the_environment_may_choose_a_like_chip(vendor, many):
    arch, name = {"cuda": ("sm_75", "NVIDIA T4"), "hip": ("gfx1030", "AMD RX 6900 XT")}[vendor]
    assert run(many.parent, many, "chip", KERNHONE_ARCH=arch).stdout == f"{name} (emulated) 32 0\n"


def test_an_unlike_chip_is_refused(vendor, many):
    done = run(many.parent, many, "chip", KERNHONE_ARCH="gfx942")
    message, code = {
        "cuda": ("this CUDA program cannot run on gfx942", "3"),
        "hip": ("built for gfx1100 cannot run on gfx942", "209"),
    }[vendor]
    assert done.stderr.count(message) == 1
    assert done.stdout.split()[-1] == code


def test_a_managed_variable_is_shared_from_the_start(many):
    assert run(many.parent, many, "marks").stdout == "40 44\n"


@pytest.mark.parametrize(
    ("options", "launches"),
    [
        ([], {"before()": 2, "during()": 1}),
        (["--start-paused"], {"during()": 1}),
        (["--range", "step"], {"during()": 1}),
    ],
)
def test_a_built_program_runs_under_kernhone(kernhone, many, options, launches):
    document = kernhone.json("memory", *options, "--", many, "marks")
    assert document["origin"] == "emulated"
    assert {kernel["name"]: kernel["launches"] for kernel in document["kernels"]} == launches


@pytest.mark.parametrize(("excluded", "kernels"), [("program", 0), ("other", 2)])
def test_a_library_filter_sees_where_the_code_lies(kernhone, tmp_path, many, excluded, kernels):
    (tmp_path / "filter.json").write_text(json.dumps({"exclude": [f"**/{excluded}"]}))
    options = ("--library-filter", "filter.json", "--", many, "marks")
    assert len(kernhone.json("memory", *options, status=None)["kernels"]) == kernels


def test_an_unsupported_call_is_named(vendor, many):
    done = run(many.parent, many, "unsupported")
    assert done.stdout == f"{vendor}ErrorNotSupported\n"
    assert done.stderr == f"kernhone: the emulator does not support {vendor}IpcGetMemHandle\n"


def test_a_forked_child_has_no_device(many):
    assert run(many.parent, many, "fork").stdout == "3 0\n"


MODULE = """
#include <cuda_runtime.h>
__device__ int factor = 3;
extern "C" __global__ void scale(char offset, int *number) { *number = *number * factor + offset; }
"""

LOADER = """
#include <fstream>
#include <sstream>
#include <stdio.h>
#include <cuda.h>
#ifdef __HIP_PLATFORM_AMD__
#define CU(name) hip##name
#define LAUNCH hipModuleLaunchKernel
#define KEY(name) HIP_LAUNCH_PARAM_##name
typedef hipModule_t CUmodule; typedef hipFunction_t CUfunction; typedef void *CUdeviceptr;
#else
#define CU(name) cu##name
#define LAUNCH cuLaunchKernel
#define KEY(name) CU_LAUNCH_PARAM_##name
#endif
#define CHECK(call) if (int code = call) return printf("%d\\n", code), 0

int main(int, char **words) {
    CUmodule module, second;
    CUfunction scale;
    CUdeviceptr number, factor;
    size_t size;
    CHECK(CU(Init)(0));
    CHECK(CU(ModuleLoad)(&module, words[1]));
    std::stringstream image;
    image << std::ifstream(words[1]).rdbuf();
    CHECK(CU(ModuleLoadData)(&second, image.str().c_str()));
    CHECK(CU(ModuleGetGlobal)(&number, &size, second, "factor"));
    CHECK(CU(ModuleGetGlobal)(&factor, &size, module, "factor"));
    CHECK(CU(ModuleGetFunction)(&scale, module, words[2]));
    CHECK(CU(MemsetD32)(factor, 10, 1));

    struct { char offset; CUdeviceptr number; } packed = {4, number};
    size = sizeof packed;
    void *each[] = {&packed.offset, &number};
    void *extra[] = {KEY(BUFFER_POINTER), &packed, KEY(BUFFER_SIZE), &size, KEY(END)};
    CHECK(LAUNCH(scale, 1, 1, 1, 1, 1, 1, 0, nullptr, each, nullptr));
    packed.offset = 5;
    CHECK(LAUNCH(scale, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    int result;
    CHECK(CU(MemcpyDtoH)(&result, number, 4));
    CHECK(CU(ModuleUnload)(module));
    printf("result %d, then %d\\n", result, CU(ModuleGetFunction)(&scale, module, words[2]));
}
"""


@pytest.fixture(scope="module")
def loader(vendor, tmp_path_factory):
    folder = tmp_path_factory.mktemp(vendor)
    save(folder, {"module.cu": MODULE, "loader.cpp": LOADER}, vendor)
    run(folder, *CC, {"cuda": "-cubin", "hip": "--genco"}[vendor], "module.cu", "-o", "image")
    run(folder, *CC, "loader.cpp", "-lcuda", "-o", "loader")
    return folder


def test_modules_load_from_files_and_memory(loader):
    assert run(loader, "./loader", "image", "scale").stdout == "result 345, then 400\n"
    assert run(loader, "./loader", "image", "absent").stdout == "500\n"
    assert run(loader, "./loader", "absent", "scale").stdout == "301\n"


def test_the_first_version_of_images_still_loads(vendor, loader):
    """The samples were built from MODULE."""
    sample = Path(__file__).parent / "images" / f"{vendor}.v0"
    assert run(loader, "./loader", sample, "scale").stdout == "result 345, then 400\n"


@pytest.mark.parametrize(
    ("spoil", "code", "message"),
    [
        (lambda image: image[: len(image) // 2], 200, "device code is damaged"),
        (lambda image: image[:4] + b"\x09" + image[5:], 200, "built by a newer Kernhone"),
        (lambda image: b"\x7fELF" + image, 209, "cannot run PTX or a GPU's machine code"),
        (lambda image: b"//\n.version 8.0\n", 209, "cannot run PTX or a GPU's machine code"),
    ],
)
def test_code_that_cannot_be_run_is_refused(loader, spoil, code, message):
    (loader / "spoilt").write_bytes(spoil((loader / "image").read_bytes()))
    done = run(loader, "./loader", "spoilt", "scale")
    assert done.stdout == f"{code}\n"
    assert message in done.stderr


def test_cuda_odds_and_ends(tmp_path):
    """Per-thread default streams, libcuda by dlopen, and what programs get from nvcc itself."""
    source = """
    #include <dlfcn.h>
    #include <stdio.h>
    __managed__ unsigned total;
    __global__ void add() {
        __nv_atomic_fetch_add(&total, min(3, 4u), __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
    }
    int main() {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal);
        add<<<max(1, 2u), min(5L, 8L)>>>();
        cudaStreamEndCapture(0, &graph);
        printf("%u ", total);
        cudaGraphInstantiate(&executable, graph);
        cudaGraphLaunch(executable, 0);
        cudaStreamSynchronize(0);

        int count = 0;
        ((int (*)(int *))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDeviceGetCount"))(&count);
        printf("%u %d %g\\n", total, count, max(NAN, 1.5f));
    }
    """
    program = build(tmp_path, source, "--default-stream", "per-thread")
    assert run(tmp_path, program).stdout == "0 30 1 1.5\n"


def test_an_endless_loop_is_kept_and_stops_at_the_timeout(kernhone, tmp_path):
    source = """
        __global__ void count(int *it, int limit) { for (int at = 0; at < limit;) ++*it; }
        int main() { int *it; cudaMalloc(&it, 4); count<<<1, 1>>>(it, 9); cudaDeviceSynchronize(); }
    """
    kernhone("memory", "--timeout", 0.5, "--", build(tmp_path, source), status=124)
