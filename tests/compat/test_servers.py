"""IntelliKit's ten servers, each through its own entry point."""

import contextlib
import json

import pytest

import programs
from agent import connect, mock_rocm
from workshop import CONFLICT_LINE, FIXED, KERNEL, WRONG

NAME = "transpose(float const*, float*)"


@pytest.fixture
def serve(old, tmp_path):
    """Gives a client, having checked that the server has these tools and no others."""
    with contextlib.ExitStack() as stack:

        def start(name, tools):
            agent = stack.enter_context(connect([name], "legacy", **mock_rocm(tmp_path)))
            assert agent.tools().keys() == set(tools.split())
            return agent

        yield start


def test_accordo(serve):
    agent = serve("accordo-mcp", "validate_kernel_correctness")
    shared = {"kernel_name": "transpose", "reference_command": ["kernel.cu"]}
    for candidate, is_valid in (("fixed.cu", True), ("wrong.cu", False)):
        result = agent("validate_kernel_correctness", optimized_command=[candidate], **shared)
        assert (result["is_valid"], result["num_arrays_validated"]) == (is_valid, 1)


def test_kerncap(serve, tmp_path):
    agent = serve("kerncap-mcp", "profile_kernels extract_kernel validate_reproducer")
    [kernel] = agent("profile_kernels", cmd=["./app", "3"])["kernels"]
    assert (kernel["name"], kernel["calls"], kernel["avg_duration_ns"]) == (NAME, 3, None)

    folder = tmp_path / "isolated"
    result = agent("extract_kernel", kernel_name="transpose", cmd="./app", output=str(folder))
    assert (result["language"], result["has_source"]) == ("hip", True)
    assert all((folder / name).exists() for name in result["generated_files"])
    for source, passed, error in ((FIXED, True, None), (WRONG, False, 31 * 64 - 31)):
        programs.save(folder, {"kernel_variant.hip": source}, "hip")
        verdict = agent("validate_reproducer", reproducer_dir=str(folder))
        assert (verdict["passed"], verdict["max_error"]) == (passed, error)


def test_linex(serve, tmp_path):
    agent = serve("linex-mcp", "profile_application analyze_instruction_hotspots")
    result = agent("profile_application", command="./app")
    assert result["hotspots"] == [] and "no cycles" in result["reason"]
    assert agent("analyze_instruction_hotspots", command="./app")["hotspot_analysis"] == []


def test_metrix(serve):
    agent = serve("metrix-mcp", "profile_metrics list_available_metrics")
    [kernel] = agent("profile_metrics", command="./app")["kernels"]
    assert list(kernel["metrics"]) == agent("list_available_metrics")["metrics"]
    conflicts = {"avg": 31, "unit": "Conflicts per Access"}
    assert kernel["metrics"]["memory.lds_bank_conflicts"] == conflicts
    assert kernel["duration_us_avg"] is None


def test_nexus(serve):
    agent = serve("nexus-mcp", "extract_kernel_code list_kernels")
    [kernel] = agent("extract_kernel_code", command=["./app"], include_assembly=True)["kernels"]
    assert KERNEL.splitlines()[CONFLICT_LINE - 1] in kernel["hip_source"]
    assert kernel["num_instructions"] == len(kernel["assembly"])
    listed = {"name": NAME, "language": "hip", "has_source": True, "has_assembly": True}
    assert agent("list_kernels", command=["./app"]) == {"total_kernels": 1, "kernels": [listed]}


def test_uprof(serve, tmp_path):
    agent = serve("uprof-profiler-mcp", "profile_for_hotspots")
    programs.run(".", "cc", "-g", "program.c", "-o", tmp_path / "busy")
    arguments = {"executable": str(tmp_path / "busy"), "executable_arguments": []}
    report = agent("profile_for_hotspots", output_dir=str(tmp_path / "out"), **arguments)
    assert report.startswith("churn takes")
    assert "churn" in (tmp_path / "out/report.csv").read_text().splitlines()[1]


def test_hip_compiler(serve, tmp_path):
    agent = serve("hip-compiler-mcp", "compile_hip_source_file compile_hip_source_string")
    program = str(tmp_path / "built")
    flags = ["-DPAD=1", "--offload-arch=gfx90a"]
    said = agent(
        "compile_hip_source_file", source_file="kernel.hip", output_file=program, extra_flags=flags
    )
    assert said.startswith("Compilation succeeded for gfx90a")
    assert programs.run(".", program).stdout == "64\n"
    said = agent("compile_hip_source_string", source="int main() { return absent; }")
    assert said.startswith("Compilation failed") and "\nsource.hip:1:21: error" in said


def test_hip_docs(serve):
    agent = serve("hip-docs-mcp", "search_hip_api get_hip_api_reference")
    assert "\n1. hipEventElapsedTime\n" in agent("search_hip_api", query="elapsed time", limit=1)
    entry = agent("get_hip_api_reference", api_name="hipFree", version="1.0")
    assert "hipFree(void* ptr)" in entry and "not 1.0" in entry
    assert "nearest are: hipMalloc" in agent("get_hip_api_reference", api_name="hipMaloc")


def test_rocminfo(serve):
    agent = serve("rocminfo-mcp", "get_gpu_architecture get_all_agents")
    assert agent("get_gpu_architecture") == "gfx942"
    agents = json.loads(agent("get_all_agents"))["agents"]
    assert [each["device_type"] for each in agents] == ["CPU", "GPU"]


def test_amd_smi(serve):
    parts = {
        "get_driver_information": "driver",
        "list_gpus": "list",
        "get_gpu_static_info": "vram",
        "get_gpu_metrics": "temperature",
        "get_gpu_firmware_info": "firmware",
        "get_gpu_process_info": "process",
        "get_gpu_bad_pages": "bad-pages",
    }
    agent = serve("amd-smi-mcp", " ".join(parts))
    for tool, part in parts.items():
        assert [gpu[part]["value"] for gpu in json.loads(agent(tool))["gpus"]] == [10, 11]
    assert [gpu["index"] for gpu in json.loads(agent("get_gpu_metrics", gpu_index=1))["gpus"]] == [
        1
    ]
    assert "no GPU 2" in agent("get_gpu_metrics", fails=True, gpu_index=2)
