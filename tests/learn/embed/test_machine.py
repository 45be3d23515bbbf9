"""Vectors of machine instructions."""

import json

import numpy as np
import pytest

from harness import ROOT, check_schema
from learn.phases.support import output
from learn.support import PRESSURE

SOURCE = """
target triple = "%s-unknown-linux-gnu"
define i64 @product(i64 %%a, i64 %%b) {
  %%c = mul i64 %%a, %%b
  ret i64 %%c
}
"""


def words():
    lines = (ROOT / "src/learn/embed/shipped/machine.txt").read_text().splitlines()
    pairs = (line.rsplit(":", 1) for line in lines if line.endswith("]"))
    return {word: np.array(json.loads(values)) for word, values in pairs}


@pytest.mark.parametrize(("target", "opcode"), [("x86_64", "IMUL"), ("aarch64", "MADDX")])
def test_an_instruction_is_the_sum_of_its_words(kernhone, target, opcode):
    (kernhone.folder / "a.ll").write_text(SOURCE % target)
    listing = output(
        "llc-22", "-stop-after=machine-scheduler", "a.ll", "-o", "-", folder=kernhone.folder
    )
    body = [line for line in listing.split("bb.0")[1].splitlines() if line.startswith("    ")]
    instructions = [line for line in body if line.strip() and "liveins:" not in line]
    at = next(at for at, line in enumerate(instructions) if opcode in line)

    def rows(*options):
        document = kernhone.json("embed", "--machine", *options, "a.ll")
        check_schema(document)
        return {row["name"]: np.array(row["values"]) for row in document["vectors"]}

    each, known = rows("--level=instruction"), words()
    assert list(each) == [f"product:bb.0:{place}" for place in range(len(instructions))]
    wanted = known[f"{target}.{opcode}"] + 0.2 * (known["def.64"] + 2 * known["use.64"])
    wanted += 0.2 * known["use.physical"] * (target == "aarch64")  # it adds the zero register
    assert rows("--level=instruction", "--type-weight=0")[f"product:bb.0:{at}"] == pytest.approx(
        wanted
    )
    assert rows("--level=function")["product"] == pytest.approx(sum(each.values()))


def test_a_vocabulary_of_ones_own(kernhone):
    training = ("train", "vocabulary", "--dimension=4", "--epochs=2", "--cflags=-O2", PRESSURE)
    kernhone(*training, "--machine", "--output=machine.txt")
    document = kernhone.json("embed", "--machine", "--vocabulary=machine.txt", PRESSURE)
    assert (document["dimension"], document["machine"]) == (4, True)
    kernhone(*training, "--output=ir.txt")
    refused = kernhone("embed", "--machine", "--vocabulary=ir.txt", PRESSURE, status=125)
    assert "not for machine instructions" in refused.stderr
    assert "symbolic" in kernhone("embed", "--machine", "--mode=flow", PRESSURE, status=2).stderr
