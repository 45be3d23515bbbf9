"""The results of `trace`, `metrics`, `lines`, `source` and `hotspots`."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .documents import Result
from .runs import Durations, Finding, Kernel, RankedRun, Run, Statistics


@dataclass(kw_only=True)
class TracedKernel(Kernel):
    duration_us: Durations
    percent: float | None
    registers: int | None
    shared_bytes: int | None
    local_bytes: int | None
    start_us: float | None = None
    device: int | None = None
    stream: int | None = None
    graph: int | None = None


@dataclass(kw_only=True)
class Copy:
    kind: str
    copies: int
    bytes: int | None
    duration_us: Durations
    start_us: float | None = None
    process: int | None = None
    device: int | None = None
    stream: int | None = None
    ranges: list[str] | None = None


@dataclass(kw_only=True)
class Trace(RankedRun):
    kernel_time_us: float | None
    copy_time_us: float | None
    kernels: list[TracedKernel]
    copies: list[Copy]
    findings: list[Finding]


@dataclass(kw_only=True)
class Metric(Statistics):
    impossible: bool = False


@dataclass(kw_only=True)
class Counter:
    avg: float
    min: float
    max: float


@dataclass(kw_only=True)
class Verdict:
    bound: Literal["memory", "compute", "latency", "launches"] | None
    message: str | None
    advice: str | None
    reason: str | None


@dataclass(kw_only=True)
class Roofline:
    """`intensity` is in operations for each byte, and `peak_bandwidth` in GB/s."""

    gflops: float | None
    intensity: float | None
    peak_gflops: float | None
    peak_bandwidth: float | None
    roof: Literal["memory", "compute"] | None
    roof_gflops: float | None
    percent_of_roof: float | None
    reason: str | None


@dataclass(kw_only=True)
class MetricsKernel(Kernel):
    duration_us: Durations
    timed_launches: int
    counted_launches: int
    method: str | None
    verdict: Verdict
    roofline: Roofline | None
    metrics: dict[str, Metric]
    counters: dict[str, Counter] = field(repr=False)


@dataclass(kw_only=True)
class Metrics(RankedRun):
    labels: dict[str, str] = field(repr=False)
    kernels: list[MetricsKernel]
    findings: list[Finding]


@dataclass(kw_only=True)
class MetricDefinition:
    name: str
    unit: str
    meaning: str
    profiles: list[str]
    chips: list[str]
    platforms: list[str]
    formulas: dict[str, list[dict[str, Any]]] | None


@dataclass(kw_only=True)
class Profile:
    name: str
    meaning: str
    metrics: list[str]


@dataclass(kw_only=True)
class MetricCatalog(Result):
    catalog: list[MetricDefinition]
    profiles: list[Profile]


@dataclass(kw_only=True)
class Cycles:
    cycles: int | None
    percent: float | None
    stall_cycles: int | None
    samples: int | None
    executions: int | None
    active_lanes: float | None
    stalls: dict[str, int]


@dataclass(kw_only=True)
class SampledLine(Cycles):
    file: str | None
    line: int | None
    source: str | None


@dataclass(kw_only=True)
class SampledInstruction(Cycles):
    file: str | None
    line: int | None
    function: str | None
    offset: int | None
    text: str | None


@dataclass(kw_only=True)
class LinesKernel(Cycles, Kernel):
    reason: str | None
    lines: list[SampledLine]
    instructions: list[SampledInstruction]


@dataclass(kw_only=True)
class Stall(Finding):
    reason: str
    function: str | None
    offset: int | None
    text: str | None


@dataclass(kw_only=True)
class Lines(RankedRun):
    cycles: int | None
    kernels: list[LinesKernel]
    findings: list[Stall]


@dataclass(kw_only=True)
class Instruction:
    build: int
    offset: int
    label: str | None
    text: str
    file: str | None
    line: int | None
    source: str | None


@dataclass(kw_only=True)
class ListedKernel(Kernel):
    signature: str
    language: Literal["cuda", "hip", "triton"]
    files: list[str]
    instructions: list[Instruction]


@dataclass(kw_only=True)
class Source(RankedRun):
    kernels: list[ListedKernel]
    findings: list[Finding]


@dataclass(kw_only=True)
class Spot:
    name: str
    file: str | None
    line: int | None
    self_percent: float
    total_percent: float
    self_samples: int
    total_samples: int


@dataclass(kw_only=True)
class CountedSpot(Spot):
    ipc: float | None
    cache_mpki: float | None
    branch_mpki: float | None


@dataclass(kw_only=True)
class HotFunction(CountedSpot):
    object: str | None
    inlined: list[Spot]


@dataclass(kw_only=True)
class HotLine(CountedSpot):
    source: str | None


@dataclass(kw_only=True)
class Reading:
    value: float | None
    reason: str | None


@dataclass(kw_only=True)
class StackGap:
    marker: str
    samples: int
    percent: float
    reason: str


@dataclass(kw_only=True)
class Thread:
    name: str
    process_id: int | None
    thread_id: int | None
    samples: int
    self_percent: float


@dataclass(kw_only=True)
class Call:
    depth: int
    name: str
    kind: str
    self_percent: float
    total_percent: float


@dataclass(kw_only=True)
class Stack:
    frames: list[str]
    samples: int
    self_percent: float


@dataclass(kw_only=True)
class HotspotFinding(Finding):
    name: str | None


@dataclass(kw_only=True)
class Hotspots(Run):
    samples: int
    lost_samples: int | None
    frequency: int | None
    stack_bytes: int | None
    kernel_sampled: bool
    wall_seconds: float | None
    cpu_seconds: float | None
    system_seconds: float | None
    counters: dict[str, Reading]
    stack_gaps: list[StackGap]
    threads: list[Thread]
    functions: list[HotFunction]
    lines: list[HotLine]
    calls: list[Call] = field(repr=False)
    stacks: list[Stack] = field(repr=False)
    findings: list[HotspotFinding]
    #: These are counted before `top`.
    process_count: int
    thread_count: int
    function_count: int
    line_count: int
    stack_count: int
    finding_count: int
