"""A seeded, quick part of bench/speed_check.py: whatever a model answers, the code is right."""

import sys

import pytest

from harness import PREFIX, ROOT
from learn.phases.support import output


@pytest.mark.parametrize("target", [[], ["--aarch64"]], ids=["x86_64", "aarch64"])
@pytest.mark.parametrize(("programs", "count"), [("loops", 50), ("csmith", 2)])
def test_programs_give_plain_clangs_output(programs, count, target):
    options = (f"--count={count}", "--first-seed=5000010", f"--prefix={PREFIX}", *target)
    lines = output(sys.executable, ROOT / "bench/speed_check.py", programs, *options).splitlines()
    counts = {line[8:]: int(line[:6]) for line in lines}
    assert counts["checked"] == count
    assert counts["hostile: objects that differ"] > 0
    assert not [name for name in counts if "failed" in name]
