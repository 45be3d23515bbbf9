"""The reader of cubins' line tables, against nvdisasm."""

import re

import pytest

from harness import PREFIX, ROOT, nvidia_tool
from programs import run

SOURCES = [ROOT / "tests/kernels/zoo.cu", ROOT / "tests/collect/nvidia/instructions.cu"]


def lines_by_nvdisasm(folder, cubin):
    """For each instruction, the innermost line that is the user's own, if it has one."""
    function, chain, fresh = None, [], True
    for row in run(folder, nvidia_tool("nvdisasm"), "-c", "-gi", cubin).stdout.splitlines():
        if match := re.match(r"\s*\.section\s+\.text\.([^,]+)", row):
            function, chain = match[1], []
        elif "//## File" in row:
            chain = ([] if fresh else chain) + re.findall(r'"([^"]+)", line (\d+)', row)
            fresh = False
        elif match := re.match(r"\s*/\*([0-9a-f]{4,})\*/", row):
            fresh = True
            own = [place for place in chain if place[0].startswith(str(ROOT / "tests"))]
            if own:
                yield f"{function} {match[1]}", ":".join(own[0])


@pytest.mark.parametrize(
    ("source", "flags"),
    [(0, "-arch=sm_75"), (0, "-arch=sm_120"), (1, "-arch=sm_90"), (1, "-arch=sm_90 -rdc=true")],
)
def test_every_instruction_gets_nvdisasms_line(tmp_path, source, flags):
    build = ["-cubin", "-lineinfo", *flags.split(), SOURCES[source], "-o", "code.cubin"]
    run(tmp_path, nvidia_tool("nvcc"), *build, LD_PRELOAD="")  # a sanitizer crashes it
    expected = dict(lines_by_nvdisasm(tmp_path, "code.cubin"))
    assert len(expected) > 300
    (tmp_path / "queries").write_text("\n".join(expected) + "\n")
    script = '"$0" code.cubin < queries'
    found = run(tmp_path, "sh", "-c", script, PREFIX / "tests/run/print_lines").stdout
    assert dict(zip(expected, found.splitlines(), strict=True)) == expected
