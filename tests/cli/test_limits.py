"""Each limit in docs/limits.md that a file can pass is refused with its size."""

import os

import pytest

from harness import ROOT

SOURCE = ROOT / "examples/transpose.cu"
MIB = 1 << 20


@pytest.mark.parametrize(
    ("name", "limit", "command"),
    [
        ("scope.txt", MIB, ("memory", "--scope-file", "scope.txt", SOURCE)),
        ("flags", 16 * MIB, ("cc", "-fkernhone=emulator", "--options-file", "flags", SOURCE)),
        ("kernel_trace.csv", 4096 * MIB, ("import", "kernel_trace.csv")),
        ("large.bc", 2048 * MIB, ("embed", "large.bc")),
        ("words.txt", 256 * MIB, ("embed", "--vocabulary", "words.txt", SOURCE)),
    ],
    ids=["filter", "options", "import", "ir", "vocabulary"],
)
def test_a_file_one_byte_too_large_is_refused(kernhone, name, limit, command):
    (kernhone.folder / name).touch()
    os.truncate(kernhone.folder / name, limit + 1)
    done = kernhone(*command, status=None)
    assert done.returncode in (1, 2, 125)
    assert f"{name} is over the limit of {limit} bytes" in done.stderr


def test_a_stream_with_no_end_is_refused(kernhone):
    done = kernhone("memory", "--scope-file", "/dev/zero", SOURCE, status=2)
    assert "/dev/zero is over the limit of 1048576 bytes" in done.stderr


def test_a_filter_one_byte_too_long_is_refused(kernhone):
    done = kernhone("memory", "--scope", "a" * 100_001, SOURCE, status=2)
    assert "--scope is over the limit of 100,000 bytes" in done.stderr


@pytest.mark.parametrize("depth", [16, 17])
def test_options_files_nest_sixteen_deep(kernhone, depth):
    for level in range(1, depth):
        (kernhone.folder / str(level)).write_text(f"--options-file {level + 1}\n")
    (kernhone.folder / str(depth)).write_text("-DWORD=found\n")
    (kernhone.folder / "word.cu").write_text("WORD\n")
    done = kernhone("cc", "-fkernhone=emulator", "--options-file", 1, "-E", "word.cu", status=None)
    assert done.stdout.endswith("found\n") == (depth == 16)
    assert ("more than 16 deep" in done.stderr) == (depth == 17)
