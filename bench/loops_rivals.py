"""The ways of distributing loops that the benchmarks compare, and how they are timed."""

import contextlib
import ctypes
import json
import random
import statistics
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "python"))

from kernhone.train import loops_generator as generator  # noqa: E402
from kernhone.train.loops_walk import APPLY, LEAVE, Rule, fully, greedily, runner_of  # noqa: E402

__all__ = ["generator"]

PLUGIN = ROOT / "build/lib/kernhone/libkernhone-plugin.so"

#: For -Dgettimeofday=cpu_clock.
CLOCK = """
#include <sys/time.h>
#include <time.h>
int cpu_clock(struct timeval *now, void *zone) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    *now = (struct timeval){time.tv_sec, time.tv_nsec / 1000};
    return 0;
}
"""

Rounds = list[dict[str, float]]  # of seconds, by rival


def at_random() -> Rule:
    draw = random.Random(1)
    return lambda _: np.array([draw.random() for _ in range(LEAVE + 1)], np.float32)


def with_veto(model: Rule) -> Rule:
    """Its plan is applied only if the estimate favours it, as the shipped model's is."""
    return lambda features: (greedily if features["allowed"][APPLY] else model)(features)


#: A maker of a model to serve, or a runner's string.
MODELS: dict[str, Callable[[], Rule] | str] = {
    "fully": lambda: fully,
    "random": "random:1",
    "fully, vetoed": lambda: with_veto(fully),
    "random, vetoed": lambda: with_veto(at_random()),
    "greedy": lambda: greedily,
}
RIVALS = ("plain", "plain again", "loop-distribute", *MODELS, "policy")
HEADLINE = ("plain again", "loop-distribute", "fully", "random", "policy")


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
    else:
        with runner_of(model() if callable(model) else model, decisions.parent) as runner:
            yield plugin_flags(runner, decisions)


def changes(decisions: Path) -> list[dict[str, Any]]:
    return [each for each in map(json.loads, decisions.read_text().splitlines()) if each["changed"]]


def build_library(folder: Path, name: str, source: str, *flags: str) -> ctypes.CDLL:
    """The one named harness is built first. The others use its arrays and their own functions."""
    output = folder / f"{name}.so"
    command = ["clang-22", "-O3", "-w", "-shared", "-fPIC", "-fno-semantic-interposition", *flags]
    # So a function that is not changed lies alike in its cache lines.
    command += ["-falign-functions=64", "-Wl,-Bsymbolic-functions"]
    subprocess.run([*command, "-xc", "-", "-o", output], input=source, text=True, check=True)
    return ctypes.CDLL(str(output), ctypes.RTLD_GLOBAL if name == "harness" else ctypes.RTLD_LOCAL)


def in_turns(seconds: Callable[[str], float], rivals: Sequence[str], rounds: int) -> Rounds:
    draw = random.Random(1)
    return [
        {each: seconds(each) for each in draw.sample(rivals, len(rivals))} for _ in range(rounds)
    ]


def speedups_of(times: Mapping[str, Rounds]) -> dict[str, dict[str, float]]:
    """For each rival, and each loop."""
    return {
        rival: {
            loop: statistics.median(each["plain"] / each[rival] for each in rounds)
            for loop, rounds in times.items()
        }
        for rival in RIVALS[1:]
        if rival in next(iter(times.values()))[0]
    }


def print_table(
    speedups: dict[str, dict[str, float]], changed: Mapping[str, Collection[str]], details: bool
) -> None:
    """The details are the loops that the policy changed, or that are 2% slower with it."""
    print(f"{'':18}{'changed':>8}{'speed-up':>10}{'least':>8}{'most':>8}{'< 0.95':>8}{'> 1.05':>8}")
    for rival, by_loop in speedups.items():
        ratios = by_loop.values()
        print(
            f"{rival:18}{len(changed[rival]):8}{statistics.geometric_mean(ratios):10.4f}"
            f"{min(ratios):8.3f}{max(ratios):8.2f}{sum(ratio < 0.95 for ratio in ratios):8}"
            f"{sum(ratio > 1.05 for ratio in ratios):8}"
        )
    if not details or "policy" not in speedups:
        return
    print(f"\n{'':14}" + "".join(f"{rival:>16}" for rival in speedups))
    for loop, ratio in speedups["policy"].items():
        is_changed = loop in changed["policy"]
        if is_changed or ratio < 0.98:
            cells = "".join(f"{each[loop]:16.3f}" for each in speedups.values())
            print(f"{loop:14}{cells}{'' if is_changed else '  (not changed)'}")
