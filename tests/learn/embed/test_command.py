"""`kernhone embed`: its inputs, names, formats and failures."""

import csv
import io
import json
import random
import subprocess

import numpy as np
import pytest
from pytest import approx

from harness import PROGRAM, check_schema
from learn.embed.support import HERE, embed, shares, write_vocabulary

NUMERIC = HERE / "cases/numeric-O2.ll"
SMALL = """define i32 @f(i32) {
  %2 = add i32 %0, 1
  br label %3
3:
  br label %end
end:
  ret i32 %2
}
"""


def names(document):
    return [vector["name"] for vector in document["vectors"]]


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.ll").write_text(SMALL)
    return "small.ll"


def test_rows_are_named_as_the_ir_prints(kernhone, small):
    expected = {
        "program": ["small.ll"],
        "function": ["f"],
        "block": ["f:1", "f:3", "f:end"],
        "instruction": ["f:1:0", "f:1:1", "f:3:0", "f:end:0"],
    }
    assert {
        level: names(kernhone.json("embed", small, "--level", level)) for level in expected
    } == expected


def test_all_formats_hold_the_same_numbers(kernhone, tmp_path, small):
    command = ("embed", NUMERIC, small, "--level=block")
    kernhone(*command, "--output=rows.npy")
    exact = np.load(tmp_path / "rows.npy")
    check_schema(document := kernhone.json(*command))
    header, *table = csv.reader(io.StringIO(kernhone(*command, "--format=csv").stdout))
    lines = [line.split("\t") for line in kernhone(*command).stdout.splitlines()]

    assert exact.shape == (len(table), 300) and header[:3] == ["file", "name", "v0"]
    assert (table[-1][:2], lines[-1][0]) == (["small.ll", "f:end"], "small.ll:f:end")
    for rows in (
        [vector["values"] for vector in document["vectors"]],
        [row[2:] for row in table],
        [line[1:] for line in lines],
    ):
        np.testing.assert_allclose(np.array(rows, dtype=float), exact, rtol=1e-11)


def test_numbers_of_every_size_keep_twelve_digits(kernhone, tmp_path):
    draw = random.Random(1)
    values = [0, 1, -100, 0.5, 1e-4, 0.99999999999999, 999999999999.9, 1e12, 1e-300, -1e300]
    values += [draw.uniform(-1, 1) * 10 ** draw.randint(-6, 14) for _ in range(2000)]
    write_vocabulary(tmp_path / "sizes.txt", {"ret": values})
    (tmp_path / "f.ll").write_text("define void @f() { ret void }")
    words = kernhone("embed", "f.ll", "--vocabulary=sizes.txt").stdout.split()[1:]
    assert words[:6] == ["0", "1", "-100", "0.5", "0.0001", "1"]
    assert [float(word) for word in words] == approx(values, rel=6e-12, abs=0)


def test_names_stay_text(kernhone, tmp_path):
    (tmp_path / "odd.ll").write_text('define void @"=1+1,\\22\\09\\0A\\1B\\FF"() { ret void }')
    command = ("embed", "odd.ll", "--level=function")
    assert names(kernhone.json(*command)) == ['=1+1,"\t\n\x1b\ufffd']
    assert kernhone(*command).stdout.split("\t")[0] == '=1+1,"' + "\ufffd" * 4
    _, row = csv.reader(io.StringIO(kernhone(*command, "--format=csv").stdout))
    assert row[1].startswith("'=1+1,\"") and len(row) == 302


def test_a_function_is_found_by_any_of_its_names(kernhone, tmp_path):
    symbols = ("_ZN2ns3sumIiEET_S1_", "_Z3sumf", "_Z8checksumv", "_Z4nameB5cxx11v")
    (tmp_path / "f.ll").write_text(
        "".join(f"define void @{name}() {{ ret void }}\n" for name in symbols)
    )
    template, plain = "ns::sum<int>(int)", "sum(float)"
    expected = {
        "sum": [template, plain],
        "ns::sum": [template],
        "sum<int>": [template],
        "sum(float)": [plain],
        "_Z3sumf": [plain],
        "name": ["name[abi:cxx11]()"],
    }
    assert {
        name: names(kernhone.json("embed", "f.ll", "--function", name)) for name in expected
    } == expected
    assert (
        "f.ll: no function with a body is called um"
        in kernhone("embed", "f.ll", "--function=um", status=125).stderr
    )


