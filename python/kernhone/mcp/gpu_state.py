"""What the vendors' own tools say of the GPUs: NVML, amd-smi and rocminfo. It only reads."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from ..errors import FailedError

Part = Literal["facts", "state", "firmware", "processes", "errors"]
Gpu = dict[str, Any]
TOOL_SECONDS = 60

AMD_SMI: dict[str, list[list[str]]] = {
    "list": [["list"]],
    "driver": [["static", "--driver"]],
    "facts": [["static", "--asic", "--bus", "--vram", "--limit", "--board", "--driver"]],
    "state": [["metric", "--usage", "--power", "--clock", "--temperature", "--mem-usage"]],
    "firmware": [["static", "--vbios"], ["firmware"]],
    "processes": [["process"]],
    "errors": [["metric", "--ecc"], ["bad-pages"]],
}


def _nvml_readings(nvml: Any, gpu: Any) -> dict[str, dict[str, Callable[[], Any]]]:
    def ask(what: str, *arguments: int) -> Any:
        return getattr(nvml, f"nvmlDeviceGet{what}")(gpu, *arguments)

    def slowed_by() -> list[str]:
        causes = {4: "power cap", 8: "hardware", 32: "heat", 64: "heat", 128: "power brake"}
        bits = ask("CurrentClocksThrottleReasons")
        return sorted({cause for bit, cause in causes.items() if bits & bit})

    def ecc(kind: int) -> Any:
        return ask("TotalEccErrors", kind, nvml.NVML_VOLATILE_ECC)

    return {
        "facts": {
            "uuid": lambda: ask("UUID"),
            "pci_bus": lambda: ask("PciInfo").busId,
            "arch": lambda: "sm_{}{}".format(*ask("CudaComputeCapability")),
            "driver": nvml.nvmlSystemGetDriverVersion,
            "memory_bytes": lambda: ask("MemoryInfo").total,
            "max_clock_mhz": lambda: ask("MaxClockInfo", nvml.NVML_CLOCK_SM),
            "max_memory_clock_mhz": lambda: ask("MaxClockInfo", nvml.NVML_CLOCK_MEM),
            "power_limit_watts": lambda: ask("EnforcedPowerLimit") / 1000,
        },
        "state": {
            "busy_percent": lambda: ask("UtilizationRates").gpu,
            "memory_busy_percent": lambda: ask("UtilizationRates").memory,
            "used_memory_bytes": lambda: ask("MemoryInfo").used,
            "clock_mhz": lambda: ask("ClockInfo", nvml.NVML_CLOCK_SM),
            "memory_clock_mhz": lambda: ask("ClockInfo", nvml.NVML_CLOCK_MEM),
            "slowed_by": slowed_by,
            "temperature_celsius": lambda: ask("Temperature", nvml.NVML_TEMPERATURE_GPU),
            "power_watts": lambda: ask("PowerUsage") / 1000,
        },
        "firmware": {
            "vbios": lambda: ask("VbiosVersion"),
            "inforom": lambda: ask("InforomImageVersion"),
        },
        "processes": {
            "processes": lambda: [
                {"pid": each.pid, "used_memory_bytes": each.usedGpuMemory}
                for each in ask("ComputeRunningProcesses")
            ]
        },
        "errors": {
            "corrected_ecc_errors": lambda: ecc(nvml.NVML_MEMORY_ERROR_TYPE_CORRECTED),
            "uncorrected_ecc_errors": lambda: ecc(nvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED),
            "remapped_rows": lambda: sum(ask("RemappedRows")[:2]),
        },
    }


def _read_nvidia(nvml: Any, index: int, parts: list[Part]) -> Gpu:
    handle = nvml.nvmlDeviceGetHandleByIndex(index)
    gpu: Gpu = {"vendor": "nvidia", "index": index, "name": nvml.nvmlDeviceGetName(handle)}
    readings = _nvml_readings(nvml, handle)
    for part in parts:
        for name, read in readings[part].items():
            try:
                gpu[name] = read()
            except (nvml.NVMLError, nvml.NVMLLibraryMismatchError) as fault:
                gpu[name] = None
                gpu.setdefault("unknown", {})[name] = str(fault)
    return gpu


def nvidia(parts: list[Part]) -> list[Gpu]:
    """A reading that NVML refuses is None, with the reason under `unknown`."""
    try:
        import pynvml
    except ImportError:
        raise FailedError("NVML's binding is missing: pip install nvidia-ml-py") from None
    try:
        pynvml.nvmlInit()
        try:
            return [_read_nvidia(pynvml, at, parts) for at in range(pynvml.nvmlDeviceGetCount())]
        finally:
            pynvml.nvmlShutdown()
    except (pynvml.NVMLError, pynvml.NVMLLibraryMismatchError) as fault:
        raise FailedError(f"NVML: {fault}") from None


def _rocm_tool(name: str, *arguments: str) -> str:
    beside_rocm = Path(os.environ.get("ROCM_PATH") or "/opt/rocm", "bin", name)
    program = shutil.which(name) or shutil.which(beside_rocm)
    if not program:
        raise FailedError(f"{name} is not installed. It comes with ROCm; set ROCM_PATH")
    try:
        done = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=TOOL_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as fault:
        raise FailedError(f"{name}: {fault}") from None
    if done.returncode:
        said = (done.stderr.strip() or done.stdout.strip())[-500:]
        raise FailedError(f"{name} exited with {done.returncode}: {said}")
    return done.stdout


def _simplify(member: dict[str, Any]) -> Any:
    return {key: None if value == "N/A" else value for key, value in member.items()}


def amd(parts: list[Part] | list[str]) -> list[Gpu]:
    """In amd-smi's own names and units, with None for its N/A."""
    gpus: dict[int, Gpu] = {}
    for arguments in (arguments for part in parts for arguments in AMD_SMI[part]):
        output = _rocm_tool("amd-smi", *arguments, "--json")
        try:
            # A warning may come first. The list of GPUs may be wrapped in an object.
            start = re.search(r"^[\[{]", output, re.MULTILINE)
            document = json.loads(output[start.start() if start else 0 :], object_hook=_simplify)
            for item in document["gpu_data"] if isinstance(document, dict) else document:
                index = item.pop("gpu")
                gpus.setdefault(index, {"vendor": "amd", "index": index}).update(item)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise FailedError(
                f"amd-smi {arguments[0]} gave no list of GPUs, but: {output.strip()[:300]}"
            ) from None
    return list(gpus.values())


