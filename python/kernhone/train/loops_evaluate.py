"""Judges a model that distributes loops by the compiler's estimate, beside three fixed rules."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .corpus import Module, Unit, load_modules
from .evaluate import Settings
from .loops_walk import LEVEL, Rule, fully, greedily, opt_command, runner_of
from .programs import TrainingError


def _speedups(module: Module, model: Rule | str | None) -> list[tuple[bool, float]] | str:
    """Whether each loop that was walked is changed, and its speed-up; or opt's complaint."""
    with tempfile.TemporaryDirectory(prefix="kernhone-") as name:
        file, decisions = Path(name, "module"), Path(name, "decisions")
        file.write_bytes(module.ir)
        decisions.touch()
        with runner_of(model, Path(name)) as runner:
            command = [*opt_command(file, runner), f"-kernhone-decisions={decisions}"]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            return done.stderr.replace(str(file), module.name).strip().partition("\n")[0]
        return [
            (each["changed"], each["plain_cost"] / each["chosen_cost"])
            for each in map(json.loads, decisions.read_text().splitlines())
            if each["plain_cost"]
        ]


def evaluate(units: Sequence[Unit], settings: Settings) -> dict[str, Any]:
    """Files that fail are named on stderr, and left out."""
    models: dict[str, Rule | str | None] = {
        "policy": settings.model,
        "greedy": greedily,
        "fully": fully,
        "random": f"random:{settings.seed}",
    }

    def judge(module: Module) -> dict[str, list[tuple[bool, float]]] | None:
        results = {}
        for name, model in models.items():
            if isinstance(result := _speedups(module, model), str):
                print(f"kernhone: passing over {module.name}: {result}", file=sys.stderr)
                return None
            results[name] = result
            if not result:
                return {each: [] for each in models}
        return results

    with ThreadPoolExecutor(settings.jobs) as pool:
        files = [
            each for each in pool.map(judge, load_modules(units, LEVEL, settings.jobs)) if each
        ]
    loops = {name: [loop for file in files for loop in file[name]] for name in models}
    if not loops["policy"]:
        raise TrainingError("no loop of the corpus could be put to the model")
    return {
        "schema": 1,
        "command": "train-evaluate-loops",
        "model": settings.model,
        "files": len(files),
        "files_left_out": len(units) - len(files),
        "loops": len(loops["policy"]),
        "rows": [
            {
                "chooser": name,
                "changed": sum(is_changed for is_changed, _ in each),
                "estimated_speedup": statistics.geometric_mean(ratio for _, ratio in each),
                "slower": sum(ratio < 1 for _, ratio in each),
            }
            for name, each in loops.items()
        ],
    }


def as_text(document: dict[str, Any]) -> str:
    lines = [
        f"Estimated against -O3, on {document['loops']} loop(s) that give a choice, in "
        f"{document['files']} file(s) ({document['files_left_out']} left out)\n",
        f"{'Chooser':10}{'Changed':>9}{'Speed-up':>10}{'Slower':>8}",
    ]
    lines += [
        f"{row['chooser']:10}{row['changed']:9}{row['estimated_speedup']:10.3f}{row['slower']:8}"
        for row in document["rows"]
    ]
    return "\n".join(lines)
