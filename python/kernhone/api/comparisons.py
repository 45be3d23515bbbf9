"""The result of `compare`."""

from dataclasses import dataclass
from typing import Literal

from .runs import Finding, RankedRun

Status = Literal["same", "better", "worse", "changed", "added", "removed"]


@dataclass(kw_only=True)
class Side:
    run_id: str | None
    origin: str | None
    arch: str | None
    device: str | None
    program: str | None
    build_line: str | None
    program_exit: int | None
    filters: dict[str, str]


@dataclass(kw_only=True)
class Change:
    label: str
    unit: str | None
    before: float | None
    after: float | None
    ratio: float | None
    verdict: Literal["same", "better", "worse", "changed"] | None


@dataclass(kw_only=True)
class ChangedLine:
    file: str | None
    line: int | None
    before_file: str | None
    before_line: int | None
    what: str | None
    source: str | None
    status: Status
    measures: dict[str, Change]


@dataclass(kw_only=True)
class ChangedKernel:
    name: str
    before_name: str | None
    arch: str | None
    kernel_launch: int | None
    status: Status
    measures: dict[str, Change]
    lines: list[ChangedLine]


@dataclass(kw_only=True)
class Regression(Finding):
    status: Literal["new", "worse"]
    before_cost: float | None


@dataclass(kw_only=True)
class Comparison(RankedRun):
    """What a finding has beyond the common members is only in `document`."""

    subject: str
    before: Side
    after: Side
    main_measure: str
    measures: dict[str, Change]
    changed_count: int
    fixed_count: int
    kernels: list[ChangedKernel]
    findings: list[Regression]
    fixed: list[Finding]
