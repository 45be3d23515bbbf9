"""Kernhone's results, one entry for each launch, as Omniprobe lays them out.

Dispatches are numbered from 1. What is not known is null in JSON, and an empty cell in CSV.
"""

import csv
import functools
import io
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import kernhone
from kernhone.api.counts import BasicBlock, BlocksKernel, HeatmapKernel, MemoryKernel, Request, Site
from kernhone.api.runs import Kernel

from . import spreadsheet_text

ACCESSES = {"load": "read", "store": "write", "atomic": "readwrite"}
ACCESS_KINDS = {"load": 1, "store": 2, "atomic": 3}


def dispatch(launch: Kernel | Request) -> int:
    return (launch.launch or 0) + 1


def row(*cells: object) -> str:
    texts = [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells]
    csv.writer(line := io.StringIO(), lineterminator="").writerow(texts)
    return line.getvalue()


def times(run: kernhone.Trace) -> Iterator[dict[str, Any]]:
    for kernel in run.kernels:
        start, duration = kernel.start_us, kernel.duration_us.total
        end = None if start is None or duration is None else start + duration
        yield {
            "kernel": kernel.name,
            "dispatch": dispatch(kernel),
            "startNs": None if start is None else round(1000 * start),
            "endNs": None if end is None else round(1000 * end),
        }


def times_csv(run: kernhone.Trace) -> Iterator[str]:
    yield "kernel,dispatch,startNs,endNs"
    yield from (row(*launch.values()) for launch in times(run))


def times_json(run: kernhone.Trace) -> Iterator[str]:
    return map(json.dumps, times(run))


@functools.cache
def lines_of(file: str) -> list[str]:
    path = Path(file)
    return path.read_text("utf-8-sig", "replace").split("\n") if path.is_file() else []


def code_of(site: Site) -> str:
    lines = lines_of(site.file) if site.file else []
    return lines[site.line - 1] if site.line and site.line <= len(lines) else ""


def sites_in(kernel: MemoryKernel, space: str) -> list[Site]:
    return [site for site in kernel.sites if site.space == space]


def conflicts(site: Site) -> int:
    return site.transactions - site.ideal_transactions


def memory_text(run: kernhone.Memory) -> Iterator[str]:
    reports = [
        ("global", "L2 cache line use", "No excess cache lines used for global memory accesses"),
        ("shared", "Bank conflicts", "No bank conflicts found"),
    ]
    for kernel in run.kernels:
        yield f"Memory analysis for {kernel.name} dispatch_id[{dispatch(kernel)}]"
        for space, title, if_clean in reports:
            yield f"\n=== {title} report ".ljust(52, "=")
            wasteful = [site for site in sites_in(kernel, space) if conflicts(site)]
            for site in wasteful:
                yield f"{site.file or site.function}:{site.line or 0}:{site.column or 0}"
                if code := code_of(site):
                    yield code.replace("\t", " ")
                    yield "^".rjust(site.column or 1)
                yield f"\t{ACCESSES[site.access]} of {site.bytes} bytes"
                lines = f"{site.ideal_transactions} cache lines needed, {site.transactions} cache "
                cost = f"{conflicts(site)} bank conflicts in total"
                cost = cost if space == "shared" else f"{lines}lines used"
                yield f"\texecuted {site.requests} times, {cost}"
            if not wasteful:
                yield if_clean
            name = title if space == "global" else title.lower()
            yield f"=== End of {name} report ".ljust(51, "=")


def access_json(site: Site) -> dict[str, Any]:
    details: dict[str, Any] = {"type": ACCESSES[site.access], "execution_count": site.requests}
    details["ir_bytes"] = site.bytes
    if site.space == "shared":
        details["total_conflicts"] = conflicts(site)
    else:
        details |= {"isa_bytes": site.bytes, "isa_instruction": None}
        details["cache_lines"] = {"needed": site.ideal_transactions, "used": site.transactions}
    return {
        "source_location": {"file": site.file, "line": site.line, "column": site.column},
        "code_context": code_of(site).strip(),
        "access_info": details,
    }


def memory_json(run: kernhone.Memory) -> Iterator[str]:
    sizes = {chip.arch: chip.transaction_bytes for chip in kernhone.devices().emulated}
    launches = [
        {
            "kernel_analysis": {
                "kernel_info": {"name": kernel.name, "dispatch_id": dispatch(kernel)},
                "cache_analysis": {"accesses": list(map(access_json, sites_in(kernel, "global")))},
                "bank_conflicts": {"accesses": list(map(access_json, sites_in(kernel, "shared")))},
            },
            "metadata": {
                "version": kernhone.__version__,
                "timestamp": time.strftime("%Y-%m-%d %H:%M:%S"),
                "gpu_info": {
                    "architecture": kernel.arch,
                    "cache_line_size": sizes.get(kernel.arch or ""),
                },
            },
        }
        for kernel in run.kernels
    ]
    yield json.dumps(launches, indent=2)


