"""Imports the user's files, so that both sides start from the same random numbers."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import Refusal

Function = Callable[..., Any]

SEEDERS: dict[str, Callable[[Any, int], None]] = {
    "numpy": lambda numpy, seed: numpy.random.seed(seed),
    "torch": lambda torch, seed: torch.manual_seed(seed),
}


def seed_everything(seed: int) -> None:
    random.seed(seed)
    for name in SEEDERS.keys() & sys.modules.keys():
        SEEDERS[name](sys.modules[name], seed)


class SeedingFinder:
    """Seeds a library as soon as it is imported, since the next line may make weights."""

    @staticmethod
    def find_spec(name: str, *rest: Any) -> importlib.machinery.ModuleSpec | None:
        others: list[Any] = [finder for finder in sys.meta_path if finder is not SeedingFinder]
        specs = (finder.find_spec(name, *rest) for finder in others if name in SEEDERS)
        if not (spec := next(filter(None, specs), None)):
            return None
        execute = spec.loader.exec_module

        def execute_and_seed(module: Any) -> None:
            execute(module)
            if module.__name__ == name:
                SEEDERS[name](module, 0)

        spec.loader.exec_module = execute_and_seed
        return spec  # type: ignore[no-any-return]


def _file_of(module: Any) -> str | None:
    return getattr(module, "__dict__", {}).get("__file__")  # getattr may wake a lazy module


def _forget_namesakes(folder: Path, earlier: Path) -> None:
    """Two versions of a project have modules of the same names, and each must get its own."""
    for name, module in sys.modules.copy().items():
        top = name.partition(".")[0]
        places = [_file_of(module), *getattr(module, "__dict__", {}).get("__path__", [])]
        was_earlier = any(
            place and (Path(place).is_relative_to(earlier / top) or Path(place).parent == earlier)
            for place in places
        )
        if was_earlier and importlib.machinery.PathFinder.find_spec(top, [str(folder)]):
            del sys.modules[name]


def _load(name: str, earlier: Path | None) -> tuple[Function, Path]:
    file, _, attribute = name.rpartition(":")
    path = Path(file).resolve()
    if earlier and earlier != path.parent:
        _forget_namesakes(path.parent, earlier)
    seed_everything(0)
    module = next((m for m in sys.modules.copy().values() if _file_of(m) == str(path)), None)
    if module is None:
        # Triton and pickle find a function again through its module's name.
        own_name = path.stem if path.stem not in sys.modules else f"{path.stem}_{len(sys.modules)}"
        spec = importlib.util.spec_from_file_location(own_name, path)
        assert spec and spec.loader
        sys.path.insert(0, str(path.parent))
        module = sys.modules[own_name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    function = getattr(module, attribute, None)
    if not callable(function):
        raise Refusal(f"{file} has no function {attribute}")
    return function, path.parent


def load(function_name: str, inputs_name: str) -> tuple[Function, Function]:
    sys.meta_path.insert(0, SeedingFinder)
    make_inputs, folder = _load(inputs_name, None)
    return _load(function_name, folder)[0], make_inputs
