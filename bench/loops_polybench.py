"""Times PolyBench's kernels under each way of distributing loops, and compares their output.

    python bench/loops_polybench.py LLVM_TEST_SUITE [--dataset MEDIUM] [--rounds 15]

The builds run in turns. A speed-up is the median over rounds of the ratio of CPU times.
A build with the same bytes as plain clang's is not run, and counts as 1.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from loops_rivals import (
    CLOCK,
    HEADLINE,
    RIVALS,
    flags_of,
    in_turns,
    print_table,
    speedups_of,
)

FOLDER = "SingleSource/Benchmarks/Polybench"


def build(source: Path, rival: str, folder: Path, options: argparse.Namespace) -> Path:
    flags = ["-O3", "-w", f"-march={options.march}", f"-I{options.suite / FOLDER}/utilities"]
    flags += [f"-D{options.dataset}_DATASET", "-DPOLYBENCH_TIME", "-DPOLYBENCH_DUMP_ARRAYS"]
    flags += ["-Dgettimeofday=cpu_clock", "-Wno-incompatible-pointer-types"]
    # This leaves out a second run, without fused multiply-adds, but some kernels need that run.
    probe = ["clang-22", *flags, "-DFMA_DISABLED=1", "-fsyntax-only", source]
    has_one_run = not subprocess.run(probe, capture_output=True).returncode
    flags += ["-DFMA_DISABLED=1" if has_one_run else "-DFP_ABSTOLERANCE=0.1"]
    with flags_of(rival, folder / "decisions", options.model) as own:
        command = ["clang-22", *flags, *own, source, folder / "support.o", "-lm"]
        subprocess.run([*command, "-o", folder / rival], check=True)
    return folder / rival


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="a checkout of llvm-test-suite")
    parser.add_argument("--dataset", default="MEDIUM", choices=("SMALL", "MEDIUM", "LARGE"))
    parser.add_argument("--march", default="native")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--model", help="in place of the shipped one")
    parser.add_argument("--rival", action="append", choices=RIVALS)
    options = parser.parse_args()
    root = options.suite / FOLDER
    sources = sorted(path for path in root.rglob("*.c") if path.stem == path.parent.name)
    if not sources:
        sys.exit(f"there are no kernels in {root}")
    rivals = list(dict.fromkeys(["plain", *(options.rival or HEADLINE)]))
    times, wrong = {}, set()
    changed: dict[str, set[str]] = {rival: set() for rival in rivals}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = ["clang-22", "-O2", "-c", "-xc", "-", "-o", folder / "support.o"]
        subprocess.run(command, input=CLOCK, text=True, check=True)
        for source in sources:
            programs = {rival: build(source, rival, folder, options) for rival in rivals}
            plain = programs["plain"].read_bytes()
            differing = [rival for rival in rivals if programs[rival].read_bytes() != plain]
            outputs: dict[str, int] = {}

            def seconds(rival: str, outputs: dict[str, int] = outputs) -> float:
                done = subprocess.run([folder / rival], capture_output=True, check=True)
                outputs[rival] = hash(done.stderr)
                return float(done.stdout)

            timed = [rival for rival in rivals if rival in differing or rival.startswith("plain")]
            rounds = in_turns(seconds, timed, options.rounds) if differing else [{"plain": 1.0}]
            times[source.stem] = [dict.fromkeys(rivals, each["plain"]) | each for each in rounds]
            for rival in differing:
                changed[rival].add(source.stem)
                if outputs[rival] != outputs["plain"]:
                    wrong.add((source.stem, rival))
    print_table(speedups_of(times), changed, details=True)
    for kernel, rival in sorted(wrong):
        print(f"{kernel} gives another output with {rival}")
    print(f"{len(times)} kernels, {len(wrong)} wrong outputs")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
