"""The policy `loops`, in each of its hosts."""

import re

import numpy as np
import pytest

from harness import PROGRAM
from kernhone.bridge import Peer
from kernhone.train import loops_generator as generator
from kernhone.train.loops_walk import APPLY, fully
from learn.phases.support import PLUGIN, output, run
from learn.support import KERNELS, TARGETS, VERIFIERS, decide, prints

LOOPS = ("-fkernhone=loops", "-c", KERNELS)
X86 = ("--target=x86_64-linux-gnu", "-march=x86-64-v3")


def vectorised(folder, *compiler):
    """The functions that have a vector loop, by the vectoriser's own word."""
    record = ("-foptimization-record-file=record", "-foptimization-record-passes=loop-vectorize")
    output(*compiler, "-O3", *X86, *record, "-c", KERNELS, folder=folder)
    pattern = r"^Name: +Vectorized\n(?:.*\n){1,2}?Function: +(\w+)"
    return set(re.findall(pattern, (folder / "record").read_text(), re.M)) - {"main"}


def test_each_loop_gets_its_decision(tmp_path):
    decisions = {each["function"]: each for each in decide(tmp_path, *X86, *LOOPS)}
    said = {name: each["message"] for name, each in decisions.items()}
    assert said["backward"].startswith("distributed as S1|S2 (2 loops, 2 expected to vectorise)")
    assert "(2 loops, 1 expected to vectorise) in strips of 64 iterations:" in said["chain"]
    assert "behind 3 run-time checks for overlap" in said["pointers"]
    assert said["easy"].startswith("left alone: it can be vectorised as it is")
    assert [said[name] for name in ("cycle", "calls", "early", "marked")] == [
        "left alone: it is one statement, or one cycle of dependences",
        "left alone: it has a call that may touch memory, or have another effect",
        "left alone: it has an exit other than at its end",
        "left alone: it is marked not to be distributed",
    ]
    assert decisions["cycle"]["plain_cost"] is None


def test_what_was_distributed_is_vectorised(tmp_path):
    assert vectorised(tmp_path, "clang-22") == {"easy"}
    wanted = {"easy", "chain", "backward", "pointers"}
    assert vectorised(tmp_path, PROGRAM, "cc", "-fkernhone=loops") == wanted
    assert vectorised(tmp_path, "clang-22", f"-fpass-plugin={PLUGIN}") == wanted


@pytest.mark.parametrize("step", [0, 1, 2])
@pytest.mark.parametrize(("chains", "others"), [(1, 1), (1, 2), (2, 0), (2, 1), (3, 0), (4, 0)])
def test_the_estimate_knows_when_llvm_forwards_stores(tmp_path, chains, others, step):
    """Recurrences through pointers, beside other stores. LLVM's own IR says which it forwards."""
    lines = [f"c{n}[{step} * i] = r[i] / (c{n}[{step} * (i - 1)] + s[i]);" for n in range(chains)]
    lines += [f"o{n}[i] = r[i] + {n + 1};" for n in range(others)]

    def plain_cost(qualifier):
        names = ", ".join(f"float *{qualifier} {line.split('[')[0]}" for line in lines)
        loop = f"for (long i = 1; i < n; i++) {{ {' '.join(lines)} }}"
        (tmp_path / "f.c").write_text(f"void f({names}, float *r, float *s, long n) {{ {loop} }}")
        [decision] = decide(tmp_path, *X86, "-fkernhone=loops", "-c", "f.c")
        return decision["plain_cost"]

    in_registers, through_pointers = plain_cost("restrict"), plain_cost("")
    to_text = ("-S", "-emit-llvm", "-fno-discard-value-names", "-o", "-")
    forwards = "store_forwarded" in output(
        "clang-22", "-O3", *X86, *to_text, "f.c", folder=tmp_path
    )
    assert (through_pointers < in_registers + 4) == forwards


@pytest.mark.parametrize("target", TARGETS)
def test_overlapping_pointers_give_the_same_results(tmp_path, target):
    output("clang-22", *TARGETS[target], "-O3", "-c", KERNELS, "-o", "plain.o", folder=tmp_path)
    expected = prints(tmp_path, target, "plain.o")
    assert len(set(expected.split())) > 200
    for model in ([], ["-fkernhone-model=loops=random:1"], ["-fkernhone-model=loops=random:2"]):
        decisions = decide(tmp_path, *TARGETS[target], *LOOPS, *VERIFIERS, *model)
        assert "pointers" in {each["function"] for each in decisions if each["changed"]}
        assert prints(tmp_path, target, "kernels.o") == expected