@pytest.mark.parametrize("dialect", ["default", "ir2vec"])
def test_one_function_has_the_vector_that_it_has_among_all(kernhone, small, dialect):
    flags = (f"--dialect={dialect}", "--level=function")
    for vector in kernhone.json("embed", NUMERIC, *flags)["vectors"]:
        alone = kernhone.json("embed", small, NUMERIC, *flags, "--function", vector["name"])
        assert alone["vectors"] == [vector]
    assert (
        "in any of the files"
        in kernhone("embed", small, NUMERIC, "--function=g", status=125).stderr
    )


def test_many_files_come_out_in_order(kernhone, tmp_path):
    files = [f"{count}.ll" for count in (20000, *range(100))]
    for name in files:
        fences = "fence acquire\n" * int(name[:-3])
        (tmp_path / name).write_text(f"define void @f() {{\n{fences}ret void\n}}")
    write_vocabulary(tmp_path / "count.txt", {"fence": [1]})
    output = kernhone("embed", "--vocabulary=count.txt", "--jobs=3", *files).stdout
    assert output == "".join(f"{name}\t{name[:-3]}\n" for name in files)


def test_sources_are_compiled(kernhone, tmp_path):
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers/type.h").write_text("typedef TYPE type;")
    (tmp_path / "a.c").write_text('#include "type.h"\ntype twice(type x) { return x + x; }')
    (tmp_path / "b.cpp").write_text("namespace n { int one() { return 1; } }")
    flags = ("-Iheaders", "-DTYPE=float", "--cflags=-O2", "--cflags=-g", "--level=instruction")
    document = kernhone.json("embed", "a.c", "b.cpp", *flags)
    assert names(document) == ["twice:1:0", "twice:1:1", "n::one():0:0"]
    by_hand = "define float @twice(float %x) {\n%y = fadd float %x, %x\nret float %y\n}"
    assert document["vectors"][1]["values"] == approx(embed(kernhone, by_hand, flags[-1])[1])


@pytest.mark.parametrize(
    ("name", "header"), [("k.cu", ""), ("k.hip", "#include <hip/hip_runtime.h>\n")]
)
def test_gpu_sources_give_their_device_code(kernhone, tmp_path, name, header):
    (tmp_path / name).write_text(
        header + "__global__ void count(int *sum) { __shared__ int part[32];\n"
        "part[threadIdx.x] = *sum; __syncthreads(); atomicAdd(sum, part[31 - threadIdx.x]); }\n"
        "int main() {}"
    )
    write_vocabulary(tmp_path / "gpu.txt", {"atomicrmw.add": [1, 0], "addrspace.3": [0, 1]})
    flags = ("--cflags=-O2", "--level=function", "--mode=symbolic", "--vocabulary=gpu.txt")
    (vector,) = kernhone.json("embed", name, *flags)["vectors"]
    assert (vector["name"], vector["values"][0]) == ("count(int*)", 1) and vector["values"][1] > 0


def test_ir_as_users_save_it_and_on_stdin(kernhone, tmp_path, small):
    (tmp_path / "saved.ll").write_bytes(b"\xef\xbb\xbf" + SMALL.replace("\n", " \r\n").encode())
    clean, saved = kernhone("embed", small, "saved.ll").stdout.splitlines()
    piped = subprocess.check_output([PROGRAM, "embed", "-"], input=SMALL, text=True)
    assert clean.split()[1:] == saved.split()[1:] == piped.split()[1:]


def test_a_module_without_functions(kernhone):
    assert shares(kernhone, "declare void @f()") == [{}]
    assert embed(kernhone, "declare void @f()", "--level=block").shape == (0, 300)
    assert kernhone.json("embed", "input.ll", "--level=block")["vectors"] == []


