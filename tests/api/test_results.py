"""Each function of the Python API gives what its command gives, as typed values."""

import dataclasses
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kernhone
import programs
from harness import PROGRAM, ROOT, check_schema
from kernhone.api.validation import Element
from run import rocprof_output
from workshop import CONFLICT_LINE

pytestmark = pytest.mark.usefixtures("workshop")
EMULATED = {"device": "emulator"}
ANALYSES = ("memory", "heatmap", "blocks", "addresses", "trace", "metrics", "lines", "source")


def same(value, document, path=""):
    """Every member of the document is a field, with its value."""
    if dataclasses.is_dataclass(value):
        for key in document.keys() - {"schema", "command"}:
            same(getattr(value, key), document[key], f"{path}/{key}")
    elif isinstance(document, dict) and document:
        assert value.keys() == document.keys(), path
        for key in document:
            same(value[key], document[key], f"{path}/{key}")
    elif isinstance(document, list):
        for item, wanted in zip(value, document, strict=True):
            same(item, wanted, path)
    else:
        assert value == document, path


def test_memory(device):
    result = kernhone.memory("kernel.cu", device=device)
    [finding] = result.findings
    assert (finding.kind, finding.line) == ("bank-conflict", CONFLICT_LINE)
    assert (finding.requests, finding.transactions, finding.ideal_transactions) == (128, 4096, 128)
    assert str(finding.cost) == "3,968 wasted transactions"
    assert str(finding).endswith(f"kernel.cu:{CONFLICT_LINE}: {finding.message}")
    assert (result.stdout, result.program_exit) == ("64\n", 0)
    assert result.origin == {"gpu": "measured", "emulator": "emulated"}[device]


@pytest.mark.counters
@pytest.mark.parametrize("per_launch", [False, True])
@pytest.mark.parametrize("name", ANALYSES)
def test_a_result_holds_all_of_its_document(name, per_launch, device):
    result = getattr(kernhone, name)("kernel.cu 2", per_launch=per_launch, device=device)
    assert type(result).__name__ == name.title()
    assert [kernel.launches for kernel in result.kernels] == ([1, 1] if per_launch else [2])
    same(result, result.document)
    assert kernhone.report(result.run_id, per_launch=per_launch) == result


def test_what_is_unknown_has_a_unit_and_a_reason():
    [kernel] = kernhone.metrics("./app", profile="memory").kernels
    bandwidth = kernel.metrics["memory.hbm_read_bandwidth"]
    assert (bandwidth.avg, bandwidth.min, bandwidth.unit) == (None, None, "GB/s")
    assert "GPU" in bandwidth.reason
    assert (kernel.duration_us.avg, kernel.duration_us.unit) == (None, "us")
    assert kernel.metrics["memory.global_load_efficiency"].avg == 100


@pytest.mark.parametrize("launches", [None, 1, "random"])
def test_text_and_files_are_the_commands_own(launches, tmp_path):
    result = kernhone.memory("./app 3", launches=launches, top=1)
    flags = [f"--launches={launches}"] if launches else []
    printed = programs.run(".", PROGRAM, "memory", "--top=1", *flags, "--", "./app", "3").stdout
    assert "64\n" + result.text() == printed
    result.write(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().lower().startswith("<!doctype html>")


def test_a_saved_run_outlives_the_cache_and_the_folder(tmp_path, monkeypatch):
    result = kernhone.memory(Path("app").absolute(), save="-my.run", cwd=tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "other"))
    assert "bank conflict" in result.text()
    assert kernhone.report("-my.run", cwd=tmp_path) == result


def test_compare():
    before = kernhone.memory("kernel.cu", **EMULATED)
    change = kernhone.compare(before, kernhone.memory("kernel.cu", defines={"PAD": 1}, **EMULATED))
    assert ([finding.kind for finding in change.fixed], change.findings) == (["bank-conflict"], [])
    measure = change.measures["transactions"]
    assert (measure.before, measure.after) == (512 + 128 + 4096 + 512, 512 + 128 + 128 + 512)
    same(change, {key: value for key, value in change.document.items() if key != "fixed"})
    assert "transpose" in change.text()


def test_the_log_and_a_handler(tmp_path):
    handler = tmp_path / "overlap.so"
    source = ROOT / "examples/handler/overlap.c"
    programs.run(".", "cc", "-shared", "-fPIC", f"-I{ROOT}/include", source, "-o", handler)
    result = kernhone.addresses("./app", filter_x=0, filter_y=0, handlers=[(handler, "32")])
    assert result.handlers[0].results["stores checked"] == 32 * 32
    loads = [each for each in result.log() if (each.space, each.access) == ("shared", "load")]
    assert [each.wave for each in sorted(loads, key=lambda each: each.wave)] == list(range(16))
    first = next(each for each in loads if each.wave == 0)
    assert [address - first.addresses[0] for address in first.addresses] == [
        4 * (32 * x + y) for y in range(2) for x in range(32)
    ]


def test_validate(device):
    result = kernhone.validate(
        ["kernel.cu", 2],
        Path("fixed.cu"),
        "wrong.cu",
        kernel="transpose",
        launches=0,
        device=device,
    )
    same(result, result.document)
    fixed, wrong = result.candidates
    assert (bool(result), fixed.valid, wrong.verdict) == (False, True, "wrong")
    first = wrong.mismatches[0].first
    assert (first.index, first.reference, first.candidate) == (1, 64, 1)
    assert fixed.speedup.low > 0 if device == "gpu" else fixed.transactions.candidate == 1280


