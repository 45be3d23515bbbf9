"""The ir2vec dialect. cases/ holds IR, and IR2Vec's output with its 75-value vocabulary."""

import subprocess

import numpy as np
import pytest
from pytest import approx

from learn.embed.support import HERE, embed, ir2vec_vocabulary, shares, write_vocabulary

DIALECT = "--dialect=ir2vec"


@pytest.mark.parametrize("level", ["program", "function"])
@pytest.mark.parametrize(("mode", "short"), [("symbolic", "sym"), ("flow", "fa")])
@pytest.mark.parametrize("case", ["lexer-O0", "lexer-O2", "numeric-O0", "numeric-O2"])
def test_cases(kernhone, case, mode, short, level):
    flags = (f"--vocabulary={ir2vec_vocabulary()}", f"--mode={mode}", f"--level={level}")
    vectors = kernhone.json("embed", HERE / "cases" / f"{case}.ll", DIALECT, *flags)["vectors"]
    lines = (HERE / "cases" / f"{case}.{short}.{level[0]}.txt").read_text().splitlines()
    for vector, line in zip(vectors, lines, strict=True):
        name, _, values = line.rpartition("\t=\t")
        assert vector["values"] == approx([float(value) for value in values.split()], abs=1e-4)
        assert level == "program" or name.endswith(f"__{vector['name']}")


def test_symbolic_counts_labels_as_variables_and_case_values_as_constants(kernhone):
    ir = """define void @f(i32 %n) {
      switch i32 %n, label %end [i32 1, label %end  i32 2, label %end]
    end:
      ret void
    }"""
    row = shares(kernhone, ir, DIALECT, "--mode=symbolic", "--level=instruction")[0]
    assert row == approx({"switch": 1, "voidTy": 0.5, "variable": 0.8, "constant": 0.4})


def test_a_write_kills_its_address_and_earlier_writes(kernhone):
    ir = """define void @f() {
      %x = alloca i32
      store i32 1, ptr %x
      store i32 2, ptr %x
      ret void
    }"""
    # Only the second store is counted. It uses the first, which uses the alloca.
    (program,) = shares(kernhone, ir, DIALECT, "--opcode-weight=9")
    assert (program["store"], program["alloca"], program["ret"]) == approx((1.2, 0.04, 1))


def test_calls_are_swept_in_the_order_of_the_module(kernhone):
    bodies = {"a": "call void @b()", "b": "call void @c()", "c": "fence acquire"}
    texts = [f"define void @{name}() {{\n{body}\nret void\n}}\n" for name, body in bodies.items()]
    assert "fence" not in shares(kernhone, "".join(texts), DIALECT, "--function=a")[0]
    (a,) = shares(kernhone, "".join(reversed(texts)), DIALECT, "--function=a")
    assert (a["fence"], a.get("function")) == (approx(0.04), None)


@pytest.mark.parametrize("body", ["", "{ ret void }"])
def test_a_callback_counts_as_a_call(kernhone, tmp_path, body):
    broker = (
        f"define void @spawn(ptr, ptr) !callback !0 {body}"
        if body
        else "declare !callback !0 void @spawn(ptr, ptr)"
    )
    ir = f"""define void @f() {{
      call void @spawn(ptr @ignored, ptr @work)
      ret void
    }}
    {broker}
    define void @work() {{ fence acquire ret void }}
    define void @ignored() {{ unreachable }}
    !0 = !{{!1}}
    !1 = !{{i64 1, i1 false}}"""
    (f,) = shares(kernhone, ir, DIALECT, "--function=f")
    assert (f["fence"], f.get("unreachable")) == (approx(0.2), None)
    subprocess.run(["llvm-as-22", "input.ll"], cwd=tmp_path, check=True)
    text, bitcode = kernhone.json("embed", DIALECT, "input.ll", "input.bc")["vectors"]
    assert text["values"] == bitcode["values"]


def test_a_phi_gives_way_when_its_other_block_is_unreachable(kernhone):
    template = """define void @f() {{
    entry:
      %x = alloca i32
      br label %end
    {}
      store i32 1, ptr {}
      load i32, ptr %x
      ret void
    }}"""
    dead = template.format(
        "dead:\nbr label %end\nend:\n%y = phi ptr [%x, %entry], [null, %dead]", "%y"
    )
    clean = template.format("end:", "%x")
    np.testing.assert_allclose(
        embed(kernhone, dead, DIALECT), embed(kernhone, clean, DIALECT), atol=1e-14
    )


def test_two_stores_of_a_pointer_to_itself_with_their_uses_interleaved(kernhone):
    ir = """define void @f() {
    entry:
      %x = alloca ptr
      br label %end
    dead:
      br label %end
    end:
      %y = phi ptr [%x, %entry], [null, %dead]
      store ptr %y, ptr %x
      store ptr %x, ptr %y
      ret void
    }"""
    # The uses of %x end up as first, second, second, first. So it is the second store that is
    # counted, with the first in both of its operands.
    assert shares(kernhone, ir, DIALECT)[0]["store"] == approx(1.4)


def interpreter(case_count):
    """Each case's store is reached by all the others'."""
    cases = " ".join(f"i32 {at}, label %b{at}" for at in range(case_count))
    blocks = "".join(
        f"b{at}:\nstore i32 1, ptr %x\nbr i1 %c, label %loop, label %end\n"
        for at in range(case_count)
    )
    return f"""define void @f(i1 %c, i32 %n) {{
      %x = alloca i32
      br label %loop
    loop:
      switch i32 %n, label %end [{cases}]
    {blocks}end:
      ret void
    }}"""


@pytest.mark.parametrize(("count", "each"), [(3, 1.2 / 0.6), (6, 0), (100, 1.2 / -18.8)])
def test_cycles_that_are_damped_singular_and_divergent(kernhone, tmp_path, count, each):
    # A store's own 1.27 is cut to 1.2, so each is x = 1.2 + 0.2 (count - 1) x. Six have no
    # solution, and get that of least squares.
    vocabulary = write_vocabulary(tmp_path / "store.txt", {"store": [1.27]})
    rows = embed(kernhone, interpreter(count), DIALECT, f"--vocabulary={vocabulary}")
    assert rows[0, 0] == approx(count * each, abs=1e-9)


@pytest.mark.parametrize(("count", "reason"), [(1600, "too tangled"), (3000, "pairs of a write")])
def test_what_is_too_large_for_these_rules_is_refused(kernhone, tmp_path, count, reason):
    (tmp_path / "large.ll").write_text(interpreter(count))
    message = kernhone("embed", "large.ll", DIALECT, status=125).stderr
    assert "large.ll: in f: " in message and reason in message
    kernhone("embed", "large.ll")
