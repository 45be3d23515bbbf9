"""What long jobs do to a profiler: contexts, workers, signal handlers, and loading."""

import os
import signal

import pytest

import zoo
from harness import PREFIX

HABITS = zoo.KERNELS / "habits.cu"
COMMANDS = ["memory", "trace"]  # one for each of NVIDIA's collectors
CONTEXTS = """\
#include <cstdlib>
#include <cuda.h>
#include <cuda_runtime.h>
#include <thread>
#include <vector>
__global__ void fill(float *out, int step) { out[threadIdx.x * step] = 1; }
int main() {
    if (cuInit(0)) return 1;
    std::vector<std::thread> threads;
    for (int step = 1; step <= 4; step++)
        threads.emplace_back([=] {
            CUcontext context;
            float *out;
#if CUDA_VERSION >= 13000
            if (cuCtxCreate(&context, nullptr, 0, 0)) exit(2);
#else
            if (cuCtxCreate(&context, 0, 0)) exit(2);
#endif
            if (cudaMalloc(&out, 1024)) exit(3);
            std::vector<std::thread> launchers;
            for (int launcher = 0; launcher < 5; launcher++)
                launchers.emplace_back([=] {
                    cudaStream_t stream = 0;
                    if (cuCtxSetCurrent(context) || (launcher % 2 && cudaStreamCreate(&stream)))
                        exit(5);
                    for (int at = 0; at < 5; at++) fill<<<1, 32, 0, stream>>>(out, step);
                });
            for (std::thread &launcher : launchers) launcher.join();
            if (cuCtxSynchronize() || (step % 2 && cuCtxDestroy(context))) exit(4);
        });
    for (std::thread &thread : threads) thread.join();
}
"""


def launches(report):
    return sum(kernel["launches"] for kernel in report["kernels"])


@pytest.mark.parametrize("command", COMMANDS)
def test_contexts_from_several_threads_are_all_recorded(kernhone, device, command):
    (kernhone.folder / "contexts.cu").write_text(CONTEXTS)
    report = kernhone.json(
        command, "--device", device, "--timeout=60", "--cflags=-lcuda", "contexts.cu"
    )
    assert (launches(report), report["partial"]) == (100, False)
    assert command != "memory" or report["transactions"] == 25 * 4 * (1 + 2 + 3 + 4)


@pytest.mark.parametrize("command", COMMANDS)
def test_workers_that_are_forked_while_kernels_run_add_and_lose_nothing(kernhone, device, command):
    report = kernhone.json(command, "--device", device, "--timeout=60", HABITS, "--", "workers", 20)
    assert (launches(report), report["partial"], report["faults"]) == (2000, False, [])


@pytest.mark.gpu
@pytest.mark.counters
@pytest.mark.parametrize("command", ["metrics", "lines"])
def test_forked_workers_leave_the_gpus_counters_alone(kernhone, command):
    report = kernhone.json(command, "--timeout=20", HABITS, "--", "workers", 3)
    assert (launches(report), report["partial"], report["program_exit"]) == (300, False, 0)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_programs_own_handler_gets_ctrl_c_and_finishes_its_work(kernhone, device, command):
    line = (
        command,
        "--device",
        device,
        "--output=out.json",
        "--save=kept.run",
        HABITS,
        "--",
        "handler",
    )
    with kernhone.start(*line) as process:
        assert process.stdout.readline() == "waiting\n"
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("saved\n", 3)
    report = kernhone.json("report", "kept.run")
    assert (launches(report), report["partial"], report["program_exit"]) == (2, False, 3)


@pytest.mark.gpu
@pytest.mark.parametrize("command", [*COMMANDS, "metrics", "lines"])
def test_on_a_gpu_no_library_stands_in_for_the_driver(kernhone, command):
    printed = kernhone(command, "--output=out.json", "--", "env", "-0", status=125).stdout
    seen = dict(each.partition("=")[::2] for each in printed.split("\0"))
    for name in ("LD_PRELOAD", "LD_LIBRARY_PATH", "PYTHONPATH"):
        assert seen.get(name) == os.environ.get(name)
    assert seen["CUDA_INJECTION64_PATH"].startswith(str(PREFIX))
