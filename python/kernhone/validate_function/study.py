"""Experiments on the reference, in a process that is thrown away afterwards."""

from __future__ import annotations

import contextlib
import math
import warnings
from collections.abc import Callable
from typing import Any

from .inputs import SCALED, SIGNED, Inputs, is_floating
from .loading import Function
from .values import Value, is_tensor, parts, value_of

EPSILONS = {"float16": 2.0**-10, "bfloat16": 2.0**-7}


def values_after(inputs: Inputs, result: Any) -> list[Value]:
    results = [value_of(name, leaf, inputs.in_double) for name, leaf in parts("result", result)]
    return results + inputs.values()


def _is_finite(values: list[Value]) -> bool:
    arrays = [v.numbers for v in values if is_floating(v.numbers) and v.numbers.itemsize > 1]
    return all(bool((abs(array) < math.inf).all()) for array in arrays)


class Study:
    """`plain` is what the function left with seed 0, and `changed` names the inputs among that."""

    def __init__(self, function: Function, make: Function, plain: list[Value], changed: set[str]):
        self.function, self.make, self.plain, self.changed = function, make, plain, changed

    def _call(self, change: Callable[[Inputs], None]) -> dict[str, Value]:
        """Gives nothing if the function objects to the change."""
        with contextlib.suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            inputs = Inputs(self.make, 0)
            change(inputs)
            result = self.function(*inputs.arguments, **inputs.keywords)
            return {value.name: value for value in values_after(inputs, result)}
        return {}

    def _is_only_written(self, name: str) -> bool:
        after = self._call(lambda inputs: inputs.poison([name]))
        return all(value.equals(after.get(value.name)) for value in self.plain)

    def _bears(self, variation: int, depth: float) -> bool:
        after = self._call(lambda inputs: inputs.vary(variation, depth, self.changed))
        return bool(after) and (
            variation == SCALED or _is_finite([*after.values()]) >= _is_finite(self.plain)
        )

    def inputs(self, depth: float) -> dict[str, Any]:
        first, second = (Inputs(self.make, seed).values() for seed in (0, 1))
        arrays = [value.name for value in first if is_floating(value.numbers)]
        return {
            "ignores_seed": len(first) == len(second) and all(map(Value.equals, first, second)),
            "only_written": [n for n in arrays if n in self.changed and self._is_only_written(n)],
            "variation": next((v for v in (SIGNED, SCALED) if arrays and self._bears(v, depth)), 0),
        }

    def rounding(self) -> dict[str, float]:
        """How far each 16-bit value is, beyond its last step, from what float would give."""
        narrow = [value for value in self.plain if value.type in EPSILONS and value.size]
        wide = self._call(Inputs.widen) if narrow else {}
        found = {}
        for value in narrow:
            exact = wide.get(value.name)
            if not exact or exact.type != "float32" or exact.size != 2 * value.size:
                continue
            own = value.numbers.float() if is_tensor(value.numbers) else value.numbers.astype("f4")
            excess = abs(own - exact.numbers) - EPSILONS[value.type] * abs(own)
            if len(excess := excess[abs(excess) < math.inf]):
                found[value.name] = max(float(excess.max()), 0)
        return found
