"""Judges a model of `loops` or `regalloc` by the compiler's own costs, beside its rivals."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import loops_walk, regalloc_corpus
from .corpus import Module, Unit, load_modules
from .evaluate import Settings, percent_less
from .loops_walk import Rule, runner_of
from .programs import TrainingError

#: A cost can fall to nothing, and one case must not decide the mean.
LEAST_RATIO = 0.1
Decision = dict[str, Any]


@dataclass(frozen=True)
class Chooser:
    model: Rule | str | None
    budget: int | None = None


@dataclass(frozen=True)
class Contest:
    modules: Sequence[Module]
    command: Callable[[Path, str | None], list[str]]
    choosers: dict[str, Chooser]


def _contest(policy: str, units: Sequence[Unit], settings: Settings) -> Contest:
    choosers = {
        "policy": Chooser(settings.model, settings.budget),
        "random": Chooser(f"random:{settings.seed}", settings.budget),
    }
    if policy == "loops":
        rules = {"greedy": Chooser(loops_walk.greedily), "fully": Chooser(loops_walk.fully)}
        modules = load_modules(units, loops_walk.LEVEL, settings.jobs)
        return Contest(modules, loops_walk.opt_command, choosers | rules)
    modules = load_modules(units, regalloc_corpus.LEVEL, settings.jobs)
    functions = regalloc_corpus.spilling_functions(modules, settings.jobs)
    single = {"single try": Chooser(settings.model, 1)}
    return Contest(functions, regalloc_corpus.llc_command, choosers | single)


def _decide(contest: Contest, module: Module, chooser: Chooser) -> list[Decision]:
    """Those that had a cost to lower."""
    with tempfile.TemporaryDirectory(prefix="kernhone-") as name:
        file, decisions = Path(name, "module"), Path(name, "decisions")
        file.write_bytes(module.ir)
        decisions.touch()
        with runner_of(chooser.model, Path(name)) as runner:
            command = [*contest.command(file, runner), f"-kernhone-decisions={decisions}"]
            command += [f"-kernhone-budget={chooser.budget}"] if chooser.budget else []
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise TrainingError(done.stderr.replace(name, "").strip().partition("\n")[0])
        lines = decisions.read_text(encoding="utf-8").split("\n")[:-1]
        return [each for each in map(json.loads, lines) if each["plain_cost"]]


def _row(name: str, decisions: Sequence[Decision]) -> dict[str, Any]:
    ratios = [max(each["chosen_cost"] / each["plain_cost"], LEAST_RATIO) for each in decisions]
    return {
        "chooser": name,
        "changed": sum(each["changed"] for each in decisions),
        "worse": sum(ratio > 1 for ratio in ratios),
        "cheaper_percent": percent_less(ratios),
        "median_percent": 100 * (1 - statistics.median(ratios)),
    }


def evaluate(policy: str, units: Sequence[Unit], settings: Settings) -> dict[str, Any]:
    """Modules that fail are named on stderr, and left out."""
    contest = _contest(policy, units, settings)

    def judge(module: Module) -> dict[str, list[Decision]]:
        results: dict[str, list[Decision]] = {}
        try:
            for name, chooser in contest.choosers.items():
                if not (decisions := _decide(contest, module, chooser)):
                    return {}
                results[name] = decisions
        except TrainingError as fault:
            print(f"kernhone: passing over {module.name}: {fault}", file=sys.stderr)
            return {}
        return results

    with ThreadPoolExecutor(settings.jobs) as pool:
        if not (judged := [each for each in pool.map(judge, contest.modules) if each]):
            raise TrainingError("nothing in the corpus could be put to the model")
    return {
        "schema": 1,
        "command": "train-evaluate-decisions",
        "policy": policy,
        "model": settings.model,
        "decisions": sum(len(each["policy"]) for each in judged),
        "rows": [
            _row(name, [decision for each in judged for decision in each[name]])
            for name in contest.choosers
        ],
    }


def as_text(document: dict[str, Any]) -> str:
    heading = {
        "loops": "Estimated cycles saved against -O3, in {} loop(s) that give a choice\n",
        "regalloc": "Cost saved against greedy, in {} function(s) that spill\n",
    }
    lines = [
        heading[document["policy"]].format(document["decisions"]),
        f"{'Chooser':12}{'Changed':>9}{'Worse':>7}{'Mean':>9}{'Median':>9}",
    ]
    lines += [
        f"{row['chooser']:12}{row['changed']:9}{row['worse']:7}"
        f"{row['cheaper_percent']:8.2f}%{row['median_percent']:8.2f}%"
        for row in document["rows"]
    ]
    return "\n".join(lines)
