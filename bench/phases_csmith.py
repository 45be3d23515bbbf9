"""Checks that csmith's programs print the same checksums through `kernhone cc` as through clang.

    bench/phases_csmith.py [--programs N] [--log FILE] [--target TRIPLE] [-- KERNHONE'S FLAGS]

A program that does not end soon as clang builds it is replaced by the next. With
`-- -fkernhone-model=phases=random` the rarer actions get their turn too.
"""

import argparse
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def run(compiler, options, folder, cpu_seconds, level="-Oz"):
    """The program's status and output. It is stopped by SIGPROF once it has used its time."""
    target = [f"--target={options.target}"] if options.target else []
    flags = [level, "-w", "-I/usr/include/csmith", *target, "-c", "p.c"]
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder)}
    subprocess.run([*compiler, *flags], cwd=folder, env=environment, check=True)
    linker = ["clang-22", *target, "-static", "-fuse-ld=lld"] if target else ["cc"]
    subprocess.run([*linker, "p.o", "-o", "p"], cwd=folder, check=True)
    emulator = [f"qemu-{options.target.split('-')[0]}"] if target else []
    done = subprocess.run(
        [*emulator, folder / "p"],
        capture_output=True,
        preexec_fn=lambda: signal.setitimer(signal.ITIMER_PROF, cpu_seconds),
    )
    return done.returncode, done.stdout


def check(seed, options, folder):
    """`agrees` is None if the program fails as clang builds it, or does not end."""
    shape = ["--seed", str(seed), "--max-funcs", str(options.functions)]
    subprocess.run(["csmith", *shape, "-o", "p.c"], cwd=folder, check=True)
    expected = run(["clang-22"], options, folder, 0.5 if options.target else 0.1)
    if expected[0]:
        return {"seed": seed, "agrees": None, "kept": []}
    kernhone = [options.prefix / "bin/kernhone", "cc", *options.flags]
    kernhone += ["-Xclang", "-mllvm", "-Xclang", "-kernhone-report=report.json"]
    found = run(kernhone, options, folder, 5)
    # C lets a compiler delete an endless loop that has no effect, and lets it keep one.
    if found[0] == -signal.SIGPROF and run(["clang-22"], options, folder, 5, "-O0") == found:
        return {"seed": seed, "agrees": None, "kept": []}
    candidates = json.loads((folder / "report.json").read_text())["candidates"]
    kept = [candidate["action"] for candidate in candidates if candidate["kept"]]
    return {"seed": seed, "agrees": found == expected, "kept": kept}


def results(options):
    """One for each seed in turn, from the log as far as that goes."""
    with options.log.open("a+", buffering=1) as log:
        log.seek(0)
        known = {result["seed"]: result for result in map(json.loads, log.readlines())}
        for seed in itertools.count(options.first_seed):
            if seed not in known:
                with tempfile.TemporaryDirectory() as folder:
                    known[seed] = check(seed, options, Path(folder))
                log.write(json.dumps(known[seed]) + "\n")
            yield known[seed]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flags", nargs="*")
    parser.add_argument("--programs", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--functions", type=int, default=10, help="at most so many in a program")
    parser.add_argument("--target", help="such as aarch64-linux-gnu, which runs under qemu")
    parser.add_argument(
        "--log", type=Path, default=os.devnull, help="a file of results, to resume from"
    )
    parser.add_argument("--prefix", type=Path, default=ROOT / "build")
    options = parser.parse_args()
    checked, wrong, kept = 0, 0, Counter()
    ending = (result for result in results(options) if result["agrees"] is not None)
    for result in itertools.islice(ending, options.programs):
        checked, wrong = checked + 1, wrong + (not result["agrees"])
        kept.update(result["kept"])
        if not result["agrees"]:
            print(f"seed {result['seed']} is WRONG after {', '.join(result['kept'])}", flush=True)
        if checked % 25 == 0:
            print(f"{checked} checked, {wrong} wrong", flush=True)
    print(f"{checked} programs, {wrong} wrong. Actions kept: {dict(kept.most_common())}")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
