"""Arguments as they really are, and where their types come from. See arguments.cu."""

import subprocess

import pytest

from harness import PREFIX, PROGRAM, nvidia_tool
from validation import EMULATOR, FOLDER, GPU, INTERPOSER, cuda_ways, every_way, validate

BAD = 123
INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
# For each: the array with the mistake, its type, and the mistake's index and field.
FAMILIES = {
    **{name: ("out", name, BAD, None) for name in (*INTEGERS, "half", "bfloat16", "double")},
    "plain": ("out", "float", BAD, None),
    "struct": ("options.out.data", "float", BAD, None),
    "indirect": ("options[0].out.data", "float", BAD, None),
    "rows": ("rows[1]", "float", BAD - 100, None),
    "particles": ("particles", "Particle", BAD, ".mass"),
    "links": ("nodes", "Node", BAD, ".next"),
    "variables": ("results", "float", BAD, None),
    "variable-pointer": ("out", "float", BAD, None),
    "in-place": ("data", "float", BAD, None),
    "aliased": ("in", "float", BAD, None),
    **{
        name: ("out", "float", BAD, None)
        for name in ("managed", "pinned", "asynchronous", "dynamic")
    },
}


def judge(kernhone, way, family, variants, *options, status):
    return validate(
        kernhone, way, "arguments", family, variants, "--no-timing", *options, status=status
    )


@every_way
@pytest.mark.parametrize("family", FAMILIES)
def test_rounding_passes_and_one_mistake_is_found(kernhone, way, family):
    _, found = judge(kernhone, way, family, ["rounded", "wrong"], status=1)
    assert found["rounded"]["reason"] is None
    (mismatch,) = found["wrong"]["mismatches"]
    first = mismatch["first"]
    assert (mismatch["argument"], mismatch["type"], first["index"], first["field"]) == FAMILIES[
        family
    ]
    assert mismatch["count"] == 1


@pytest.mark.parametrize("family", ["int8", "int64", "uint64"])
def test_integers_are_shown_whole(kernhone, family):
    bits = int(family.split("int")[1])
    right = 0x9E3779B97F4A7C15 * (BAD + 1) % 2**64 >> 64 - bits
    values = [v - 2**bits if family[0] == "i" and v >> bits - 1 else v for v in (right, right ^ 1)]
    _, found = judge(kernhone, EMULATOR, family, ["wrong"], "--atol", 5, "--rtol", 1, status=1)
    first = found["wrong"]["mismatches"][0]["first"]
    assert [int(first["reference"]), int(first["candidate"])] == values


@every_way
def test_bytes_of_unknown_type_are_undecided_until_it_is_given(kernhone, way):
    _, found = judge(kernhone, way, "untyped", ["reference", "rounded"], status=125)
    assert [candidate["verdict"] for candidate in found.values()] == ["valid", "undecided"]
    assert found["rounded"]["reason"].endswith("--arg out=float")
    for spelling in ("out=float", "1=float32", " out : const float * "):
        document, found = judge(
            kernhone, way, "untyped", ["rounded", "wrong"], "--arg", spelling, status=1
        )
        assert [candidate["verdict"] for candidate in found.values()] == ["valid", "wrong"]
        assert document["arrays"][0]["type_source"] == "option"


@cuda_ways
def test_nan_fails_unless_it_is_meant(kernhone, way):
    _, found = judge(kernhone, way, "nan", ["reference"], status=1)
    assert found["reference"]["reason"].endswith("give --equal-nan")
    judge(kernhone, way, "nan", ["reference"], "--equal-nan", status=0)


@every_way
def test_a_kernel_with_no_output_is_an_error(kernhone, way):
    document, found = judge(kernhone, way, "idle", ["reference"], status=125)
    assert ("no output was found" in document["reason"], found) == (True, {})


@cuda_ways
def test_a_kernel_that_never_ran_is_an_error(kernhone, way):
    document, _ = judge(kernhone, way, "plain", ["reference"], "--kernel", "absent", status=125)
    assert document["reason"].endswith("These kernels ran:\n  tested_plain")


@pytest.mark.gpu
def test_an_output_that_does_not_repeat_can_be_ignored(kernhone):
    document, _ = judge(kernhone, GPU, "unsteady", ["rounded"], status=125)
    assert document["reason"].endswith("--ignore times")
    _, found = judge(kernhone, GPU, "unsteady", ["rounded", "wrong"], "--ignore", "times", status=1)
    assert [candidate["valid"] for candidate in found.values()] == [True, False]