def agents() -> list[dict[str, Any]]:
    """The processors that rocminfo lists, CPUs too."""
    fields: dict[str, tuple[str, Callable[[str], Any]]] = {
        "name": ("Name", str),
        "uuid": ("Uuid", str),
        "marketing_name": ("Marketing Name", str),
        "vendor_name": ("Vendor Name", str),
        "device_type": ("Device Type", str),
        "profile": ("Profile", str),
        "compute_units": ("Compute Unit", int),
        "max_clock_mhz": ("Max Clock Freq. (MHz)", int),
        "wave_size": ("Wavefront Size", int),
    }
    pieces = re.split(r"^Agent (\d+)\s*$", _rocm_tool("rocminfo"), flags=re.MULTILINE)
    found = []
    for number, text in zip(pieces[1::2], pieces[2::2], strict=True):
        agent: dict[str, Any] = {"agent_number": int(number)}
        for key, (label, convert) in fields.items():
            value = r"\d+" if convert is int else r"\S.*"
            match = re.search(rf"^ *{re.escape(label)}: *({value})", text, re.MULTILINE)
            agent[key] = convert(match[1].strip()) if match else None
        found.append(agent)
    return found


def survey(parts: list[Part]) -> dict[str, Any]:
    """Both vendors' GPUs. A tool that is missing or fails is named under `absent`."""
    document: dict[str, Any] = {"command": "device_state", "gpus": [], "absent": {}}
    sources: dict[str, Callable[[], list[Gpu]]] = {
        "nvml": lambda: nvidia(parts),
        "amd-smi": lambda: amd(parts),
    }
    if "facts" in parts:
        sources["rocminfo"] = agents
    for name, read in sources.items():
        try:
            document.setdefault("agents" if name == "rocminfo" else "gpus", []).extend(read())
        except FailedError as fault:
            document["absent"][name] = str(fault)
    return document
