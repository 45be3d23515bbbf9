"""Commands that are given sources build them once, and again when anything changes."""

import shutil

import pytest

from programs import VENDORS, spelt_for

SOURCE = """#include <cuda_runtime.h>
#include <stdio.h>
#include "the stride.h"
__global__ void spread(int *out) {
    out[threadIdx.x * STRIDE] = 1;
}
int main() {
    int *out;
    if (cudaMalloc(&out, 1 << 16)) return 1;
    spread<<<1, 32>>>(out);
}
"""


def only_site(document):
    [kernel] = document["kernels"]
    [site] = kernel["sites"]
    return site


def test_the_cache_notices_headers_flags_and_compilers(kernhone, tmp_path):
    log, clang, header = tmp_path / "log", tmp_path / "clang", tmp_path / "the stride.h"
    clang.write_text(f'#!/bin/sh\necho >> "{log}"\nexec "{shutil.which("clang-22")}" "$@"\n')
    clang.chmod(0o700)
    (tmp_path / "a.cu").write_text(SOURCE)

    def sectors_and_built(*options):
        log.unlink(missing_ok=True)
        options = ("--device", "emulator", "--compiler", clang, *options)
        return only_site(kernhone.json("memory", *options, "a.cu"))["transactions"], log.exists()

    header.write_text("#define STRIDE N\n")
    assert sectors_and_built("-DN=1") == (4, True)
    assert sectors_and_built("-DN=1") == (4, False)
    header.write_text("#define STRIDE 2*N\n")
    assert sectors_and_built("-DN=1") == (8, True)
    assert sectors_and_built("-DN=2") == (16, True)
    header.touch()
    assert sectors_and_built("-DN=2") == (16, False)
    clang.write_text(clang.read_text().replace('"$@"', '"$@" -UN -DN=4'))
    assert sectors_and_built("-DN=2") == (32, True)


@pytest.mark.parametrize("vendor", VENDORS)
def test_sources_work_as_people_save_them(kernhone, tmp_path, vendor):
    folder = tmp_path / "my work's #1 $dir"
    folder.mkdir()
    source = folder / {"cuda": "café test.cu", "hip": "café test.hip"}[vendor]
    source.write_text(spelt_for(vendor, SOURCE), encoding="utf-8-sig", newline="\r\n")
    (folder / "the stride.h").write_text("#define STRIDE 32\n", "utf-8-sig", newline="\r\n")
    site = only_site(kernhone.json("memory", "--device", "emulator", source))
    assert (site["file"], site["line"], site["transactions"]) == (str(source), 5, 32)


def test_a_source_that_does_not_compile(kernhone, tmp_path):
    (tmp_path / "a.cu").write_text(SOURCE)
    said = kernhone("memory", "--device", "emulator", "a.cu", status=125).stderr
    assert said.count("'the stride.h' file not found") == 1
    assert "kernhone: a.cu does not compile. Mend it, or give what it needs with -I" in said
