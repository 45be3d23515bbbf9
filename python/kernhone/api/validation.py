"""`validate`, `capture` and `replay`."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from .documents import Result, decode, fetch
from .options import (
    Capturing,
    Command,
    File,
    Files,
    Judging,
    Validating,
    each,
    operands,
    split,
    target,
    word,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack


@dataclass(kw_only=True)
class Element:
    index: int
    #: Within a struct.
    field: str | None
    reference: float
    candidate: float

    def __post_init__(self) -> None:
        """JSON has text for NaN, the infinities, pointers and the largest integers."""
        for name in ("reference", "candidate"):
            if isinstance(value := getattr(self, name), str):
                setattr(self, name, int(value, 0) if value[0].isdigit() else float(value))


@dataclass(kw_only=True)
class Mismatch:
    kind: str
    launch: int | None
    seed: int | None
    argument: str | None
    type: str | None
    count: int | None
    elements: int | None
    unwritten: int | None
    offset: int | None
    first: Element | None
    worst: Element | None
    max_difference: float | None
    mean_difference: float | None
    atol: float | None
    rtol: float | None


@dataclass(kw_only=True)
class Speedup:
    estimate: float
    low: float
    high: float
    verdict: Literal["faster", "slower", "no-difference"]
    reference_us: float
    candidate_us: float
    rounds: int


@dataclass(kw_only=True)
class Transactions:
    reference: int
    candidate: int


@dataclass(kw_only=True)
class Candidate:
    name: str
    valid: bool
    verdict: str
    reason: str | None
    launches_compared: int
    arrays_compared: int
    mismatches: list[Mismatch]
    speedup: Speedup | None
    speedup_reason: str | None
    transactions: Transactions | None


@dataclass(kw_only=True)
class Reference:
    name: str
    kernel: str | None
    launches: int | None


@dataclass(kw_only=True)
class ComparedArray:
    name: str
    type: str | None
    type_source: str | None
    elements: int
    atol: float | None
    rtol: float | None


@dataclass(kw_only=True)
class Validation(Result):
    """True if every candidate is valid."""

    valid: bool
    reason: str | None
    origin: Literal["measured", "emulated"] | None
    arch: str | None
    device: str | None
    reference: Reference
    remarks: list[str]
    arrays: list[ComparedArray]
    candidates: list[Candidate]
    #: The last MiB of what the compilers and the programs wrote.
    stdout: str = field(default="", repr=False, compare=False)
    stderr: str = field(default="", repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.valid


@dataclass(kw_only=True)
class Parameter:
    name: str | None
    type: str | None
    bytes: int


@dataclass(kw_only=True)
class CapturedArray:
    name: str
    argument: int | None
    type: str | None
    type_source: str | None
    read_bytes: int | None
    written_bytes: int
    file: str | None
    #: What the launch left in it, flat and read-only; None if it was not written.
    values: NDArray[Any] | None = field(default=None, repr=False, compare=False)


@dataclass(kw_only=True)
class Launch:
    launch: int
    kernel: str
    grid: list[int]
    block: list[int]
    shared_bytes: int
    parameters: list[Parameter]
    arrays: list[CapturedArray]

    @property
    def outputs(self) -> dict[str, NDArray[Any]]:
        """The arrays that it wrote, by name."""
        return {each.name: each.values for each in self.arrays if each.values is not None}


@dataclass(kw_only=True)
class Capture(Result):
    """It stands for its file, wherever a path is taken."""

    file: str
    bytes: int
    origin: Literal["measured", "emulated"] | None
    arch: str | None
    device: str | None
    program: str
    program_exit: int
    launches: list[Launch]
    remarks: list[str]

    def __fspath__(self) -> str:
        return self.file


def _side(command: Command, cwd: File | None) -> str:
    """The program takes a file's name as it is, and splits anything else."""
    if isinstance(command, str):
        return command
    words = split(command, cwd)
    is_file = len(words) == 1 and (".py:" in words[0] or Path(cwd or "", words[0]).exists())
    return words[0] if is_file else shlex.join(words)


def _judge(command: str, options: Mapping[str, Any], rest: Sequence[str]) -> Validation:
    """A candidate that is wrong is an answer. Not being able to tell is an error."""
    options = dict(options)
    checks = options.pop("check", True)
    document, finished = fetch(command, options, rest)
    result = decode(Validation, document)
    result.stdout, result.stderr = finished.stdout, finished.stderr
    if checks and finished.status not in (0, 1):
        reasons = [result.reason, *(candidate.reason for candidate in result.candidates)]
        raise finished.error(result, next(filter(None, reasons), None))
    return result


def validate(
    reference: Command,
    *candidates: Command,
    inputs: str | None = None,
    seeds: int | None = None,
    arguments: Sequence[File | int | float] = (),
    **options: Unpack[Validating],
) -> Validation:
    """Says whether each candidate's kernel gives the reference's results, and whether it is faster.

    Each side is a source, a command, a capture, or `FILE.py:FUNCTION` with `inputs`.
    """
    first, *others = (_side(side, options.get("cwd")) for side in (reference, *candidates))
    sides = {"reference": first, "candidate": others}
    functions = {"inputs": inputs, "seeds": seeds}
    if inputs:  # the caller's own Python has the packages that its functions need
        python = os.environ.get("KERNHONE_PYTHON") or sys.executable
        options["env"] = {"KERNHONE_PYTHON": python, **(options.get("env") or {})}
    rest = ["--", *each(arguments)] if arguments else []
    return _judge("validate", {**options, **sides, **functions}, rest)


def replay(
    capture: File,
    changed: Files = (),
    *,
    grid: Sequence[int] | None = None,
    block: Sequence[int] | None = None,
    shared_bytes: int | None = None,
    **options: Unpack[Judging],
) -> Validation:
    """Runs a captured launch again, with its own kernel or with those of the `changed` files."""
    shape = {"grid": grid and ",".join(each(grid)), "block": block and ",".join(each(block))}
    chosen = {**options, **shape, "shared_bytes": shared_bytes}
    return _judge("replay", chosen, operands(capture) + operands(changed))


def capture(
    command: Command,
    *,
    arrays: File | bool = True,
    **options: Unpack[Capturing],
) -> Capture:
    """Lifts launches out of a program, with their code, arguments and memory.

    Without `save`, the file lasts as long as the result. `arrays` is a folder for .npy files, True
    for a temporary one, or False if the arrays' values are not wanted.
    """
    scratch = Path(tempfile.mkdtemp(prefix="kernhone-")).absolute()
    try:
        chosen: dict[str, Any] = dict(options)
        chosen["save"] = options.get("save") or scratch / "launches.capture"
        chosen["arrays"] = scratch / "arrays" if arrays is True else arrays
        checks = chosen.pop("check", True)
        document, finished = fetch("capture", chosen, target(command, options.get("cwd")))
        result = decode(Capture, document)
        folder = Path(options.get("cwd") or "").absolute()
        result.file = word(folder / chosen["save"])
        for array in (array for launch in result.launches for array in launch.arrays if array.file):
            import numpy as np  # here, because all else works without it

            array.values = np.load(folder / str(array.file), mmap_mode="r")
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    weakref.finalize(result, shutil.rmtree, scratch, ignore_errors=True)
    if checks and finished.status:
        raise finished.error(result)
    return result
