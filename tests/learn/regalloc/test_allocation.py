"""The policy `regalloc`, in each of its hosts."""

import json
import os
import re

import numpy as np
import pytest

from harness import PROGRAM
from kernhone.bridge import Peer
from learn.phases.support import PLUGIN, output, run
from learn.support import PRESSURE, TARGETS, VERIFIERS, decide, prints

REGALLOC = ("-fkernhone=regalloc", "-c", PRESSURE)
SPILLING = ["straight", "phases", "interpret", "reals"]
THROWING = """
#define main unused
extern "C" {
#include "%s"
}
#undef main
APART void check(unsigned long sum) { if (sum %% 5 == 0) throw sum; }
APART unsigned long catching(unsigned long sum, int count) {
    EACH(LOAD)
    while (count--) try {
        EIGHT(STIR, 0) check(sum); EIGHT(STIR, 01) check(sum); EIGHT(STIR, 02)
    } catch (unsigned long thrown) {
        sum += thrown; EIGHT(STIR, 03) EIGHT(STIR, 0)
    }
    EACH(STORE)
    return sum;
}
int main() { unused(); for (int at = 1; at < 30; at++) printf("%%lx\\n", catching(at, at)); }
"""


def plain_object(folder, target, source=PRESSURE):
    output("clang-22", *TARGETS[target], "-O3", "-w", "-c", source, "-o", "plain.o", folder=folder)
    return (folder / "plain.o").read_bytes()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("model", [None, "random:1", "random:2"])
def test_any_model_gives_the_same_results_at_no_greater_cost(tmp_path, target, model):
    (tmp_path / "all.cpp").write_text(THROWING % PRESSURE)
    plain_object(tmp_path, target, "all.cpp")
    flags = [f"-fkernhone-model=regalloc={model}", "-fkernhone-budget=30"] if model else []
    decisions = decide(
        tmp_path, *TARGETS[target], "-fkernhone=regalloc", *flags, *VERIFIERS, "-w", "-c", "all.cpp"
    )
    assert [each["function"] for each in decisions] == [*SPILLING, "catching(unsigned long, int)"]
    assert all(
        each["chosen_cost"] < each["plain_cost"] or not each["changed"] for each in decisions
    )
    assert any(each["changed"] for each in decisions)
    assert not any("failed" in each["message"] for each in decisions)
    assert prints(tmp_path, target, "all.o") == prints(tmp_path, target, "plain.o")


@pytest.mark.parametrize("target", TARGETS)
def test_with_no_tries_the_object_is_plain_clangs(tmp_path, target):
    decisions = decide(tmp_path, *TARGETS[target], *REGALLOC, "-fkernhone-budget=0")
    assert [each["chosen_cost"] - each["plain_cost"] for each in decisions] == [0] * 4
    assert (tmp_path / "pressure.o").read_bytes() == plain_object(tmp_path, target)


def test_the_cost_is_what_the_assembly_shows(tmp_path):
    """In code without a branch, each instruction runs once a call."""
    decisions = decide(tmp_path, *TARGETS["x86_64"], "-fkernhone=regalloc", "-S", PRESSURE)
    code = (tmp_path / "pressure.s").read_text().split("straight:")[1].split(".Lfunc_end")[0]
    counts = re.search(r"each call runs (.*?)(?: instead|$)", decisions[0]["message"])[1]
    copies = len(re.findall(r"mov[lq]\t%\w+, %\w+", code))
    assert counts == (
        f"{code.count('Spill')} spills, {code.count('Reload')} reloads, {copies} copies, "
        f"0 rematerialisations, {code.count('push') + code.count('pop')} saves and restores"
    )


def test_the_same_input_gives_the_same_bytes_with_or_without_debug_information(tmp_path):
    def code(*flags):
        decide(tmp_path, *REGALLOC, *flags)
        return output("llvm-objdump-22", "-d", "pressure.o", folder=tmp_path)

    assert code() == code() == code("-g", *VERIFIERS)


