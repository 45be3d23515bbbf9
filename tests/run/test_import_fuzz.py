"""The importers' parsers under libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer.

By default it is a short seeded run; KERNHONE_FUZZ_SECONDS asks for a longer one.
"""

import os
import shutil
import subprocess

from harness import ROOT
from run import rocprof_output as made

BASE = ("arena", "array", "demangle", "document", "error", "hash", "map", "path", "text", "unicode")
IMPORT = ("csv", "join", "json", "number", "readings", "table")


def test_fuzz(tmp_path):
    command = [
        shutil.which("clang-22") or "clang",
        *("-g1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"),
        *("-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ROOT}/include", ROOT / "tests/run/fuzz_import.c"),
        *(ROOT / f"src/base/{name}.c" for name in BASE),
        *(ROOT / f"src/run/import/{name}.c" for name in IMPORT),
        *("-ljansson", "-liberty", "-o", tmp_path / "fuzzer"),
    ]
    subprocess.run(command, check=True)
    corpus = made.save_tables(tmp_path / "corpus")
    made.save_table(corpus / "trace", made.thread_trace_table())
    (corpus / "code").write_text(made.thread_trace_json())
    (corpus / "results").write_text("".join(made.results_json().split()))
    (corpus / "wide").write_text(
        "sep=;\nDispatch_ID;Kernel_Name;Grid_Size;TCC_HIT[0];L2CacheHit;Start_Timestamp\n"
        '1;"a;""b""";1.024;1,5E+3;="12";8,1E+14\n'
    )
    seconds = os.environ.get("KERNHONE_FUZZ_SECONDS")
    length = [f"-max_total_time={seconds}"] if seconds else ["-runs=3000", "-seed=1"]
    fuzz = ["./fuzzer", "-max_len=16000", "-timeout=20", *length, "corpus"]
    done = subprocess.run(fuzz, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-6000:]
