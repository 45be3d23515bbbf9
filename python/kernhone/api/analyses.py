"""The commands that record a run or read one."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, get_args

from .comparisons import Comparison
from .counts import Addresses, Blocks, Heatmap, Memory
from .documents import call, decode, fetch
from .options import (
    Command,
    Counting,
    File,
    Files,
    Reading,
    Recording,
    Running,
    Selecting,
    flags,
    operands,
    target,
)
from .profiles import Hotspots, Lines, MetricCatalog, Metrics, Source, Trace
from .runs import Run

if TYPE_CHECKING:
    from typing_extensions import Unpack

R = TypeVar("R", bound=Run)
Replay: TypeAlias = Literal["auto", "never", "always"] | None
Names: TypeAlias = str | Sequence[str] | None
#: Each is a library, or a library and its argument.
Handlers: TypeAlias = Sequence[File | tuple[File, str]]
Analysis: TypeAlias = (
    Memory | Heatmap | Blocks | Addresses | Trace | Metrics | Lines | Source | Hotspots
)

RESULTS: dict[str, type[Run]] = {kind.__name__.lower(): kind for kind in get_args(Analysis)} | {
    "compare": Comparison
}


def _handler_flags(handlers: Handlers) -> list[str]:
    pairs = [each if isinstance(each, tuple) else (each, None) for each in handlers]
    return [
        word
        for library, argument in pairs
        for word in flags({"handler": library, "handler_argument": argument})
    ]


def _anchored(name: File, options: Mapping[str, Any]) -> str:
    """A run's name that still holds when the current folder has changed."""
    path = Path(options.get("cwd") or "", name)
    return str(path.absolute()) if os.path.isfile(path) else operands(name)[0]  # noqa: PTH113


def _run(command: str, options: Mapping[str, Any], rest: Sequence[str]) -> Any:
    options = dict(options)
    checks = options.pop("check", True)
    document, finished = fetch(command, options, rest)
    result = decode(RESULTS[document["command"]], document)
    result.stdout, result.stderr = finished.stdout, finished.stderr
    result._view = {name: options[name] for name in Selecting.__annotations__ if name in options}
    if command != "report":
        saved = options.get("save")
        result._runs = [_anchored(saved, options) if saved else str(result.run_id)]
    if checks and finished.status:
        reasons = [*result.faults, *result.partial_reasons]
        if result.program_exit and not result.partial_reasons:
            reasons.append(f"the program exited with {result.program_exit}")
        raise finished.error(result, "; ".join(reasons))
    return result


def _record(kind: type[R], command: Command, options: Mapping[str, Any], *more: str) -> R:
    result: R = _run(kind.__name__.lower(), options, [*more, *target(command, options.get("cwd"))])
    return result


def memory(command: Command, **options: Unpack[Counting]) -> Memory:
    """Names the lines that waste memory transactions or hit bank conflicts."""
    return _record(Memory, command, options)


def heatmap(
    command: Command, *, page_size: int | str | None = None, **options: Unpack[Counting]
) -> Heatmap:
    """Counts the reads and writes of each allocation and page."""
    return _record(Heatmap, command, {**options, "page_size": page_size})


def blocks(command: Command, *, replay: Replay = None, **options: Unpack[Counting]) -> Blocks:
    """Counts how often each basic block runs, and with how many lanes."""
    return _record(Blocks, command, {**options, "replay": replay})


def addresses(
    command: Command,
    *,
    max_requests: int | None = None,
    handlers: Handlers = (),
    **options: Unpack[Counting],
) -> Addresses:
    """Logs every address of every request. The result's `log()` gives them."""
    chosen = {**options, "max_requests": max_requests}
    return _record(Addresses, command, chosen, *_handler_flags(handlers))


def trace(command: Command, **options: Unpack[Recording]) -> Trace:
    """Lists the launches and copies, with their times."""
    return _record(Trace, command, options)


def metrics(
    command: Command,
    *,
    metrics: Names = None,
    profile: Names = None,
    replay: Replay = None,
    cold_caches: bool = False,
    **options: Unpack[Recording],
) -> Metrics:
    """Says how near each kernel is to the GPU's limits, and what bounds it."""
    chosen = {**options, "metrics": metrics, "profile": profile, "replay": replay}
    return _record(Metrics, command, {**chosen, "cold_caches": cold_caches})


def list_metrics(explain: str | None = None, *, arch: str | None = None) -> MetricCatalog:
    """All metrics and profiles; or only the metric to `explain`, with its formulas."""
    return call(MetricCatalog, "metrics", {"list": not explain, "explain": explain, "arch": arch})


def lines(
    command: Command,
    *,
    replay: Replay = None,
    thread_trace: bool = False,
    **options: Unpack[Recording],
) -> Lines:
    """Says where a kernel's cycles go and why, by line and instruction."""
    return _record(Lines, command, {**options, "replay": replay, "thread_trace": thread_trace})


def source(command: Command, **options: Unpack[Recording]) -> Source:
    """Gives each kernel's signature, and its assembly beside its source."""
    return _record(Source, command, options)


def hotspots(
    command: Command,
    *,
    frequency: int | None = None,
    stack_bytes: int | None = None,
    top: int | None = None,
    **options: Unpack[Running],
) -> Hotspots:
    """Says where a program spends its CPU time."""
    chosen = {**options, "frequency": frequency, "stack_bytes": stack_bytes, "top": top}
    return _record(Hotspots, command, chosen)


def _names(run: Run | File, options: Mapping[str, Any]) -> list[str]:
    return run._runs if isinstance(run, Run) else [_anchored(run, options)]


def report(
    run: Run | File | None = None,
    *others: Run | File,
    handlers: Handlers = (),
    **options: Unpack[Reading],
) -> Analysis:
    """Reads a run again: an earlier result, a run's id or file, or by default the latest.

    Several are merged, as the ranks of one job.
    """
    names = [name for each in (run, *others) if each is not None for name in _names(each, options)]
    result: Analysis = _run("report", options, [*_handler_flags(handlers), *names])
    result._runs = names or [str(result.run_id)]
    return result


def compare(before: Run | File, after: Run | File, **options: Unpack[Reading]) -> Comparison:
    """Says what changed between two runs of one command."""
    names = ["--compare", *_names(before, options), *_names(after, options)]
    result: Comparison = _run("report", options, names)
    result._runs = names
    return result


def import_run(
    paths: Files,
    *,
    show: Literal["trace", "lines", "metrics"] | None = None,
    arch: str | None = None,
    metrics: Names = None,
    profile: Names = None,
    save: File | None = None,
    **options: Unpack[Reading],
) -> Trace | Lines | Metrics:
    """Reads the output of AMD's rocprofv3 or rocprofiler-compute."""
    chosen = {"show": show, "arch": arch, "metrics": metrics, "profile": profile, "save": save}
    result: Trace | Lines | Metrics = _run("import", {**options, **chosen}, operands(paths))
    return result
