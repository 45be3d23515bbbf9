"""Installs Kernhone with pip, offline, without compiling it a second time."""

import subprocess
import sys
import sysconfig
from pathlib import Path

from harness import PREFIX

# The copy of ONNX Runtime is left out, as in a real wheel; CUPTI too, which is slow to compress.
STAND_IN = f"""
cmake_minimum_required(VERSION 3.22)
project(prebuilt LANGUAGES NONE)
install(SCRIPT "{PREFIX}/cmake_install.cmake")
install(CODE [[
    set(libraries "${{CMAKE_INSTALL_PREFIX}}/lib/kernhone")
    file(REMOVE_RECURSE "${{libraries}}/libonnxruntime.so" "${{libraries}}/cupti")
]])
"""


def new_environment(folder):
    """It sees the tests' packages, such as pip and NumPy, and nothing of Kernhone's."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = next(Path(folder).glob("lib/python*/site-packages"))
    (packages / "others.pth").write_text(sysconfig.get_path("purelib"))
    return Path(folder)


def pip(environment, command, *words):
    offline = ["--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir"]
    line = [environment / "bin/python", "-I", "-m", "pip", command, *words]
    done = subprocess.run(
        line + ([] if command == "uninstall" else offline), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
