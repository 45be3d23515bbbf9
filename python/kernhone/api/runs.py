"""What the results of all runs share. docs/schema says what each member means."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal

from . import process
from .documents import Result
from .options import File, flags, word


@dataclass(kw_only=True)
class Quantity:
    value: float
    unit: str

    def __str__(self) -> str:
        return f"{self.value:,} {self.unit}"


@dataclass(kw_only=True)
class Finding:
    """What is wrong, where, what it costs, and what to try."""

    kind: str
    kernel: str | None
    file: str | None
    line: int | None
    cost: Quantity
    message: str
    advice: str
    source: str | None = None
    kernel_index: int | None = None
    launch: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}" if self.file else self.message


@dataclass(kw_only=True)
class Unprobed:
    name: str
    reason: str


@dataclass(kw_only=True)
class Kernel:
    name: str
    launches: int
    arch: str | None
    # These are given with per_launch.
    launch: int | None = None
    kernel_launch: int | None = None
    process: int | None = None
    grid: list[int] | None = None
    block: list[int] | None = None
    ranges: list[str] | None = None


@dataclass(kw_only=True)
class Statistics:
    """Over launches. What is not known is None, and `reason` says why."""

    avg: float | None
    min: float | None
    max: float | None
    unit: str
    reason: str | None = None


@dataclass(kw_only=True)
class Durations(Statistics):
    total: float | None
    unit: str = "us"


@dataclass(kw_only=True)
class Extent:
    """Over the ranks of a job."""

    min: float
    avg: float
    max: float
    min_rank: int
    max_rank: int


@dataclass(kw_only=True)
class KernelExtent(Extent):
    name: str


@dataclass(kw_only=True)
class Rank:
    rank: int
    host: str | None
    value: float
    processes: list[int]


@dataclass(kw_only=True)
class Spread(Extent):
    measure: str
    label: str
    unit: str | None
    ranks: list[Rank]
    #: The most uneven first.
    kernels: list[KernelExtent]


@dataclass(kw_only=True)
class Run(Result):
    run_id: str | None
    origin: Literal["measured", "emulated", "imported"] | None
    arch: str | None
    device: str | None
    program: str | None
    build_line: str | None = field(repr=False)
    filters: dict[str, str] = field(default_factory=dict, repr=False)
    program_exit: int | None
    partial: bool
    partial_reasons: list[str]
    faults: list[str]
    remarks: list[str]
    unprobed: list[Unprobed]
    not_selected: list[str]
    #: None unless the run has several ranks.
    spread: Spread | None = None
    #: The last MiB of what the program wrote; empty for a run that was read again.
    stdout: str = field(default="", repr=False, compare=False)
    stderr: str = field(default="", repr=False, compare=False)
    #: The operands and options with which `kernhone report` shows this result.
    _runs: list[str] = field(default_factory=list, repr=False, compare=False)
    _view: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    def write(self, path: File, format: str | None = None) -> None:
        """Writes the report, by default in the format that the file's ending names."""
        options = flags({**self._view, "output": word(path), "format": format})
        process.run_checked(["report", *options, *self._runs])

    def text(self) -> str:
        """The report, as the command line prints it."""
        with self._open("text") as file:
            return file.read()

    @contextlib.contextmanager
    def _open(self, format: str) -> Iterator[IO[str]]:
        with tempfile.TemporaryDirectory(prefix="kernhone-") as folder:
            self.write(Path(folder, "report"), format)
            with Path(folder, "report").open(encoding="utf-8", errors="replace") as file:
                yield file


@dataclass(kw_only=True)
class RankedRun(Run):
    #: Both are counted before `top`.
    kernel_count: int
    finding_count: int
