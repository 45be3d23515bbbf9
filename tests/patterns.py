"""Runs kernels/patterns.cu on each path that can count, and changes run files."""

import contextlib
import sqlite3

import pytest

from harness import ROOT, check_schema

PATTERNS = ROOT / "tests/kernels/patterns.cu"
LINES = PATTERNS.read_text().splitlines()

EMULATOR = ("--device", "emulator")
MACHINE_CODE = ("--device", "gpu")
EMULATED_PROBES, GPU_PROBES = (*EMULATOR, "--probes"), (*MACHINE_CODE, "--probes")
every_path = pytest.mark.parametrize(
    "path",
    [
        pytest.param(EMULATOR, id="emulator"),
        pytest.param(EMULATED_PROBES, id="emulated-probes"),
        pytest.param(GPU_PROBES, id="gpu-probes", marks=pytest.mark.gpu),
        pytest.param(MACHINE_CODE, id="machine-code", marks=pytest.mark.gpu),
    ],
)


def line_of(comment):
    (number,) = (at + 1 for at, line in enumerate(LINES) if line.endswith(f"// {comment}"))
    return number


def record(kernhone, command, pattern, *options, count=1, status=0):
    report = kernhone.json(command, *options, PATTERNS, "--", pattern, count, status=status)
    check_schema(report)
    return report


def change(run, *statements):
    """Each statement is SQL, or a list of SQL and its values."""
    with contextlib.closing(sqlite3.connect(run)) as database, database:
        for statement in statements:
            sql, *values = [statement] if isinstance(statement, str) else statement
            database.execute(sql, values)
    return run
