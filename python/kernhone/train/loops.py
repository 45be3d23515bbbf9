"""The walk of each loop's dependence graph, as a game. It needs no PyTorch."""

from collections.abc import Iterable
from pathlib import Path

from . import programs
from .corpus import find_units, load_modules
from .environment import CompilerEnvironment, Game

LEVEL = "-O3"
NODES = 16
#: Action 2n places node n in the current loop, and 2n + 1 in a new one. These two end a walk.
APPLY, LEAVE = 2 * NODES, 2 * NODES + 1
MOST_STEPS = 2000


def _command(module: Path, runner: str, _: str) -> list[str]:
    return [
        *(str(programs.llvm("opt")), f"-load-pass-plugin={programs.plugin()}", str(module)),
        # All of -O3 that comes before the vectoriser.
        *("-passes=thinlto-pre-link<O3>,function(kernhone-loops)", "-disable-output"),
        f"-kernhone-model=loops={runner}",
    ]


GAME = Game(_command, ("speed",), MOST_STEPS)


class LoopsEnvironment(CompilerEnvironment):
    """An episode walks the loops of one module in turn. Its return is the sum of their gains."""

    def __init__(self, corpus: Iterable[Path | str]) -> None:
        super().__init__(GAME, load_modules(find_units(corpus), LEVEL))
