"""Generated functions: against the plain statement of the rules, and what must not matter."""

import random
import subprocess

import numpy as np
import pytest

from learn.embed import reference
from learn.embed.generator import Function, module_text
from learn.embed.support import NAMES, embed, write_vocabulary

FUNCTIONS = [Function(seed) for seed in range(60)]
MODULE = module_text(function.text() for function in FUNCTIONS)
VECTORS = dict(zip(NAMES, np.random.default_rng(1).normal(size=(len(NAMES), 35)), strict=True))


@pytest.fixture
def vocabulary(tmp_path):
    return f"--vocabulary={write_vocabulary(tmp_path / 'random.txt', VECTORS)}"


@pytest.mark.parametrize(
    ("dialect", "rules"), [("default", reference.default_rows), ("ir2vec", reference.ir2vec_rows)]
)
def test_instructions_follow_the_rules(kernhone, vocabulary, dialect, rules):
    rows = embed(kernhone, MODULE, vocabulary, "--level=instruction", f"--dialect={dialect}")
    ends = np.cumsum([len(function.instructions) for function in FUNCTIONS])
    compared = 0
    for function, actual in zip(FUNCTIONS, np.split(rows, ends[:-1]), strict=True):
        if (expected := rules(function, VECTORS)) is not None:
            np.testing.assert_allclose(actual, expected, atol=1e-9, err_msg=function.name)
            compared += 1
    assert compared >= 55


@pytest.mark.parametrize(
    "flags", [[], ["--dialect=ir2vec"], ["--mode=symbolic"], ["--argument-weight=-0.9"]]
)
def test_a_function_is_the_sum_of_its_blocks(kernhone, vocabulary, flags):
    """The two levels are computed in opposite directions."""
    blocks = embed(kernhone, MODULE, vocabulary, "--level=block", *flags)
    functions = embed(kernhone, MODULE, vocabulary, "--level=function", *flags)
    starts = np.cumsum([0, *(len(function.successors) for function in FUNCTIONS[:-1])])
    np.testing.assert_allclose(functions, np.add.reduceat(blocks, starts), atol=1e-9)


def test_the_order_of_blocks_does_not_matter(kernhone, vocabulary):
    def shuffled(function):
        rest = range(1, len(function.successors))
        return function.text([0, *random.Random(1).sample(rest, len(rest))])

    other = module_text(map(shuffled, FUNCTIONS))
    rows = [embed(kernhone, text, vocabulary, "--level=function") for text in (MODULE, other)]
    np.testing.assert_allclose(*rows, rtol=0, atol=1e-10)


@pytest.mark.parametrize(("dialect", "same"), [("default", True), ("ir2vec", False)])
def test_the_order_of_uses_matters_only_to_ir2vec(kernhone, dialect, same):
    start = """define void @f() {
      %x = alloca i32
      store i32 1, ptr %x
      store float 1.0, ptr %x
      ret void
    """
    rows = [
        embed(kernhone, start + end, f"--dialect={dialect}")
        for end in ("}", "uselistorder ptr %x, {1, 0}\n}")
    ]
    assert np.array_equal(*rows) == same


@pytest.mark.parametrize("dialect", ["default", "ir2vec"])
def test_bitcode_gives_the_same_bits_as_text(kernhone, tmp_path, dialect):
    text = module_text(Function(seed, with_dead_blocks=True).text() for seed in range(30))
    flags = ("--level=block", f"--dialect={dialect}")
    expected = embed(kernhone, text, *flags)
    subprocess.run(["llvm-as-22", "input.ll"], cwd=tmp_path, check=True)
    kernhone("embed", "input.bc", "--output=bitcode.npy", *flags)
    assert np.array_equal(np.load(tmp_path / "bitcode.npy"), expected)
