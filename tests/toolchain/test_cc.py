"""`kernhone cc`, as clang and in the place of nvcc and hipcc."""

import re
import shlex
import shutil

import pytest

from harness import PREFIX
from programs import CC, VENDORS, run, save


def test_with_no_feature_it_is_clang(kernhone, tmp_path):
    save(tmp_path, {"a.c": "int main(void) { return 7; }\n", "bad.c": "int x = ;\n"})
    kernhone("cc", "-O2", "-c", "a.c", "-o", "ours.o")
    run(tmp_path, "clang-22", "-O2", "-c", "a.c", "-o", "clang.o")
    assert (tmp_path / "ours.o").read_bytes() == (tmp_path / "clang.o").read_bytes()
    expected = run(tmp_path, "clang-22", "bad.c", status=1).stderr
    assert kernhone("cc", "bad.c", status=1).stderr == expected


def test_the_other_name_links_cxx(tmp_path):
    save(tmp_path, {"a.cpp": "int main() { return *new int(7); }\n"})
    run(tmp_path, PREFIX / "bin" / "kernhone-c++", "a.cpp")
    run(tmp_path, "./a.out", status=7)
    assert "undefined" in run(tmp_path, PREFIX / "bin" / "kernhone-cc", "a.cpp", status=1).stderr


def test_an_unknown_feature_is_a_usage_error(kernhone):
    said = kernhone("cc", "-fkernhone=emulator,magic", "a.cu", status=2).stderr
    assert "-fkernhone=magic is not a feature. Choose from: emulator" in said


PROJECT = {
    "scale.h": "__device__ int scale(int);\nextern __device__ int factor;\n",
    "scale.cu": """
        #include <cuda_runtime.h>
        #include "scale.h"
        __device__ int factor = 2;
        static __device__ int own = 100;
        __device__ int scale(int value) { return value * factor + own++; }
    """,
    "main.cu": """
        #include <cuda_runtime.h>
        #include <stdio.h>
        #include "scale.h"
        extern "C" int start(void);
        __managed__ int result;
        static __device__ int own = 1000;
        static __global__ void kernel(int value) { result = scale(value) + own++; }
        int main() {
            int three = 3;
            cudaMemcpyToSymbol(factor, &three, sizeof three);
            kernel<<<1, 1>>>(start());
            cudaError_t error = cudaDeviceSynchronize();
            printf("%d %d\\n", result, error);
        }
    """,
    "start.c": "int start(void) { int class = START; return class; }\n",
}

