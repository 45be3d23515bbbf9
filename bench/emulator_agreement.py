"""Compares counts by line between two `kernhone memory` reports of each of several programs.

Usage: emulator_agreement.py GPU_FOLDER EMULATOR_FOLDER. Each holds NAME.json, for one clang build.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

Line = tuple[str, str, int, str, str]
KEYS = ("requests", "transactions", "ideal_transactions")


def counts_by_line(report: Path) -> dict[Line, list[int]]:
    counts: dict[Line, list[int]] = defaultdict(lambda: [0, 0, 0])
    for kernel in json.loads(report.read_text())["kernels"]:
        for site in kernel["sites"]:
            place = Path(site["file"] or "?").name, site["line"] or 0
            line = kernel["name"].split("(")[0], *place, site["space"], site["access"]
            counts[line] = [sum_ + site[key] for sum_, key in zip(counts[line], KEYS, strict=True)]
    return counts


def main(gpu_folder: str, emulator_folder: str) -> None:
    equal = same_waste = total = 0
    for report in sorted(Path(gpu_folder).glob("*.json")):
        gpu, emulator = counts_by_line(report), counts_by_line(Path(emulator_folder, report.name))
        for line in sorted({*gpu, *emulator}):
            ours, theirs = emulator[line], gpu[line]
            total += 1
            equal += ours == theirs
            same_waste += ours[1] - ours[2] == theirs[1] - theirs[2]
            if ours != theirs:
                print(report.stem, *line, "on the GPU", theirs, "in the emulator", ours)
    print(f"of {total} lines, {equal} agree in all counts, and {same_waste} in their waste")


if __name__ == "__main__":
    main(*sys.argv[1:])
