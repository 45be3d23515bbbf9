"""The default dialect's rules, on examples that are worked out by hand."""

import itertools
import re

import numpy as np
import pytest
from pytest import approx

from learn.embed.support import HERE, NAMES, embed, shares, total

EACH = "--level=instruction"
INTEGER, VOID = {"integerTy": 0.5}, {"voidTy": 0.5}
STORE = total({"store": 1, "constant": 0.2, "pointer": 0.2}, VOID)
LOAD = total({"load": 1, "pointer": 0.2}, INTEGER)


def function(*lines):
    parameters = "i1 %c, i32 %n, float %x, ptr %p, ptr %q, ptr addrspace(3) %shared"
    return "\n".join((f"define void @f({parameters}) {{\nentry:", *lines, "ret void\n}\n"))


def test_symbolic_counts_kinds_with_the_three_weights(kernhone):
    ir = function("%a = add i32 %n, 1", "store i32 %a, ptr %p", "br label %end", "end:")
    weights = ("--opcode-weight=3", "--type-weight=5", "--argument-weight=7")
    assert shares(kernhone, ir, EACH, "--mode=symbolic", *weights) == [
        {"add": 3, "integerTy": 5, "variable": 7, "constant": 7},
        {"store": 3, "voidTy": 5, "variable": 7, "pointer": 7},
        {"br": 3, "voidTy": 5, "label": 7},
        {"ret": 3, "voidTy": 5},
    ]


def test_every_opcode_and_type_has_its_own_vector(kernhone):
    ir = (HERE / "every_opcode.ll").read_text()
    opcodes = re.findall(r"^  (?:%\w+ = )?(\w+)", ir, re.MULTILINE)
    rows = shares(kernhone, ir, EACH, "--mode=symbolic")
    assert [next(iter(row)) for row in rows] == opcodes
    assert set(opcodes) == set(NAMES[: NAMES.index("voidTy")])
    assert {name for row in rows for name in row} >= {name for name in NAMES if name.endswith("Ty")}

    shipped = embed(kernhone, ir, EACH, "--mode=symbolic", "--type-weight=0", "--argument-weight=0")
    by_opcode = dict(zip(opcodes, shipped, strict=True)).values()
    assert min(map(np.linalg.norm, by_opcode)) > 0.99
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(by_opcode, 2)) > 0.05


def test_predicates_atomics_and_address_spaces_have_theirs(kernhone):
    def line_for(name):
        family, _, member = name.partition(".")
        value = "float %x" if family == "fcmp" or member.startswith("f") else "i32 %n"
        if family == "addrspace":
            return f"load i32, ptr addrspace({member.replace('other', '270')}) null"
        if member:
            compare = f"{family} {member} {value}, {value.split()[1]}"
            return compare if "cmp" in family else f"atomicrmw {member} ptr %p, {value} monotonic"
        if name == "unordered":
            return "load atomic i32, ptr %p unordered, align 4"
        if name == "volatile":
            return "load volatile i32, ptr %p"
        return f"atomicrmw add ptr %p, i32 1 {name}"

    names = NAMES[NAMES.index("fcmp.false") :]
    rows = shares(kernhone, function(*map(line_for, names)), EACH, "--mode=symbolic")
    assert [row.get(name) for name, row in zip(names, rows[:-1], strict=True)] == [
        0.2 if name.startswith("addrspace") else 1 for name in names
    ]
    cast = function("addrspacecast ptr addrspace(3) %shared to ptr addrspace(1)")
    assert shares(kernhone, cast, EACH)[0] == {
        "addrspacecast": 1,
        "pointerTy": 0.5,
        "addrspace.1": 0.5,
        "pointer": 0.2,
        "addrspace.3": 0.2,
    }


