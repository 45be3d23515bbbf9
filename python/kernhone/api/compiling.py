"""The commands that compile: `build`, `cc` and `opt`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, overload

from . import process
from .documents import Result, call, decode, fetch
from .options import BuildOptions, Command, File, Files, Optimising, Process, operands, split

if TYPE_CHECKING:
    from typing_extensions import Unpack


Goal = Literal["size", "balanced", "speed"]
SpeedPolicy = Literal["loops", "regalloc"]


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


@dataclass(kw_only=True)
class Decision:
    policy: SpeedPolicy
    function: str
    file: str | None
    line: int | None
    changed: bool
    message: str
    #: For a loop, estimated cycles an iteration. For a function, weighted accesses a call.
    plain_cost: float | None
    chosen_cost: float | None


@dataclass(kw_only=True)
class Decisions(Result):
    file: str
    policies: list[SpeedPolicy]
    decisions: list[Decision]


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


@overload
def opt(
    file: File,
    destination: File | None = None,
    *,
    policy: Literal["phases"] = "phases",
    goal: Goal | None = None,
    budget: int | None = None,
    model: File | Mapping[str, File] | None = None,
    **options: Unpack[Optimising],
) -> Optimisation: ...
@overload
def opt(
    file: File,
    destination: File | None = None,
    *,
    policy: SpeedPolicy | list[SpeedPolicy] | tuple[SpeedPolicy, ...],
    goal: Goal | None = None,
    budget: int | None = None,
    model: File | Mapping[str, File] | None = None,
    **options: Unpack[Optimising],
) -> Decisions: ...
def opt(
    file: File,
    destination: File | None = None,
    *,
    policy: str | Sequence[str] = "phases",
    goal: Goal | None = None,
    budget: int | None = None,
    model: File | Mapping[str, File] | None = None,
    **options: Unpack[Optimising],
) -> Optimisation | Decisions:
    """Optimises one file with learned policies, and explains their choices."""
    chosen = {"policy": policy, "goal": goal, "budget": budget, "model": model}
    document, _ = fetch("opt", {**options, **chosen, "destination": destination}, operands(file))
    if document["command"] == "opt":
        return decode(Optimisation, document)
    return decode(Decisions, document)
