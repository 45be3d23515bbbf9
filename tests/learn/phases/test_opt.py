"""`kernhone opt`, and the plugin in stock opt."""

import hashlib
import json
import re
import shlex

import onnx
import pytest

from harness import PREFIX, ROOT
from kernhone.bridge import Peer
from kernhone.train.evaluate import best_within
from learn.phases.support import (
    ACTIONS,
    LEDGER,
    PLUGIN,
    RESERVE,
    UNOPTIMISED,
    code,
    footprint,
    in_order,
    output,
)

TINY = "define i32 @twice(i32 %x) {\n  %y = add i32 %x, %x\n  ret i32 %y\n}\n"
CALLEES = """
void use(int, int *);
static void once(int x) { use(x + 1, 0); }
static void twice(int x, int *p) { use(x, p); use(*p + x, p); use(p[1] * x, p); use(p[2], p); }
static __attribute__((noinline)) void settled(int x) { use(x, 0); }
static __attribute__((target("avx2"))) void wide(int x) { use(x, 0); }
static void recursive(int x) { use(x, 0); if (x) recursive(x - 1), use(1, 0); }
void exported(int x) { use(x, 0); }
void f(int *p) { once(*p); twice(1, p); settled(*p); wide(*p); recursive(*p); exported(*p); }
void g(int *p) { twice(2, p); }
"""


@pytest.fixture
def bitcode(tmp_path):
    flags = (*UNOPTIMISED, "-Xclang", "-emit-llvm-uselists")
    output("clang-22", *flags, LEDGER, "-o", tmp_path / "ledger.bc")
    return tmp_path / "ledger.bc"


def repeat(document, source, folder):
    passes = f"-passes={document['pipeline']}"
    output("opt-22", passes, *document["opt_options"], source, "-o", folder / "stock.bc")
    flags = ("-relocation-model=pic", "-filetype=obj", *document["llc_options"])
    output("llc-22", *flags, folder / "stock.bc", "-o", folder / "stock.o")
    return folder / "stock.o"


@pytest.mark.parametrize("goal", ["size", "balanced"])
def test_stock_tools_repeat_the_choice(kernhone, bitcode, goal):
    document = kernhone.json("opt", "--goal", goal, LEDGER, "-o", "ours.o")
    assert document["smaller_percent"] > 0
    assert code(repeat(document, bitcode, kernhone.folder)) == code(kernhone.folder / "ours.o")


def test_the_text_shows_commands_that_work(kernhone, bitcode):
    text = kernhone("opt", bitcode, "--budget=4", "-o", "ours.o").stdout
    opt, llc = (shlex.split(line) for line in re.findall(r"^  ((?:opt|llc)\b.*)", text, re.M))
    output("opt-22", *opt[1:], bitcode, "-o", "a.bc", folder=kernhone.folder)
    output(
        "llc-22", *llc[1:], "-relocation-model=pic", "-filetype=obj", "a.bc", folder=bitcode.parent
    )
    assert code(kernhone.folder / "a.o") == code(kernhone.folder / "ours.o")
    plain = repeat(
        {"pipeline": "default<Oz>", "opt_options": [], "llc_options": []}, bitcode, bitcode.parent
    )
    gain = 100 * (1 - footprint(kernhone.folder / "a.o")[0] / footprint(plain)[0])
    assert text.startswith(f"{bitcode}: {gain:.1f}% smaller than -Oz, after 4 candidates\n")


def test_stock_opt_runs_the_policy(kernhone, bitcode):
    document = kernhone.json("opt", bitcode, "-o", "ours.bc")
    assert document["smaller_percent"] > 0
    flags = (f"-load-pass-plugin={PLUGIN}", "-passes=kernhone-phases")
    output(
        "opt-22",
        *flags,
        bitcode,
        "-o",
        "hosted.bc",
        folder=kernhone.folder,
        env=kernhone.environment,
    )
    repeat(document, bitcode, kernhone.folder)
    for name in ("ours", "hosted"):
        flags = ("-relocation-model=pic", "-filetype=obj")
        output("llc-22", *flags, f"{name}.bc", folder=kernhone.folder)
        assert code(kernhone.folder / f"{name}.o") == code(kernhone.folder / "stock.o")


