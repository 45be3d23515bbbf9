"""The compiler's end of a bridge: the C API, through ctypes."""

import ctypes
import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import installation
from ..errors import KernhoneError
from .values import DTYPES, TEXT, Array, BridgeError, typed

LIBRARY = "libkernhone-bridge.so"
ERROR_SIZE = 2048


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(installation.library(LIBRARY)))
    except KernhoneError as fault:
        raise BridgeError(f"{LIBRARY} is missing: {fault}") from None
    pointer, text, size, number = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int
    prototypes: dict[str, list[Any]] = {
        "open": [pointer, text, pointer],
        "close": [None, pointer],
        "put_tensor": [None, pointer, text, number, pointer, size, pointer],
        "advise": [ctypes.c_bool, pointer, text, number, pointer, size, pointer, pointer],
        "choose": [ctypes.c_bool, pointer, text, size, pointer, pointer, pointer, pointer],
    }
    for name, (result, *arguments) in prototypes.items():
        function = getattr(loaded, f"kernhone_bridge__{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


class Bridge:
    """Asks any runner, as a compiler would. It belongs to one thread at a time."""

    _handle: int | None = None

    def __init__(self, runner: str) -> None:
        self._error = ctypes.create_string_buffer(ERROR_SIZE)
        self._library = library()
        self._handle = self._library.kernhone_bridge__open(os.fsencode(runner), self._error)
        self._check(self._handle is not None)

    def advise(
        self,
        features: Mapping[str, ArrayLike],
        count: int,
        dtype: DTypeLike = np.float32,
        *,
        agent: str | None = None,
        at_most: bool = False,
    ) -> Array:
        """Gives a vector of `count` values, or with `at_most` of up to that many."""
        advice = np.empty(count, dtype)
        if advice.dtype not in DTYPES:
            raise BridgeError(f"advice is one of {', '.join(map(str, DTYPES))}")
        return self._advise(features, agent, DTYPES.index(advice.dtype), advice, at_most)

    def advise_text(
        self, features: Mapping[str, ArrayLike], at_most: int = 65536, *, agent: str | None = None
    ) -> str:
        advice = self._advise(features, agent, TEXT, np.empty(at_most, np.uint8), True)
        return advice.tobytes().decode(errors="replace")

    def choose(
        self,
        features: Mapping[str, ArrayLike],
        actions: int | ArrayLike,
        *,
        agent: str | None = None,
    ) -> int:
        """Gives an allowed action. `actions` is their number, or whether each is allowed."""
        if isinstance(actions, int | np.integer):
            actions = np.ones(int(actions), bool)
        allowed, action = np.ascontiguousarray(actions, bool), ctypes.c_size_t()
        rest = (allowed.size, allowed.ctypes.data, ctypes.byref(action), None)
        self._ask(self._library.kernhone_bridge__choose, features, agent, rest)
        return action.value

    def close(self) -> None:
        handle, self._handle = self._handle, None
        if handle:
            self._library.kernhone_bridge__close(handle)

    def __enter__(self) -> "Bridge":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _advise(
        self,
        features: Mapping[str, ArrayLike],
        agent: str | None,
        kind: int,
        advice: Array,
        at_most: bool,
    ) -> Array:
        count = ctypes.c_size_t(advice.size)
        rest = (kind, advice.ctypes.data, advice.size, ctypes.byref(count) if at_most else None)
        self._ask(self._library.kernhone_bridge__advise, features, agent, rest)
        return advice[: count.value]

    def _ask(
        self, function: Any, features: Mapping[str, ArrayLike], agent: str | None, rest: Any
    ) -> None:
        if not self._handle:
            raise BridgeError("the bridge is closed")
        # All are converted before any is put, so that a fault leaves none behind.
        tensors = [(name.encode(), *typed(value)) for name, value in features.items()]
        agent_name = None if agent is None else agent.encode()
        for name, kind, array in tensors:
            values = np.require(array, requirements=["C", "A"])
            self._library.kernhone_bridge__put_tensor(
                self._handle, name, kind, values.ctypes.data, array.ndim, array.ctypes.shape
            )
        self._check(function(self._handle, agent_name, *rest, self._error))

    def _check(self, succeeded: bool) -> None:
        if not succeeded:
            raise BridgeError(self._error.value.decode(errors="replace"))