def pages(run: kernhone.Heatmap, kernel: HeatmapKernel) -> list[dict[str, int]]:
    found = [
        {
            "start_address": page.address,
            "end_address": min(page.address + run.page_size, owner.address + owner.size) - 1,
            "accesses": page.reads + page.writes,
        }
        for owner in kernel.allocations
        for page in owner.pages
    ]
    return sorted(found, key=lambda page: page["start_address"])


def heat_text(run: kernhone.Heatmap) -> Iterator[str]:
    for kernel in run.kernels:
        yield f"memory heatmap report({kernel.name}[{dispatch(kernel)}])"
        yield f"\tpage size = {run.page_size}"
        for page in pages(run, kernel):
            yield "\tpage[{start_address:#x}:{end_address:x}] {accesses} accesses".format(**page)


def heat_json(run: kernhone.Heatmap) -> Iterator[str]:
    for kernel in run.kernels:
        launch = {"kernel": kernel.name, "dispatch_id": dispatch(kernel)}
        yield json.dumps({**launch, "pages": pages(run, kernel)})


def addresses_csv(run: kernhone.Addresses) -> Iterator[str]:
    places = "xcc_id,se_id,cu_id"
    yield f"ADDRESS_MESSAGE,timestamp,kernel,src_line,dispatch,exec_mask,{places},kind,address"
    for each in run.log():
        yield row(
            "ADDRESS_MESSAGE",
            *(each.time_ns, each.kernel, each.line, dispatch(each)),
            f"{int(each.lane_mask, 16):#018x}",
            *(each.die, each.engine, each.compute_unit, ACCESS_KINDS[each.access]),
            *(f"{address:#018x}" for address in each.addresses),
        )


def addresses_json(run: kernhone.Addresses) -> Iterator[str]:
    for each in run.log():
        request = {
            "kernel_name": each.kernel,
            "dispatch_id": dispatch(each),
            "exec": int(each.lane_mask, 16),
            "timestamp": each.time_ns,
            "dwarf_line": each.line,
            "dwarf_column": each.column,
            "block_idx_x": each.block_x,
            "block_idx_y": each.block_y,
            "block_idx_z": each.block_z,
            "wave_num": each.wave,
            "xcc_id": each.die,
            "se_id": each.engine,
            "cu_id": each.compute_unit,
            "active_lane_count": each.active_lanes,
            "user_type": 0,
            "op_type": ACCESSES[each.access],
            "addresses": each.addresses,
        }
        yield json.dumps(request)


def overhead(block: BasicBlock) -> float | None:
    return None if block.time_percent is None else block.time_percent / 100


def placement(kernel: BlocksKernel) -> Iterator[str]:
    """Dies, engines and compute units, nested. It is JSON in either format."""
    dies: dict[int, dict[int, list[dict[str, Any]]]] = {}
    for unit in kernel.placement or ():
        waves = unit.waves / unit.thread_blocks if unit.thread_blocks else None
        dies.setdefault(unit.die, {}).setdefault(unit.engine, []).append(
            {f"cu_{unit.compute_unit}": unit.thread_blocks, "avg_wave_count": waves}
        )
    resources = [
        {f"xcc_{die}": [{f"se_{engine}": units} for engine, units in engines.items()]}
        for die, engines in dies.items()
    ]
    if resources:
        yield json.dumps(
            {"kernel": kernel.name, "dispatch": dispatch(kernel), "resources": resources}
        )


def blocks_csv(run: kernhone.Blocks) -> Iterator[str]:
    for kernel in run.kernels:
        yield from placement(kernel)
        yield f"Kernel: {kernel.name}\nDispatch: {dispatch(kernel)}"
        yield f"Branchiness: {row(kernel.branchiness)}"
        yield "Start Line, End Line, Duration, FileName, Branchiness, Overhead, Count"
        for block in kernel.blocks:
            place = (block.first_line, block.last_line, block.cycles, block.file)
            yield row(*place, block.branchiness, overhead(block), block.executions)


def blocks_json(run: kernhone.Blocks) -> Iterator[str]:
    for kernel in run.kernels:
        yield from placement(kernel)
        for block in kernel.blocks:
            weights = {True: block.active_lanes, False: block.executions}
            entry = {
                "kernel": kernel.name,
                "dispatch_id": dispatch(kernel),
                "kernel_file_name": block.file,
                "kernel_branchiness": kernel.branchiness,
                "block_start_line": block.first_line,
                "block_end_line": block.last_line,
                "block_duration": block.cycles,
                "block_branchiness": block.branchiness,
                "block_overhead": overhead(block),
                "block_count": block.executions,
                "instructions": {
                    opcode: count * weights[opcode.startswith("v_")]
                    for opcode, count in block.opcodes.items()
                },
            }
            yield json.dumps(entry)


def own(run: kernhone.Addresses) -> Iterator[str]:
    """What a handler of the user's has found."""
    yield from (str(finding) for finding in run.findings if finding.handler)
    yield from (row(*result) for handler in run.handlers for result in handler.results.items())


def own_json(run: kernhone.Addresses) -> Iterator[str]:
    findings = [finding for finding in run.document["findings"] if finding.get("handler")]
    yield json.dumps({"handlers": run.document["handlers"], "findings": findings})