def test_llvm_accepts_every_action(kernhone):
    tried = set()
    for target, goal in [
        ("x86_64", "size"),
        ("aarch64", "size"),
        ("thumbv7m", "size"),
        ("x86_64", "balanced"),
    ]:
        (kernhone.folder / "a.c").write_text(
            "void f(int *a, int n) {"
            "    for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) a[i] += a[j]; }"
        )
        runner = f"pipe:{kernhone.folder}/policy"
        untried = [name for name in ACTIONS if name not in tried]
        # Openings come last, or they would put some of the others into effect.
        with Peer(runner).serve(in_order(*reversed(untried))):
            flags = (f"--cflags=--target={target}-none-elf", f"--budget={len(untried)}")
            document = kernhone.json("opt", "a.c", f"--goal={goal}", f"--model={runner}", *flags)
        assert [each for each in document["candidates"] if "reason" in each] == []
        tried |= {candidate["action"] for candidate in document["candidates"]}
    assert tried - set(RESERVE) == set(ACTIONS)


def test_a_large_budget_reaches_the_reserve_and_then_each_static_function(kernhone):
    source = kernhone.folder / "a.c"
    source.write_text(CALLEES)
    flags = (*UNOPTIMISED, "-Xclang", "-emit-llvm-uselists")
    output("clang-22", *flags, source, folder=kernhone.folder)
    document = kernhone.json("opt", "a.c", "--budget=250", "-o", "ours.o")
    tried = {each["action"]: each for each in document["candidates"]}
    callees = ["noinline:once", "alwaysinline:twice"]
    assert [name for name in tried if name not in ACTIONS] == RESERVE + callees
    assert [name for name in RESERVE + callees if "reason" in tried[name]] == []
    # Each function has an entry in the unwind tables.
    more, fewer = (tried[name]["result"]["unwind_bytes"] for name in callees)
    assert more > tried[RESERVE[-1]]["result"]["unwind_bytes"] > fewer
    stock = repeat(document, kernhone.folder / "a.bc", kernhone.folder)
    assert code(stock) == code(kernhone.folder / "ours.o")


def test_a_huge_module_gets_fewer_candidates_unless_a_budget_is_given(kernhone):
    def count(size, *flags):
        source = f"char table[{size}] = {{1}}; int f(int at) {{ return table[at]; }}"
        (kernhone.folder / "a.c").write_text(source)
        return len(kernhone.json("opt", "a.c", *flags)["candidates"])

    assert [count(199_000), count(200_000), count(200_000, "--budget=15")] == [15, 8, 15]


def test_the_goals_keep_their_promises(kernhone, bitcode):
    balanced = kernhone.json("opt", "--goal=balanced", bitcode)
    assert balanced["smaller_percent"] >= 0
    assert balanced["fewer_cycles_percent"] > 0
    speed = kernhone.json("opt", "--goal=speed", LEDGER, "--budget=3")
    assert speed["level"] == "O3"
    assert speed["fewer_cycles_percent"] >= 0


def test_balanced_keeps_borrowed_bytes_only_if_it_repays_them(kernhone):
    twins = "".join(
        f"static __attribute__((noinline)) int twin{n}(int *p) {{ return p[0] * p[3] + p[7] * p[9] "
        f"- p[11] * p[12] + p[20] / p[21] + p[30] * p[31]; }}\n"
        for n in (1, 2)
    )
    (kernhone.folder / "a.c").write_text(
        f"{twins} char ballast[400] = {{1}}; int one(int *p) {{ return twin1(p) + twin2(p + 1); }}"
        "unsigned digits(unsigned x) { unsigned n = 0; do n += x % 10; while (x /= 10); return n; }"
    )

    def search(*actions):
        runner = f"pipe:{kernhone.folder}/policy"
        flags = ("--goal=balanced", f"--model={runner}", f"--budget={len(actions)}", "-o", "a.o")
        with Peer(runner).serve(in_order(*actions)):
            document = kernhone.json("opt", "a.c", *flags)
        assert document["candidates"][0]["result"]["bytes"] > document["plain"]["bytes"]
        assert footprint(kernhone.folder / "a.o")[0] == document["best"]["bytes"]
        return document, [each["kept"] for each in document["candidates"]]

    unpaid, kept = search("speed-up-all-loops", "no-lea-sharing")
    assert (kept, unpaid["best"]) == ([False, False], unpaid["plain"])
    repaid, kept = search("speed-up-all-loops", "merge-functions")
    assert kept == [True, True]
    assert repaid["smaller_percent"] > 0
    assert repaid["fewer_cycles_percent"] > 0
    assert best_within(repaid, 1) == repaid["plain"]


