"""A made-up run on an MI300X, written in each of rocprofv3's formats."""

import csv
import json
import sqlite3
from contextlib import closing
from typing import NamedTuple

START = 1_550_151_853_000_000
SAXPY, SCALE = "saxpy(float*, float const*, int)", "scale(float*)"
SYMBOLS = {SAXPY: "_Z5saxpyPfPKfi", SCALE: "_Z5scalePf"}
PROCESS = 4242
GPU = {
    "logical_node_id": 2,
    "cu_count": 304,
    "num_xcc": 8,
    "max_waves_per_cu": 32,
    "max_engine_clk_fcompute": 2100,
    "name": "gfx942",
    "product_name": "AMD Instinct MI300X",
}


class Dispatch(NamedTuple):
    id: int
    name: str
    start: int
    end: int
    grid: tuple
    block: tuple


DISPATCHES = [
    Dispatch(1, SAXPY, START + 100_003, START + 120_003, (4096, 256, 1), (64, 4, 1)),
    Dispatch(2, SCALE, START + 200_000, START + 203_000, (1000, 1, 1), (256, 1, 1)),
    Dispatch(3, SAXPY, START + 300_000, START + 340_000, (4096, 256, 1), (64, 4, 1)),
]
# Each dispatch's counters; any other is 0.
COUNTERS = {
    "TCC_BUBBLE_sum": 400_000,
    "TCC_EA0_RDREQ_sum": 500_000,
    "TCC_EA0_RDREQ_32B_sum": 20_000,
    "TCC_EA0_WRREQ_sum": 400_000,
    "TCC_EA0_WRREQ_64B_sum": 300_000,
    "TCC_HIT_sum": 250_000,
    "TCC_MISS_sum": 750_000,
    "TCC_REQ_sum": 1_000_000,
    "TCC_CYCLE_sum": 5_000_000,
    "GRBM_GUI_ACTIVE": 8 * 40_000,
    "GRBM_COUNT": 8 * 50_000,
    "SQ_WAVE_CYCLES": 304 * 40_000 * 4,
    "SQ_ACTIVE_INST_VALU": 304 * 4_000,
    "SQ_VALU_MFMA_BUSY_CYCLES": 0,
    "SQ_INSTS_VALU_FMA_F32": 1_000_000,
    "MeanOccupancyPerCU": 16.384,
}
READ_BYTES = 400_000 * 128 + 80_000 * 64 + 20_000 * 32
WRITTEN_BYTES = 300_000 * 64 + 100_000 * 32
# A range around the first two launches, whose calls take the dispatches' ids as correlation ids.
MARKER = ("step, one", START + 50_000, START + 250_000)
COPY = ("MEMORY_COPY_HOST_TO_DEVICE", START + 10_000, START + 15_500, 4096)
HEADER = "/opt/rocm/include/hip/amd_detail/amd_hip_runtime.h:275"
# The dispatch, the offset, the instruction, its comment, why it stalled, and how often.
SAMPLES = [
    (1, 0x1610, "s_waitcnt vmcnt(0)", "/src/saxpy.hip:7", "WAITCNT", 6),
    (3, 0x1610, "s_waitcnt vmcnt(0)", "/src/saxpy.hip:7", "WAITCNT", 1),
    (1, 0x1618, "v_fmac_f32_e32 v2, s0, v3", "/src/saxpy.hip:7", None, 1),
    (1, 0x1600, "s_load_dword s0, s[4:5]", f"{HEADER} -> /src/saxpy.hip:5", "ALU_DEPENDENCY", 2),
]
REASON = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"
# The instruction, its offset, hits, latency, stall, idle, and its comment.
THREAD_TRACE = [
    ("; " + SYMBOLS[SAXPY], 5888, 0, 0, 0, 0, SAXPY),
    ("s_load_dword s0, s[4:5]", 5888, 48, 276, 96, 48, "/src/saxpy.hip:5"),
    ("s_waitcnt vmcnt(0)", 5896, 48, 9000, 8808, 0, "/src/saxpy.hip:7"),
    ("s_trap 2", 5900, 0, 0, 0, 0, ""),
]


def save_table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return path


def times(start, end):
    return {"Start_Timestamp": start, "End_Timestamp": end}


def dispatch_cells(dispatch):
    return {
        "Correlation_Id": dispatch.id,
        "Dispatch_Id": dispatch.id,
        "Agent_Id": "Agent 2",
        "Queue_Id": 1,
        "Kernel_Name": dispatch.name,
        "LDS_Block_Size": 16384,
        "Scratch_Size": 0,
        "VGPR_Count": 20,
        "Accum_VGPR_Count": 4,
        **times(dispatch.start, dispatch.end),
    }


