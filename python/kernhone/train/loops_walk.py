"""The actions of a walk, the command that asks for them, and fixed rules that answer."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ..bridge import Peer
from ..bridge.values import Array, Features
from . import programs

LEVEL = "-O3"
NODES = 16
#: Action 2n places node n in the current loop, and 2n + 1 in a new one. These two end a walk.
APPLY, LEAVE = 2 * NODES, 2 * NODES + 1

Rule = Callable[[Features], Array]


def opt_command(module: Path, runner: str | None) -> list[str]:
    """With no runner, it asks the shipped model."""
    return [
        *(str(programs.llvm("opt")), f"-load-pass-plugin={programs.plugin()}", str(module)),
        # All of -O3 that comes before the vectoriser.
        *("-passes=thinlto-pre-link<O3>,function(kernhone-loops)", "-disable-output"),
        *([f"-kernhone-model=loops={runner}"] if runner else []),
    ]


def fully(_: Features) -> Array:
    """Each node gets a loop of its own, and the plan is always applied."""
    return np.array([action % 2 for action in range(APPLY)] + [1, 0], np.float32)


def greedily(features: Features) -> Array:
    """Takes the action with the best outlook."""
    return np.array(features["outlook"], np.float32)


@contextlib.contextmanager
def runner_of(model: Rule | str | None, folder: Path) -> Iterator[str | None]:
    """Serves a rule for as long as the context lasts. Anything else is a runner already."""
    if not callable(model):
        yield model
        return
    runner = f"pipe:{str(folder).replace(',', ',,')}/rule"
    with Peer(runner).serve(model):
        yield runner
