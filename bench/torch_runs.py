"""Runs torch_step.py under several tools by turns, for the benchmarks of overhead."""

import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

# It leaves the clocks alone, as Kernhone does.
NCU = ["ncu", "--clock-control", "none"]


class Times(NamedTuple):
    steps: float
    process: float


def time_once(wrapper: list[str], steps: int) -> Times:
    script = Path(__file__).with_name("torch_step.py")
    start = time.perf_counter()
    done = subprocess.run(
        [*wrapper, sys.executable, script, str(steps)], capture_output=True, text=True
    )
    elapsed = time.perf_counter() - start
    printed = re.search(r"steps in ([\d.]+) s", done.stdout + done.stderr)
    if done.returncode or not printed:
        sys.exit(f"{wrapper} failed:\n{done.stdout}{done.stderr}")
    return Times(float(printed[1]), elapsed)


def median_times(wrappers: dict[str, list[str]], steps: int, rounds: int) -> dict[str, Times]:
    """Prints them too. A first run, not counted, fills Triton's cache and the page cache."""
    time_once([], steps)
    runs = [[time_once(wrapper, steps) for wrapper in wrappers.values()] for _ in range(rounds)]
    medians = {}
    for name, times in zip(wrappers, zip(*runs, strict=True), strict=True):
        median = medians[name] = Times(*map(statistics.median, zip(*times, strict=True)))
        print(f"{name:>16}: steps {median.steps:8.4f} s, process {median.process:6.2f} s")
    return medians
