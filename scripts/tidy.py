"""Runs clang-tidy on all that the build compiles and on the device code, skipping what has passed.

Usage: tidy.py BUILD_FOLDER
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(sys.argv[1]).resolve()
PASSED = BUILD / "tidy-passed"
# Kernels index with int, and the programs around them are written as users write theirs.
KERNEL_IDIOMS = (
    "-bugprone-narrowing-conversions,-bugprone-unchecked-string-to-number-conversion,"
    "-bugprone-throwing-static-initialization,-bugprone-dynamic-static-initializers"
)
# In C++ the analyzer spends its time in LLVM's headers, whose operands lie before their objects.
LEFT_OUT = {".cu": KERNEL_IDIOMS, ".cpp": "-clang-analyzer-*"}


def cached(name: str) -> str:
    match = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return match[1] if match else ""


def compiled_sources() -> dict[Path, list[str]]:
    jobs = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        if BUILD not in Path(entry["file"]).parents:
            jobs[Path(entry["file"])] = words[1 : words.index("-o")]
    return jobs


def device_sources() -> dict[Path, list[str]]:
    cuda = ["-xcuda", "--cuda-device-only", "--offload-arch=sm_90", "-std=c++17"]
    cuda += [f"--cuda-path={Path(cached('CUDA_INCLUDE_DIR')).parent}", f"-I{ROOT / 'src'}"]
    cuda += ["-D_CG_CLUSTER_INTRINSICS_AVAILABLE"]
    cuda += ["-isystem", cached("SANITIZER_INCLUDE_DIR")]
    cuda += ["-isystem", cached("CUDA_INCLUDE_DIR") + "/cccl"]
    folders = ("bench", "examples", "src", "tests")
    cuda += [f"-I{ROOT / 'tests/emulator/runtime/api'}"]  # the language's tests borrow its main
    jobs = {path: cuda for folder in folders for path in (ROOT / folder).rglob("*.cu")}
    jobs[ROOT / "src/collect/nvidia/callbacks.cu"] = [*cuda, "-D__ldca=*"]  # only nvcc has it
    prelude = ["-include", str(ROOT / "src/toolchain/include/cuda_prelude.h")]
    jobs[ROOT / "tests/emulator/language/programs/language.cu"] = [*cuda, *prelude]
    return jobs


def complaints(path: Path, flags: list[str]) -> str:
    flags = [*flags, "-w"]
    expanded = subprocess.run(["clang-22", *flags, "-E", "-C", path], capture_output=True).stdout
    rules = b"".join(
        (folder / ".clang-tidy").read_bytes()
        for folder in path.parents
        if (folder / ".clang-tidy").exists()
    )
    mark = PASSED / hashlib.sha256(expanded + path.read_bytes() + rules).hexdigest()
    if mark.exists():
        return ""
    checks = [f"--checks={LEFT_OUT[path.suffix]}"] if path.suffix in LEFT_OUT else []
    done = subprocess.run(
        ["clang-tidy-22", "--quiet", *checks, path, "--", *flags], capture_output=True, text=True
    )
    if done.returncode:
        return done.stdout or done.stderr or f"clang-tidy failed on {path}\n"
    mark.touch()
    return ""


def main() -> int:
    PASSED.mkdir(exist_ok=True)
    jobs = compiled_sources() | device_sources()
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for report in filter(None, pool.map(complaints, jobs, jobs.values())):
            print(report, end="", flush=True)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
