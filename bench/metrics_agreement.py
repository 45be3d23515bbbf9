"""Runs a program under `kernhone metrics` and under Nsight Compute, and compares every metric.

Usage: metrics_agreement.py KERNHONE PROFILE PROGRAM [ARGS]

Nsight Compute reads the counters that Kernhone read (or their USUAL twins), with caches and clocks
left alone; with COLD=1, both tools empty the caches before each launch. Each metric is then worked
out from its readings by the formulas that `metrics --explain` prints. With
NCU_TWICE=1, a second run of Nsight Compute shows how well it agrees with itself. With READINGS=DIR,
what each tool printed is kept there, and is used in place of running that tool again.
"""

import csv
import io
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

Launch = dict[str, float]

COLD = "COLD" in os.environ
COUNT_UNITS = ("Bytes", "FLOPS", "FLOPs/Byte")
COUNT_BOUND, RATE_BOUND = 0.02, 0.10
PERCENT_ROUNDING = 0.005  # Nsight Compute prints two decimals
FIRST_PASS = ("gpu__", "dram__")
TIME = "gpu__time_duration.sum"
BUSY = ".avg.pct_of_peak_sustained_elapsed"
# What Nsight Compute's own report shows for the metrics that Kernhone reads from outside the SMs.
USUAL = {
    "compute.occupancy": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "compute.issue_rate": "sm__issue_active" + BUSY,
    "compute.tensor_utilization": "sm__pipe_tensor_cycles_active" + BUSY,
    "compute.gpu_utilization": "sm__cycles_active" + BUSY,
}


def output_of(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def kept_output_of(name: str, *command: str) -> str:
    if "READINGS" not in os.environ:
        return output_of(*command)
    path = Path(os.environ["READINGS"], name)
    if not path.exists():
        path.write_text(output_of(*command))
    return path.read_text()


def read_with_ncu(name: str, counters: list[str], program: tuple[str, ...]) -> list[Launch]:
    text = kept_output_of(
        name,
        *("ncu", "--cache-control", "all" if COLD else "none", "--clock-control", "none", "--csv"),
        *("--page", "raw", "--print-units", "base", "--metrics", ",".join(counters), *program),
    )
    rows = list(csv.DictReader(io.StringIO(text[text.index('"ID"') :])))[1:]
    return [
        {
            counter: float(row[counter].replace(",", ""))
            for counter in counters
            if re.fullmatch(r"[-\d.,e+]+", row.get(counter, ""))
        }
        for row in rows
    ]


def read_formulas(kernhone: str, arch: str, names: list[str]) -> dict[str, str]:
    explain = ("metrics", "--format", "json", "--arch", arch, "--explain", ",".join(names))
    formulas: dict[str, str] = {}
    for metric in json.loads(output_of(kernhone, *explain))["catalog"]:
        for row in metric["formulas"]["nvidia"]:
            if row["formula"]:
                formulas.setdefault(row["name"], row["formula"])
    return formulas


def evaluate(name: str, formulas: dict[str, str], launch: Launch) -> float | None:
    def expand(found: re.Match[str]) -> str:
        word = found[0]
        if word in formulas:
            return "(" + re.sub(r"\b[A-Za-z][\w.]*(?![\w.(])", expand, formulas[word]) + ")"
        return repr(launch[word])

    try:
        expression = re.sub(r".+", expand, name)
        return float(eval(expression, {"floor": math.floor, "ceil": math.ceil}))
    except (KeyError, ZeroDivisionError):
        return None


def difference(ours: float | None, theirs: float | None, rounding: float = 0) -> float:
    if ours is None or theirs is None:
        return 0 if ours is theirs else math.inf
    gap = abs(ours - theirs)
    return gap / max(abs(ours), abs(theirs)) if gap > rounding else 0


def compare(name: str, unit: str, kernels: list[Any], *sides: list[float | None]) -> int:
    """Prints a line, and one for each launch beyond the bound. Gives their number."""
    bound = COUNT_BOUND if unit in COUNT_UNITS else RATE_BOUND
    rounding = PERCENT_ROUNDING if unit == "Percent" else 0
    gaps = [difference(*pair, rounding) for pair in zip(*sides[:2], strict=True)]
    misses = [at for at, gap in enumerate(gaps) if gap > bound]
    own = ""
    if len(sides) > 2:
        pairs = zip(*sides[1:], strict=True)
        own = f"; ncu with itself: {sum(difference(*pair) <= bound for pair in pairs)}"
    print(
        f"{name:34} {len(gaps) - len(misses):3} of {len(gaps)} within {bound:.0%},"
        f" median {sorted(gaps)[len(gaps) // 2]:.2%}, worst {max(gaps):.2%}{own}"
    )
    for at in misses:
        shown = " / ".join("null" if side[at] is None else f"{side[at]:.5g}" for side in sides)
        print(f"      {kernels[at]['launch']:3} {kernels[at]['name'][:28]:28} {shown}")
    return len(misses)


def read_like_kernhone(name: str, kernels: list[Any], program: tuple[str, ...]) -> list[Launch]:
    """A replay leaves other lines in the L2 cache, so what Kernhone takes from the program's own
    run is taken from a single pass here too."""
    read = {counter for kernel in kernels for counter in kernel["counters"]}
    counters = sorted({counter for counter in read if "Triage" not in counter} | {*USUAL.values()})
    launches = read_with_ncu(f"{name}.csv", counters, program)
    if any(kernel["method"] != "single-pass" for kernel in kernels):
        first = [counter for counter in counters if counter.startswith(FIRST_PASS)]
        unreplayed = read_with_ncu(f"{name}-first.csv", first, program)
        launches = [launch | own for launch, own in zip(launches, unreplayed, strict=True)]
    if len(launches) != len(kernels):
        sys.exit(f"Kernhone saw {len(kernels)} launches, and ncu {len(launches)}")
    return launches


def main(kernhone: str, profile: str, *program: str) -> None:
    record = ["metrics", "--format", "json", "--per-launch", "--profile", profile]
    record += ["--cold-caches"] * COLD
    report = json.loads(kept_output_of(f"{profile}.json", kernhone, *record, "--", *program))
    everything = report["kernels"]
    runs = range(1 + ("NCU_TWICE" in os.environ))
    peers = [read_like_kernhone(f"{profile}-{run}", everything, program) for run in runs]
    # Of like launches, one stands for all when the counters take several passes.
    fullest = max(len(kernel["counters"]) for kernel in everything)
    kernels = [kernel for kernel in everything if len(kernel["counters"]) == fullest]
    peers = [[peer[everything.index(kernel)] for kernel in kernels] for peer in peers]
    units = {name: value["unit"] for name, value in kernels[0]["metrics"].items()}
    formulas = read_formulas(kernhone, report["arch"], list(units)) | USUAL

    methods = " and ".join(sorted({kernel["method"] for kernel in kernels}))
    print(
        f"{report['device']}, {profile}, by {methods}: {len(kernels)} of {len(everything)} launches"
    )
    times = [kernel["duration_us"]["avg"] * 1000 for kernel in kernels]
    misses = compare("time", "ns", kernels, times, *([x[TIME] for x in peer] for peer in peers))
    for name, unit in units.items():
        ours = [kernel["metrics"][name]["avg"] for kernel in kernels]
        theirs = [[evaluate(name, formulas, launch) for launch in peer] for peer in peers]
        if any(value is not None for value in (*ours, *theirs[0])):
            misses += compare(name, unit, kernels, ours, *theirs)
    print(f"{misses} values differ by more than their bound")
    sys.exit(1 if misses else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
