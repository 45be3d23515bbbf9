"""One set of arguments, and the changes that trials make to it."""

from __future__ import annotations

import contextlib
import copy
import inspect
import math
import random
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from .loading import Function, seed_everything
from .values import Value, is_array, is_module, is_tensor, parts, value_of

# As in src/validate/staging.c, which varies a kernel's inputs.
LEAST_VARIED_BYTES, WEIGHED_INPUTS, EDGE_SCALARS, ONE_FLIPPED_IN = 256, 64, 4, 8
PATTERN_LENGTH = 4099  # a prime, so that it follows no row
SCALED, SIGNED = 1, 2


def is_floating(leaf: Any) -> bool:
    return bool(
        leaf.is_floating_point() if is_tensor(leaf) else is_array(leaf) and leaf.dtype.kind == "f"
    )


def _factors(leaf: Any, pattern: list[float]) -> Any:
    count = math.prod(leaf.shape)
    if is_array(leaf):
        return sys.modules["numpy"].resize(sys.modules["numpy"].array(pattern, leaf.dtype), count)
    return leaf.new_tensor(pattern).repeat(count // len(pattern) + 1)[:count]


def _widened(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_widened, value))
    if type(value) is dict:
        return {key: _widened(item) for key, item in value.items()}
    if is_module(value):
        return copy.deepcopy(value).float()
    if not is_floating(value) or value.itemsize != 2:
        return value
    if is_array(value):
        return value.astype("f4")
    return value.detach().float().requires_grad_(value.requires_grad)


class Inputs:
    def __init__(self, make: Function, seed: int) -> None:
        seed_everything(seed)
        made = make(seed=seed) if "seed" in inspect.signature(make).parameters else make()
        self.seed = seed
        self.arguments: tuple[Any, ...] = ()
        self.keywords: dict[str, Any] = {}
        if isinstance(made, Mapping):
            self.keywords = dict(made)
        else:
            self.arguments = tuple(made) if isinstance(made, list | tuple) else (made,)
        sizes = {leaf.itemsize for _, leaf in self.parts() if is_floating(leaf)}
        self.in_double = sizes == {8}

    def parts(self) -> Iterator[tuple[str, Any]]:
        yield from parts("input", self.arguments)
        yield from parts("input", self.keywords)

    def values(self) -> list[Value]:
        return [value_of(name, leaf, self.in_double) for name, leaf in self.parts()]

    def _edit(self, edit: Callable[[str, Any], None]) -> None:
        for name, leaf in self.parts():
            if is_floating(leaf):
                # One that cannot be written, as a broadcast cannot, stays as it is on both sides.
                with contextlib.suppress(RuntimeError, ValueError):
                    edit(name, leaf.detach() if is_tensor(leaf) else leaf)

    def poison(self, names: Collection[str]) -> None:
        def fill(name: str, leaf: Any) -> None:
            if name in names:
                leaf[...] = math.nan

        self._edit(fill)

    def vary(self, variation: int, depth: float, outputs: Collection[str]) -> None:
        """Each value is divided by 1, 2, 4 or 8. In a long sum, those at the ends weigh more.

        With signs, a few are negated, and an input of zeros gets values unless it is an output too.
        """
        chance = random.Random(self.seed)
        inner = int(math.log2(depth / WEIGHED_INPUTS)) if depth >= 4 * WEIGHED_INPUTS else 0
        flips = ONE_FLIPPED_IN if variation == SIGNED else 0

        def scale(name: str, leaf: Any) -> None:
            if math.prod(leaf.shape) * leaf.itemsize < LEAST_VARIED_BYTES:
                return
            is_half = str(leaf.dtype).removeprefix("torch.") == "float16"  # which has little range
            halvings = min(inner, 3) if is_half else inner
            pattern = [
                (-1 if flips and not chance.randrange(flips) else 1)
                * 0.5 ** (halvings + chance.randrange(4))
                for _ in range(PATTERN_LENGTH)
            ]
            factors = _factors(leaf, pattern)
            if inner:
                factors[:EDGE_SCALARS] = factors[-EDGE_SCALARS:] = 1
            if flips and name not in outputs and not leaf.any():
                leaf += 1
            leaf *= factors.reshape(leaf.shape)

        self._edit(scale)

    def widen(self) -> None:
        """Turns the 16-bit types into float."""
        self.arguments, self.keywords = _widened(self.arguments), _widened(self.keywords)
