"""IntelliKit's Metrix, on `kernhone metrics`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import kernhone
from kernhone.api import runs
from kernhone.api.options import Command, File
from kernhone_compat import UNKNOWN, number, warn

__all__ = ["KernelResults", "Metrix", "ProfilingResults", "Statistics"]
__version__ = kernhone.__version__


@dataclass
class Statistics:
    """What is not known is NaN, and `reason` says why."""

    min: float
    max: float
    avg: float
    count: int
    unit: str = ""
    reason: str | None = None


@dataclass
class KernelResults:
    name: str
    duration_us: Statistics
    metrics: dict[str, Statistics]
    dispatch_count: int = 1

    @property
    def avg_time_us(self) -> float:
        return self.duration_us.avg


@dataclass
class ProfilingResults:
    command: Command
    kernels: list[KernelResults]
    total_kernels: int


def _pool(parts: Iterable[tuple[runs.Statistics, int]]) -> Statistics:
    """Joins the replays' statistics, each with its number of launches."""
    parts = list(parts)
    first = parts[0][0]
    known = [(part, max(count, 1)) for part, count in parts if part.avg is not None]
    if not known:
        return Statistics(UNKNOWN, UNKNOWN, UNKNOWN, 0, first.unit, first.reason)
    total = sum(count for _, count in known)
    return Statistics(
        min(number(part.min) for part, _ in known),
        max(number(part.max) for part, _ in known),
        math.fsum(number(part.avg) * count for part, count in known) / total,
        total,
        first.unit,
    )


def _kernel_results(name: str, replays: Sequence[Any]) -> KernelResults:
    """`replays` holds one kernel's entry from each run of `trace` or `metrics`."""
    return KernelResults(
        name,
        _pool(
            (each.duration_us, getattr(each, "timed_launches", each.launches)) for each in replays
        ),
        {
            metric: _pool((each.metrics[metric], each.counted_launches) for each in replays)
            for metric in getattr(replays[0], "metrics", ())
        },
        replays[0].launches,
    )


class Metrix:
    def __init__(self, arch: str | None = None) -> None:
        self.arch = arch

    def profile(
        self,
        command: Command,
        metrics: Sequence[str] | None = None,
        profile: str | None = None,
        kernel_filter: str | None = None,
        time_only: bool = False,
        num_replays: int = 1,
        aggregate_by_kernel: bool = True,
        cwd: File | None = None,
        timeout_seconds: float | None = 0,
    ) -> ProfilingResults:
        """Runs the command `num_replays` times. By default it gives every metric."""
        if num_replays < 1:
            raise kernhone.UsageError(f"num_replays is at least 1, not {num_replays}")
        options: dict[str, Any] = {"arch": self.arch, "kernel": kernel_filter, "cwd": cwd}
        options |= {"timeout": timeout_seconds or None, "per_launch": not aggregate_by_kernel}
        if not time_only:
            options |= {"metrics": metrics} if metrics else {"profile": profile or "all"}
            options["replay"] = None if aggregate_by_kernel else "always"
        entries: dict[str, list[Any]] = {}
        for _ in range(num_replays):
            run = (kernhone.trace if time_only else kernhone.metrics)(command, **options)
            for at, kernel in enumerate(run.kernels, 1):
                name = kernel.name if aggregate_by_kernel else f"dispatch_{at}:{kernel.name}"
                entries.setdefault(name, []).append(kernel)
        kernels = [_kernel_results(name, replays) for name, replays in entries.items()]
        named = [] if time_only else [metrics] if isinstance(metrics, str) else metrics or []
        lacking = [
            f"{name} is not known: {value.reason}"
            for kernel in kernels
            for name, value in [("duration_us", kernel.duration_us), *kernel.metrics.items()]
            if value.reason and (name in named or name == "duration_us")
        ]
        warn(run, lacking)
        return ProfilingResults(command, kernels, len(kernels))

    def list_metrics(self, category: str | None = None) -> list[str]:
        """A category is the start of a name, such as memory, or a profile."""
        return [
            metric.name
            for metric in kernhone.list_metrics().catalog
            if not category or category in (metric.name.partition(".")[0], *metric.profiles)
        ]

    def list_profiles(self) -> list[str]:
        return [profile.name for profile in kernhone.list_metrics().profiles]

    def get_metric_info(self, metric_name: str) -> dict[str, Any]:
        metric = kernhone.list_metrics(metric_name, arch=self.arch).catalog[0]
        return {
            "name": metric.name,
            "description": metric.meaning,
            "unit": metric.unit,
            "category": metric.name.partition(".")[0],
            "formulas": metric.formulas,
        }
