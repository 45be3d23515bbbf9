"""What the tests of `loops` and `regalloc` share."""

import json
from pathlib import Path

from harness import PROGRAM
from learn.phases.support import output

KERNELS = Path(__file__).resolve().parent / "loops/kernels.c"
PRESSURE = Path(__file__).resolve().parent / "regalloc/pressure.c"
TARGETS = {
    "x86_64": ("--target=x86_64-linux-gnu",),
    "aarch64": ("--target=aarch64-linux-gnu",),
}
VERIFIERS = ("-fverify-intermediate-code", "-mllvm", "-verify-machineinstrs")


def decide(folder, *flags):
    """Compiles through `kernhone cc`, and gives the decisions."""
    path = folder / "decisions"
    path.write_text("")
    output(PROGRAM, "cc", "-O3", *flags, "-mllvm", f"-kernhone-decisions={path}", folder=folder)
    return [json.loads(line) for line in path.read_text().splitlines()]


def prints(folder, target, *objects):
    """Links for that target, and runs."""
    link = ("clang++-22", *TARGETS[target], "-fuse-ld=lld", "-static", *objects, "-o", "program")
    output(*link, folder=folder)
    return output(*["qemu-aarch64"] * (target == "aarch64"), "./program", folder=folder)
