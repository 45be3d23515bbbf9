"""The ways of distributing loops that the benchmarks compare, as flags for clang."""

import contextlib
import json
import random
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "python"))

from kernhone.bridge import Peer  # noqa: E402
from kernhone.train import loops_generator as generator  # noqa: E402

__all__ = ["generator"]

PLUGIN = ROOT / "build/lib/kernhone/libkernhone-plugin.so"
APPLY, LEAVE = 32, 33

Model = Callable[[dict[str, Any]], Any]


def fully(features: dict[str, Any]) -> Any:
    """Each node gets a loop of its own, and the plan is always applied."""
    return [action % 2 if action < APPLY else LEAVE - action for action in range(LEAVE + 1)]


def greedily(features: dict[str, Any]) -> Any:
    return features["outlook"]


def at_random() -> Model:
    draw = random.Random(1)
    return lambda _: [draw.random() for _ in range(LEAVE + 1)]


def with_veto(model: Model) -> Model:
    """Its plan is applied only if the estimate favours it, as the shipped model's is."""
    return lambda features: (greedily if features["allowed"][APPLY] else model)(features)


#: A maker of a model to serve, or a runner's string.
MODELS: dict[str, Callable[[], Model] | str] = {
    "fully": lambda: fully,
    "random": "random:1",
    "fully, vetoed": lambda: with_veto(fully),
    "random, vetoed": lambda: with_veto(at_random()),
    "greedy": lambda: greedily,
}
RIVALS = ("plain", "plain again", "loop-distribute", *MODELS, "policy")


def plugin_flags(runner: str | None, decisions: Path, *more: str) -> list[str]:
    options = ["-kernhone-policies=loops", f"-kernhone-decisions={decisions}", *more]
    options += [f"-kernhone-model=loops={runner}"] if runner else []
    flags = [f"-fpass-plugin={PLUGIN}", f"-fplugin={PLUGIN}"]
    return flags + [word for option in options for word in ("-mllvm", option)]


@contextlib.contextmanager
def flags_of(rival: str, decisions: Path, policy: str | None = None) -> Iterator[list[str]]:
    """The flags work for as long as the context lasts. `policy` replaces the shipped model."""
    decisions.write_text("")
    model = MODELS.get(rival, policy)
    if rival.startswith("plain"):
        yield []
    elif rival == "loop-distribute":
        yield ["-mllvm", "-enable-loop-distribute"]
    elif callable(model):
        runner, answer = f"pipe:{decisions.parent}/model", model()
        with Peer(runner).serve(lambda features: np.array(answer(features), np.float32)):
            yield plugin_flags(runner, decisions)
    else:
        yield plugin_flags(model, decisions)


def changes(decisions: Path) -> list[dict[str, Any]]:
    return [each for each in map(json.loads, decisions.read_text().splitlines()) if each["changed"]]


def print_table(speedups: dict[str, Sequence[float]], changed: dict[str, int]) -> None:
    print(f"{'':18}{'changed':>8}{'speed-up':>10}{'least':>8}{'most':>8}{'< 0.95':>8}{'> 1.05':>8}")
    for rival, ratios in speedups.items():
        print(
            f"{rival:18}{changed[rival]:8}{statistics.geometric_mean(ratios):10.4f}"
            f"{min(ratios):8.3f}{max(ratios):8.2f}{sum(ratio < 0.95 for ratio in ratios):8}"
            f"{sum(ratio > 1.05 for ratio in ratios):8}"
        )
