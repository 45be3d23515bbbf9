"""A wheel, a git URL and an editable install.

All but the compiling is real: the checkout's CMakeLists.txt installs the tree under test.
scripts/check-install does the same with compiling, and with the dependencies.
"""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

import kernhone
import programs
from agent import connect
from harness import ROOT
from wheels import STAND_IN, new_environment, pip


@pytest.fixture
def checkout(tmp_path):
    """A repository with what pip reads of the working tree."""
    folder = tmp_path / "checkout"
    for name in ("python", "compat"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    (folder / "CMakeLists.txt").write_text(STAND_IN)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "All")):
        programs.run(folder, *git, *words)
    return folder


@pytest.fixture
def environment(tmp_path):
    folder = new_environment(tmp_path / "an environment")
    # Kernhone's library looks for this dependency in the environment itself.
    packages = next(folder.glob("lib/python*/site-packages"))
    (packages / "onnxruntime").symlink_to(Path(sysconfig.get_path("platlib"), "onnxruntime"))
    return folder


@pytest.fixture
def use(environment, tmp_path):
    """Runs a command as a user of that environment, with none of the tests' variables."""
    (tmp_path / "project").mkdir()
    variables = {"PATH": f"{environment}/bin:{os.defpath}", "HOME": str(tmp_path)}

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path / "project", env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def check_it_works(use, environment):
    example = environment / "share/doc/kernhone/examples/transpose.cu"
    assert "2 of 3 kernels waste" in use("kernhone", "memory", "--device=emulator", example)
    ledger = ROOT / "tests/learn/phases/programs/ledger.c"
    sizes = []
    for compiler in (
        ["kernhone", "cc", "-fkernhone-budget=0"],
        ["kernhone-cc", "-fkernhone-budget=1"],
    ):
        use(*compiler, "-Oz", "-c", ledger)
        sizes.append(int(use("size", "ledger.o").splitlines()[1].split()[0]))
    assert sizes[1] < sizes[0]
    found = use("python", "-c", "import kernhone as k; print(k.installation.program(), end='')")
    assert found == str(environment / "bin/kernhone")


def test_a_wheel(checkout, environment, use, tmp_path):
    pip(environment, "wheel", checkout, "--wheel-dir", tmp_path)
    shutil.rmtree(checkout)
    [wheel] = tmp_path.glob(f"kernhone-{kernhone.__version__}-py3-none-linux_*.whl")
    pip(environment, "install", wheel)
    check_it_works(use, environment)
    assert "installed" in use("kernhone", "skills", "install")
    assert "complete -F" in use("kernhone", "completion", "bash")
    assert (environment / "share/man/man1/kernhone.1").exists()
    assert list(environment.glob("lib/python*/site-packages/kernhone/py.typed"))
    with connect(["env", "-i", environment / "bin/kernhone", "mcp"]) as agent:
        assert "memory.l2_hit_rate" in agent("list_metrics")["catalog"]

    pip(environment, "uninstall", "--yes", "kernhone")
    assert [path for path in environment.rglob("*kernhone*") if not path.is_dir()] == []


def test_a_git_url(checkout, environment, use):
    pip(environment, "install", f"git+{checkout.as_uri()}")
    pip(environment, "install", f"git+{checkout.as_uri()}#subdirectory=compat")
    shutil.rmtree(checkout)
    check_it_works(use, environment)
    assert "memory.l2_hit_rate" in use("metrix", "list", "metrics")
    assert "nexus-trace" in use("kernhone-compat", "skills", "--dry-run")
    assert not {"opt", "clang"} & {path.name for path in (environment / "bin").iterdir()}


def test_an_editable_install_follows_the_checkout(checkout, environment, use):
    pip(environment, "install", "--editable", checkout)
    with (checkout / "python/kernhone/__init__.py").open("a") as package:
        print("EDITED = True", file=package)
    script = "import kernhone as k; print(k.EDITED, k.doctor().version, k.installation.program())"
    wanted = f"True {kernhone.__version__} {environment}/bin/kernhone\n"
    assert use("python", "-c", script) == wanted


def test_versions_agree():
    import tomllib

    compat = tomllib.loads((ROOT / "compat/pyproject.toml").read_text())["project"]
    assert compat["version"] == kernhone.__version__
    assert compat["dependencies"] == [f"kernhone=={kernhone.__version__}"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheels = re.findall(r"^([\w-]+)==", (ROOT / "scripts/packages/cuda.pip").read_text(), re.M)
    named = " ".join(project["build-system"]["requires"] + project["project"]["dependencies"])
    assert [wheel for wheel in wheels if wheel not in named] == []
