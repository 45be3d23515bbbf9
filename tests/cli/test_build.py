"""`kernhone build`, and its reading of each compiler's messages."""

import pytest

import programs
from harness import check_schema

FAULTY = """\
#include <cuda_runtime.h>
__device__ int twice(int x) { return 2 * x; }
__global__ void broken(int *out) {
    out[2] = 0;
    out[0] = absent;
    out[1] = twice(1, 2);
}
"""


def build(kernhone, name, source, *flags, status=1, vendor="cuda"):
    programs.save(kernhone.folder, {name: source}, vendor)
    document = kernhone.json("build", name, *flags, status=status)
    check_schema(document)
    assert document["built"] == (status == 0)
    return document


def places(document):
    keys = ("severity", "file", "line", "column")
    return [tuple(each[key] for key in keys) for each in document["diagnostics"]]


@pytest.mark.parametrize("vendor", programs.VENDORS)
def test_clangs_errors(kernhone, vendor):
    name = "my kernel (2): a.cu"
    document = build(kernhone, name, FAULTY, "--device=emulator", vendor=vendor)
    assert places(document) == [("error", name, 5, 14), ("error", name, 6, 14)]
    first, second = document["diagnostics"]
    assert first["message"] == "use of undeclared identifier 'absent'"
    assert [(note["line"], note["column"]) for note in second["notes"]] == [(2, 16)]
    assert document["arch"] == {"cuda": "sm_90", "hip": "gfx942"}[vendor]


@pytest.mark.unsanitized
def test_nvccs_errors_need_no_gpu(kernhone):
    document = build(kernhone, "a.cu", FAULTY, "--device=gpu", "-c")
    assert places(document) == [
        ("error", "a.cu", 5, None),
        ("error", "a.cu", 6, None),
    ]
    assert document["diagnostics"][0]["message"] == 'identifier "absent" is undefined'
    source = "__global__ void k() {\n int unused; }"
    document = build(kernhone, "a.cu", source, "--device=gpu", "-c", status=0)
    assert places(document) == [("warning", "a.cu", 2, None)]
    assert document["diagnostics"][0]["code"] == "177-D"


@pytest.mark.unsanitized
def test_an_error_of_ptxas(kernhone):
    source = "__global__ void k(int *p) { __shared__ int s[1 << 20]; s[*p] = 1; *p = s[0]; }"
    [error] = build(kernhone, "a.cu", source, "--device=gpu", "-c")["diagnostics"]
    assert (error["severity"], error["file"]) == ("error", None)
    assert "uses too much shared data" in error["message"]


def test_a_warning_comes_once_and_each_time(kernhone):
    source = "__global__ void k() { int unused; }"
    for _ in range(2):
        document = build(
            kernhone, "a.cu", source, "--device=emulator", "-c", "--cflags=-Wall", status=0
        )
        assert places(document) == [("warning", "a.cu", 1, 27)]
        assert document["diagnostics"][0]["code"] == "-Wunused-variable"
    assert [path.name for path in kernhone.folder.iterdir()] == ["a.cu"]


def test_a_failure_to_link_leaves_the_old_program(kernhone):
    flags = ("--device=emulator", "-o", "$(x) out")
    build(kernhone, "a.cu", "int main() { return 7; }", *flags, status=0)
    document = build(kernhone, "a.cu", "int absent();\nint main() { return absent(); }", *flags)
    assert "absent()" in document["diagnostics"][0]["message"]
    assert document["file"] is None
    programs.run(kernhone.folder, "./$(x) out", status=7)
    assert "absent()" in kernhone("build", "a.cu", *flags, status=1).stdout


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ((), 2, "name a CUDA or HIP source"),
        (("a.txt",), 2, "not a source"),
        (("a.cu", "a.cu", "-c"), 2, "-c compiles one source"),
        (("a.cu", "-o", "a.cu"), 2, "a.cu"),
        (("a.cu", "--arch", "gfx942"), 2, "no chip gfx942 for CUDA"),
        (("absent.cu",), 125, "cannot read absent.cu"),
    ],
)
def test_refusals(kernhone, words, status, message):
    (kernhone.folder / "a.cu").write_text("int main() {}")
    assert message in kernhone("build", *words, status=status).stderr
    assert (kernhone.folder / "a.cu").read_text() == "int main() {}"
