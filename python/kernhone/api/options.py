"""Keyword arguments, and the words that they become.

A keyword is the command line's option with underscores, and the program checks it. The classes here
are for editors and type checkers, and a test holds them equal to the program's own tables.
"""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

from ..errors import UsageError

File: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = File | Sequence[File]
#: A program or sources, then arguments. A string is split as by a shell, but no shell runs it.
Command: TypeAlias = File | Sequence[File | int | float]

SOURCE_ENDINGS = (".cu", ".hip", ".c", ".cc", ".cpp", ".cxx", ".C")
SHELL_OPERATORS = {"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
SPELLINGS = {"include_dirs": "-I", "defines": "-D", "object_only": "-c", "destination": "-o"}


class Process(TypedDict, total=False):
    cwd: File | None
    #: Variables to add to this process's.
    env: Mapping[str, str] | None
    #: With False, the program shares this process's stdin, stdout and stderr.
    capture_output: bool


class Checked(Process, total=False):
    #: With False, a failure that still leaves a result is not raised.
    check: bool


class Compiling(TypedDict, total=False):
    arch: str | None
    compiler: File | None
    cflags: str | Sequence[str] | None
    include_dirs: Files | None
    defines: str | Sequence[str] | Mapping[str, object] | None


class Building(Compiling, total=False):
    device: Literal["auto", "gpu", "emulator"] | None


class Selecting(TypedDict, total=False):
    kernel: str | None
    launches: int | str | None
    top: int | None
    per_launch: bool


class Running(Checked, Building, total=False):
    save: File | None
    timeout: float | None


class Recording(Running, Selecting, total=False):
    range: str | None
    start_paused: bool
    library_filter: File | None


class Counting(Recording, total=False):
    probes: bool
    filter_x: int | str | None
    filter_y: int | str | None
    filter_z: int | str | None
    scope: str | Sequence[str] | None
    scope_file: File | None


class Lifting(TypedDict, total=False):
    #: Types that cannot be found: {"out": "float"}.
    arg: str | Sequence[str] | Mapping[str, str] | None
    ignore: str | Sequence[str] | None
    kernel: str | None
    launches: int | str | None
    timeout: float | None


class Launching(Building, total=False):
    range: str | None
    start_paused: bool
    probes: bool


class Capturing(Checked, Lifting, Launching, total=False):
    save: File | None


class Judging(Checked, Lifting, Compiling, total=False):
    candidate_kernel: str | Sequence[str] | None
    scratch: str | Sequence[str] | None
    no_poison: str | Sequence[str] | None
    no_variation: bool
    atol: float | None
    rtol: float | None
    equal_nan: bool
    min_speedup: float | None
    no_timing: bool


class Validating(Judging, Launching, total=False):
    pass


class Reading(Process, Selecting, total=False):
    pass


class Optimising(Process, Compiling, total=False):
    pass


class Batch(Optimising, total=False):
    jobs: int | None


class Training(Process, total=False):
    steps: int | None
    resume: bool
    checkpoint_steps: int | None
    ray: str | None
    seed: int | None
    jobs: int | None


class BuildOptions(Process, Building, total=False):
    pass


def word(value: object) -> str:
    text = os.fsdecode(value) if isinstance(value, os.PathLike | bytes) else str(value)
    if "\0" in text:
        raise UsageError(f"an argument cannot hold a zero byte: {text!r}")
    return text


def each(values: Any) -> list[str]:
    """One value or several, as words."""
    is_one = isinstance(values, str | bytes) or not hasattr(values, "__iter__")
    return [word(value) for value in ([values] if is_one else values)]


def operands(files: Files) -> list[str]:
    """Files, spelled so that none is taken for an option."""
    return [f"./{name}" if name.startswith("-") else name for name in each(files)]


def flags(options: Mapping[str, Any]) -> list[str]:
    """None and False give nothing, True a flag, and a list the option once for each item."""
    words: list[str] = []
    for name, value in options.items():
        if value is None or value is False:
            continue
        option = SPELLINGS.get(name, "--" + name.replace("_", "-"))
        if value is True:
            words.append(option)
            continue
        if isinstance(value, Mapping):
            value = [key if item is None else f"{key}={item}" for key, item in value.items()]
        elif name == "cflags" and not isinstance(value, str):
            value = shlex.join(each(value))
        for item in each(value):
            words += [option, item]
    return words


def split(command: Command, cwd: File | None = None) -> list[str]:
    """A command as words. The name of a file that exists is one word, whatever it holds."""
    if not isinstance(command, str) or os.path.isfile(Path(cwd or "", command)):  # noqa: PTH113
        words = each(command)
        # Path("./app") is "app", which would be looked for in PATH.
        first = command[0] if isinstance(command, Sequence) and words else command
        if isinstance(first, os.PathLike) and "/" not in words[0]:
            words[0] = f"./{words[0]}"
    else:
        try:
            words = each(shlex.split(command))
        except ValueError as fault:
            raise UsageError(f"cannot split the command {command!r}: {fault}") from None
        for operator in sorted(SHELL_OPERATORS.intersection(words)):
            if not any(f"{mark}{operator}" in command for mark in "'\"\\"):
                raise UsageError(
                    f"no shell runs the command, so {operator} would be an argument. "
                    "Quote it, or give ['sh', '-c', COMMAND]"
                )
    if not words:
        raise UsageError("the command is empty")
    return words


def target(command: Command, cwd: File | None = None) -> list[str]:
    """The end of a command line: the sources that a command starts with, then -- and the rest."""
    words = split(command, cwd)
    count = 0
    while count < len(words) and words[count].endswith(SOURCE_ENDINGS):
        count += 1
    rest = words[count + (words[count : count + 1] == ["--"]) :]
    return [*operands(words[:count]), "--", *rest]
