import os

import pytest

import programs
from harness import PROGRAM, ROOT
from wheels import new_environment, pip


@pytest.fixture(scope="session")
def compat_bin(tmp_path_factory):
    """The commands that pip makes of compat/."""
    environment = new_environment(tmp_path_factory.mktemp("compat"))
    pip(environment, "install", ROOT / "compat")
    return environment / "bin"


@pytest.fixture
def old(compat_bin, workshop, monkeypatch):
    """Runs one of those commands in the workshop."""
    monkeypatch.setenv("PATH", f"{compat_bin}:{PROGRAM.parent}", prepend=os.pathsep)
    return lambda *command, **options: programs.run(".", *command, **options)
