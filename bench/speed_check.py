"""Checks that programs give plain clang's output through `loops` and `regalloc`, with any model.

    bench/speed_check.py loops|csmith [--count 2000] [--first-seed N] [--aarch64] [--log FILE]
    bench/speed_check.py BUILD/compile_commands.json [--log FILE]      each source is a program

Each is built at -O3 by plain clang, with the shipped models, and with hostile ones that answer at
random. The IR verifier runs after the optimiser, and the machine verifier after every machine pass.
An object with plain clang's bytes is not run. A program that fails, runs for too long or varies as
plain clang builds it is left out, and a generated one is then replaced.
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
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "python"))

from kernhone.train import loops_generator as generator  # noqa: E402
from kernhone.train.corpus import find_units  # noqa: E402

LOOPS_IN_A_FILE = 50
VERIFIERS = ("-fverify-intermediate-code", "-mllvm", "-verify-machineinstrs")


@dataclass
class Program:
    source: Path
    flags: tuple[str, ...]
    cpu_seconds: float
    count: int = 1  # of the things that are being counted
    objects: tuple[str, ...] = ()


def target_flags(options, seed=0):
    if options.aarch64:
        return ("--target=aarch64-linux-gnu",)
    return (("-march=native", "-march=x86-64")[seed % 2],)


def generated_loops(first, options, folder):
    seeds = range(first, first + LOOPS_IN_A_FILE)
    loops = [generator.generate(seed, (0.1, 0.35)[seed % 2]) for seed in seeds]
    (folder / "loops.c").write_text(generator.library(loops))
    (folder / "driver.c").write_text(generator.driver(loops))
    flags = ("-w", "-DMOST=300", *target_flags(options, first // LOOPS_IN_A_FILE))
    subprocess.run(["clang-22", *flags, "-O1", "-c", "driver.c"], cwd=folder, check=True)
    return Program(folder / "loops.c", flags, 60, len(loops), ("driver.o",))


def csmith_program(seed, options, folder):
    subprocess.run(["csmith", "--seed", str(seed), "-o", "p.c"], cwd=folder, check=True)
    flags = ("-w", "-I/usr/include/csmith", *target_flags(options, seed))
    return Program(folder / "p.c", flags, 0.5 if options.aarch64 else 0.1)


def output_of(name, program, options, folder, patience=1):
    """The status and the output; None if it does not link. SIGPROF ends one that takes too long."""
    linker = ["clang-22", *target_flags(options), f"{name}.o", *program.objects, "-o", "program"]
    linker += ["-static", "-fuse-ld=lld"] * options.aarch64 + ["-lm", "-lpthread"]
    linker += ["--driver-mode=g++"] * (program.source.suffix != ".c")
    if subprocess.run(linker, cwd=folder, capture_output=True).returncode:
        return None
    done = subprocess.run(
        [*["qemu-aarch64"] * options.aarch64, "./program"],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        preexec_fn=lambda: signal.setitimer(signal.ITIMER_PROF, patience * program.cpu_seconds),
    )
    return done.returncode, done.stdout


def compile_as(name, compiler, program, folder):
    """Gives the object's bytes, or None."""
    command = [*compiler, *program.flags, "-O3", "-c", program.source, "-o", f"{name}.o"]
    failed = subprocess.run(command, cwd=folder, capture_output=True).returncode
    return None if failed else (folder / f"{name}.o").read_bytes()


def tally_decisions(path, name):
    decisions = [json.loads(line) for line in path.read_text().splitlines()]
    tally = Counter(f"{name}: {each['policy']} changed" for each in decisions if each["changed"])
    tally[f"{name}: functions with a failed try"] = sum("failed" in d["message"] for d in decisions)
    return tally


def check(key, program, options, folder):
    """Gives counts. Those of faults have `WRONG` in their names."""
    plain = compile_as("plain", ["clang-22"], program, folder)
    expected = plain and output_of("plain", program, options, folder)
    if not expected or expected[0]:
        return {"left out": 1}
    tally = Counter(checked=program.count)
    hostile = [f"-fkernhone-model={each}=random:{key}" for each in ("loops", "regalloc")]
    for name, models in (("shipped", []), ("hostile", hostile)):
        decisions = folder / f"{name}.jsonl"
        decisions.touch()
        compiler = [options.prefix / "bin/kernhone", "cc", "-fkernhone=loops,regalloc", *models]
        compiler += [*VERIFIERS, "-mllvm", f"-kernhone-decisions={decisions}"]
        built = compile_as(name, compiler, program, folder)
        tally += tally_decisions(decisions, name)
        if built == plain:
            continue
        tally[f"{name}: objects that differ"] += 1
        if not built or output_of(name, program, options, folder, patience=20) != expected:
            if built and output_of("plain", program, options, folder, patience=20) != expected:
                return {"left out": 1}
            tally[f"{name}: WRONG at {key}, {program.source.name}"] += 1
    return tally


def makers(options):
    """Pairs of a key, and what makes its program in a folder."""
    if options.programs not in ("loops", "csmith"):
        units = sorted(find_units([options.programs]), key=lambda unit: (unit.file, unit.flags))
        for key, unit in enumerate(units):
            flags = (*unit.flags, "-w", *target_flags(options, key))
            yield key, lambda *_, file=unit.file, flags=flags: Program(file, flags, 120)
        return
    is_loops = options.programs == "loops"
    for seed in itertools.count(options.first_seed, LOOPS_IN_A_FILE if is_loops else 1):
        yield seed, generated_loops if is_loops else csmith_program


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs")
    parser.add_argument("--count", type=int, default=2000, help="at most so many")
    parser.add_argument("--first-seed", type=int, default=5_000_000)
    parser.add_argument("--aarch64", action="store_true", help="run under qemu-aarch64")
    parser.add_argument("--log", type=Path, default=os.devnull, help="to resume from")
    parser.add_argument("--prefix", type=Path, default=ROOT / "build")
    options = parser.parse_args()
    total = Counter()
    with options.log.open("a+", buffering=1) as log:
        log.seek(0)
        known = dict(map(json.loads, log.readlines()))
        for key, make in makers(options):
            if key not in known:
                with tempfile.TemporaryDirectory() as name:
                    known[key] = check(key, make(key, options, Path(name)), options, Path(name))
                log.write(json.dumps([key, known[key]]) + "\n")
            total.update(known[key])
            if total["checked"] >= options.count or total["left out"] > 20 + total["checked"]:
                break
    for name, count in sorted(total.items()):
        print(f"{count:6}  {name}")
    sys.exit(total["left out"] > 20 + total["checked"] or any("WRONG" in name for name in total))


if __name__ == "__main__":
    main()
