"""The folders of src/ depend on each other one way, in the order of the architecture's table."""

import re

from harness import ROOT


def test_each_folder_uses_only_those_above_it():
    order = re.findall(r"^\| `src/(\w+)/`", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert sorted(order) == sorted(path.name for path in (ROOT / "src").iterdir())
    backward = [
        f"{path.relative_to(ROOT)} uses {used}"
        for at, folder in enumerate(order)
        for path in (ROOT / "src" / folder).rglob("*")
        if path.suffix in (".c", ".h", ".cpp", ".hpp", ".cu", ".cuh")
        for used in re.findall(r'#include "(\w+)/', path.read_text())
        if used in order[at + 1 :]
    ]
    assert backward == []
