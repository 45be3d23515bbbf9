"""What crosses the bridge, and what each transport provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import KernhoneError

Array = NDArray[Any]
#: Arrays by name, or `str` for text. If an agent is asked, its name is under "agent".
Features = dict[str, Any]
Model = Callable[[Features], ArrayLike]

#: In the order of `enum kernhone_type`, which text follows.
DTYPES: list[np.dtype[Any]] = [np.dtype(code) for code in ("f4", "f8", "i4", "i8", "u1", "?")]
TEXT = len(DTYPES)


class BridgeError(KernhoneError):
    """The message names the cause and, where there is one, the cure."""


def typed(value: ArrayLike) -> tuple[int, Array]:
    """Gives a value's `enum kernhone_type`, and the value as an array of that type."""
    if isinstance(value, str):
        return TEXT, np.frombuffer(value.encode(), np.uint8)
    array = np.asarray(value)
    if array.dtype not in DTYPES:
        if array.dtype.kind not in "fiu":
            raise BridgeError(f"only numbers and text cross the bridge, not {array.dtype}")
        array = exactly(array, DTYPES[1] if array.dtype.kind == "f" else DTYPES[3])
    return DTYPES.index(array.dtype), array


def exactly(array: Array, dtype: np.dtype[Any]) -> Array:
    """Converts as the C side does: reals may lose precision, and nothing else may change."""
    if array.dtype == dtype:
        return array
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
    kept = np.isinf(converted) == np.isinf(array) if dtype.kind == "f" else converted == array
    if not np.all(kept):
        raise BridgeError(f"{dtype} cannot hold {array[~kept].flat[0]}")
    return converted


class Conversation(ABC):
    """One compiler's questions. `features` is the open one, or None once it has no more."""

    features: Features | None = None

    @abstractmethod
    def answer(self, advice: ArrayLike) -> Features | None:
        """Answers the open question, then waits for the next and gives it."""

    @abstractmethod
    def close(self) -> None:
        """Hangs up. A compiler that still waits for advice gets an error."""

    def __enter__(self) -> "Conversation":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Transport(ABC):
    @abstractmethod
    def accept(self, timeout: float | None, ends: list[int]) -> Conversation | None:
        """Waits for a first question. None as soon as one of the descriptors `ends` is readable.

        The timeout holds for each later question too.
        """

    def interrupt(self) -> None:  # noqa: B027
        """Wakes the threads whose waiting `ends` cannot stop."""

    @abstractmethod
    def close(self) -> None: ...
