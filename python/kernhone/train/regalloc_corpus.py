"""The functions of a corpus that spill, and the command that allocates their registers."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import programs
from .corpus import Module, Unit, pass_over
from .programs import TrainingError

LEVEL = "-O2"
#: A file so named is taken as it is: one optimised function that spills.
READY = ".spills.bc"


def llc_command(function: Path, runner: str | None) -> list[str]:
    """With no runner, it asks the shipped model."""
    return [
        *(str(programs.llvm("llc")), f"-load-pass-plugin={programs.plugin()}", str(function)),
        *("-relocation-model=pic", "-o", os.devnull, "-kernhone-policies=regalloc"),
        *([f"-kernhone-model=regalloc={runner}"] if runner else []),
    ]


def _run(tool: str, *words: str, ir: bytes) -> bytes:
    command = [str(programs.llvm(tool)), *words]
    return subprocess.run(command, input=ir, capture_output=True, check=True).stdout


def _spilling_symbols(optimised: bytes) -> list[str]:
    """By LLVM's own remarks."""
    with tempfile.NamedTemporaryFile("r", prefix="kernhone-", errors="replace") as remarks:
        options = (f"-pass-remarks-output={remarks.name}", "-pass-remarks-filter=regalloc")
        _run("llc", "-relocation-model=pic", "-stop-after=virtregrewriter", *options, ir=optimised)
        pattern = r"^Name: +SpillReloadCopies\n(?:.*\n){0,2}?Function: +([\w.$]+)\nArgs:\n +- Num"
        return re.findall(pattern + "(?:Spills|Folded|Reloads)", remarks.read(), re.M)


def split_optimised(module: Module) -> list[Module]:
    """A module for each function that spills."""
    return [
        Module(f"{module.name}.{symbol}", _run("llvm-extract", f"--func={symbol}", ir=module.ir))
        for symbol in _spilling_symbols(module.ir)
    ]


def _split(module: Module) -> list[Module]:
    if module.name.endswith(READY):
        return [module]
    try:
        return split_optimised(Module(module.name, _run("opt", LEVEL, ir=module.ir)))
    except subprocess.CalledProcessError as fault:
        pass_over(Unit(Path(module.name), Path()), fault.stderr.decode(errors="replace"))
        return []


def spilling_functions(modules: Sequence[Module], jobs: int = 1) -> list[Module]:
    with ThreadPoolExecutor(jobs) as pool:
        functions = [function for parts in pool.map(_split, modules) for function in parts]
    if not functions:
        raise TrainingError("no function in the corpus spills at -O2, so there is nothing to learn")
    return functions
