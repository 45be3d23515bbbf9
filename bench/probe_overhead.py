"""Times the zoo's kernels on an NVIDIA GPU: alone, with probes, with a block filter, and logged.

Usage: probe_overhead.py [--size 24] [--no-log] [--build-only] [PROGRAM]

PROGRAM is the zoo with probes and timed_launches.cpp. It is built first unless it exists, so it can
be built where there is a clang and run where there is a GPU.
"""

import argparse
import itertools
import json
import os
import signal
import statistics
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
KERNELS, LAUNCHES = 17, 20


def build(program: Path) -> None:
    sources = [HERE.parent / "tests/kernels/zoo.cu", HERE / "timed_launches.cpp"]
    flags = ["-fkernhone=probes", "-arch=sm_90", "-O3", "-Wl,--wrap=cudaLaunchKernel"]
    subprocess.run(["kernhone", "cc", *flags, *sources, "-o", program], check=True)


def times(program: Path, size: int, *command: str, repeats: int = 7) -> dict[str, float]:
    """Microseconds for each launch. A log is not worth waiting for, so its run is cut short."""
    with tempfile.TemporaryDirectory() as cache:
        report = Path(cache, "report.json")
        prefix = (
            ["kernhone", *command, "--probes", "--output", str(report), "--"] if command else []
        )
        with subprocess.Popen(
            [*prefix, "stdbuf", "-oL", program, str(size)],
            env={**os.environ, "REPEATS": str(repeats), "XDG_CACHE_HOME": cache},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            assert process.stdout
            lines = list(itertools.islice(process.stdout, 2 * LAUNCHES))
            if "addresses" in command:
                os.killpg(process.pid, signal.SIGKILL)
            lines += process.stdout
        if "memory" in command and not process.returncode:
            counted = [kernel["requests"] for kernel in json.loads(report.read_text())["kernels"]]
            if len(counted) != KERNELS or not all(counted):
                raise SystemExit(f"{' '.join(prefix)} did not count every kernel")
    timed = [float(line.split()[1]) for line in lines if line.startswith("microseconds")]
    names = [line.split()[0] for line in lines if not line.startswith("microseconds")]
    if process.returncode > 0 or len(names) != LAUNCHES or len(timed) != LAUNCHES:
        raise SystemExit(f"{' '.join(prefix)} failed:\n{''.join(lines)[-2000:]}")
    return {f"{at:2} {name}": timed[at] for at, name in enumerate(names)}


def logged_times(program: Path, size: int) -> dict[str, float]:
    """Each matrix product would log 40 million requests. It stops at a tenth of that, and then
    runs unlogged, so its time is less than a whole log's."""
    whole = ["--kernel", "^(?!matmul)", "--max-requests", str(10**10)]
    logged = times(program, size, "addresses", *whole, repeats=1)
    for name in (name for name in logged if "matmul" in name):
        part = ["--kernel", name.split()[1], "--launches", "1", "--max-requests", str(4 * 10**6)]
        logged[name] = times(program, size, "addresses", *part, repeats=1)[name]
    return logged


def show(title: str, slow: dict[str, float], fast: dict[str, float]) -> None:
    ratios = {name: slow[name] / fast[name] for name in fast}
    print(f"{title}: {statistics.geometric_mean(ratios.values()):.2f}x (geometric mean)")
    for name, ratio in ratios.items():
        print(f"  {name:26} {fast[name]:10.1f} us {slow[name]:12.1f} us {ratio:8.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("program", nargs="?", type=Path, default=Path("timed-zoo"))
    parser.add_argument("--size", type=int, default=24)
    parser.add_argument("--no-log", action="store_true", help="leave `addresses` out")
    parser.add_argument("--build-only", action="store_true")
    options = parser.parse_args()
    program = options.program.resolve()
    if not program.exists():
        build(program)
    if options.build_only:
        return
    alone, counted = times(program, options.size), times(program, options.size, "memory")
    show("probes against the kernel alone", counted, alone)
    one_block = times(program, options.size, "memory", "--filter-x", "0")
    show("probes against --filter-x 0", counted, one_block)
    if not options.no_log:
        show("addresses against probes", logged_times(program, options.size), counted)


if __name__ == "__main__":
    main()
