"""The results of `memory`, `heatmap`, `blocks` and `addresses`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from .documents import decode
from .runs import Finding, Kernel, RankedRun

Space = Literal["global", "shared", "local"]
Access = Literal["load", "store", "atomic"]


@dataclass(kw_only=True)
class CountedKernel(Kernel):
    counted_on: Literal["machine-code", "ir"]
    uncounted: list[str]


@dataclass(kw_only=True)
class Place:
    """A memory instruction. `bytes` is for each lane."""

    file: str | None
    line: int | None
    column: int | None
    space: Space
    access: Access
    operation: str
    bytes: int | None
    function: str | None = None
    offset: int | None = None


@dataclass(kw_only=True)
class Traffic:
    requests: int
    transactions: int
    ideal_transactions: int


@dataclass(kw_only=True)
class Site(Traffic, Place):
    pass


@dataclass(kw_only=True)
class MemoryFinding(Site, Finding):
    lane_addresses: list[int | None] | None = field(repr=False)


@dataclass(kw_only=True)
class MemoryKernel(Traffic, CountedKernel):
    sites: list[Site]


@dataclass(kw_only=True)
class Memory(Traffic, RankedRun):
    wasteful_kernel_count: int
    kernels: list[MemoryKernel]
    findings: list[MemoryFinding]


@dataclass(kw_only=True)
class Heat:
    reads: int
    writes: int


@dataclass(kw_only=True)
class Page(Heat):
    page: int
    address: int


@dataclass(kw_only=True)
class Allocation(Heat):
    allocation: int
    process: int
    name: str | None
    kind: str | None
    address: int
    size: int
    page_count: int
    touched_pages: int
    pages: list[Page]


@dataclass(kw_only=True)
class HeatmapKernel(Heat, CountedKernel):
    outside_allocations: Heat
    allocations: list[Allocation]


@dataclass(kw_only=True)
class HeatmapFinding(Finding):
    allocation: int


@dataclass(kw_only=True)
class Heatmap(Heat, RankedRun):
    page_size: int
    kernels: list[HeatmapKernel]
    findings: list[HeatmapFinding]


@dataclass(kw_only=True)
class Work:
    executions: int
    active_lanes: int
    branchiness: float | None
    instructions: int
    cycles: int | None
    opcodes: dict[str, int]


@dataclass(kw_only=True)
class BasicBlock(Work):
    function: str | None
    block: int
    file: str | None
    first_line: int | None
    last_line: int | None
    instruction_percent: float | None
    time_percent: float | None


@dataclass(kw_only=True)
class Placement:
    die: int
    engine: int
    compute_unit: int
    thread_blocks: int | None
    waves: int


@dataclass(kw_only=True)
class BlocksKernel(Work, CountedKernel):
    wave_size: int
    active_lane_percent: float | None
    time_reason: str | None
    blocks: list[BasicBlock]
    placement: list[Placement] | None
    placement_reason: str | None


@dataclass(kw_only=True)
class Blocks(RankedRun):
    instructions: int
    active_lane_percent: float | None
    kernels: list[BlocksKernel]
    findings: list[Finding]


@dataclass(kw_only=True)
class Logged:
    requests: int
    logged: int
    left_out: int


@dataclass(kw_only=True)
class LoggedSite(Place):
    requests: int
    logged: int
    logged_lanes: int
    lowest_address: int | None
    highest_address: int | None


@dataclass(kw_only=True)
class AddressesKernel(Logged, CountedKernel):
    sites: list[LoggedSite]


@dataclass(kw_only=True)
class AddressesFinding(Finding):
    """A handler's own finding may have no site."""

    handler: str | None
    column: int | None
    function: str | None
    offset: int | None
    space: Space | None
    access: Access | None
    operation: str | None
    bytes: int | None
    requests: int | None
    transactions: int | None
    ideal_transactions: int | None
    lane_addresses: list[int | None] | None = field(repr=False)


@dataclass(kw_only=True)
class Handler:
    path: str
    results: dict[str, float | str | None]


@dataclass(kw_only=True)
class Request(Place):
    """One wave's execution of one memory instruction."""

    process: int
    launch: int
    kernel: str
    block_x: int
    block_y: int
    block_z: int
    wave: int
    die: int | None
    engine: int | None
    compute_unit: int | None
    time_ns: int | None
    lane_mask: str
    active_lanes: int
    addresses: list[int]


@dataclass(kw_only=True)
class Addresses(Logged, RankedRun):
    max_requests: int | None
    handlers: list[Handler]
    kernels: list[AddressesKernel]
    findings: list[AddressesFinding]

    def log(self) -> Iterator[Request]:
        """Each logged request in turn, without holding them all in memory."""
        with self._open("jsonl") as file:
            for line in file:
                yield decode(Request, json.loads(line))
