"""What the tests of the learned pass order share. Sizes and symbols come from LLVM's own tools."""

import os
import re
import subprocess
from pathlib import Path

from harness import PREFIX, ROOT

PROGRAMS = Path(__file__).resolve().parent / "programs"
LEDGER = PROGRAMS / "ledger.c"
PLUGIN = PREFIX / "lib/kernhone/libkernhone-plugin.so"
TRAINING_PYTHON = os.environ.get("KERNHONE_PYTHON", ROOT / ".venv/train/bin/python")
ACTIONS, RESERVE = (
    re.findall(r'^    \{"([a-z0-9-]+)",', part, re.M)
    for part in (ROOT / "src/learn/phases/actions.c").read_text().split("// The reserve")
)
UNOPTIMISED = ("-Oz", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes")


def run(*command, folder=None, timeout=300, **options):
    words = [str(word) for word in command]
    return subprocess.run(
        words, cwd=folder, capture_output=True, text=True, timeout=timeout, **options
    )


def output(*command, folder=None, **options):
    done = run(*command, folder=folder, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def sections(path):
    rows = [line.split() for line in output("llvm-size-22", "-A", path).splitlines()]
    return [(row[0], int(row[1])) for row in rows if row and row[0].startswith(".")]


def footprint(path):
    """Code and data, and unwind tables."""
    text, data = map(int, output("llvm-size-22", path).splitlines()[1].split()[:2])
    tables = (".eh_frame", ".ARM.exidx", ".ARM.extab")
    unwind = sum(size for name, size in sections(path) if name.startswith(tables))
    return text + data - unwind, unwind


def code(path):
    return output("llvm-objdump-22", "-d", "-r", path).split("\n", 3)[3]


def global_symbols(path):
    return [line.split()[-2:] for line in output("llvm-nm-22", "-g", path).splitlines()]


def in_order(*names):
    """A model that asks for these actions, then for any."""

    def model(features):
        return [-names.index(name) if name in names else -1000.0 for name in ACTIONS]

    return model
