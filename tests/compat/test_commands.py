"""The commands omniprobe, metrix, accordo and ir2vec, and IntelliKit's skills."""

import csv
import json
import re

import numpy as np
import pytest

from harness import ROOT
from workshop import CONFLICT_LINE, follow_skill, shared_file

NAME = "transpose(float const*, float*)"
CASES = ROOT / "tests/learn/embed/cases"
SKILLS = sorted(ROOT.glob("compat/kernhone_compat/skills/*/SKILL.md"))


@pytest.fixture
def omniprobe(old, tmp_path):
    """Gives the log. ./app has 64 waves, and gfx942 has lines of 128 bytes."""

    def run(*flags, program=("./app",), status=0):
        log = tmp_path / "new/log"
        log.unlink(missing_ok=True)
        assert old("omniprobe", "-l", log, *flags, "--", *program, status=status).stdout == "64\n"
        return log.read_text()

    return run


def test_omniprobe_without_instrumenting_gives_times(omniprobe):
    rows = list(csv.reader(omniprobe(program=("./app", 2, 5), status=5).splitlines()))
    assert rows == [
        ["kernel", "dispatch", "startNs", "endNs"],
        [NAME, "1", "", ""],
        [NAME, "2", "", ""],
    ]


def test_memory_analysis(omniprobe):
    launches = json.loads(
        omniprobe("-i", "-a", "MemoryAnalysis", "-t", "json", program=("./app", 2))
    )
    assert [each["kernel_analysis"]["kernel_info"]["dispatch_id"] for each in launches] == [1, 2]
    analysis = launches[0]["kernel_analysis"]
    assert launches[0]["metadata"]["gpu_info"] == {"architecture": "gfx942", "cache_line_size": 128}
    lines = [each["access_info"]["cache_lines"] for each in analysis["cache_analysis"]["accesses"]]
    assert lines == [{"needed": 128, "used": 128}] * 2
    _, load = analysis["bank_conflicts"]["accesses"]
    assert load["source_location"]["line"] == CONFLICT_LINE
    assert load["code_context"].endswith("tile[x][y];")
    details = {"type": "read", "execution_count": 64, "ir_bytes": 4, "total_conflicts": 64 * 2 * 31}
    assert load["access_info"] == details

    text = omniprobe(
        "-i", "-a", "MemoryAnalysis", "-d", "1", "--filter-x", "0", program=("./app", 2)
    )
    assert text.count("\texecuted 32 times, 1984 bank conflicts in total\n") == 1
    assert "No excess cache lines" in text
    scoped = omniprobe("-i", "-a", "MemoryAnalysis", "--instrumentation-scope", "kernel.hip:1:11")
    assert "No bank conflicts found" in scoped


def test_heatmap_is_the_default(omniprobe):
    pages = json.loads(omniprobe("-i", "-t", "json"))["pages"]
    assert [(page["end_address"] - page["start_address"], page["accesses"]) for page in pages] == [
        (4 * 4096 - 1, 4096)
    ] * 2
    assert re.findall(r"\tpage\[0x\w+:\w+\] (\d+) accesses", omniprobe("-i")) == ["4096"] * 2
    assert omniprobe("-i", "-k", "other") == ""


def test_address_logger(omniprobe):
    first = ("-i", "-a", "AddressLogger", "--filter-x", "1", "--filter-y", "0")
    requests = [json.loads(line) for line in omniprobe(*first, "-t", "json").splitlines()]
    assert len(requests) == 4 * 16
    assert {(each["block_idx_x"], each["exec"], each["dispatch_id"]) for each in requests} == {
        (1, 2**64 - 1, 1)
    }
    header, *rows = csv.reader(omniprobe(*first).splitlines())
    assert (header[-2:], {len(row) for row in rows}) == (["kind", "address"], {10 + 64})
    assert sorted(row[9] for row in rows) == ["1"] * 32 + ["2"] * 32


