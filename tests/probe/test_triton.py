"""Stock Triton gets probes as far as a gfx942 code object, and its IR runs in the emulator."""

import json
import os
import sys
from pathlib import Path

import pytest

from harness import PREFIX
from programs import run

SCRIPT = Path(__file__).parent / "triton_copy.py"
RUNTIME = {"TRITON_LIBHIP_PATH": str(PREFIX / "lib/kernhone/emulator/libamdhip64.so")}


@pytest.mark.parametrize("way", ["buffers", "pointers"])
def test_a_triton_kernel_is_counted_by_its_python_line(kernhone, cache_home, way):
    options = [
        "--probes",
        "--arch",
        "gfx942",
        "--output",
        "out.json",
        "--",
        sys.executable,
        SCRIPT,
        way,
    ]
    total, cache = kernhone("memory", *options, environment=RUNTIME).stdout.split()
    assert float(total) == 32 * sum(range(300))
    assert Path(cache).is_relative_to(cache_home / "kernhone" / "triton")
    assert list(Path(cache).glob("*/gather.hsaco"))
    symbols = run(kernhone.folder, "llvm-nm-22", "--dynamic", "gather.hsaco").stdout.split()
    assert {"gather.kd", "__kernhone_count_gather.kd", "__kernhone_catalog_gather"} <= set(symbols)

    [kernel] = json.loads((kernhone.folder / "out.json").read_text())["kernels"]
    line = next(
        at for at, text in enumerate(SCRIPT.read_text().splitlines(), 1) if "tl.store" in text
    )
    keys = ("file", "line", "access", "requests", "transactions", "ideal_transactions")
    # 300 lanes are four whole waves and one of 44.
    assert sorted(tuple(site[key] for key in keys) for site in kernel["sites"]) == [
        (str(SCRIPT), line, "load", 5, 300, 10),
        (str(SCRIPT), line, "store", 5, 10, 10),
    ]


def test_the_users_own_sitecustomize_still_runs(kernhone):
    (kernhone.folder / "sitecustomize.py").write_text("print('mine')")
    path = {"PYTHONPATH": str(kernhone.folder)}
    options = ["--probes", "--output", os.devnull, "--", sys.executable, "-c", "pass"]
    assert kernhone("memory", *options, environment=path, status=125).stdout == "mine\n"