@every_way
def test_a_graph_is_captured_or_refused(kernhone, way):
    is_refused = way in (GPU, INTERPOSER)
    document, _ = judge(kernhone, way, "graph", ["wrong"], status=125 if is_refused else 1)
    assert ("it ran in a graph" in (document["reason"] or "")) == is_refused


@cuda_ways
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], {"half": ("1", "mangled-name"), "plain": ("1", None), "struct": ("0+24", None)}),
        (
            ["-lineinfo"],
            {
                "half": ("out", "mangled-name"),
                "plain": ("out", "source"),
                "struct": ("options+24", None),
            },
        ),
        (["-lineinfo", "-g"], {"plain": ("out", "dwarf"), "struct": ("options.out.data", "dwarf")}),
    ],
    ids=["bare", "lines", "dwarf"],
)
def test_a_program_has_the_types_that_its_build_left(kernhone, way, flags, expected):
    source = kernhone.folder / "arguments.cu"
    source.write_text((FOLDER / source.name).read_text())
    compiler = (
        [nvidia_tool("nvcc"), "-arch=sm_90"]
        if way is GPU
        else [PROGRAM, "cc", "-fkernhone=emulator"]
    )
    subprocess.run(
        [*compiler, "-O2", *flags, "-I", FOLDER, source, "-o", kernhone.folder / "a b"], check=True
    )
    # The emulator's code always has lines.
    if not flags:
        source.unlink()
    for family, (name, origin) in expected.items():
        sides = (
            "--reference",
            f"'./a b' {family} reference",
            "--candidate",
            f"./a\\ b {family} rounded",
        )
        report = kernhone.json(
            "validate", "--kernel", ".", "--no-timing", *sides, status=0 if origin else 125
        )
        assert [(array["name"], array["type_source"]) for array in report["arrays"]] == [
            (name, origin)
        ]
        if not origin:
            assert report["candidates"][0]["reason"].endswith(f"--arg {name}=float")
            kernhone("validate", "--kernel", ".", "--no-timing", "--arg", f"{name}=float", *sides)


def test_a_port_to_hip_is_checked_against_its_cuda(kernhone):
    reference = ("--reference", EMULATOR.side("arguments", "struct", "reference"))
    ports = [
        f"--candidate={INTERPOSER.side('arguments', 'struct', v)}" for v in ("rounded", "wrong")
    ]
    report = kernhone.json(
        "validate", "--kernel", ".", *EMULATOR.options, *reference, *ports, status=1
    )
    assert [(c["valid"], c["transactions"]) for c in report["candidates"]] == [
        (True, None),
        (False, None),
    ]


def test_a_real_amd_code_object_tells_its_parameters(tmp_path):
    (tmp_path / "k.hip").write_text("""
        struct Big { char bytes[300]; double *data; };
        #define KERNEL extern "C" __attribute__((global)) void
        KERNEL before() {}
        KERNEL k(char small, const _Float16 *in, Big big, int count) {
            big.data[__builtin_amdgcn_workgroup_size_x()] = in[count] + small;
        }""")
    flags = [
        "--offload-arch=gfx942",
        "--cuda-device-only",
        "--no-gpu-bundle-output",
        "-nogpulib",
        "-nogpuinc",
    ]
    subprocess.run(
        ["clang-22", "-O2", "-g", *flags, "k.hip", "-o", "k.hsaco"], cwd=tmp_path, check=True
    )
    lister = [PREFIX / "tests/validate/list_parameters", tmp_path / "k.hsaco"]
    listed = subprocess.run([*lister, "k"], capture_output=True, text=True, check=True).stdout
    assert listed.splitlines() == [
        "0 1 small int8",
        "8 8 in half*",
        "16 312 big Big",
        "328 4 count int32",
    ]
    flags.remove("--no-gpu-bundle-output")
    subprocess.run(["clang-22", "-O2", *flags, "k.hip", "-o", "k.hsaco"], cwd=tmp_path, check=True)
    absent = subprocess.run([*lister, "absent"], capture_output=True, text=True)
    assert (absent.returncode, absent.stdout) == (1, "before\nk\n")
