"""`kernhone opt --policy loops,regalloc`."""

import pytest

from harness import check_schema
from learn.phases.support import output
from learn.support import KERNELS, PRESSURE, TARGETS, decide, prints

BOTH = ("--policy", "regalloc,loops")


def test_it_reports_and_writes_what_cc_does(kernhone):
    folder = kernhone.folder
    for source in (KERNELS, PRESSURE):
        report = kernhone.json("opt", source, *BOTH, "-o", "opt.o")
        check_schema(report)
        assert report["policies"] == ["loops", "regalloc"]
        made = decide(folder, "-fkernhone=loops,regalloc", "-c", source, "-o", "cc.o")
        assert (folder / "opt.o").read_bytes() == (folder / "cc.o").read_bytes()
        found = report["decisions"]
        assert sorted(each["message"] for each in found) == sorted(d["message"] for d in made)
        assert all(each["file"].endswith(source.name) and each["line"] for each in found)
        kept = [
            each["chosen_cost"] / each["plain_cost"] if each["changed"] else 2 for each in found
        ]
        assert kept == sorted(kept) and kept[0] < 1


def test_the_text_parts_the_changes_from_the_rest(kernhone):
    (kernhone.folder / "k.c").write_text(KERNELS.read_text().split("static void fill")[0])
    lines = kernhone("opt", "k.c", "--policy=loops", "--cflags=-march=x86-64-v3").stdout.split("\n")
    assert lines[:3] == ["k.c: 3 of 8 decisions changed the code", "", "Changed:"]
    assert (lines[3].split()[1], lines[10]) == ("backward", "Not changed:")
    (kernhone.folder / "none.c").write_text("int one(void) { return 1; }")
    assert kernhone("opt", "none.c", *BOTH).stdout.startswith("none.c: nothing to decide.")


@pytest.mark.parametrize("target", TARGETS)
def test_ir_keeps_its_target(kernhone, target):
    folder = kernhone.folder
    unoptimised = ("-O3", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
    output("clang-22", *TARGETS[target], *unoptimised, PRESSURE, "-o", "in.ll", folder=folder)
    output("clang-22", *TARGETS[target], "-O1", "-c", PRESSURE, "-o", "plain.o", folder=folder)
    text = (folder / "in.ll").read_text()
    (folder / "in.ll").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    report = kernhone.json("opt", "in.ll", *BOTH, "--model=random", "--budget=2", "-o", "out.o")
    allocated = [each for each in report["decisions"] if each["policy"] == "regalloc"]
    assert [" 2 tries" in each["message"] for each in allocated] == [True] * 4
    assert prints(folder, target, "out.o") == prints(folder, target, "plain.o")


def test_loops_alone_can_give_ir(kernhone):
    kernhone("opt", KERNELS, "--policy=loops", "-o", "out.ll")
    kernhone("opt", "out.ll", "--policy=loops", "-o", "out.bc")
    assert "llvm.loop.distribute.enable" in (kernhone.folder / "out.ll").read_text()
    assert (kernhone.folder / "out.bc").read_bytes().startswith(b"BC\xc0\xde")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--policy=loop k.c", 2, "--policy takes phases, loops or regalloc, not 'loop'"),
        ("--policy= k.c", 2, "--policy takes phases, loops or regalloc"),
        ("--policy=phases,loops k.c", 2, "ask for it alone"),
        ("--policy=loops --goal=size k.c", 2, "is speed, not size"),
        ("--policy=loops --policy=regalloc --model=a.onnx k.c", 2, "say whose model it is"),
        ("--policy=loops --model=regalloc=a.onnx k.c", 2, "which --policy does not name"),
        ("--policy=regalloc -o a.ll k.c", 2, "IR has no registers"),
        ("--policy=loops k.cu", 2, "not for GPUs"),
        ("--policy=loops absent.c", 125, "cannot read absent.c"),
        ("--policy=loops --model=loops=no.onnx -o a.o k.c", 125, "no.onnx"),
    ],
)
def test_refusals(kernhone, arguments, status, message):
    (kernhone.folder / "k.c").write_text(KERNELS.read_text())
    assert message in kernhone("opt", *arguments.split(), status=status).stderr
    assert [path.name for path in kernhone.folder.iterdir()] == ["k.c"]