@pytest.mark.parametrize(("weight", "in_cycle"), [(0.2, 0.2), (0.5, 0.5), (1, 0.8)])
def test_a_cycle_is_solved_exactly(kernhone, weight, in_cycle):
    ir = function(
        "br label %loop\nloop:",
        "%i = phi i32 [0, %entry], [%next, %loop]",
        "%next = add i32 %i, 1",
        "br i1 %c, label %loop, label %end\nend:",
    )
    own_phi, own_add = (total({name: 1, "constant": weight}, INTEGER) for name in ("phi", "add"))
    gain = 1 / (1 - in_cycle**2)
    _, phi, add, *_ = shares(kernhone, ir, EACH, f"--argument-weight={weight}")
    assert phi == approx(total((gain, own_phi), (gain * in_cycle, own_add)), abs=1e-15)
    assert add == approx(total((gain, own_add), (gain * in_cycle, own_phi)), abs=1e-15)


def test_a_cycle_of_a_hundred_thousand_values(kernhone):
    count = 100_000
    adds = (f"%v{at} = add i32 %v{at - 1}, 1" for at in range(1, count))
    phi = f"%v0 = phi i32 [0, %entry], [%v{count - 1}, %loop]"
    ir = function("br label %loop\nloop:", phi, *adds, "br i1 %c, label %loop, label %end\nend:")
    (program,) = shares(kernhone, ir)
    assert (program["add"], program["phi"]) == approx(((count - 1) / 0.8, 1 / 0.8), rel=1e-11)


def test_a_load_sees_the_mean_of_the_stores_that_reach_it(kernhone):
    ir = function(
        "store float %x, ptr %p",  # overwritten
        "store i32 1, ptr %p",
        "store float %x, ptr %q",  # elsewhere
        "br i1 %c, label %then, label %end\nthen:",
        "store volatile i32 2, ptr %p",
        "br label %end\nend:",
        "load i32, ptr %p",
    )
    assert shares(kernhone, ir, EACH)[-2] == approx(total(LOAD, (0.2, STORE), {"volatile": 0.1}))


def test_a_store_to_an_element_keeps_earlier_stores_in_view(kernhone):
    ir = "@array = global [4 x i32] zeroinitializer\n" + function(
        "store volatile i32 1, ptr @array",
        "store i32 2, ptr getelementptr (i32, ptr @array, i32 1)",
        "load i32, ptr @array",
    )
    assert shares(kernhone, ir, EACH)[-2] == approx(total(LOAD, (0.24, STORE), {"volatile": 0.04}))


def test_many_definitions_share_the_weight_of_four(kernhone):
    ir = "declare void @g(...)\n" + function(
        "%a = freeze i32 %n", f"call void (...) @g({', '.join(['i32 %a'] * 50)})"
    )
    assert shares(kernhone, ir, EACH)[1]["freeze"] == approx(0.8)


def test_unreachable_blocks_get_vectors_and_count_for_nothing(kernhone):
    live = ("br label %end\nend:", "phi i32 [0, %entry]")
    dead = (
        live[0].replace("end:", "dead:"),
        "%a = add i32 %a, 1",
        "br label %end\nend:",
        live[1] + ", [%a, %dead]",
    )
    assert shares(kernhone, function(*dead)) == shares(kernhone, function(*live))
    assert shares(kernhone, function(*dead), EACH)[1] == total(
        {"add": 1, "variable": 0.2, "constant": 0.2}, INTEGER
    )


def test_callers_take_in_their_callees_in_any_order(kernhone):
    bodies = {
        "a": "call void @b()\ncall void @b()",
        "b": "call void @c()",
        "c": "fence acquire\ncall void @a()",
    }
    texts = [f"define void @{name}() {{\n{body}\nret void\n}}\n" for name, body in bodies.items()]
    a, b, c = shares(kernhone, "".join(texts), "--level=function")
    assert (a["ret"], b["ret"], c["ret"]) == approx((1.4, 1.2, 1.2))
    assert (a.get("fence"), b["fence"], c["fence"]) == (None, 0.2, 1)
    programs = {
        embed(kernhone, "".join(order)).tobytes() for order in itertools.permutations(texts)
    }
    assert len(programs) == 1
