"""The search for an order of passes, as a game. It needs no PyTorch, so workers start quickly."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import programs
from .corpus import find_units, load_modules
from .environment import CompilerEnvironment, Game

BUDGET = 15


def _command(module: Path, runner: str, goal: str) -> list[str]:
    return [
        *(str(programs.llvm("opt")), f"-load-pass-plugin={programs.plugin()}", str(module)),
        *("-passes=kernhone-phases", "-disable-output", f"-kernhone-output={os.devnull}"),
        # One more, since an answer's reward comes with the next question.
        *(f"-kernhone-budget={BUDGET + 1}", f"-kernhone-goal={goal}"),
        f"-kernhone-model=phases={runner}",
    ]


def game(goals: Sequence[str]) -> Game:
    return Game(_command, tuple(goals), BUDGET)


class PhasesEnvironment(CompilerEnvironment):
    """An episode is the search on one module, and its return is the gain in percent."""

    def __init__(self, corpus: Iterable[Path | str], goal: str = "size") -> None:
        super().__init__(game([goal]), load_modules(find_units(corpus)))