def test_basic_blocks(omniprobe):
    [block] = map(
        json.loads, omniprobe("-i", "-a", "BasicBlockAnalysis", "-t", "json").splitlines()
    )
    assert (block["block_count"], block["block_branchiness"], block["block_duration"]) == (
        64,
        0,
        None,
    )
    assert block["instructions"]["store"] == 2 * 64
    assert omniprobe("-i", "-a", "BasicBlockLogger").splitlines()[-1].endswith(",64")


def test_omniprobes_own_options(old, tmp_path):
    dump = old("omniprobe", "-e", "-i", "-d", "random", "--", "./absent").stdout
    assert dump == "kernhone heatmap --launches random --per-launch --page-size 1M -- ./absent\n"
    done = old("omniprobe", "-i", "-t", "xml", "-a", "Nonsense", "Heatmap", "--", "./app")
    assert "skipping Nonsense" in done.stderr and "writing csv" in done.stderr
    assert done.stdout.startswith("64\nmemory heatmap report")
    assert "cannot run ./absent" in old("omniprobe", "--", "./absent", status=127).stderr

    handler = tmp_path / "overlap.so"
    old(
        "cc",
        "-shared",
        "-fPIC",
        f"-I{ROOT}/include",
        ROOT / "examples/handler/overlap.c",
        "-o",
        handler,
    )
    assert "stores checked,4096" in old("omniprobe", "-i", "-a", handler, "--", "./app").stdout


def test_metrix(old, tmp_path):
    metrics = ("-m", "memory.lds_bank_conflicts, memory.l2_hit_rate", "-n", "2")
    text = old("metrix", *metrics, "./app 2").stdout
    assert f"Dispatch #2: {NAME}" in text
    assert re.search(r"Lds Bank Conflicts +31.00 Conflicts per Access", text)

    done = old(
        "metrix", "profile", "./app", *metrics, "--aggregate", "-q", "-o", tmp_path / "m.json"
    )
    assert (done.stdout, done.stderr) == ("", "")
    values = json.loads((tmp_path / "m.json").read_text())[NAME]["metrics"]
    assert values["memory.lds_bank_conflicts"] == (
        {"min": 31, "max": 31, "avg": 31, "count": 2, "unit": "Conflicts per Access"}
    )
    assert values["memory.l2_hit_rate"]["avg"] is None and values["memory.l2_hit_rate"]["reason"]

    old("metrix", "./app", *metrics, "-o", tmp_path / "m.CSV")
    [row] = csv.DictReader((tmp_path / "m.CSV").read_text().splitlines())
    assert (row["dispatch_key"], row["duration_avg_us"]) == (f"dispatch_1:{NAME}", "")
    assert float(row["memory.lds_bank_conflicts_avg"]) == 31
    assert "no kernel matched" in old("metrix", "-n1", "-k", "other", "./app", status=1).stderr


def test_metrix_lists_and_describes(old):
    assert "compute." not in old("metrix", "list", "metrics", "-c", "memory_cache").stdout
    assert "gfx942" in old("metrix", "list", "devices").stdout
    assert {"TCC_HIT_sum", "dram__bytes_read.sum"} <= set(
        old("metrix", "list", "counters").stdout.split()
    )
    assert "memory.l2_hit_rate" in old("metrix", "info", "counter", "TCC_HIT_sum").stdout
    assert "memory.l2_hit_rate" in old("metrix", "info", "profile", "quick").stdout
    assert "TCC_HIT_sum" in old("metrix", "info", "metric", "memory.l2_hit_rate").stdout
    assert "metrix list profiles" in old("metrix", "info", "profile", "x", status=2).stderr


