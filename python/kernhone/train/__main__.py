"""The Python side of `kernhone train`, which has checked the command line and sends it as JSON."""

import importlib
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

from ..errors import KernhoneError
from . import evaluate, evaluate_decisions
from .corpus import find_units, load_modules
from .programs import TrainingError

FAILED = 125


def run_evaluate(corpus: list[str], options: dict[str, Any]) -> int:
    as_json = options.pop("format", "text") == "json"
    policy = options.pop("policy", "phases")
    units, settings = find_units(corpus), evaluate.Settings(**options)
    if policy == "phases":
        document, as_text = evaluate.evaluate(units, settings), evaluate.as_text
    else:
        document = evaluate_decisions.evaluate(policy, units, settings)
        as_text = evaluate_decisions.as_text
    print(json.dumps(document, indent=2) if as_json else as_text(document))
    return 0


def run_training(name: str, corpus: list[str], options: dict[str, Any]) -> int:
    units = find_units(corpus)
    try:
        from . import trainer

        policy = importlib.import_module(f".{name}_subject", __package__)
    except ModuleNotFoundError as fault:
        raise TrainingError(
            f"training needs {fault.name}. Run `scripts/setup train` in Kernhone's sources, or "
            "`pip install stable-baselines3 onnx`"
        ) from fault
    subject = policy.subject([options.pop("goal")]) if "goal" in options else policy.subject()
    settings = trainer.Settings(Path(options.pop("output")), **options)
    trainer.check_checkpoint(settings)
    cores = len(os.sched_getaffinity(0))
    modules = load_modules(units, subject.level, cores)
    if subject.prepare:
        modules = subject.prepare(modules, cores)
    if number := trainer.train(subject, modules, settings):
        print("kernhone: stopped, and saved. Add --resume to go on", file=sys.stderr)
        return 128 + number
    return 0


def main(name: str, options: str, *corpus: str) -> int:
    try:
        if name == "evaluate":
            return run_evaluate(list(corpus), json.loads(options))
        return run_training(name, list(corpus), json.loads(options))
    except (KernhoneError, OSError) as fault:
        print(f"kernhone: {fault}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