def test_functions_run_in_the_callers_python(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (tmp_path / "my code.py").write_text(
        "import numpy as np\n"
        "def make(): return (np.arange(1.0, 9.0),)\n"
        "def twice(x): return 2 * x\n"
        "def added(x): return x + x\n"
        "def spoilt(x): return x * np.nan\n"
    )
    sides = [tmp_path / f"my code.py:{name}" for name in ("twice", "added", "spoilt")]
    result = kernhone.validate(
        *sides, inputs=f"{tmp_path}/my code.py:make", seeds=1, no_timing=True
    )
    assert [candidate.valid for candidate in result.candidates] == [True, False]
    first = result.candidates[1].mismatches[0].first
    assert first.reference == 2 and math.isnan(first.candidate)


def test_a_validation_that_decides_nothing_is_an_error():
    with pytest.raises(kernhone.FailedError, match="no launch of a kernel") as raised:
        kernhone.validate("./app", "./app", kernel="other")
    assert not raised.value.result


def test_values_that_json_cannot_hold_become_numbers():
    element = Element(index=0, field=None, reference="-inf", candidate="18446744073709551615")
    assert (element.reference, element.candidate) == (-math.inf, 2**64 - 1)


def test_a_capture_has_arrays_and_lasts_as_long_as_its_result(device):
    capture = kernhone.capture("kernel.cu", device=device)
    same(capture, capture.document)
    values = capture.launches[0].outputs["out"]
    assert kernhone.replay(capture, "fixed.cu", block=(32, 32), no_timing=True)
    assert not kernhone.replay(capture, "fixed.cu", grid=[1], no_timing=True)
    file = Path(capture)
    del capture
    assert not file.parent.exists()
    assert np.array_equal(values.reshape(64, 64).T.ravel(), np.arange(64 * 64, dtype=np.float32))


def test_hotspots():
    result = kernhone.hotspots("program.c", frequency=2000)
    assert result.functions[0].name == "churn"
    same(result, result.document)


@pytest.mark.parametrize(
    ("show", "kind"), [("trace", "Trace"), ("lines", "Lines"), ("metrics", "Metrics")]
)
def test_import(tmp_path, show, kind):
    rocprof_output.save_tables(tmp_path, *rocprof_output.TABLES)
    result = kernhone.import_run(tmp_path, show=show)
    assert (type(result).__name__, result.origin) == (kind, "imported")
    same(result, result.document)


def test_the_machine():
    for result in (kernhone.devices(), kernhone.doctor(), kernhone.list_metrics()):
        same(result, result.document)
    assert {chip.arch: chip.wave_size for chip in kernhone.devices().emulated}["gfx942"] == 64
    assert kernhone.doctor().version == kernhone.__version__
    [metric] = kernhone.list_metrics("memory.l2_hit_rate", arch="gfx942").catalog
    assert "TCC_HIT_sum" in [row["formula"] for row in metric.formulas["amd"]]


def test_embeddings_are_arrays(tmp_path):
    programs.run(".", PROGRAM, "embed", "--level=function", "program.c", "--output=rows.npy")
    found = kernhone.embed("program.c", level="function")
    assert (found.names, found.vectors.shape) == (["churn", "main"], (2, 300))
    np.testing.assert_allclose(found, np.load("rows.npy"), rtol=1e-11)
    assert np.array_equal(found["main"], found.vectors[1])

    mine = kernhone.train_vocabulary("program.c", tmp_path / "mine.txt", dimension=8, epochs=2)
    with pytest.raises(kernhone.FailedError, match="absent") as raised:
        kernhone.embed(["program.c", "absent.ll"], vocabulary=mine)
    assert raised.value.result.vectors.shape == (1, 8)
    assert list(raised.value.result.failed) == ["absent.ll"]


def test_compiling(tmp_path):
    ledger = ROOT / "tests/learn/phases/programs/ledger.c"
    result = kernhone.opt(ledger, tmp_path / "ledger.o", budget=1)
    same(result, result.document)
    assert math.isclose(result.smaller_percent, 100 - 100 * result.best.bytes / result.plain.bytes)
    assert (tmp_path / "ledger.o").read_bytes().startswith(b"\x7fELF")

    kernels = ROOT / "tests/learn/loops/kernels.c"
    result = kernhone.opt(kernels, policy=["loops", "regalloc"], model={"regalloc": "random"})
    same(result, result.document)
    assert (result.decisions[0].policy, result.decisions[0].changed) == ("loops", True)
    result = kernhone.train_evaluate(kernels, policy="loops")
    same(result, result.document)

    (tmp_path / "a b.c").write_text("int main(void) { int unused; return 7; }")
    assert "unused variable" in kernhone.cc("-Wall 'a b.c' -o seven", cwd=tmp_path)
    assert subprocess.run(tmp_path / "seven").returncode == 7
    with pytest.raises(kernhone.FailedError, match="no such file"):
        kernhone.cc(["absent.c"])

    built = kernhone.build("kernel.cu", tmp_path / "built", **EMULATED)
    check_schema(built.document)
    same(built, built.document)
    assert built and programs.run(".", tmp_path / "built").stdout == "64\n"


def test_evaluating_a_policy():
    result = kernhone.train_evaluate("program.c", budget=1, jobs=1)
    assert (result.files, result.rows[0].budget) == (1, 1)
    same(result, result.document)


def test_the_manuals_examples_run(capsys):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    exec("\n".join(blocks), {})
    assert f"{CONFLICT_LINE} bank conflict in shared load" in capsys.readouterr().out


def test_it_needs_only_the_standard_library():
    script = "import kernhone; print(kernhone.memory('./app').findings[0].kind)"
    assert programs.run(".", sys.executable, "-S", "-c", script).stdout == "bank-conflict\n"