def test_a_model_makes_four_decisions_and_its_illegal_wishes_are_masked(tmp_path):
    asked = []

    def model(features):
        decision, allowed = int(features["decision"].argmax()), np.array(features["allowed"])
        asked.append((decision, allowed))
        assert (features["edges"] == features["edges"].T).all()
        assert features["embeddings"][0].any()
        return np.where(allowed, np.arange(len(allowed)) == 1, 100).astype(np.float32)

    runner = f"pipe:{tmp_path}/model"
    with Peer(runner).serve(model):
        flags = (f"-fkernhone-model=regalloc={runner}", "-fkernhone-budget=3", *VERIFIERS)
        decide(tmp_path, *TARGETS["x86_64"], *REGALLOC, *flags)
    assert re.fullmatch("(012?3){12}", sequence := "".join(str(kind) for kind, _ in asked))
    assert "2" in sequence
    # x86-64 has at most 16 registers in a class.
    assert not any(allowed[16:32].any() for kind, allowed in asked if kind == 3)
    plain_object(tmp_path, "x86_64")
    assert prints(tmp_path, "x86_64", "pressure.o") == prints(tmp_path, "x86_64", "plain.o")


def test_stock_clang_and_llc_take_the_plugin(tmp_path):
    remarks = ("-Rpass=kernhone-regalloc", "-Rpass-missed=kernhone-regalloc")
    said = run(
        "clang-22", f"-fpass-plugin={PLUGIN}", "-O2", *remarks, "-c", PRESSURE, folder=tmp_path
    )
    assert (said.returncode, said.stderr.count(" remark: ")) == (0, 4)
    assert re.search(r"pressure.c:\d+:\d+: remark: [\d.]+% cheaper than greedy", said.stderr)

    output("clang-22", "-O2", "-c", "-emit-llvm", PRESSURE, folder=tmp_path)
    llc = ("llc-22", f"-load-pass-plugin={PLUGIN}", "-filetype=obj", "-relocation-model=pic")
    output(*llc, "-kernhone-decisions=log", "pressure.bc", "-o", "llc.o", folder=tmp_path)
    lines = (tmp_path / "log").read_text().splitlines()
    assert [json.loads(line)["function"] for line in lines] == SPILLING
    assert prints(tmp_path, "x86_64", "llc.o") == prints(tmp_path, "x86_64", "pressure.o")


@pytest.mark.parametrize("flags", ["-O0", "-mllvm -regalloc=basic", "--target=riscv64-linux-gnu"])
def test_without_greedy_or_on_another_target_nothing_changes(tmp_path, flags):
    assert decide(tmp_path, *REGALLOC, *flags.split()) == []


def test_greedy_may_be_named(tmp_path):
    assert decide(tmp_path, *REGALLOC, "-mllvm", "-regalloc=greedy") == decide(tmp_path, *REGALLOC)


def test_a_huge_function_is_left_to_greedy(tmp_path):
    source = "volatile int x;\nvoid f(void) {" + "x = 1;" * 20_001 + "}"
    (tmp_path / "huge.c").write_text(source)
    (decision,) = decide(tmp_path, "-O1", "-fkernhone=regalloc", "-c", "huge.c")
    assert decision["message"] == "left to greedy, since it has more than 20000 instructions"


def test_it_goes_with_the_search_for_smaller_code(tmp_path):
    both = ("-Oz", "-fkernhone=phases,regalloc", "-fkernhone-budget=2", "-c", PRESSURE)
    output(
        PROGRAM,
        "cc",
        *both,
        folder=tmp_path,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
    )
    plain_object(tmp_path, "x86_64")
    assert prints(tmp_path, "x86_64", "pressure.o") == prints(tmp_path, "x86_64", "plain.o")


def test_a_model_that_is_absent_is_named(tmp_path):
    done = run(
        PROGRAM, "cc", "-O2", *REGALLOC, "-fkernhone-model=regalloc=no.onnx", folder=tmp_path
    )
    assert (done.returncode, done.stderr.count("error: kernhone regalloc: ")) == (1, 1)
    assert "no.onnx" in done.stderr and not (tmp_path / "pressure.o").exists()
