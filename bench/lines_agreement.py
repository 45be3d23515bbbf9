"""Compares the hottest line of a program's six longest launches with Nsight Compute's.

Usage: lines_agreement.py KERNHONE PROGRAM [ARGS]. The program needs line tables.
"""

import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from torch_runs import NCU

STALLS = "group:smsp__pcsamp_warp_stall_reasons"
SAMPLES = "smsp__pcsamp_sample_count"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def peers_lines(report: Path, launch: int) -> Counter[int]:
    """Its samples for each line. A row for a line is followed by rows for its instructions."""
    page = ["--page", "source", "--print-source", "cuda,sass", "--csv"]
    only = ["--launch-skip", str(launch), "--launch-count", "1"]
    samples: Counter[int] = Counter()
    column = 0
    for row in csv.reader(output_of("ncu", "--import", report, *page, *only).splitlines()):
        if SAMPLES in row:
            column = row.index(SAMPLES)
        elif column and len(row) > column and row[0].isdigit() and row[column].isdigit():
            samples[int(row[0])] += int(row[column])
    return samples


def main(kernhone: str, *program: str) -> None:
    options = ["--per-launch", "--format", "json"]
    timed = json.loads(output_of(kernhone, "trace", *options, "--", *program))["kernels"]
    ours = json.loads(output_of(kernhone, "lines", "--replay=never", *options, "--", *program))
    longest = sorted(timed, key=lambda launch: -launch["duration_us"]["total"])[:6]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "lines.ncu-rep"
        sampling = ["--cache-control", "none", "--metrics", f"{STALLS},{SAMPLES}"]
        output_of(*NCU, *sampling, "--import-source", "yes", "--export", report, *program)
        for launch in longest:
            hottest = ours["kernels"][launch["launch"]]["lines"][0]
            theirs = peers_lines(report, launch["launch"])
            line, samples = theirs.most_common(1)[0]
            print(
                f"{launch['name']:>20}: line {hottest['line']} with {hottest['percent']:.0f}%,",
                f"ncu's line {line} with {samples / theirs.total():.0%}:",
                "same" if line == hottest["line"] else "DIFFERENT",
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
