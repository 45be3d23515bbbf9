"""Checks that generated loops print plain clang's checksums, whatever the model answers.

    python bench/loops_check.py [--loops 2000] [--first-seed 5000000] [--aarch64]

Each file of loops is built by plain clang, then with the shipped model and with hostile ones, for
this machine and for baseline x86-64 in turn. The IR verifier runs after the optimiser (with
--verify-each, after every pass), and the machine verifier after every machine pass.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from loops_rivals import changes, generator, plugin_flags

LOOPS_IN_A_FILE = 50
COMMON = ("clang-22", "-w", "-DMOST=300")


def policy_flags(model: str | None, decisions: Path, verify_each: bool) -> list[str]:
    flags = [*plugin_flags(model, decisions, "-verify-machineinstrs"), "-fverify-intermediate-code"]
    return flags + (["-Xclang", "-llvm-verify-each"] if verify_each else [])


def check_file(first: int, count: int, options: argparse.Namespace, tally: Counter[str]) -> None:
    number = first // LOOPS_IN_A_FILE
    loops = [
        generator.generate(seed, (0.1, 0.35)[seed % 2]) for seed in range(first, first + count)
    ]
    tally.update(f"kind: {kind}" for loop in loops for kind in loop.kinds)
    target, tuning, launcher = [], [("-march=native", "-march=x86-64")[number % 2]], []
    if options.aarch64:
        target, tuning, launcher = ["--target=aarch64-linux-gnu", "-static"], [], ["qemu-aarch64"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "loops.c").write_text(generator.library(loops))
        (folder / "driver.c").write_text(generator.driver(loops))
        subprocess.run([*COMMON, *target, "-O1", "-c", "driver.c"], cwd=folder, check=True)

        def lines(*flags: str) -> list[str]:
            command = [*COMMON, *target, *tuning, "-O3", *flags, "loops.c", "driver.o"]
            subprocess.run(command, cwd=folder, check=True)
            return subprocess.check_output(
                [*launcher, "./a.out"], cwd=folder, text=True
            ).splitlines()

        expected = lines()
        for label, model in (("shipped", None), ("hostile", f"random:{first}")):
            decisions = folder / f"{label}.jsonl"
            found = lines(*policy_flags(model, decisions, options.verify_each))
            for right, line in zip(expected, found, strict=True):
                if line != right:
                    print(f"seed {right.split()[0]} differs with the {label} model", flush=True)
                    tally["wrong"] += 1
            changed = changes(decisions)
            tally[f"{label}: loops changed"] += len({d["function"] for d in changed})
            tally[f"{label}: behind checks"] += sum("run-time" in d["message"] for d in changed)
    tally["loops"] += count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=5_000_000)
    parser.add_argument("--aarch64", action="store_true", help="run under qemu-aarch64")
    parser.add_argument("--verify-each", action="store_true")
    options = parser.parse_args()
    tally = Counter({"wrong": 0})
    end = options.first_seed + options.loops
    for first in range(options.first_seed, end, LOOPS_IN_A_FILE):
        check_file(first, min(LOOPS_IN_A_FILE, end - first), options, tally)
    for name, count in sorted(tally.items()):
        print(f"{count:6}  {name}")
    return 1 if tally["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
