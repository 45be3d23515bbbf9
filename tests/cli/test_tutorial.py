"""docs/tutorial.md, typed into one shell."""

import re

import programs
from harness import PREFIX, ROOT


def test_each_step_prints_what_the_tutorial_shows(kernhone):
    blocks = re.findall(
        r"^```(\w+)\n(.*?)^```$", (ROOT / "docs/tutorial.md").read_text(), re.M | re.S
    )
    (kernhone.folder / "examples").symlink_to(ROOT / "examples")
    (kernhone.folder / "build").symlink_to(PREFIX)
    # A quotation must come from the commands between it and the one before.
    script = "".join(text if kind == "sh" else "echo ---cut---\n" for kind, text in blocks)
    said = programs.run(kernhone.folder, "bash", "-ec", script, **kernhone.environment).stdout
    quotations = [text for kind, text in blocks if kind == "text"]
    for quotation, printed in zip(quotations, said.split("---cut---\n")[:-1], strict=True):
        assert quotation in printed
    plain, searched = map(int, re.findall(r"^ *(\d+)\t.*\(TOTALS\)", said, re.M))
    assert "status 1" in said and searched < plain
