"""Checks that csmith's programs print the same checksums through `kernhone cc` as through clang.

    bench/phases_csmith.py [--programs N] [--first-seed N] [--target TRIPLE] [-- KERNHONE'S FLAGS]

A program that does not end soon as clang builds it is replaced by the next. With
`-- -fkernhone-model=phases=random` the rarer actions get their turn too.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(compiler, options, folder, seconds):
    """The program's output, or None if it is still running."""
    target = [f"--target={options.target}", "-static"] if options.target else []
    flags = ["-Oz", "-w", "-fuse-ld=lld", "-I/usr/include/csmith", *target, "p.c", "-o", "p"]
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder)}
    subprocess.run([*compiler, *flags], cwd=folder, env=environment, check=True)
    emulator = [f"qemu-{options.target.split('-')[0]}"] if options.target else []
    try:
        done = subprocess.run([*emulator, folder / "p"], capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return None
    return done.returncode, done.stdout


def check(seed, options, folder):
    """Gives whether the checksums agree and the actions that were kept, or None."""
    shape = ["--seed", str(seed), "--max-funcs", str(options.functions)]
    subprocess.run(["csmith", *shape, "-o", "p.c"], cwd=folder, check=True)
    expected = run(["clang-22"], options, folder, 0.5)
    if not expected:
        return None
    kernhone = [options.prefix / "bin/kernhone", "cc", *options.flags]
    kernhone += ["-Xclang", "-mllvm", "-Xclang", "-kernhone-report=report.json"]
    agrees = run(kernhone, options, folder, 30) == expected
    candidates = json.loads((folder / "report.json").read_text())["candidates"]
    return agrees, [candidate["action"] for candidate in candidates if candidate["kept"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flags", nargs="*")
    parser.add_argument("--programs", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--functions", type=int, default=10, help="at most so many in a program")
    parser.add_argument("--target", help="such as aarch64-linux-gnu, which runs under qemu")
    parser.add_argument("--prefix", type=Path, default=ROOT / "build")
    options = parser.parse_args()
    checked, wrong, kept = 0, 0, Counter()
    for seed in itertools.count(options.first_seed):
        if checked == options.programs:
            break
        with tempfile.TemporaryDirectory() as folder:
            result = check(seed, options, Path(folder))
        if not result:
            continue
        agrees, actions = result
        checked, wrong = checked + 1, wrong + (not agrees)
        kept.update(actions)
        if not agrees:
            print(f"seed {seed} is WRONG after {', '.join(actions)}", flush=True)
        if checked % 25 == 0:
            print(f"{checked} checked, {wrong} wrong", flush=True)
    print(f"{checked} programs, {wrong} wrong. Actions kept: {dict(kept.most_common())}")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
