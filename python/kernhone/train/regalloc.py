"""The search for an allocation of registers, as a game. It needs no PyTorch."""

import os
from collections.abc import Iterable
from pathlib import Path

from . import programs
from .corpus import find_units, load_modules
from .environment import CompilerEnvironment, Game
from .regalloc_corpus import spilling_functions

LEVEL = "-O2"
#: A try takes three decisions, or four with a split, so this is about the default budget.
LENGTH = 72


def _command(function: Path, runner: str, _: str) -> list[str]:
    return [
        *(str(programs.llvm("llc")), f"-load-pass-plugin={programs.plugin()}", str(function)),
        *("-relocation-model=pic", "-o", os.devnull, "-kernhone-policies=regalloc"),
        *(f"-kernhone-budget={LENGTH}", f"-kernhone-model=regalloc={runner}"),
    ]


GAME = Game(_command, ("speed",), LENGTH)


class RegallocEnvironment(CompilerEnvironment):
    """An episode is the search on one function that spills. Rewards are gains, in percent."""

    def __init__(self, corpus: Iterable[Path | str]) -> None:
        super().__init__(GAME, spilling_functions(load_modules(find_units(corpus), LEVEL)))
