"""Times `kernhone embed` beside IR2Vec, and beside LLVM's parser, on one file of bitcode.

    embed_speed.py FILE.bc --peer IR2VEC

Times are CPU seconds, the best of several interleaved runs; for one file, no program here uses a
second core. Each is for a whole process with its children, except "the parser alone", which is that
one call. The vectors have 300 values, as IR2Vec's have by default.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

PARSE = """
import ctypes, os, sys, time
llvm = ctypes.CDLL(sys.argv[1])
llvm.LLVMContextCreate.restype = ctypes.c_void_p
context, buffer, module, message = llvm.LLVMContextCreate(), *(ctypes.c_void_p() for _ in range(3))
by, path = ctypes.byref, sys.argv[2].encode()
assert not llvm.LLVMCreateMemoryBufferWithContentsOfFile(path, by(buffer), by(message))
start = time.process_time()
assert not llvm.LLVMParseIRInContext2(ctypes.c_void_p(context), buffer, by(module), by(message))
print(time.process_time() - start, flush=True)
os._exit(0)
"""


@dataclass
class Cost:
    seconds: float
    megabytes: float


def measure(command: list[str | Path]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command[0]} failed")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times kernhone embed beside IR2Vec.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--peer", type=Path, help="the ir2vec program")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--peer-runs", type=int, default=1)
    parser.add_argument("--llvm", default="libLLVM-22.so")
    parser.add_argument("--opt", default="opt-22")
    parser.add_argument(
        "--kernhone", type=Path, default=Path(__file__).parent.parent / "build/bin/kernhone"
    )
    options = parser.parse_args()
    file = options.file.resolve()

    embed = [options.kernhone.resolve(), "embed", file]
    commands: dict[str, list[str | Path]] = {
        "opt, only parsing": [options.opt, "-disable-output", "-disable-verify", file],
        "flow": embed,
        "flow, each function": [*embed, "--level=function"],
        "flow, ir2vec dialect": [*embed, "--dialect=ir2vec"],
        "symbolic": [*embed, "--mode=symbolic"],
    }
    if options.peer:
        commands["IR2Vec flow"] = [options.peer.resolve(), "-fa", "-level=p", "-o", "out", file]
        commands["IR2Vec symbolic"] = [
            options.peer.resolve(),
            "-sym",
            "-level=p",
            "-o",
            "out",
            file,
        ]

    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    parses = []
    for run in range(options.runs):
        parses.append(
            float(subprocess.check_output([sys.executable, "-c", PARSE, options.llvm, file]))
        )
        for name, command in commands.items():
            if run < options.peer_runs or not name.startswith("IR2Vec"):
                costs[name].append(measure(command))

    best = {name: min(runs, key=lambda cost: cost.seconds) for name, runs in costs.items()}
    print(f"the parser alone: {min(parses):.3f} s\n")
    print(f"{'':22}  seconds     MB  / parser  / opt  faster than IR2Vec  of its memory")
    for name, cost in best.items():
        row = (
            f"{name:22} {cost.seconds:8.3f} {cost.megabytes:6.0f} {cost.seconds / min(parses):9.2f}"
        )
        row += f" {cost.seconds / best['opt, only parsing'].seconds:6.2f}"
        if peer := best.get(f"IR2Vec {name.split(',')[0]}"):
            row += f" {peer.seconds / cost.seconds:18.1f}x {cost.megabytes / peer.megabytes:14.2f}"
        print(row)


if __name__ == "__main__":
    main()