MAKEFILES = {
    "cuda": """
FLAGS = -O2 -std=c++17 -gencode arch=compute_80,code=sm_80 -Xcompiler -Wall,-fPIC -lineinfo
app: main.o start.o libscale.a
\t$(GPUCC) $(FLAGS) -dlink main.o -L. -lscale -o link.o
\t$(GPUCC) $(FLAGS) main.o start.o link.o -L. -lscale -L/usr/local/cuda/lib64 -lcudart -o $@
libscale.a: scale.o
\t$(GPUCC) -lib $^ -o $@
%.o: %.cu
\t$(GPUCC) $(FLAGS) -Xptxas -v -maxrregcount 64 -MMD -dc $<
""",
    "hip": """
FLAGS = -std=c++17 --offload-arch=gfx90a -fgpu-rdc -w
app: main.o start.o libscale.a
\t$(GPUCC) $(FLAGS) --hip-link main.o start.o -L. -lscale -lamdhip64 -o $@
libscale.a: scale.o
\tar rcs $@ $^
%.o: %.cu
\t$(GPUCC) $(FLAGS) -MMD -c $< -o $@
""",
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("vendor", VENDORS)
def test_a_makefile_with_relocatable_device_code(tmp_path, vendor):
    save(tmp_path, PROJECT, vendor)
    rest = "start.o: start.c\n\t$(GPUCC) $(FLAGS) -DSTART=7 -c $<\n"
    (tmp_path / "Makefile").write_text(MAKEFILES[vendor] + rest)
    assert run(tmp_path, "make", f"GPUCC={shlex.join(CC)}").stderr == ""
    assert run(tmp_path, "./app").stdout == "1121 0\n"
    rule = (tmp_path / "main.d").read_text().split()
    assert rule[:2] == ["main.o:", "main.cu"]
    assert "scale.h" in rule


def test_a_library_that_is_loaded_and_unloaded(tmp_path):
    library = """
        __global__ void twice(int *number) { *number *= 2; }
        extern "C" int compute(int value) {
            int *number;
            cudaMallocManaged(&number, sizeof value);
            *number = value;
            twice<<<1, 1>>>(number);
            return cudaDeviceSynchronize() ? -1 : *number;
        }
    """
    host = """
        #include <dlfcn.h>
        int main(void) {
            int value = 3;
            for (int round = 0; round < 2; round++) {
                void *library = dlopen("./library.so", RTLD_NOW);
                value = ((int (*)(int))dlsym(library, "compute"))(value);
                dlclose(library);
            }
            return value;
        }
    """
    save(tmp_path, {"library.cu": library, "host.c": host})
    run(tmp_path, *CC, "--shared", "-Xcompiler=-fPIC", "library.cu", "-o", "library.so")
    run(tmp_path, "cc", "host.c")
    run(tmp_path, "./a.out", status=12)


def test_a_library_for_a_gpu_is_named(tmp_path):
    save(tmp_path, {"a.c": "int cublasCreate_v2(void);\nint main() { cublasCreate_v2(); }\n"})
    said = run(tmp_path, *CC, "a.c", "-lcublas", status=1).stderr
    assert "-lcublas was left out, since the emulator cannot run a library" in said


def test_a_missing_clang_is_named(kernhone):
    said = kernhone("cc", "a.c", environment={"KERNHONE_CLANG": "absent"}, status=125).stderr
    assert said == "kernhone: KERNHONE_CLANG names absent, which is not a program\n"


def test_the_tree_can_be_moved(tmp_path):
    moved = tmp_path / "other place"
    shutil.copytree(PREFIX / "bin", moved / "bin", symlinks=True)
    for folder in ("lib/kernhone/emulator", "lib/kernhone/include"):
        shutil.copytree(PREFIX / folder, moved / folder, symlinks=True)
    save(tmp_path, {"a.c": "int cudaSetDevice(int);\nint main() { return cudaSetDevice(1); }\n"})
    run(tmp_path, moved / "bin" / "kernhone", *CC[1:], "a.c")
    run(tmp_path, "./a.out", status=101)
    assert f"{moved}/lib/kernhone/emulator/libcudart" in run(tmp_path, "ldd", "a.out").stdout


def test_a_program_linked_against_the_vendors_runtime(tmp_path):
    source = """
        #include <hip/hip_runtime.h>
        __managed__ int result;
        __global__ void kernel() { result = 42; }
        int main() { kernel<<<1, 1>>>(); return hipDeviceSynchronize() + result; }
    """
    save(tmp_path, {"a.hip": source})
    run(tmp_path, *CC, "-c", "a.hip")
    run(tmp_path, "g++", "a.o", "-lamdhip64")
    # The system's library may be of another release. It is the symbols' versions that matter here.
    name = re.search(r"libamdhip64\.so\.\d+", run(tmp_path, "ldd", "a.out").stdout)[0]
    (tmp_path / name).symlink_to(PREFIX / "lib/kernhone/emulator/libamdhip64.so")
    assert run(tmp_path, "./a.out", status=42, LD_LIBRARY_PATH=".").stderr == ""


def test_hip_needs_only_a_folder_of_headers(tmp_path):
    kernel = "__global__ void kernel(float *it) { *it = fmaxf(*it, 1); }\n"
    save(tmp_path, {"a.hip": f"#include <hip/hip_runtime.h>\n{kernel}"})
    listed = run(tmp_path, *CC, "-M", "a.hip").stdout
    shutil.copytree(
        re.search(r"(\S+/hip)/hip_runtime\.h", listed)[1], tmp_path / "rocm/include/hip"
    )
    run(tmp_path, *CC, "-MD", "-c", "a.hip", ROCM_PATH="rocm")
    assert f"{tmp_path}/rocm/include/hip/hip_runtime.h" in (tmp_path / "a.d").read_text()


def test_chips_that_are_newer_than_some_headers_can_be_built_for(kernhone, tmp_path):
    chips = set(re.findall(r"\b(?:sm_1\d\d|gfx95\d|gfx12\d\d)\b", kernhone("devices").stdout))
    assert chips >= {"sm_110", "sm_120", "gfx950", "gfx1201"}
    kernel = "__global__ void kernel(int *it) { *it = warpSize; }\n"
    save(tmp_path, {"a.cu": kernel, "a.hip": f"#include <hip/hip_runtime.h>\n{kernel}"})
    for chip in sorted(chips):
        source = "a.cu" if chip.startswith("sm_") else "a.hip"
        run(tmp_path, *CC, f"--offload-arch={chip}", "--genco", source, "-o", chip)
        assert chip.encode() in (tmp_path / chip).read_bytes()
