"""Probed code for real chips builds, leaves the kernels alone, and is found by the collector."""

import re
from pathlib import Path

import pytest

import zoo
from harness import PREFIX, ROOT
from programs import run, spelt_for

PROBES = PREFIX / "lib" / "kernhone" / "probes"
AMD_CHIPS = re.findall(r'AMD\("(gfx\w+)"', (ROOT / "src/model/arch.c").read_text())
KERNELS = re.findall(r"__global__ void (\w+)", zoo.ZOO.read_text())
ADDED = [f"__kernhone_{part}_" for part in ("count", "watch", "blocks", "catalog")]
# With no header of HIP's, so that a build for each chip is quick.
PRELUDE = """
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define AXES(name) {(unsigned)__ockl_get_##name(0), (unsigned)__ockl_get_##name(1)}
struct dim3 { unsigned x, y; };
struct alignas(16) float4 { float x, y, z, w; };
#define threadIdx (dim3 AXES(local_id))
#define blockIdx (dim3 AXES(group_id))
#define blockDim (dim3 AXES(local_size))
#define __syncthreads() \\
    (__builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"), __builtin_amdgcn_s_barrier())
#define __shfl_down_sync(mask, value, step) __builtin_bit_cast(float, \\
    __builtin_amdgcn_ds_bpermute((threadIdx.x + step) * 4, __builtin_bit_cast(int, value)))
"""
STAND_INS = ["-nogpulib", "-include", Path(__file__).parent / "device_library.h"]


def compile_zoo(folder, *flags, clang="clang-22", plugin=PROBES, kernels=KERNELS):
    text = zoo.ZOO.read_text()
    text = text[text.index("#define TID") : text.index("static int count;")]
    for name in set(KERNELS) - set(kernels):
        text = re.sub(rf"__global__ void {name}\(.*?\n}}\n", "", text, flags=re.DOTALL)
    (folder / "zoo.hip").write_text(PRELUDE + text)
    probes = [f"-fpass-plugin={plugin}/libkernhone-plugin.so"] if plugin else []
    common = ["-O3", "-gline-tables-only", "-nogpuinc", "--cuda-device-only", *STAND_INS]
    assert run(folder, clang, *common, *probes, *flags, "zoo.hip", "-o", "out").stderr == ""
    return folder / "out"


def symbols(path):
    listing = run(path.parent, "llvm-nm-22", "--defined-only", "--format=just-symbols", path)
    return set(listing.stdout.split())


def all_probed(kernels):
    return {prefix + name for prefix in ["", *ADDED] for name in kernels}


@pytest.mark.parametrize("chip", AMD_CHIPS)
def test_the_zoo_builds_for_every_amd_chip(tmp_path, chip):
    code = compile_zoo(tmp_path, f"--offload-arch={chip}", "--no-gpu-bundle-output")
    assert symbols(code) >= all_probed(KERNELS)


def test_the_zoo_builds_for_nvidia(kernhone):
    kernhone(
        "cc",
        "-fkernhone=probes",
        "-arch=sm_90",
        "--cuda-device-only",
        "-c",
        zoo.ZOO,
        "-o",
        "zoo.cubin",
    )
    assert symbols(kernhone.folder / "zoo.cubin") >= all_probed(KERNELS)


def test_the_programs_own_kernels_keep_their_machine_code(tmp_path):
    def instructions(plugin):
        flags = ["--offload-arch=gfx942", "--no-gpu-bundle-output"]
        code = compile_zoo(tmp_path, *flags, plugin=plugin)
        listing = run(
            tmp_path, "llvm-objdump-22", f"--disassemble-symbols={','.join(KERNELS)}", code
        )
        return [
            line.split("//")[0]
            for line in listing.stdout.splitlines()
            if "//" in line and "s_nop" not in line
        ]

    plain = instructions(None)
    assert len(plain) > 500
    assert instructions(PROBES) == plain


@pytest.mark.parametrize("packing", [[], ["--offload-compress"]])
def test_the_collector_finds_probes_in_real_bundles(tmp_path, packing):
    def finds(chip, name):
        finder = PREFIX / "tests/collect/probes/find_code_object"
        return run(tmp_path, finder, "out", chip, "__kernhone_catalog_" + name).stdout == "found\n"

    flags = ["--offload-arch=gfx942:xnack-", "--offload-arch=gfx1100", *packing]
    bundle = compile_zoo(tmp_path, *flags, kernels=["copy_strided"])
    assert bundle.read_bytes().startswith(b"CCOB" if packing else b"__CLANG_OFFLOAD_BUNDLE__")
    assert finds("gfx942", "copy_strided")
    assert finds("gfx1100", "copy_strided")
    assert not finds("gfx90a", "copy_strided")
    assert not finds("gfx942", "copy_stride")
    compile_zoo(tmp_path, *flags, kernels=["copy_strided"], plugin=None)
    assert not finds("gfx942", "copy_strided")


def test_an_unknown_chip_builds_without_probes_and_says_why(tmp_path):
    (tmp_path / "one.hip").write_text("__attribute__((global)) void one(int *p) { *p = 1; }")
    flags = ["--offload-arch=gfx803", "-nogpulib", "-nogpuinc", "--cuda-device-only", "-S"]
    done = run(
        tmp_path,
        "clang-22",
        *flags,
        f"-fpass-plugin={PROBES}/libkernhone-plugin.so",
        "one.hip",
        "-o-",
    )
    assert "the cost model does not know gfx803" in done.stderr
    assert "_Z3onePi:" in done.stdout
    assert "__kernhone" not in done.stdout


def test_the_collector_loads_beside_the_real_runtime(kernhone):
    source = """
        #include <cuda_runtime.h>
        #include <cstdio>
        __global__ void one(int *data) { data[threadIdx.x] = 1; }
        int main() { int *data; printf("%d\\n", cudaMalloc(&data, 256) != cudaSuccess); }
    """
    (kernhone.folder / "one.hip").write_text(spelt_for("hip", source))
    kernhone("cc", "-fkernhone=probes", "--offload-arch=gfx942", *STAND_INS, "one.hip", "-o", "one")
    assert "kernhone" not in run(kernhone.folder, "ldd", "one").stdout
    alone = run(kernhone.folder, "./one")
    done = kernhone("memory", "--probes", "--output", "/dev/null", "--", "./one", status=125)
    assert done.stdout == alone.stdout
    assert "./one launched no kernel\n" in done.stderr


def test_the_plugin_builds_against_the_llvm_that_rocm_path_names(tmp_path):
    options = [
        "-DROCM_PATH=/usr/lib/llvm-19",
        "-DCMAKE_HIP_ARCHITECTURES=gfx942:xnack-",
        "-DCMAKE_BUILD_TYPE=None",
    ]
    run(tmp_path, "cmake", "-G", "Ninja", "-S", ROOT, "-B", "build", *options)
    run(tmp_path, "ninja", "-C", "build", "probe_tool_rocm", "probe_plugin_rocm")
    plugin = tmp_path / "build/lib/kernhone/probes/rocm"
    assert [path.name for path in plugin.glob("gfx*.bc")] == ["gfx942.bc"]
    flags = ["--offload-arch=gfx942", "--no-gpu-bundle-output", "-S"]
    assembly = compile_zoo(tmp_path, *flags, clang="clang-19", plugin=plugin).read_text()
    assert set(re.findall(r"^(\w+):", assembly, re.MULTILINE)) >= all_probed(KERNELS)
