"""The commands that compile: `build`, `cc` and `opt`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from . import process
from .documents import Result, call
from .options import BuildOptions, Command, File, Files, Optimising, Process, operands, split

if TYPE_CHECKING:
    from typing_extensions import Unpack


Goal = Literal["size", "balanced", "speed"]


@dataclass(kw_only=True)
class Note:
    file: str | None
    line: int | None
    column: int | None
    message: str


@dataclass(kw_only=True)
class Diagnostic(Note):
    severity: Literal["error", "warning", "remark"]
    code: str | None
    notes: list[Note]


@dataclass(kw_only=True)
class Build(Result):
    """True if the sources built."""

    built: bool
    reason: str | None
    file: str | None
    device: Literal["gpu", "emulator"]
    arch: str
    build_line: str
    diagnostics: list[Diagnostic]
    log: str = field(repr=False)

    def __bool__(self) -> bool:
        return self.built


@dataclass(kw_only=True)
class CodeSize:
    bytes: int
    unwind_bytes: int
    estimated_cycles: float | None


@dataclass(kw_only=True)
class Attempt:
    action: str
    kept: bool
    result: CodeSize | None
    reason: str | None


@dataclass(kw_only=True)
class Optimisation(Result):
    file: str
    target: str
    goal: Goal
    level: str
    model: str
    budget: int
    cached: bool
    plain: CodeSize
    best: CodeSize
    smaller_percent: float | None
    fewer_cycles_percent: float | None
    pipeline: str
    opt_options: list[str]
    llc_options: list[str]
    candidates: list[Attempt]


def build(
    sources: Files,
    destination: File | None = None,
    *,
    object_only: bool = False,
    **options: Unpack[BuildOptions],
) -> Build:
    """Builds CUDA or HIP sources. Errors in them are not raised: they are the `diagnostics`."""
    chosen = {**options, "destination": destination, "object_only": object_only}
    return call(Build, "build", chosen, operands(sources))


def cc(arguments: Command, **options: Unpack[Process]) -> str:
    """Runs `kernhone cc`, the drop-in for clang, and gives its warnings."""
    finished = process.run(["cc", *split(arguments, options.get("cwd"))], **options)
    if finished.status:
        raise finished.error()
    return finished.stderr


def opt(
    file: File,
    destination: File | None = None,
    *,
    goal: Goal | None = None,
    budget: int | None = None,
    model: File | None = None,
    **options: Unpack[Optimising],
) -> Optimisation:
    """Optimises one file with a learned order of passes, and explains the choice."""
    chosen = {"destination": destination, "goal": goal, "budget": budget, "model": model}
    return call(Optimisation, "opt", {**options, **chosen}, operands(file))
