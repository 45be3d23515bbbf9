"""The code that a policy is trained or judged on."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from typing import Any

from . import programs
from .programs import TrainingError

IR_ENDINGS = (".bc", ".ll")
SOURCE_ENDINGS = (".c", ".cc", ".cpp", ".cxx")
DATABASE = "compile_commands.json"

# What a build asks for that would write its files, or that is for Kernhone to choose.
DROPPED_WITH_VALUE = ("-o", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics")
DROPPED_PREFIXES = ("-o", "-O", "-M", "-Wp,-M", "-Werror", "-flto", "-fkernhone", "-save-temps")
DROPPED = ("-c", "-S", "--", "-gsplit-dwarf", "-fstack-usage", "--coverage", "-ftest-coverage")


@dataclass(frozen=True)
class Unit:
    """One file, and for a source, how it is compiled."""

    file: Path
    folder: Path
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Module:
    """Unoptimised IR, as text or bitcode. It needs no other file, so any machine can work on it."""

    name: str
    ir: bytes


def _own_flags(words: Sequence[str], file: Path, folder: Path) -> Iterator[str]:
    rest = dropwhile(lambda word: not word.startswith(("-", "@")), words)  # the compiler's name
    for word in rest:
        if word in DROPPED_WITH_VALUE:
            next(rest, None)
        elif word in ("-Xclang", "-mllvm"):
            yield from (word, next(rest, ""))
        elif not (
            word in DROPPED
            or word.startswith(DROPPED_PREFIXES)
            or os.path.realpath(folder / word) == os.path.realpath(file)
        ):
            yield word


def _unit_of_entry(entry: Any, home: Path) -> Unit:
    folder = home / entry["directory"]
    words = entry["arguments"] if "arguments" in entry else shlex.split(entry["command"])
    file = folder / entry["file"]
    return Unit(file, folder, tuple(_own_flags(words, file, folder)))


def _read_database(path: Path) -> list[Unit]:
    try:
        units = [_unit_of_entry(entry, path.parent) for entry in json.loads(path.read_bytes())]
    except KeyError as fault:
        raise TrainingError(f"{path}: an entry has no {fault}") from fault
    except (ValueError, TypeError, AttributeError) as fault:
        raise TrainingError(f"{path} is not a compilation database: {fault}") from fault
    return [unit for unit in units if unit.file.suffix in SOURCE_ENDINGS]


def _units_at(path: Path) -> list[Unit]:
    if not path.exists():
        raise TrainingError(f"there is no {path}")
    if (path / DATABASE).is_file():
        return _read_database(path / DATABASE)
    if path.is_dir():
        files = sorted(path.rglob("*"))
        return [Unit(file, path) for file in files if file.suffix in IR_ENDINGS + SOURCE_ENDINGS]
    if path.suffix == ".json":
        return _read_database(path)
    if path.suffix not in IR_ENDINGS + SOURCE_ENDINGS:
        raise TrainingError(f"{path} is not C, C++, IR or a {DATABASE}, by its name")
    return [Unit(path, path.parent)]


def find_units(paths: Iterable[Path | str]) -> list[Unit]:
    """Each path is a compilation database, a folder with one, a folder of files, or a file."""
    units = list(dict.fromkeys(unit for path in paths for unit in _units_at(Path(path).absolute())))
    if not units:
        raise TrainingError("the corpus has no C, C++ or IR in it")
    return units


def pass_over(unit: Unit, diagnostics: str) -> None:
    lines = diagnostics.splitlines() or ["no reason was given"]
    reason = next((line for line in lines if "error" in line), lines[0])
    print(f"kernhone: passing over {unit.file}: {reason}", file=sys.stderr)


def _compile(unit: Unit, level: str) -> Module | None:
    try:
        if unit.file.suffix in IR_ENDINGS:
            return Module(str(unit.file), unit.file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
        unoptimised = (level, "-w", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
        command = [str(programs.clang()), *unit.flags, *unoptimised, "-o", "-", str(unit.file)]
        done = subprocess.run(command, cwd=unit.folder, capture_output=True)
    except OSError as fault:
        pass_over(unit, str(fault))
        return None
    if done.returncode == 0:
        return Module(str(unit.file), done.stdout)
    pass_over(unit, done.stderr.decode(errors="replace"))
    return None


def load_modules(units: Sequence[Unit], level: str = "-Oz", jobs: int = 1) -> list[Module]:
    """Compiles the sources as for that level. Any that fails is named on stderr, and left out."""
    with ThreadPoolExecutor(jobs) as pool:
        modules = [module for module in pool.map(lambda u: _compile(u, level), units) if module]
    if not modules:
        raise TrainingError("nothing in the corpus compiles")
    return modules
