"""The search for an allocation of registers, as a game. It needs no PyTorch."""

from collections.abc import Iterable
from pathlib import Path

from .corpus import find_units, load_modules
from .environment import CompilerEnvironment, Game
from .regalloc_corpus import LEVEL, llc_command, spilling_functions

#: A try takes three decisions, or four with a split, so this is about 14 tries.
LENGTH = 48


def _command(function: Path, runner: str, _: str) -> list[str]:
    return [*llc_command(function, runner), f"-kernhone-budget={LENGTH}"]


GAME = Game(_command, ("speed",), LENGTH)


class RegallocEnvironment(CompilerEnvironment):
    """An episode is the search on one function that spills. Rewards are gains, in percent."""

    def __init__(self, corpus: Iterable[Path | str]) -> None:
        super().__init__(GAME, spilling_functions(load_modules(find_units(corpus), LEVEL)))