def agent_table():
    cpu = dict.fromkeys(GPU, 0) | {"name": "AMD EPYC", "product_name": "AMD EPYC"}
    return [
        {"Agent_Type": kind} | {key.title(): value for key, value in agent.items()}
        for kind, agent in (("CPU", cpu), ("GPU", GPU))
    ]


def kernel_table():
    return [
        dispatch_cells(dispatch)
        | {"Stream_Id": 1}
        | {f"Grid_Size_{axis}": size for axis, size in zip("XYZ", dispatch.grid, strict=True)}
        | {f"Workgroup_Size_{axis}": size for axis, size in zip("XYZ", dispatch.block, strict=True)}
        for dispatch in reversed(DISPATCHES)
    ]


def counter_table(names=tuple(COUNTERS), dispatches=DISPATCHES):
    return [
        dispatch_cells(dispatch)
        | {"Grid_Size": dispatch.grid[0] * dispatch.grid[1], "Workgroup_Size": 256}
        | {"Counter_Name": name, "Counter_Value": float(COUNTERS.get(name, 0))}
        for dispatch in dispatches
        for name in names
    ]


def copy_table():
    agents = {"Source_Agent_Id": "Agent 0", "Destination_Agent_Id": "Agent 2"}
    return [
        {"Direction": COPY[0], "Stream_Id": 1, "Correlation_Id": 9} | agents | times(*COPY[1:3])
    ]


def call_row(domain, function, correlation, start, end):
    ids = {"Process_Id": PROCESS, "Thread_Id": PROCESS, "Correlation_Id": correlation}
    return {"Domain": domain, "Function": function} | ids | times(start, end)


def marker_table():
    return [call_row("MARKER_CORE_RANGE_API", MARKER[0], 8, *MARKER[1:])]


def call_table():
    return [
        call_row("HIP_RUNTIME_API", "hipLaunchKernel", each.id, each.start - 9, each.start - 1)
        for each in DISPATCHES
    ]


def sample_table(stochastic=True):
    return [
        {"Sample_Timestamp": DISPATCHES[id - 1].start + 5, "Exec_Mask": 2**64 - 1}
        | {"Dispatch_Id": id, "Instruction": text, "Instruction_Comment": comment}
        | (
            {"Wave_Issued_Instruction": int(not why), "Stall_Reason": REASON + (why or "NONE")}
            if stochastic
            else {}
        )
        for id, _, text, comment, why, count in SAMPLES
        for _ in range(count)
    ]


def thread_trace_table():
    titles = ("Instruction", "Vaddr", "Hitcount", "Latency", "Stall", "Idle", "Source")
    return [{"CodeObj": 2} | dict(zip(titles, row, strict=True)) for row in THREAD_TRACE]


def thread_trace_json():
    rows = [
        [text, 0, number, comment, 2, *counts]
        for number, (text, *counts, comment) in enumerate(THREAD_TRACE)
    ]
    return json.dumps({"code": rows, "header": "ISA, _, LineNumber", "version": "3.0.0"})


TABLES = {
    "agent_info": agent_table,
    "kernel_trace": kernel_table,
    "counter_collection": counter_table,
    "memory_copy_trace": copy_table,
    "marker_api_trace": marker_table,
    "hip_api_trace": call_table,
    "pc_sampling_stochastic": sample_table,
}


def save_tables(folder, *kinds, process=PROCESS):
    for kind in kinds or TABLES:
        save_table(folder / f"{process}_{kind}.csv", TABLES[kind]())
    return folder


def handle(number):
    """Handles use all 64 bits."""
    return {"handle": 2**63 + number}


def record(correlation, start, end):
    ids = {"thread_id": PROCESS, "correlation_id": {"internal": correlation, "external": 0}}
    return ids | {"stream_id": {"handle": 1}, "start_timestamp": start, "end_timestamp": end}


def dispatch_record(dispatch):
    info = {
        "agent_id": handle(2),
        "kernel_id": list(SYMBOLS).index(dispatch.name),
        "dispatch_id": dispatch.id,
        "private_segment_size": 0,
        "group_segment_size": 16384,
        "workgroup_size": dict(zip("xyz", dispatch.block, strict=True)),
        "grid_size": dict(zip("xyz", dispatch.grid, strict=True)),
    }
    return record(dispatch.id, dispatch.start, dispatch.end) | {"dispatch_info": info}


