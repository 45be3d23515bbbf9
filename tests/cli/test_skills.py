"""`kernhone skills`, and each command that a skill shows."""

import os

import pytest

from harness import PROGRAM, ROOT
from workshop import follow_skill

SKILLS = sorted(ROOT.glob("skills/*/SKILL.md"))
NAMES = [path.parent.name for path in SKILLS]


def install(kernhone, *flags, **options):
    lines = kernhone("skills", "install", *flags, **options).stdout.splitlines()
    return [line[:13].strip() for line in lines]


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("skill", SKILLS, ids=NAMES)
def test_each_command_of_a_skill_runs(skill, workshop):
    follow_skill(skill, PATH=f"{PROGRAM.parent}:{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("flags", "folder"),
    [
        ((), ".agents/skills"),
        (("--target=claude",), ".claude/skills"),
        (("--target=codex",), ".codex/skills"),
        (("--target=cursor", "--global"), "home/.cursor/skills"),
        (("--target=github",), ".github/skills"),
        (("--target=github", "--global"), "home/.copilot/skills"),
    ],
)
def test_where_they_go(kernhone, flags, folder):
    home = {"environment": {"HOME": str(kernhone.folder / "home")}}
    assert install(kernhone, *flags, "--dry-run", **home) == ["would install"] * len(NAMES)
    assert list(kernhone.folder.iterdir()) == []
    assert install(kernhone, *flags, **home) == ["installed"] * len(NAMES)
    assert files_in(kernhone.folder) == [f"{folder}/{name}/SKILL.md" for name in NAMES]
    installed = (kernhone.folder / folder / NAMES[0] / "SKILL.md").read_text()
    assert installed.startswith(SKILLS[0].read_text())
    assert install(kernhone, *flags, **home) == ["up to date"] * len(NAMES)


CHANGES = {
    "untouched": (lambda text: text, "updated"),
    "from Windows": (
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        "updated",
    ),
    "without its last newline": (lambda text: text[:-1], "updated"),
    "edited": (lambda text: text.replace(b"old", b"my"), "kept"),
    "added to": (lambda text: text + b"mine\n", "kept"),
    "added to after a zero": (lambda text: text + b"\0mine\n", "kept"),
    "emptied": (lambda text: b"", "kept"),
    "the user's own": (lambda text: b"old advice\n", "kept"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_new_release_replaces_only_what_the_user_left_alone(kernhone, change):
    source = kernhone.folder / "release/job/SKILL.md"
    source.parent.mkdir(parents=True)
    source.write_text("old advice\n")
    install(kernhone, "--from=release")
    installed = kernhone.folder / ".agents/skills/job/SKILL.md"
    edit, outcome = CHANGES[change]
    installed.write_bytes(before := edit(installed.read_bytes()))

    source.write_text("new advice\n")
    install(kernhone, "--from=release", "--dry-run")
    assert installed.read_bytes() == before
    assert install(kernhone, "--from=release") == [outcome]
    after = installed.read_bytes()
    assert after == before if outcome == "kept" else after.startswith(b"new advice\n")


def test_a_file_of_the_first_version_is_recognised(kernhone):
    path = kernhone.folder / ".agents/skills" / NAMES[0] / "SKILL.md"
    path.parent.mkdir(parents=True)
    path.write_text(
        "old advice\n<!-- kernhone-skill 1 f02e9ad1a49c9c07: `kernhone skills install` updates "
        "this file until you edit it -->\n"
    )
    assert install(kernhone)[0] == "updated"


def test_a_link_is_the_users(kernhone):
    path = kernhone.folder / ".agents/skills" / NAMES[0] / "SKILL.md"
    path.parent.mkdir(parents=True)
    path.symlink_to("elsewhere")
    assert install(kernhone) == ["kept"] + ["installed"] * (len(NAMES) - 1)
    assert not path.exists()


def test_list_and_refusals(kernhone):
    assert [line.split()[0] for line in kernhone("skills", "list").stdout.splitlines()] == NAMES
    assert "skills install" in kernhone("skills", status=2).stderr
    assert "claude, codex" in kernhone("skills", "install", "--target=vim", status=2).stderr
    assert "holds no" in kernhone("skills", "install", "--from=.", status=125).stderr
    (kernhone.folder / ".agents").touch()
    assert ".agents" in kernhone("skills", "install", status=125).stderr