def test_accordo_exits_with_1_unless_it_is_valid(old):
    def validate(candidate, *flags, status):
        sides = ("--ref-binary", "kernel.cu", "--opt-binary", candidate)
        line = ("accordo", "validate", "--kernel-name", "transpose", *sides, *flags)
        return json.loads(old(*line, status=status).stdout)

    types = ("--kernel-args", "in:const float*,out:float*")
    assert validate("fixed.cu", *types, status=0)["num_arrays_validated"] == 1
    [mismatch] = validate("wrong.cu", status=1)["mismatches"]
    assert (mismatch["arg_name"], mismatch["max_difference"]) == ("out", 31 * 64 - 31)
    assert "./absent" in validate("./absent", status=1)["error"]


@pytest.mark.parametrize("level", "pf")
@pytest.mark.parametrize("mode", ["sym", "fa"])
def test_ir2vec_writes_what_ir2vec_wrote(old, tmp_path, mode, level):
    folder = shared_file("ir2vec/seedEmbeddingVocab75D.txt").parent
    for case in ("lexer-O0", "numeric-O2"):
        flags = (
            f"-{mode}",
            "-level",
            level,
            "-dim=75",
            "-o",
            tmp_path / "out",
            CASES / f"{case}.ll",
        )
        old("ir2vec", *flags, IR2VEC_VOCABULARIES=str(folder))
    ours = (tmp_path / "out").read_text()
    theirs = "".join(
        (CASES / f"{case}.{mode}.{level}.txt").read_text() for case in ("lexer-O0", "numeric-O2")
    )
    number = r"-?\d+\.\d{6}"
    assert re.sub(number, "N", ours) == re.sub(number, "N", theirs)
    values = [np.array(re.findall(number, text), float) for text in (ours, theirs)]
    np.testing.assert_allclose(*values, atol=2e-6, rtol=0)


def test_ir2vec_with_a_vocabulary_that_counts(old, tmp_path):
    (tmp_path / "words").write_text("ret:[1, 0]\nconstant:[0, 1]\nvoidTy:[0.00001, 0]\n")
    (tmp_path / "a.ll").write_text(
        """source_filename = "dir/a.c"
        define i32 @f(i32 %x, ptr %p) {
          %"a = b" = tail call float @g(ptr %p)
          switch i32 %x, label %done [i32 1, label %done]
        done:
          ret i32 7
        }
        declare float @g(ptr)"""
    )

    def ir2vec(*flags, status=0):
        (tmp_path / "out").write_text("")
        done = old("ir2vec", *flags, "-o", tmp_path / "out", tmp_path / "a.ll", status=status)
        return done.stderr if status else (tmp_path / "out").read_text()

    words = ("-sym", "-vocab", tmp_path / "words", "-wo", "3", "-wa=0.5")
    assert ir2vec(*words, "-level=p", "-class", "4") == "4\t3.000010\t1.000000\t\n"
    assert ir2vec(*words, "-level=f", "-funcName=f") == "dir/a.c__f\t=\t3.000010\t1.000000\t\n"
    assert ir2vec("-collectIR") == (
        "\ncall  floatTy  pointer  function "
        "\nswitch  voidTy  variable  label  constant  label "
        "\nret  voidTy  constant "
    )
    assert len(ir2vec("-fa", "-level", "p").split()) == 300
    assert "seedEmbeddingVocab100D.txt" in ir2vec("-fa", "-level=p", "-dim=100", status=2)
    (tmp_path / "a.ll").write_text("nonsense")
    assert "a.ll:1" in ir2vec("-collectIR", status=1)


@pytest.mark.parametrize("skill", SKILLS, ids=[path.parent.name for path in SKILLS])
def test_each_command_of_an_old_skill_runs(old, skill):
    follow_skill(skill)


def test_the_old_skills_are_installed_by_their_names(old, tmp_path):
    old("kernhone-compat", "skills", "--target", "cursor", "--global", HOME=str(tmp_path))
    assert sorted(path.name for path in (tmp_path / ".cursor/skills").iterdir()) == [
        "accordo-validation", "linex-profiling", "metrix-profiling", "nexus-trace", "test-kerncap",
    ]  # fmt: skip
