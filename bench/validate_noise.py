"""How often `validate` sees a difference that is not there, and finds one of 5%. It needs a GPU.

Usage: validate_noise.py KERNHONE [TRIALS_FOR_EACH_KERNEL [KERNHONES_AT_ONCE]]

Each two trials have new processes for both sides.
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).with_name("validate_kernels.cu")
KERNELS = [
    ("stream", 64),
    ("stream", 4096),
    ("stream", 65536),
    ("compute", 2000),
    ("compute", 40000),
]
# Those that are long enough for 5% more work to take about 5% longer.
WITH_GAIN = [("stream", 262144), ("compute", 40000)]
TRIALS_TOGETHER = 2


def capture(kernhone: str, folder: str, kind: str, size: int, extra: int) -> str:
    path = f"{folder}/{kind}-{size}-{extra}.capture"
    line = [
        "capture",
        "--kernel",
        "tested",
        "--save",
        path,
        str(SOURCE),
        "--",
        kind,
        str(size),
        str(extra),
    ]
    subprocess.run([kernhone, *line], check=True, stdout=subprocess.DEVNULL)
    return path


def speedups(kernhone: str, reference: str, candidate: str) -> list[Any]:
    sides = ["--reference", reference, *["--candidate", candidate] * TRIALS_TOGETHER]
    line = [kernhone, "validate", "--format", "json", "--no-variation", *sides]
    report = json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)
    return [candidate["speedup"] for candidate in report["candidates"]]


def show(title: str, trials: list[Any], right: str) -> int:
    """Gives the number of trials with the right verdict."""
    count = sum(trial["verdict"] == right for trial in trials)
    estimates = sorted(trial["estimate"] for trial in trials)
    print(
        f"{title:22} {trials[0]['reference_us']:8.1f} us: {right} in {count} of {len(trials)};"
        f" estimates from {estimates[0]:.4f} to {estimates[-1]:.4f},"
        f" widest interval {max(trial['high'] / trial['low'] for trial in trials) - 1:.1%}",
        flush=True,
    )
    return count


def main(kernhone: str, trials: str = "20", at_once: str = "1") -> None:
    runs = int(trials) // TRIALS_TOGETHER
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(int(at_once)) as pool:
        cases = [(*kernel, 0) for kernel in KERNELS] + [(*kernel, 5) for kernel in WITH_GAIN]
        wanted = sorted({(kind, size, own) for kind, size, extra in cases for own in (0, extra)})
        files = dict(
            zip(wanted, pool.map(lambda it: capture(kernhone, folder, *it), wanted), strict=True)
        )
        pending = {
            (kind, size, extra): [
                pool.submit(speedups, kernhone, files[kind, size, extra], files[kind, size, 0])
                for _ in range(runs // 2 if extra else runs)
            ]
            for kind, size, extra in cases
        }
        mistakes = 0
        for (kind, size, extra), futures in pending.items():
            found = [trial for future in futures for trial in future.result()]
            right = show(f"{kind} {size} +{extra}%", found, "faster" if extra else "no-difference")
            mistakes += 0 if extra else len(found) - right
    total = len(KERNELS) * runs * TRIALS_TOGETHER
    print(f"a kernel was called faster or slower than itself in {mistakes} of {total} trials")


if __name__ == "__main__":
    main(*sys.argv[1:])