def test_bitcode_whose_functions_refer_to_each_others_blocks(kernhone, tmp_path):
    owner = "define void @{}() {{\nbr label %inner\ninner:\nret void\n}}\n"
    user = """define void @user(ptr %p) {
      store ptr blockaddress(@early, %inner), ptr %p
      store ptr blockaddress(@late, %inner), ptr %p
      ret void
    }"""
    expected = embed(kernhone, owner.format("early") + user + owner.format("late"), "--level=block")
    subprocess.run(["llvm-as-22", "input.ll"], cwd=tmp_path, check=True)
    kernhone("embed", "input.bc", "--level=block", "--output=bitcode.npy")
    assert np.array_equal(np.load(tmp_path / "bitcode.npy"), expected)


@pytest.mark.parametrize(
    ("name", "contents", "parts"),
    [
        (
            "old.ll",
            'define void @f(i8* byval) {}\n!0 = !{!"clang version 4.0.1 (x)"}',
            ["old.ll:1:", "LLVM 22.", "clang version 4.0.1."],
        ),
        ("empty.bc", "", ["empty.bc is empty"]),
        ("code.o", "\x7fELF", ["-emit-llvm"]),
        ("wrong.c", "int f( {", ["wrong.c does not compile", "wrong.c:1:"]),
        ("absent.ll", None, ["absent.ll", "No such file"]),
    ],
)
def test_a_bad_file_is_named_and_costs_only_itself(
    kernhone, tmp_path, small, name, contents, parts
):
    if contents is not None:
        (tmp_path / name).write_text(contents)
    done = kernhone("embed", name, small, "--format=json", status=125)
    check_schema(document := json.loads(done.stdout))
    assert names(document) == [small] and [failure["file"] for failure in document["failed"]] == [
        name
    ]
    assert all(part in done.stderr and part in document["failed"][0]["reason"] for part in parts)


def test_damaged_bitcode_never_takes_the_command_down(kernhone, tmp_path):
    sound = subprocess.check_output(["llvm-as-22", NUMERIC, "-o", "-"])
    draw = random.Random(1)
    for number in range(40):
        damaged = bytearray(sound)
        damaged[draw.randrange(4, len(sound))] ^= 1 << draw.randrange(8)
        (tmp_path / f"{number}.bc").write_bytes(damaged if number else sound[: len(sound) // 2])
    document = kernhone.json("embed", *(f"{number}.bc" for number in range(40)), status=125)
    assert len(document["vectors"]) + len(document["failed"]) == 40
    assert all(failure["file"] in failure["reason"] for failure in document["failed"])


def test_a_failure_overwrites_nothing(kernhone, tmp_path, small):
    for name in ("kept.npy", "kept.csv"):
        (tmp_path / name).write_text("precious")
    assert (
        "no names" in kernhone("embed", small, "absent.ll", "--output=kept.npy", status=125).stderr
    )
    kernhone("embed", "absent.ll", "--output=kept.csv", status=125)
    kernhone("embed", small, "--vocabulary=kept.csv", "--output=kept.csv", status=2)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "kept.npy": "precious",
        "kept.csv": "precious",
        small: SMALL,
    }


def test_an_overflow_is_an_error(kernhone, tmp_path):
    chain = "".join(f"%v{at + 1} = add i32 %v{at}, %v{at}\n" for at in range(200))
    (tmp_path / "chain.ll").write_text(f"define void @f(i32 %v0) {{\n{chain}ret void\n}}")
    assert "overflow" in kernhone("embed", "chain.ll", "--argument-weight=100", status=125).stderr


@pytest.mark.parametrize(
    "flag",
    [
        "--mode=fast",
        "--level=loop",
        "--dialect=llvm",
        "--type-weight=nan",
        "--jobs=0",
        "--function=",
        "--arch=z80",
    ],
)
def test_wrong_usage(kernhone, small, flag):
    assert flag.partition("=")[0] in kernhone("embed", small, flag, status=2).stderr
