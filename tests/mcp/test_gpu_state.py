"""NVML, on a mock and on a GPU. AMD's tools are mocked in test_tools.py."""

import json
import sys
from pathlib import Path

import pytest

import programs
from kernhone.mcp import gpu_state

pytestmark = pytest.mark.usefixtures("workshop")
PARTS = ["facts", "state", "firmware", "processes", "errors"]


def test_a_reading_that_nvml_refuses_is_null_with_its_reason(tmp_path):
    mock = Path(__file__).with_name("mock_nvml.c")
    programs.run(tmp_path, "cc", "-shared", "-fPIC", mock, "-o", "libnvidia-ml.so.1")
    script = f"import json, kernhone.mcp.gpu_state as s; print(json.dumps(s.survey({PARTS})))"
    hidden = {"LD_LIBRARY_PATH": str(tmp_path), "PATH": "", "ROCM_PATH": str(tmp_path)}
    found = json.loads(programs.run(tmp_path, sys.executable, "-c", script, **hidden).stdout)
    [gpu] = found["gpus"]
    assert (gpu["name"], gpu["power_watts"]) == ("Made-up GPU", 71.5)
    assert gpu["slowed_by"] == ["heat", "power cap"]
    assert gpu["unknown"]["temperature_celsius"] == "Not Supported"
    assert gpu["unknown"].keys() == {key for key, value in gpu.items() if value is None}
    assert found["absent"].keys() == {"amd-smi", "rocminfo"}


def test_amd_smi_that_fails_is_quoted(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    for script, message in (("echo no driver >&2; exit 3", "3: no driver"), ("echo hm", "but: hm")):
        (tmp_path / "amd-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "amd-smi").chmod(0o755)
        assert gpu_state.survey(["state"])["absent"]["amd-smi"].endswith(message)


@pytest.mark.gpu
def test_nvml_agrees_with_nvidia_smi():
    fields = "--query-gpu=name,uuid,driver_version,clocks.max.sm,memory.total"
    rows = programs.run(".", "nvidia-smi", fields, "--format=csv,noheader,nounits").stdout
    gpu = gpu_state.nvidia(PARTS)[0]
    read = [gpu[key] for key in ("name", "uuid", "driver", "max_clock_mhz")]
    assert [*map(str, read), str(gpu["memory_bytes"] >> 20)] == rows.splitlines()[0].split(", ")
    assert json.loads(json.dumps(gpu)) == gpu