def test_the_estimate_counts_loops_and_calls(kernhone):
    def cycles(body):
        (kernhone.folder / "a.c").write_text(
            "volatile int v; __attribute__((noinline)) static void g(void) { v = v / v; }\n"
            f"void f(void) {{ {body} }}"
        )
        document = kernhone.json("opt", "--goal=balanced", "--budget=0", "a.c")
        return document["plain"]["estimated_cycles"]

    inline, call, loop = cycles("v = v / v; v++;"), cycles("g(); v++;"), cycles("while (v) g();")
    assert inline < call < 2 * inline
    assert 10 * call < loop < 64 * call


@pytest.mark.parametrize(
    ("name", "arch", "result", "sign"),
    [("k.cu", "sm_90", "k.ptx", b".visible .entry"), ("k.hip", "gfx942", "k.o", b"amdhsa.kernels")],
)
def test_device_code(kernhone, name, arch, result, sign):
    (kernhone.folder / name).write_text(
        ("#include <hip/hip_runtime.h>\n" if name.endswith("hip") else "")
        + "__global__ void sum(float *a, int n) {\n"
        "    for (int i = threadIdx.x; i < n; i += 32) { a[i] += a[n + i]; __syncthreads(); }\n}\n"
    )
    document = kernhone.json("opt", name, "--arch", arch, "--budget=4", "-o", result)
    assert document["target"].startswith("nvptx64" if arch == "sm_90" else "amdgcn")
    assert any(candidate["result"] for candidate in document["candidates"])
    assert 0 < document["best"]["bytes"] <= document["plain"]["bytes"]
    written = (kernhone.folder / result).read_bytes()
    assert sign in written
    assert arch.encode() in written


def test_ir_as_people_save_it(kernhone):
    (kernhone.folder / "a.ll").write_text(TINY)
    (kernhone.folder / "b.ll").write_bytes(b"\xef\xbb\xbf" + TINY.replace("\n", " \r\n").encode())
    first, second = (
        kernhone.json("opt", name, "--budget=1", "-o", "c.ll") for name in ("a.ll", "b.ll")
    )
    assert first["best"] == second["best"]
    assert "shl i32 %x, 1" in (kernhone.folder / "c.ll").read_text()
    assert 'source_filename = "b.ll"' in (kernhone.folder / "c.ll").read_text()
    assert kernhone.json("opt", "b.ll", "--budget=1", "-o", "c.ll")["cached"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ((), 2, "opt takes one file"),
        (("a.ll", "--goal=tiny"), 2, "size"),
        (("a.ll", "-o", "a.ll"), 2, "a.ll"),
        (("a.ll", "-o", "a.exe"), 2, "ends in .o, .s, .ptx, .ll or .bc"),
        (("absent.c",), 125, "cannot read absent.c"),
        (("old.ll",), 125, "old.ll:1:"),
        (("apple.ll",), 125, "only ELF objects and PTX"),
        (("bad.c",), 125, "bad.c:1:1: error"),
        ((LEDGER, "--cflags=-flto"), 125, "without -flto"),
    ],
)
def test_bad_input_is_named_and_nothing_is_left(kernhone, arguments, status, message):
    files = {"a.ll": TINY, "old.ll": "define oops", "bad.c": "}"}
    files["apple.ll"] = f'target triple = "arm64-apple-macos"\n{TINY}'
    for name, text in files.items():
        (kernhone.folder / name).write_text(text)
    done = kernhone("opt", *arguments, status=status, environment={"TMPDIR": str(kernhone.folder)})
    assert message in done.stderr
    assert {path.name: path.read_text() for path in kernhone.folder.iterdir()} == files


def test_the_shipped_model_is_the_one_on_its_card_and_fits_the_actions():
    model = PREFIX / "lib/kernhone/models/phases.onnx"
    card = (ROOT / "src/learn/phases/shipped/card.md").read_text()
    assert hashlib.sha256(model.read_bytes()).hexdigest()[:16] in card
    assert hashlib.sha256(" ".join(ACTIONS).encode()).hexdigest()[:16] in card
    assert onnx.load(model).graph.output[0].type.tensor_type.shape.dim[1].dim_value == len(ACTIONS)


def test_the_vocabulary_has_the_axes_that_the_model_reads(kernhone):
    (kernhone.folder / "a.ll").write_text("define void @f() {\n  ret void\n}\n")
    values = json.loads(kernhone("embed", "--format=json", "a.ll").stdout)["vectors"][0]["values"]
    assert len(values) == 300
    assert {at: value for at, value in enumerate(values) if at >= 156 and value} == pytest.approx(
        {156: 0.6, 222: 0.3}
    )
