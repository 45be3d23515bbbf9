"""Compares builds of llvm-test-suite's programs: their tests, linked sizes and run times.

    bench/phases_programs.py [--runs N] [--log FILE] PLAIN_BUILD OTHER_BUILD ...

It takes every program that all the builds have. Runs are interleaved, and the shortest counts.
Each round of runs is added to the log, so a measurement can be cut short and resumed.
"""

import argparse
import json
import math
import os
import resource
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

UNWIND = (".eh_frame", ".eh_frame_hdr")


def loaded_bytes(program):
    """What is loaded from the file: without the unwind tables, and with them."""
    listing = subprocess.check_output(["llvm-size-22", "-A", program], text=True)
    rows = [line.split() for line in listing.splitlines() if line.startswith(".")]
    sizes = {name: int(size) for name, size, at in rows if int(at) and "bss" not in name}
    return sum(size for name, size in sizes.items() if name not in UNWIND), sum(sizes.values())


def run_test(test):
    """Gives the user time of its RUN lines, or None if its VERIFY lines fail."""
    output = test.parent / "Output" / f"{test.stem}.out"
    output.parent.mkdir(exist_ok=True)
    tools = next(folder / "tools" for folder in test.parents if (folder / "tools").is_dir())
    seconds = 0
    for line in test.read_text().splitlines():
        kind, _, command = line.partition(": ")
        for name, value in (("%S", test.parent), ("%o", output), ("%b", tools)):
            command = command.replace(name, str(value))
        if kind == "RUN":
            command = f'({command}) >{output} 2>&1; echo "exit $?" >>{output}'
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        if subprocess.run(["bash", "-c", command], capture_output=True).returncode:
            return None
        if kind == "RUN":
            seconds += resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    return seconds


def run_rounds(tests, options):
    """For each test, its rounds: a time for each build. One slow spell cannot hit them all."""
    rounds = defaultdict(list)
    with options.log.open("a+", buffering=1) as log:
        log.seek(0)
        for test, times in map(json.loads, log.readlines()):
            rounds[Path(test)].append(times)
        for turn in range(options.runs):
            order = options.builds[:: -1 if turn % 2 else 1]
            for test in tests:
                if len(rounds[test]) == turn:
                    rounds[test].append({str(build): run_test(build / test) for build in order})
                    log.write(json.dumps([str(test), rounds[test][-1]]) + "\n")
    return rounds


def percent_less(ratios):
    """With the standard error that the choice of programs gives it."""
    if len(ratios) < 2:
        return f"{100 * (1 - ratios[0]):.2f}%" if ratios else "unknown"
    mean = statistics.geometric_mean(ratios)
    error = mean * statistics.stdev(map(math.log, ratios)) / math.sqrt(len(ratios))
    return f"{100 * (1 - mean):.2f}% (± {100 * error:.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--least-seconds", type=float, default=0.2, help="shorter runs are untimed")
    parser.add_argument("--log", type=Path, default=os.devnull)
    options = parser.parse_args()
    plain, *others = options.builds
    tests = [test.relative_to(plain) for test in sorted(plain.glob("MultiSource/**/*.test"))]
    tests = [
        test
        for test in tests
        if all((build / test).with_suffix("").is_file() for build in options.builds)
    ]
    rounds = run_rounds(tests, options)
    ratios = {build: ([], [], []) for build in others}
    failures = 0
    for test in tests:
        programs = {build: (build / test).with_suffix("") for build in options.builds}
        times = {build: [each[str(build)] for each in rounds[test]] for build in options.builds}
        was = loaded_bytes(programs[plain])
        line = f"{test.stem:14}{was[0]:8} bytes"
        if None in times[plain]:
            line += ", fails as plain clang builds it"
        for build in others:
            now = loaded_bytes(programs[build])
            sizes, wholes, speeds = ratios[build]
            sizes.append(now[0] / was[0])
            wholes.append(now[1] / was[1])
            line += f" | size {sizes[-1]:.3f}, with unwind {wholes[-1]:.3f}"
            if None in times[plain]:
                continue
            if None in times[build]:
                failures += 1
                line += ", FAILS"
            elif min(times[plain]) >= options.least_seconds:
                speeds.append(min(times[build]) / min(times[plain]))
                line += f", time {speeds[-1]:.3f} of {min(times[plain]):.2f} s"
        print(line, flush=True)
    for build, (sizes, wholes, speeds) in ratios.items():
        print(
            f"{build.name}: {len(sizes)} programs are {percent_less(sizes)} smaller, "
            f"{percent_less(wholes)} with unwind tables; {len(speeds)} take {percent_less(speeds)} "
            "less time"
        )
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
