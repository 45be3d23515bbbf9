"""The walk of each loop's dependence graph, as a game. It needs no PyTorch."""

from collections.abc import Iterable
from pathlib import Path

from .corpus import find_units, load_modules
from .environment import CompilerEnvironment, Game
from .loops_walk import LEVEL, opt_command

MOST_STEPS = 2000


GAME = Game(lambda module, runner, _: opt_command(module, runner), ("speed",), MOST_STEPS)


class LoopsEnvironment(CompilerEnvironment):
    """An episode walks the loops of one module in turn. Its return is the sum of their gains."""

    def __init__(self, corpus: Iterable[Path | str]) -> None:
        super().__init__(GAME, load_modules(find_units(corpus), LEVEL))
