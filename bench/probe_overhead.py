"""Times the zoo's kernels on an NVIDIA GPU: alone, with probes, with a block filter, and logged.

Usage: probe_overhead.py [--size 24] [--log-size 24] [--log-kernels REGEX] [--build-only] [PROGRAM]

PROGRAM is the zoo with probes and timed_launches.cpp. It is built first unless it exists, so it can
be built where there is a clang and run where there is a GPU.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def build(program: Path) -> None:
    sources = [HERE.parent / "tests/kernels/zoo.cu", HERE / "timed_launches.cpp"]
    flags = ["-fkernhone=probes", "-arch=sm_90", "-O3", "-Wl,--wrap=cudaLaunchKernel"]
    subprocess.run(["kernhone", "cc", *flags, *sources, "-o", program], check=True)


def times(program: Path, size: int, *command: str, repeats: int = 7) -> dict[str, float]:
    """Microseconds for each launch."""
    with tempfile.TemporaryDirectory() as cache:
        report = Path(cache, "report.json") if "memory" in command else Path(os.devnull)
        prefix = (
            ["kernhone", *command, "--probes", "--output", str(report), "--"] if command else []
        )
        environment = {**os.environ, "REPEATS": str(repeats), "XDG_CACHE_HOME": cache}
        done = subprocess.run(
            [*prefix, program, str(size)], env=environment, capture_output=True, text=True
        )
        if "memory" in command and not done.returncode:
            counted = [kernel["requests"] for kernel in json.loads(report.read_text())["kernels"]]
            if len(counted) != 17 or not all(counted):
                raise SystemExit(f"{' '.join(prefix)} did not count every kernel")
    names = [f"{at:2} {line.split()[0]}" for at, line in enumerate(done.stdout.splitlines())]
    lines = [line for line in done.stderr.splitlines() if line.startswith("microseconds")]
    if done.returncode or len(names) != 20 or len(lines) != 20:
        raise SystemExit(f"{' '.join(prefix)} failed:\n{done.stderr[-2000:]}")
    return {name: float(line.split()[1]) for name, line in zip(names, lines, strict=True)}


def show(title: str, slow: dict[str, float], fast: dict[str, float]) -> None:
    ratios = {name: slow[name] / fast[name] for name in fast}
    print(f"{title}: {statistics.geometric_mean(ratios.values()):.2f}x (geometric mean)")
    for name, ratio in ratios.items():
        print(f"  {name:26} {fast[name]:10.1f} us {slow[name]:12.1f} us {ratio:8.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("program", nargs="?", type=Path, default=Path("timed-zoo"))
    parser.add_argument("--size", type=int, default=24)
    parser.add_argument("--log-size", type=int, default=24, help="0 leaves `addresses` out")
    parser.add_argument("--log-kernels", default=".", help="each matmul logs 40 million requests")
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
    if options.log_size:
        choice = ["--max-requests", str(10**10), "--kernel", options.log_kernels]
        logged = times(program, options.log_size, "addresses", *choice, repeats=1)
        counted = times(program, options.log_size, "memory")
        chosen = [name for name in counted if re.search(options.log_kernels, name.split()[1])]
        show("addresses against probes", logged, {name: counted[name] for name in chosen})


if __name__ == "__main__":
    main()