def test_a_model_cannot_choose_what_is_not_allowed(tmp_path):
    """This one most wants the last node first, and to apply a plan before it is whole."""
    masks = []

    def model(features):
        masks.append(np.flatnonzero(features["allowed"]).tolist())
        return np.array([*range(APPLY), 99, 0], np.float32)

    (tmp_path / "one.c").write_text(KERNELS.read_text().split("void pointers")[0])
    with Peer(f"pipe:{tmp_path}/model").serve(model):
        flag = f"-fkernhone-model=loops=pipe:{tmp_path}/model"
        decisions = decide(tmp_path, *X86, "-fkernhone=loops", flag, "-c", "one.c")
    # The two statements of `chain` are free of each other. Those of `backward` have one order.
    assert masks == [[1, 3], [0, 1], [32, 33], [1], [2, 3], [32, 33]]
    assert [each["message"].split()[2] for each in decisions] == ["S2|S1", "S1|S2"]


def test_remarks_name_the_line(tmp_path):
    remarks = ("-Rpass=kernhone-loops", "-Rpass-missed=kernhone-loops")
    said = run(PROGRAM, "cc", "-O3", *X86, *LOOPS, *remarks, folder=tmp_path).stderr
    lines = KERNELS.read_text().splitlines()
    backward, cycle = (lines.index(f"void {name}(void) {{") + 2 for name in ("backward", "cycle"))
    assert re.search(rf"kernels.c:{backward}:5: remark: distributed as .*\[-Rpass=", said)
    assert re.search(rf"kernels.c:{cycle}:5: remark: left alone: .*\[-Rpass-missed=", said)


def test_stock_opt_runs_the_pass_on_unoptimised_ir(tmp_path):
    unoptimised = ("-O3", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
    output("clang-22", *unoptimised, KERNELS, folder=tmp_path)
    opt = ("opt-22", f"-load-pass-plugin={PLUGIN}", "-passes=kernhone-loops", "-verify-each")
    with Peer(f"pipe:{tmp_path}/model").serve(fully):
        model = f"-kernhone-model=loops=pipe:{tmp_path}/model"
        output(*opt, model, "kernels.ll", "-S", "-o", "out.ll", folder=tmp_path)
    assert "strip.first" in (tmp_path / "out.ll").read_text()
    for name in ("kernels", "out"):
        output("clang-22", "-O1", "-c", f"{name}.ll", folder=tmp_path)
    assert prints(tmp_path, "x86_64", "out.o") == prints(tmp_path, "x86_64", "kernels.o")


@pytest.mark.parametrize("flags", ["-O1", "-O3 -fno-vectorize", "-O3 --target=thumbv7m-none-eabi"])
def test_unless_it_is_named_it_runs_only_before_a_vectoriser(tmp_path, flags):
    plugin = (f"-fpass-plugin={PLUGIN}", "-Rpass=kernhone-loops", "-Rpass-missed=kernhone-loops")
    done = run("clang-22", *plugin, *flags.split(), "-c", KERNELS, folder=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


def test_debug_information_changes_no_code(tmp_path):
    def code(*flags):
        decide(tmp_path, *X86, *LOOPS, *VERIFIERS, *flags)
        return output("llvm-objdump-22", "-d", "kernels.o", folder=tmp_path)

    assert code("-g") == code()


def test_a_model_that_is_absent_is_named(tmp_path):
    done = run(PROGRAM, "cc", "-O3", *LOOPS, "-fkernhone-model=loops=no.onnx", folder=tmp_path)
    assert (done.returncode, done.stderr.count("error: kernhone loops: ")) == (1, 1)
    assert "no.onnx" in done.stderr and not (tmp_path / "kernels.o").exists()


def test_the_generator_makes_every_kind_of_dependence():
    kinds = {kind for seed in range(100) for kind in generator.generate(seed, 0.35).kinds}
    wanted = {
        f"{way} {kind}" for way in ("forward", "backward") for kind in ("flow", "anti", "output")
    }
    assert wanted <= kinds
    assert generator.generate(7) == generator.generate(7) != generator.generate(8)
