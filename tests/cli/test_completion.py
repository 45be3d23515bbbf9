"""Completion in each shell, and the manual page. Both are held equal to the help."""

import os
import re
import select
import subprocess

import pytest

import programs
from harness import PREFIX, PROGRAM

SHELL_PATH = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}


def following(kernhone, *words):
    kind, *rows = kernhone("completion", "--next", "--", *words).stdout.splitlines()
    return kind, [row.partition("\t")[0] for row in rows]


def commands(kernhone):
    listed = re.findall(r"^  ([a-z]+)  ", kernhone("--help").stdout, re.MULTILINE)
    subjects = re.findall(r"^  ([a-z]+)  ", kernhone("help", "train").stdout, re.MULTILINE)
    return [(name,) for name in listed if name != "train"] + [("train", name) for name in subjects]


def options_in_help(kernhone, command):
    words = ("help", "cc") if command == ("cc",) else (*command, "--help")
    return re.findall(r"^  (-[-\w]+)", kernhone(*words).stdout, re.MULTILINE)


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        (["me"], ("words", ["memory", "metrics"])),
        (["help", "hea"], ("words", ["heatmap"])),
        (["train", "vo"], ("words", ["vocabulary"])),
        (["train", "vocabulary", "--di"], ("words", ["--dimension"])),
        (["memory", ""], ("files", [])),
        (["memory", "--output", ""], ("files", [])),
        (["memory", "--top", ""], ("words", [])),
        (["memory", "--kernel", "--", "--pr"], ("words", ["--probes"])),
        (["memory", "--", "app", "--"], ("files", [])),
        (["memory", "--arch", "gfx120"], ("words", ["gfx1201"])),
        (["memory", "--device=e"], ("words", ["--device=emulator"])),
        (["metrics", "--metrics", "a,memory.l2_h"], ("words", ["a,memory.l2_hit_rate"])),
        (["metrics", "--profile", "q"], ("words", ["quick"])),
        (["skills", ""], ("words", ["install", "list"])),
        (["cc", "-"], ("files", [])),
        (["nonsense", ""], ("words", [])),
    ],
)
def test_what_follows(kernhone, words, wanted):
    assert following(kernhone, *words) == wanted


def test_recent_runs_are_offered(kernhone):
    run_id = kernhone.json("trace", "--", "true", status=125)["run_id"]
    assert following(kernhone, "report", run_id) == ("files", [run_id])


def test_options_and_their_choices_are_the_commands_own(kernhone):
    (kernhone.folder / "a.c").touch()
    operands = {"embed": ["a.c"], "opt": ["a.c"], "import": ["a.c"], "skills": ["list"]}
    operands |= {"build": ["a.c"], "evaluate": ["a.c"], "phases": ["a.c", "--output=m.onnx"]}
    checked = 0
    for command in commands(kernhone):
        options = options_in_help(kernhone, command)
        assert set(following(kernhone, *command, "-")[1]) - {"--help"} == set(options)
        for option in options:
            choices = following(kernhone, *command, option, "")[1]
            if not choices or choices[0].startswith("-") or option == "--launches":
                continue
            words = (*command, f"{option}=?", *operands.get(command[-1], ()))
            refusal = kernhone(*words, status=None).stderr
            if match := re.search(f"{option} takes (.*) here", refusal):
                accepted = set(re.split(", | or ", match[1]))
                # What `import` can write depends on its files.
                is_open = (command, option) == (("import",), "--format")
                assert set(choices) <= accepted if is_open else set(choices) == accepted, words
                checked += 1
    assert checked >= 35


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("kernhone mem", ["memory"]),
        ("kernhone memory --device=e", ["emulator"]),
        ("kernhone memory --format j", ["json"]),
        ("kernhone memory my", ["my kernel.cu"]),
    ],
)
def test_bash(kernhone, line, wanted):
    (kernhone.folder / "my kernel.cu").touch()
    script = """source <(kernhone completion bash)
        COMP_LINE=$0 COMP_POINT=${#0} _kernhone kernhone "${0##*[ =]}"
        printf '%s\\n' "${COMPREPLY[@]}" """
    done = programs.run(kernhone.folder, "bash", "-c", script, line, **SHELL_PATH)
    assert done.stdout.splitlines() == wanted


def test_fish(kernhone):
    (kernhone.folder / "my kernel.cu").touch()
    script = "kernhone completion fish | source; for line in $argv; complete -C $line; end"
    lines = (
        "kernhone doc",
        "kernhone memory --device=e",
        "kernhone memory my",
        "kernhone skills m",
    )
    done = programs.run(
        kernhone.folder, "fish", "-Nc", script, *lines, HOME=str(kernhone.folder), **SHELL_PATH
    )
    rows = [row.partition("\t") for row in done.stdout.splitlines()]
    assert [row[0] for row in rows] == ["doctor", "--device=emulator", "my kernel.cu"]
    assert rows[0][2].startswith("Say what works")


def test_zsh_finds_the_script_in_its_path(kernhone):
    """Its completion runs only in a line editor, so this types at one, and has it echo the line."""
    (kernhone.folder / "my kernel.cu").touch()
    (kernhone.folder / ".zshrc").write_text(
        f"fpath=('{PREFIX}/share/zsh/site-functions' $fpath); autoload compinit; compinit -uD\n"
    )
    ours, theirs = os.openpty()
    environment = {**SHELL_PATH, "ZDOTDIR": str(kernhone.folder), "TERM": "dumb"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(
        ["setsid", "--ctty", "--wait", "zsh", "-di"],
        cwd=kernhone.folder,
        env=environment,
        **streams,
    ) as shell:
        os.write(ours, b"bindkey -e\nkernhone mem\t--dev\te\tmy\t\x01print -l >typed -- \nexit\n")
        while shell.poll() is None:
            if select.select([ours], [], [], 0.05)[0]:
                os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    typed = (kernhone.folder / "typed").read_text().splitlines()
    assert typed == ["kernhone", "memory", "--device", "emulator", "my kernel.cu"]


def test_the_manual_page_has_every_command_and_option(kernhone):
    page = PREFIX / "share/man/man1/kernhone.1"
    assert page.read_text() == kernhone("man").stdout
    shown = programs.run(".", "groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n", page)
    assert shown.stderr == ""
    sections = dict(re.findall(r"^   (\w[\w ]*)\n((?:    .*\n|\n)*)", shown.stdout, re.MULTILINE))
    for command in commands(kernhone):
        words = set(re.findall(r"-[-\w]+", sections[" ".join(command)]))
        assert set(options_in_help(kernhone, command)) <= words, command
