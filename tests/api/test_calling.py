"""Commands, keywords and errors."""

import inspect
import random
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import kernhone
import programs
from harness import PROGRAM, ROOT
from kernhone.api import options
from kernhone.bridge import BridgeError
from workshop import sleeper, wait_for_their_end, wait_until

pytestmark = pytest.mark.usefixtures("workshop")

# What serves a terminal or an agent, and has nothing to give a script.
WITHOUT_FUNCTION = {"mcp", "skills", "completion", "man"}
FUNCTIONS = {"import": ["import_run"], "metrics": ["metrics", "list_metrics"]}
FUNCTIONS |= {"report": ["report", "compare"]}
# Options that a result's methods and fields, or another function, stand for.
WITHOUT_KEYWORD = {"--format", "--output", "--fail-on-findings", "--list", "--compare", "--help"}
RENAMED = {"handlers": ["--handler", "--handler-argument"], "candidates": ["--candidate"]}


def offered(*words):
    answer = programs.run(".", PROGRAM, "completion", "--next", "--", *words).stdout
    return {line.partition("\t")[0] for line in answer.splitlines()[1:]}


def keywords_of(function):
    """Those that must be given by name, and those that may."""
    named, others = set(), set()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            shared = getattr(options, re.fullmatch(r"Unpack\[(\w+)\]", parameter.annotation)[1])
            named |= shared.__annotations__.keys() - options.Checked.__annotations__.keys()
        else:
            (named if parameter.kind is parameter.KEYWORD_ONLY else others).add(name)
    return named - {"check", "arguments"}, others


def spelt(keywords):
    return {
        option for name in keywords for option in RENAMED.get(name) or options.flags({name: True})
    }


def test_every_command_has_a_function_and_every_option_a_keyword():
    commands = offered("") - WITHOUT_FUNCTION - {"help", "train"}
    for command in sorted(commands | {f"train {subject}" for subject in offered("train", "")}):
        accepted, covered = offered(*command.split(), "-"), set()
        for name in FUNCTIONS.get(command, [command.replace(" ", "_")]):
            named, others = keywords_of(getattr(kernhone, name))
            assert spelt(named) <= accepted, name
            covered |= spelt(named | others)
        assert accepted - WITHOUT_KEYWORD <= covered, command


def test_a_string_and_a_list_give_the_program_the_same_arguments():
    generator = random.Random(1)
    for _ in range(300):
        pieces = ["a", " ", "'", '"', "\\", "$x", "|", ">", "é", "\n", "-", "*", "#"]
        words = ["".join(generator.choices(pieces, k=generator.randrange(4))) for _ in range(3)]
        assert options.target(shlex.join(["./p", *words])) == ["--", "./p", *words]
    odd = ["$(touch expanded)", "a b", "*", "", ";"]
    command = ["sh", "-c", './app; printf "[%s]" "$@"', "-", *odd]
    assert kernhone.trace(command).stdout == "64\n" + "".join(f"[{word}]" for word in odd)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("a.cu b.cpp -- 1 c.cu", ["a.cu", "b.cpp", "--", "1", "c.cu"]),
        (["a.hip", 1024, 0.5], ["a.hip", "--", "1024", "0.5"]),
        ("python train.py a.cu", ["--", "python", "train.py", "a.cu"]),
        (Path("./app"), ["--", "./app"]),
        ([Path("app"), Path("in")], ["--", "./app", "in"]),
        ("-odd.cu", ["./-odd.cu", "--"]),
        ("../work shop/kernel.cu", ["../work shop/kernel.cu", "--"]),
    ],
)
def test_sources_are_told_from_programs(command, words):
    assert options.target(command) == words


@pytest.mark.parametrize(
    ("command", "keywords", "kind", "status", "message"),
    [
        ("", {}, kernhone.UsageError, None, "the command is empty"),
        ("./app 'x", {}, kernhone.UsageError, None, "No closing quotation"),
        ("./app > log", {}, kernhone.UsageError, None, "no shell runs the command"),
        (["./app", "\0"], {}, kernhone.UsageError, None, "zero byte"),
        ("./app", {"cwd": "absent"}, kernhone.UsageError, None, "absent"),
        ("./app", {"output": "a.html"}, kernhone.UsageError, None, "no keyword output"),
        ("./app", {"kernal": "x"}, kernhone.UsageError, 2, "Did you mean --kernel"),
        ("./app", {"kernel": "("}, kernhone.UsageError, 2, "--kernel"),
        ("./absent", {}, kernhone.ProgramNotFoundError, 127, "cannot run ./absent"),
        ("kernel.cu", {"defines": "PAD=oops"}, kernhone.FailedError, 125, "oops"),
        ("true", {}, kernhone.FailedError, 125, "kernel"),
        ("sleep 60", {"timeout": 0.05}, kernhone.TimedOutError, 124, "timeout of 0.05 s"),
        ("./app 1 2", {}, kernhone.ProgramError, 2, "the program exited with 2"),
    ],
)
def test_errors(command, keywords, kind, status, message):
    with pytest.raises(kernhone.KernhoneError, match=re.escape(message)) as raised:
        kernhone.memory(command, **keywords)
    assert (type(raised.value), raised.value.status) == (kind, status)


def test_a_failed_program_still_gives_its_result():
    with pytest.raises(kernhone.ProgramError) as raised:
        kernhone.memory("./app 1 3")
    unchecked = kernhone.memory("./app 1 3", check=False)
    assert (unchecked.program_exit, unchecked.findings) == (3, raised.value.result.findings)
    assert issubclass(BridgeError, kernhone.KernhoneError)


def test_a_missing_program_is_named(monkeypatch):
    monkeypatch.setenv("KERNHONE_PREFIX", "/absent")
    with pytest.raises(kernhone.ProgramNotFoundError, match="KERNHONE_PREFIX names /absent"):
        kernhone.devices()


def test_ctrl_c_ends_the_program_and_its_children(tmp_path):
    command, ids = sleeper(tmp_path)
    script = [sys.executable, "-c", "import kernhone, sys; kernhone.trace(sys.argv[1:])"]
    with subprocess.Popen([*script, *command], stderr=subprocess.PIPE, text=True) as caller:
        wait_until(ids.exists)
        caller.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in caller.communicate(timeout=60)[1]
    wait_for_their_end(ids)


def test_a_type_checker_sees_mistakes(tmp_path):
    (tmp_path / "use.py").write_text(
        "import kernhone\n"
        "result = kernhone.memory('a.cu', filter_x='0:4', defines={'N': 1})\n"
        "count: int = result.kernels[0].sites[0].transactions\n"
        "kernhone.memory('a.cu', device='cpu')\n"
        "kernhone.trace('a.cu', filter_x=1)\n"
        "print(kernhone.trace('a.cu').kernels[0].duration_us.avg + 1)\n"
    )
    check = (sys.executable, "-m", "mypy", "--strict", f"--cache-dir={ROOT}/.mypy_cache/api")
    output = programs.run(tmp_path, *check, "use.py", status=1).stdout
    assert re.findall(r"^use.py:(\d+): error", output, re.MULTILINE) == ["4", "5", "6"]