def results_json(kinds=tuple(TABLES)):
    halves = [
        {"counter_id": handle(number), "value": value / 2}
        for number, value in enumerate(COUNTERS.values())
    ]
    ends = {"src_agent_id": handle(0), "dst_agent_id": handle(2)}
    samples = [
        {
            "record": {
                "pc": {"code_object_id": 2, "code_object_offset": offset},
                "exec_mask": 2**64 - 1,
                "timestamp": DISPATCHES[id - 1].start + 5,
                "dispatch_id": id,
                "wave_issued": int(not why),
                "snapshot": {"stall_reason": REASON + (why or "NONE")},
            },
            "inst_index": index,
        }
        for index, (id, offset, _, _, why, count) in enumerate(SAMPLES)
        for _ in range(count)
    ]
    lists = {
        ("kernel_trace", "kernel_dispatch"): list(map(dispatch_record, DISPATCHES)),
        ("hip_api_trace", "hip_api"): [record(d.id, d.start - 9, d.start - 1) for d in DISPATCHES],
        ("marker_api_trace", "marker_api"): [record(8, *MARKER[1:])],
        ("memory_copy_trace", "memory_copy"): [
            record(9, *COPY[1:3]) | ends | {"operation": 2, "bytes": COPY[3]}
        ],
        ("pc_sampling_stochastic", "pc_sample_stochastic"): samples,
    }
    counted = [{"dispatch_data": dispatch_record(d), "records": halves * 2} for d in DISPATCHES]
    process = {
        "metadata": {"pid": PROCESS, "command": ["./app", 'a "b" }']},
        "agents": [{"id": handle(0), "name": "AMD EPYC"}, {"id": handle(2)} | GPU],
        "counters": [{"id": handle(number), "name": name} for number, name in enumerate(COUNTERS)],
        "strings": {
            "marker_api": [{"key": 8, "value": MARKER[0]}],
            "pc_sample_instructions": [sample[2] for sample in SAMPLES],
            "pc_sample_comments": [sample[3] for sample in SAMPLES],
        },
        "kernel_symbols": [
            {"kernel_id": id, "kernel_name": f"{name}.kd", "arch_vgpr_count": 20}
            | {"accum_vgpr_count": 4}
            for id, name in enumerate(SYMBOLS.values())
        ],
        "callback_records": {"counter_collection": counted * ("counter_collection" in kinds)},
        "buffer_records": {key: items * (kind in kinds) for (kind, key), items in lists.items()},
    }
    return json.dumps({"rocprofiler-sdk-tool": [process]}, indent=1)


def save_database(path):
    """With tables in place of the views that rocprofv3 defines."""

    def shared(dispatch, grid, block):
        return (
            {"start": dispatch.start, "end": dispatch.end, "dispatch_id": dispatch.id}
            | {"agent_abs_index": 2, "stack_id": dispatch.id, "pid": PROCESS, "scratch_size": 0}
            | {"vgpr_count": 20, "accum_vgpr_count": 4}
            | {grid + axis: size for axis, size in zip("xyz", dispatch.grid, strict=True)}
            | {block + axis: size for axis, size in zip("xyz", dispatch.block, strict=True)}
        )

    def region(category, start, end, stack, extdata="{}"):
        ids = {"tid": PROCESS, "stack_id": stack, "extdata": extdata}
        return {"category": category, "name": "call", "start": start, "end": end} | ids

    tables = {
        "rocpd_metadata": [{"tag": "schema_version", "value": "3"}],
        "rocpd_info_agent": [{"absolute_index": 2, "logical_index": 2, "extdata": json.dumps(GPU)}],
        "kernels": [
            shared(d, "grid_", "workgroup_") | {"name": d.name, "stream_id": 1, "lds_size": 16384}
            for d in DISPATCHES
        ],
        "counters_collection": [
            shared(d, "grid_size_", "workgroup_size_")
            | {"kernel_name": d.name, "lds_block_size": 16384, "counter_name": name, "value": value}
            for d in DISPATCHES
            for name, value in COUNTERS.items()
        ],
        "memory_copies": [
            dict(zip(("name", "start", "end", "size"), COPY, strict=True))
            | {"src_agent_abs_index": 0, "dst_agent_abs_index": 2, "stream_id": 1, "stack_id": 9}
        ],
        "regions": [
            region("MARKER_CORE_RANGE_API", *MARKER[1:], 8, json.dumps({"message": MARKER[0]})),
            *(region("HIP_RUNTIME_API_EXT", d.start - 9, d.start - 1, d.id) for d in DISPATCHES),
        ],
    }
    with closing(sqlite3.connect(path)) as database, database:
        for name, rows in tables.items():
            database.execute(f"CREATE TABLE {name}({', '.join(rows[0])})")
            marks = ", ".join("?" * len(rows[0]))
            database.executemany(
                f"INSERT INTO {name} VALUES({marks})", map(list, map(dict.values, rows))
            )
    return path
