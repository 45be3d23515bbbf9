"""The tools of `kernhone mcp`, through the official client."""

import json
import os
import sys
from pathlib import Path

import pytest

import programs
from agent import connect, mock_rocm
from harness import PROGRAM, ROOT
from run import rocprof_output
from workshop import CONFLICT_LINE, FIXED, KERNEL, WRONG

ANALYSES = ["memory", "heatmap", "blocks", "addresses", "trace", "metrics", "lines", "source"]


@pytest.fixture(scope="module")
def server(workshop_folder, cache_home):
    variables = mock_rocm(workshop_folder / "rocm") | {"XDG_CACHE_HOME": str(cache_home)}
    with connect(["env", "-C", workshop_folder, PROGRAM, "mcp"], **variables) as agent:
        yield agent


@pytest.fixture
def agent(server, workshop):
    return server


def test_the_whole_loop(agent, tmp_path):
    before = agent("memory", command="kernel.cu")
    [finding] = before["findings"]
    assert (finding["kind"], finding["line"]) == ("bank-conflict", CONFLICT_LINE)
    assert "pad each row" in finding["advice"]

    slip = agent("compile", source=KERNEL.replace("32 + PAD", "32 + one"))
    assert not slip["built"]
    assert (slip["diagnostics"][0]["file"], slip["diagnostics"][0]["line"]) == ("source.cu", 8)
    fixed, wrong = str(tmp_path / "fixed"), str(tmp_path / "wrong")
    assert agent("compile", source=FIXED, output=fixed)["built"]
    assert agent("compile", source=WRONG, output=wrong)["built"]

    judged = agent("validate", reference="kernel.cu", candidates=[wrong, fixed], kernel="transpose")
    assert [candidate["verdict"] for candidate in judged["candidates"]] == ["wrong", "valid"]
    assert judged["candidates"][0]["mismatches"][0]["count"] == 64 * 64 - 4 * 32

    after = agent("memory", command=[fixed])
    assert (after["findings"], after["transactions"]) == ([], after["ideal_transactions"])
    change = agent("compare", before=before["run_id"], after=after["run_id"])
    assert [finding["kind"] for finding in change["fixed"]] == ["bank-conflict"]
    assert agent("report", run_id=after["run_id"]) == after


def test_the_list_of_tools_is_a_promise(agent):
    tools = agent.tools()
    writing = {"hotspots", "validate", "capture", "replay", "compile", "optimize", "import_run"}
    reading = {"report", "compare", "list_metrics", "search_api", "devices", "device_state"}
    assert tools.keys() == {*ANALYSES, *writing, *reading}
    assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} == reading
    assert sum(len(tool.model_dump_json(exclude_none=True)) for tool in tools.values()) < 26_000
    manual = (ROOT / "docs/agents.md").read_text()
    assert [name for name in tools if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("name", ANALYSES)
def test_each_analysis(agent, name):
    result = agent(name, command=["./app", "3"], options={"launches": "1:3"})
    assert (result["command"], result["stdout_end"]) == (name, "64\n")
    assert [kernel["launches"] for kernel in result["kernels"]] == [2]


def test_a_long_result_is_ranked_and_cut_and_can_be_read_to_its_end(agent):
    result = agent("memory", command="./app 40", options={"per_launch": True})
    assert len(result["kernels"]) + result["kernels_omitted"] == 40
    assert result["kernels"][0]["sites"][0]["line"] == CONFLICT_LINE
    assert result["kernels"][0]["grid"] == [2, 2, 1]
    assert "report" in result["more"]
    launches, offset = [], 0
    while offset is not None:
        part = agent("report", run_id=result["run_id"], path="kernels", offset=offset)
        assert {len(kernel["sites"]) for kernel in part["value"]} == {4}
        launches += [kernel["launch"] for kernel in part["value"]]
        offset = part["next_offset"]
    assert launches == list(range(40))
    one = agent("report", run_id=result["run_id"], launches="7", path="kernels[0]/requests")
    assert one["value"] == 4 * 64
    whole = agent("report", run_id=result["run_id"], max_bytes=500_000)
    assert (len(whole["kernels"]), "more" in whole) == (40, False)


def test_a_run_of_the_command_line_can_be_read(agent):
    done = programs.run(".", PROGRAM, "memory", "--format=json", "--", "./app")
    run_id = json.loads(done.stdout)["run_id"]
    assert agent("report", run_id=run_id, path="findings/0/line")["value"] == CONFLICT_LINE


def test_a_failed_program_is_an_error_with_its_result(agent):
    result = agent("memory", fails=True, command="./app 1 3")
    assert (result["program_exit"], result["error"]) == (3, "the program exited with 3")
    assert result["findings"][0]["kind"] == "bank-conflict"


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("memory", {"command": "./absent"}, "cannot run ./absent"),
        ("memory", {"command": "./app; touch expanded"}, "cannot run ./app;"),
        ("memory", {"command": "./app", "kernal": "x"}, "has no argument kernal"),
        ("memory", {"command": "./app", "options": {"capture_output": 0}}, "no capture_output"),
        ("memory", {"command": "./app", "device": "cpu"}, "emulator"),
        ("memory", {"command": "./app", "options": {"env": "A=1"}}, "env maps"),
        ("hotspots", {"command": "./app", "kernel": "x"}, "kernel"),
        ("report", {"run_id": "--help"}, "--help"),
        ("compile", {}, "either files or source"),
        ("search_api", {"query": "?"}, "no word"),
    ],
)
def test_refusals(agent, tool, arguments, message):
    assert message in agent(tool, fails=True, **arguments)
    assert not Path("expanded").exists()


