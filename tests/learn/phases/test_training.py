"""The environment, `kernhone train phases` and `kernhone train evaluate`."""

import json
import math
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT, Kernhone, check_schema
from kernhone.bridge import Peer
from kernhone.train.corpus import Unit, find_units
from learn.phases.support import (
    ACTIONS,
    LEDGER,
    TRAINING_PYTHON,
    UNOPTIMISED,
    footprint,
    in_order,
    output,
    run,
)

TRAIN = ("train", "phases", "--steps=40", "--jobs=2", "--checkpoint-steps=8", "--goal=size")
SOURCE = """
#include "settings.h"
int f(int *a, int n) { int s = 0; while (n--) s += a[n] > LIMIT ? a[n] : NAME[n & 1]; return s; }
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A build's folder, with a compilation database as Windows editors save it."""
    folder = tmp_path_factory.mktemp("my project")
    (folder / "include").mkdir()
    (folder / "include/settings.h").write_text("#define LIMIT 3\n")
    (folder / "a.c").write_text(SOURCE)
    (folder / "broken.c").write_text("}")
    command = """ccache gcc -Iinclude '-DNAME="a b"' -O2 -Werror -MD -MF a.d -o a.o -c a.c"""
    entries = [
        {"directory": str(folder), "file": "a.c", "command": command},
        {"directory": ".", "file": "broken.c", "arguments": ["cc", "-c", "./broken.c"]},
        {"directory": ".", "file": "start.S", "arguments": ["cc", "-c", "start.S"]},
    ]
    text = json.dumps(entries, indent=1).replace("\n", "\r\n")
    (folder / "compile_commands.json").write_bytes(b"\xef\xbb\xbf" + text.encode())
    return folder


@pytest.fixture(scope="module")
def trained(project, cache_home, tmp_path_factory):
    kernhone = Kernhone(cache_home, tmp_path_factory.mktemp("trained"))
    done = kernhone(
        *TRAIN, "--output=m.onnx", project, environment={"TMPDIR": str(kernhone.folder)}
    )
    return kernhone.folder / "m.onnx", done.stderr


def test_a_database_gives_the_flags_that_matter(project):
    assert find_units([project]) == [
        Unit(project / "a.c", project, ("-Iinclude", '-DNAME="a b"')),
        Unit(project / "broken.c", project, ()),
    ]


def test_training_gives_a_model_that_the_compiler_can_use(kernhone, trained, project):
    model, said = trained
    assert re.findall(r"^step (\d+) of 40", said, re.M) == ["8", "16", "24", "32", "40"]
    assert "passing over" in said
    assert "broken.c:1:1: error" in said
    # PyTorch makes one empty folder of its own, for all runs.
    left = {path.name for path in model.parent.iterdir() if "torchinductor" not in path.name}
    assert left == {"m.onnx", "m.onnx.checkpoint"}
    assert not list(project.glob("a.[do]"))
    assert len(kernhone.json("opt", LEDGER, "--model", model, "--budget=2")["candidates"]) == 2


def test_a_cluster_that_loses_a_node_gives_the_same_model(kernhone, trained, project):
    script = Path(__file__).with_name("two_nodes.py")
    # A head node looks for the clouds' metadata services, so it gets a network of its own.
    apart = ("unshare", "--net", *(("--map-root-user",) if os.geteuid() else ()))
    if run(*apart, "true").returncode:
        pytest.skip("needs a network namespace")
    command = (*apart, TRAINING_PYTHON, script, PROGRAM, *TRAIN, "--output=m.onnx", project)
    environment = kernhone.environment | {"HOME": str(kernhone.folder)}
    said = output(*command, folder=kernhone.folder, env=environment, timeout=900)
    assert re.findall(r"^step (\d+) of 40", said, re.M) == ["8", "16", "24", "32", "40"]
    # Each node had one of the two workers, and its episode was half played.
    assert said.count("a worker was lost") == 1
    assert (kernhone.folder / "m.onnx").read_bytes() == trained[0].read_bytes()


