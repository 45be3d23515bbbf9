"""Runs the benchmarks behind docs/performance.md, and says which it left out and why.

    bench/all.py [NAME ...] [--have WHAT=PATH ...] [--prefix PREFIX] [--list]

Corpora and peers are not part of the project, so each is named with --have.
"""

import argparse
import os
import shutil
import string
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CORPORA = {
    "hecbench": "a checkout of HeCBench",
    "ir2vec": "a checkout of IR2Vec",
    "ir2vec_program": "IR2Vec's program",
    "bitcode": "a large file of bitcode, such as SQLite's",
    "tsvc": "a checkout of TSVC-2",
    "suite": "a checkout of llvm-test-suite",
    "size_commands": "the compile_commands.json of applications at -Oz",
    "speed_commands": "the compile_commands.json of applications at -O3",
    "single_commands": "the compile_commands.json of llvm-test-suite's SingleSource",
}
# Each one's words, and the programs that it needs.
BENCHMARKS = (
    ("memory_overhead {kernhone}", "nvidia-smi ncu"),
    ("probe_overhead", "nvidia-smi"),
    ("trace_overhead {kernhone}", "nvidia-smi"),
    ("metrics_overhead {kernhone}", "nvidia-smi ncu"),
    ("lines_agreement {kernhone} {zoo} 24", "nvidia-smi ncu nvcc"),
    ("metrics_agreement {kernhone} default {zoo} 24", "nvidia-smi ncu nvcc"),
    ("validate_noise {kernhone} 20 3", "nvidia-smi"),
    ("validate_scale {kernhone} 10", ""),
    ("emulator_speed --kernhone {kernhone}", "oclgrind-kernel"),
    ("hecbench {hecbench} --kernhone {kernhone}", ""),
    ("scale {kernhone}", ""),
    ("hotspots_beside_perf {kernhone} 7", "perf"),
    ("embed_parity {ir2vec} --kernhone {kernhone}", ""),
    ("embed_speed {bitcode} --peer {ir2vec_program}", ""),
    ("embed_scaling --prefix {prefix}", ""),
    ("embed_device_mapping {ir2vec} --seeds 4 --kernhone {kernhone}", ""),
    ("bridge_trip --prefix {prefix}", ""),
    ("phases_size --prefix {prefix} --log size.jsonl --search policy {size_commands}", ""),
    ("phases_csmith --prefix {prefix}", "csmith"),
    ("loops_tsvc {tsvc}", ""),
    ("loops_polybench {suite}", ""),
    ("regalloc_cost --files 100 {speed_commands}", ""),
    ("regalloc_cost --files 100 --target aarch64-linux-gnu {speed_commands}", ""),
    ("speed_check --prefix {prefix} loops", ""),
    ("speed_check --prefix {prefix} csmith", "csmith"),
    ("speed_check --prefix {prefix} {single_commands}", ""),
)


def wants(line, programs, paths):
    """What a benchmark lacks here."""
    fields = [field for _, field, _, _ in string.Formatter().parse(line) if field]
    lacking = [f"--have {field}=PATH, {CORPORA[field]}" for field in fields if field not in paths]
    return lacking + [program for program in programs.split() if not shutil.which(program)]


def run(line, paths, folder):
    name, *words = (word.format(**paths) for word in line.split())
    if "{zoo}" in line and not paths["zoo"].exists():
        nvcc = ["nvcc", "-O3", "-lineinfo", "-arch=native", HERE.parent / "tests/kernels/zoo.cu"]
        if subprocess.run([*nvcc, "-o", paths["zoo"]]).returncode:
            return False
    path = os.pathsep.join([str(paths["kernhone"].parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "KERNHONE_PREFIX": str(paths["prefix"])}
    command = [sys.executable, HERE / f"{name}.py", *words]
    return not subprocess.run(command, cwd=folder, env={"COLD": "1", **environment}).returncode


def corpus(word):
    what, _, path = word.partition("=")
    if what not in CORPORA or not path or not Path(path).exists():
        raise argparse.ArgumentTypeError(f"give one of {', '.join(CORPORA)}, = and its path")
    return what, Path(path).resolve()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the benchmarks whose names begin so")
    parser.add_argument("--have", type=corpus, action="append", default=[], metavar="WHAT=PATH")
    parser.add_argument("--prefix", type=Path, default=HERE.parent / "build")
    parser.add_argument("--list", action="store_true", help="run nothing")
    options = parser.parse_args()
    chosen = [row for row in BENCHMARKS if row[0].startswith(tuple(options.names) or "")]
    if not chosen:
        parser.error("no benchmark has such a name; --list shows them")
    prefix, failed = options.prefix.resolve(), []
    with tempfile.TemporaryDirectory() as folder:
        paths = {"prefix": prefix, "kernhone": prefix / "bin/kernhone", "zoo": Path(folder, "zoo")}
        paths.update(options.have)
        for line, programs in chosen:
            lacking = wants(line, programs, paths)
            print(f"== {line}", *(f"   left out: it needs {each}" for each in lacking), sep="\n")
            sys.stdout.flush()
            if not (lacking or options.list or run(line, paths, folder)):
                failed.append(line)
    sys.exit("failed: " + "; ".join(failed) if failed else 0)


if __name__ == "__main__":
    main()
