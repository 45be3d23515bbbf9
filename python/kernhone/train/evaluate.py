"""Judges a model of pass orders: its first choice, its search, and random search beside it."""

import json
import math
import shlex
import statistics
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import programs
from .corpus import Unit, pass_over
from .programs import TrainingError

Report = dict[str, Any]
Measure = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    model: str | None = None
    goal: str = "size"
    budget: int | None = None
    seed: int = 1
    jobs: int = 1


def _search(unit: Unit, model: str | None, settings: Settings) -> Report | None:
    command = [str(programs.kernhone()), "opt", "--format=json", f"--goal={settings.goal}"]
    # The model's path is the user's, so clang is the one that changes its folder.
    command += [f"--cflags={shlex.join([f'-working-directory={unit.folder}', *unit.flags])}"]
    command += [f"--model={model}"] if model else []
    command += [f"--budget={settings.budget}"] if settings.budget else []
    done = subprocess.run([*command, unit.file], capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        report: Report = json.loads(done.stdout)
        return report
    pass_over(unit, done.stderr)
    return None


def whole(measure: Measure) -> int:
    return int(measure["bytes"] + measure["unwind_bytes"])


def best_within(report: Report, budget: int) -> Measure:
    """A search with a smaller budget is the beginning of one with a larger."""
    kept = [each["result"] for each in report["candidates"][:budget] if each["kept"]]
    if report["goal"] == "balanced":  # it may have borrowed bytes, and not yet repaid them
        plain = report["plain"]
        kept = [
            each for each in kept if each["bytes"] <= plain["bytes"] and whole(each) <= whole(plain)
        ]
    best: Measure = kept[-1] if kept else report["plain"]
    return best


def percent_less(ratios: Sequence[float]) -> float:
    return 100 * (1 - statistics.geometric_mean(ratios))


def summarise(name: str, reports: Sequence[Report], budget: int) -> dict[str, Any]:
    pairs = [(best_within(report, budget), report["plain"]) for report in reports]

    cycles = [
        best["estimated_cycles"] / plain["estimated_cycles"]
        for best, plain in pairs
        if best["estimated_cycles"]
    ]
    total = sum(best["bytes"] for best, _ in pairs) / sum(plain["bytes"] for _, plain in pairs)
    return {
        "search": name,
        "budget": budget,
        "smaller_percent": percent_less([best["bytes"] / plain["bytes"] for best, plain in pairs]),
        "with_unwind_percent": percent_less([whole(best) / whole(plain) for best, plain in pairs]),
        "total_percent": percent_less([total]),
        "fewer_cycles_percent": percent_less(cycles) if cycles else None,
    }


def against_random(policy: Sequence[Report], random: Sequence[Report], key: str) -> dict[str, Any]:
    leads = [
        100 * math.log(theirs["best"][key] / ours["best"][key])
        for ours, theirs in zip(policy, random, strict=True)
    ]
    return {
        "measure": key,
        "wins": sum(lead > 0 for lead in leads),
        "losses": sum(lead < 0 for lead in leads),
        "lead_points": statistics.mean(leads),
        "standard_error": statistics.stdev(leads) / len(leads) ** 0.5 if len(leads) > 1 else None,
    }


def evaluate(units: Sequence[Unit], settings: Settings) -> dict[str, Any]:
    """Files that fail are named on stderr. They, and files with no code, are left out."""

    def both(unit: Unit) -> tuple[Report, Report] | None:
        ours = _search(unit, settings.model, settings)
        if not ours or not ours["candidates"] or not ours["best"]["bytes"]:
            return None
        theirs = _search(unit, f"random:{settings.seed}", settings)
        return (ours, theirs) if theirs else None

    with ThreadPoolExecutor(settings.jobs) as pool:
        pairs = [pair for pair in pool.map(both, units) if pair]
    if not pairs:
        raise TrainingError("no file of the corpus could be optimised")
    policy, random = zip(*pairs, strict=True)
    budget = policy[0]["budget"]
    return {
        "schema": 1,
        "command": "train-evaluate",
        "model": policy[0]["model"],
        "goal": settings.goal,
        "level": policy[0]["level"],
        "files": len(pairs),
        "files_left_out": len(units) - len(pairs),
        "rows": [
            summarise("first choice", policy, 1),
            summarise("policy", policy, budget),
            summarise("random", random, budget),
        ],
        "against_random": against_random(
            policy, random, "bytes" if settings.goal == "size" else "estimated_cycles"
        ),
    }


def as_text(document: dict[str, Any]) -> str:
    columns = {
        "smaller_percent": "Per file",
        "with_unwind_percent": "With unwind",
        "total_percent": "Total",
        **({} if document["goal"] == "size" else {"fewer_cycles_percent": "Cycles"}),
    }
    lines = [
        f"Saved against -{document['level']}, on {document['files']} file(s) "
        f"({document['files_left_out']} left out), by {Path(document['model']).name}\n",
        f"{'Search':14}{'Budget':>7}" + "".join(f"{title:>13}" for title in columns.values()),
    ]
    for row in document["rows"]:
        cells = "".join(f"{row[key]:12.2f}%" for key in columns)
        lines.append(f"{row['search']:14}{row['budget']:7}{cells}")
    duel = document["against_random"]
    error = f" ± {duel['standard_error']:.2f}" if duel["standard_error"] is not None else ""
    lines.append(
        f"\nAgainst random search the policy wins on {duel['wins']} and loses on {duel['losses']}, "
        f"and leads by {duel['lead_points']:.2f}{error} points."
    )
    return "\n".join(lines)