def test_an_interrupted_run_goes_on_from_where_it_was(kernhone, project):
    command = [
        PROGRAM,
        *TRAIN,
        "--steps=100000",
        "--output=m.onnx",
        project / "compile_commands.json",
    ]
    with subprocess.Popen(command, cwd=kernhone.folder, stderr=subprocess.PIPE, text=True) as first:
        next(line for line in first.stderr if line.startswith("step"))
        first.send_signal(signal.SIGINT)
        reached = int(re.findall(r"^step (\d+)", first.stderr.read(), re.M)[-1])
    assert first.returncode == 128 + signal.SIGINT
    before = (kernhone.folder / "m.onnx").read_bytes()
    again = (*TRAIN, f"--steps={reached + 16}", "--jobs=1", "--output=m.onnx", project)
    assert "Add --resume" in kernhone(*again, status=125).stderr
    said = kernhone(*again, "--resume").stderr
    assert re.findall(r"^step (\d+)", said, re.M) == [str(reached + 8), str(reached + 16)]
    assert (kernhone.folder / "m.onnx").read_bytes() != before


def test_the_environment_keeps_gymnasiums_rules_and_pays_in_bytes(kernhone):
    folder = kernhone.folder
    (folder / "a.c").write_text(
        SOURCE.replace('#include "settings.h"', '#define LIMIT 3\n#define NAME "ab"')
    )
    output("clang-22", *UNOPTIMISED, "-fno-asynchronous-unwind-tables", LEDGER, folder=folder)
    script = f"""
from gymnasium.utils.env_checker import check_env
from kernhone.train.phases import PhasesEnvironment
with PhasesEnvironment(["a.c"]) as environment:
    check_env(environment, skip_render_check=True)
with PhasesEnvironment(["ledger.bc"]) as environment:
    environment.reset()
    print(environment.step({ACTIONS.index("opening-x86")})[1])
"""
    paths = {"PYTHONPATH": str(ROOT / "python"), "KERNHONE_PROGRAM": str(PROGRAM)}
    reward = float(
        output(TRAINING_PYTHON, "-c", script, folder=folder, env=kernhone.environment | paths)
    )
    with Peer(f"pipe:{folder}/policy").serve(in_order("opening-x86")):
        for budget in (0, 1):
            flags = (f"--model=pipe:{folder}/policy", f"--budget={budget}", "-o", f"{budget}.o")
            kernhone("opt", "ledger.bc", *flags)
    was, now = (footprint(folder / name)[0] for name in ("0.o", "1.o"))
    assert reward == pytest.approx(100 * math.log((was + 1) / (now + 1)), abs=1e-4)


def test_evaluate_reports_what_opt_finds(kernhone, project):
    arguments = ("train", "evaluate", "--budget=4", "--seed=3", LEDGER, project)
    document = json.loads(kernhone(*arguments, "--format=json").stdout)
    check_schema(document)
    assert (document["files"], document["files_left_out"]) == (2, 1)
    flags = {LEDGER: (), project / "a.c": (f"-I{project}/include", '-DNAME="a b"')}
    searches = (("--budget=1",), ("--budget=4",), ("--budget=4", "--model=random:3"))
    for row, search in zip(document["rows"], searches, strict=True):
        found = [kernhone.json("opt", file, *more, *search) for file, more in flags.items()]
        ratio = math.prod(each["best"]["bytes"] / each["plain"]["bytes"] for each in found) ** 0.5
        assert row["smaller_percent"] == pytest.approx(100 * (1 - ratio))
    policy = document["rows"][1]
    assert re.search(rf"policy +4 +{policy['smaller_percent']:.2f}%", kernhone(*arguments).stdout)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("phases", "a.json"), 2, "--output MODEL.onnx"),
        (("phases", "--output=m.onnx"), 2, "name a corpus"),
        (("phases", "--output=m.onnx", "--steps=0", "a.json"), 2, "--steps"),
        (("phases", "--output=absent/m.onnx", "a.json"), None, "absent"),
        (("phases", "--output=m.onnx", "a.json"), 125, "a.json: an entry has no 'directory'"),
        (("evaluate", "b.json"), 125, "b.json is not a compilation database"),
        (("evaluate", "."), 125, "the corpus has no C, C++ or IR"),
        (("evaluate", "--model=absent.onnx", LEDGER), 125, "cannot read the model"),
    ],
)
def test_bad_input_is_named(kernhone, arguments, status, message):
    (kernhone.folder / "a.json").write_text('[{"file": "a.c"}]')
    (kernhone.folder / "b.json").write_text("[")
    done = kernhone("train", *arguments, status=status)
    assert done.returncode != 0
    assert message in done.stderr