def test_a_program_cannot_disturb_the_protocol(agent):
    noisy = ["sh", "-c", 'cat; echo \'{"jsonrpc"\'; printf "\\377"; ./app >&2']
    assert agent("trace", command=noisy)["stdout_end"] == '{"jsonrpc"\n\ufffd'


def test_capture_and_replay(agent, tmp_path):
    file = str(tmp_path / "one.capture")
    [launch] = agent("capture", command="kernel.cu", kernel="transpose", save=file)["launches"]
    assert launch["block"] == [32, 32, 1]
    judged = agent("replay", capture=file, changed=["fixed.cu", "wrong.cu"])
    assert [candidate["valid"] for candidate in judged["candidates"]] == [True, False]


def test_python_functions(agent, tmp_path):
    (tmp_path / "m.py").write_text(
        "import numpy as np\nmake = lambda: (np.arange(1.0, 9.0),)\n"
        "twice = lambda x: 2 * x\nthrice = lambda x: 3 * x\n"
    )
    options = {"inputs": "m.py:make", "seeds": 1, "env": {"KERNHONE_PYTHON": sys.executable}}
    sides = {"reference": "m.py:twice", "candidates": ["m.py:thrice"]}
    [candidate] = agent("validate", **sides, cwd=str(tmp_path), options=options)["candidates"]
    assert candidate["mismatches"][0]["max_difference"] == 8


def test_hotspots_and_optimize(agent):
    assert agent("hotspots", command="program.c")["functions"][0]["name"] == "churn"
    result = agent("optimize", file=str(ROOT / "tests/learn/phases/programs/ledger.c"), budget=1)
    assert result["best"]["bytes"] < result["plain"]["bytes"]
    result = agent("optimize", file=str(ROOT / "tests/learn/loops/kernels.c"), policy=["loops"])
    assert result["decisions"][0]["message"].startswith("distributed as ")


def test_hip_is_compiled_from_text_with_the_folders_headers(agent, tmp_path):
    (tmp_path / "mine.h").write_text("#define VALUE 1\n")
    source = (
        '#include <hip/hip_runtime.h>\n#include "mine.h"\n__global__ void k(int *p) {*p = VALUE;}'
    )
    result = agent("compile", source=source, object_only=True, cwd=str(tmp_path))
    assert (result["built"], result["arch"], result["diagnostics"]) == (True, "gfx942", [])
    assert os.listdir(tmp_path) == ["mine.h"]  # noqa: PTH208


def test_import_and_the_catalog(agent, tmp_path):
    rocprof_output.save_tables(tmp_path, "agent_info", "kernel_trace")
    assert agent("import_run", paths=[str(tmp_path)])["kernels"][0]["duration_us"]["total"] == 60
    catalog = agent("list_metrics")
    assert "more" not in catalog and "memory.l2_hit_rate" in catalog["catalog"]
    assert "TCC_HIT_sum" in str(agent("list_metrics", explain="memory.l2_hit_rate"))


def test_devices_and_their_state(agent):
    found = agent("devices")
    assert "gfx942" in found["emulated_chips"] and "more" not in found
    state = agent("device_state", parts=["facts", "state", "firmware", "processes", "errors"])
    first, second = (gpu for gpu in state["gpus"] if gpu["vendor"] == "amd")
    assert (first["power"], second["asic"]["value"]) == ({"value": 10, "lacking": None}, 11)
    gpu = state["agents"][1]
    assert (gpu["name"], gpu["compute_units"], gpu["wave_size"]) == ("gfx942", 304, 64)
    assert (gpu["marketing_name"], gpu["max_clock_mhz"]) == (None, 2100)


@pytest.mark.parametrize(
    ("query", "language", "name"),
    [
        ("allocate device memory", "cuda", "cudaMalloc"),
        ("elapsed time between events", "cuda", "cudaEventElapsedTime"),
        ("wait for a stream", "hip", "hipStreamSynchronize"),
        ("hip copy memory asynchronously", None, "hipMemcpyAsync"),
        ("cudaMaloc", None, "cudaMalloc"),
        ('"pinned" OR (host* allocate', "hip", "hipHostMalloc"),
    ],
)
def test_searching_the_reference(agent, query, language, name):
    entries = agent("search_api", query=query, language=language, limit=3)["entries"]
    assert name in [entry["name"] for entry in entries]


@pytest.mark.parametrize(
    ("name", "declared", "said"),
    [
        ("hipMalloc", "hipError_t hipMalloc(void** ptr, size_t size)", "- size: Requested memory"),
        ("cudaErrorIllegalAddress", "= 700", "invalid memory address"),
        ("cudaHostAllocPortable", "#define", "all CUDA contexts"),
    ],
)
def test_a_name_gives_its_entry(agent, name, declared, said):
    entry = agent("search_api", query=name)["entries"][0]
    assert declared in entry["declaration"] and said in entry["text"]
    assert name in Path(entry["file"]).read_text().split("\n")[entry["line"] - 1]
