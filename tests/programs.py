"""Builds programs for the emulator with `kernhone cc`, and runs them on their own."""

import os
import re
import subprocess

from harness import PROGRAM

CC = [str(PROGRAM), "cc", "-fkernhone=emulator"]
VENDORS = ("cuda", "hip")

HIP_SPELLINGS = [
    (r"<cuda(_runtime)?\.h>", "<hip/hip_runtime.h>"),
    (r"cudaDeviceProp\b", "hipDeviceProp_t"),
    (r"cudaDevAttrMultiProcessorCount", "hipDeviceAttributeMultiprocessorCount"),
    (r"cudaDevAttr", "hipDeviceAttribute"),
    (r"cuda", "hip"),
]


def spelt_for(vendor, source):
    """Gives CUDA source as it is, or renamed to HIP."""
    for pattern, replacement in HIP_SPELLINGS if vendor == "hip" else []:
        source = re.sub(pattern, replacement, source)
    return source


def save(folder, files, vendor="cuda"):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(spelt_for(vendor, source))


def run(folder, *command, status=0, **environment):
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env={**os.environ, **environment},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert status in (None, done.returncode), f"{done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def build(folder, source, *flags, vendor="cuda"):
    save(folder, {"program.cu": source}, vendor)
    run(folder, *CC, "program.cu", "-o", "program", *flags)
    return folder / "program"
