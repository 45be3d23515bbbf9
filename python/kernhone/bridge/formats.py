"""What the frames on a pipe hold. An instance remembers what the open question wants."""

import functools
import json
import math
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .values import DTYPES, TEXT, BridgeError, Features, exactly, typed

try:
    import orjson
except ImportError:
    orjson = None  # type: ignore[assignment]

WIRE_TYPES: dict[str, np.dtype[Any]] = {
    "float": np.dtype("f4"),
    "double": np.dtype("f8"),
    **{
        f"{kind}{bits}_t": np.dtype(f"{kind}{bits}")
        for kind in ("int", "uint")
        for bits in (8, 16, 32, 64)
    },
}
#: What reading a frame of any content can raise.
MALFORMED = (
    ValueError,
    KeyError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    struct.error,
)


class JsonFormat:
    """orjson is several times faster, where it is installed, but has no infinity or NaN."""

    def read(self, frame: bytes, start: int) -> Features:
        try:
            features: Features = (orjson or json).loads(frame[start:])
        except ValueError:
            features = json.loads(frame[start:])
        for name, value in features.items():
            if type(value) is list and value and type(value[0]) is float:
                features[name] = np.empty(len(value))
                reals(len(value)).pack_into(features[name], 0, *value)
            elif type(value) is not str:
                features[name] = np.array(value)
        return features

    def write(self, advice: ArrayLike) -> bytes:
        answer = {"out": advice if type(advice) in (int, str) else typed(advice)[1].tolist()}
        # An n can only be in a null, which stands for those, or in text.
        if orjson and b"n" not in (written := orjson.dumps(answer)):
            return written
        return json.dumps(answer).encode()


@functools.lru_cache(maxsize=32)
def reals(count: int) -> struct.Struct:
    """It fills an array from a list in half the time that NumPy takes."""
    return struct.Struct(f"{count}d")


class Spec(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    size: int
    is_text: bool


def read_spec(spec: dict[str, Any]) -> Spec:
    shape = () if spec.get("scalar") else tuple(spec["shape"])
    if not all(isinstance(size, int) and size >= 0 for size in shape):
        raise ValueError(f"{shape} is not a shape")
    dtype = np.dtype("?") if spec.get("as") == "bool" else WIRE_TYPES[spec["type"]]
    size = math.prod(shape) * dtype.itemsize
    return Spec(str(spec["name"]), dtype, shape, size, spec.get("as") == "text")


@functools.lru_cache(maxsize=32)
def read_header(line: bytes) -> tuple[list[Spec], Spec | None]:
    """Most questions repeat an earlier header, and parsing it would cost more than the trip."""
    header = json.loads(line)
    advice = read_spec(header["advice"]) if "advice" in header else None
    return [read_spec(spec) for spec in header["features"]], advice


class BytesFormat:
    wanted: Spec | None = None

    def read(self, frame: bytes, start: int) -> Features:
        at = frame.index(b"\n", start) + 1
        specs, self.wanted = read_header(frame[start:at])
        features: Features = {}
        for name, dtype, shape, size, is_text in specs:
            if is_text:
                features[name] = frame[at : at + size].decode()
            else:
                features[name] = np.ndarray(shape, dtype, frame, at)
            at += size
        if frame[at:] != b"\n":
            raise ValueError("its tensors do not fill it")
        return features

    def write(self, advice: ArrayLike) -> bytes:
        wanted = self.wanted
        if wanted and type(advice) is np.ndarray and advice.dtype is wanted.dtype:
            return self.checked(advice.tobytes(), wanted)
        kind, array = typed(advice)
        if not wanted:
            # ML-Compiler-Bridge's compilers do not say; there Python's numbers take four bytes.
            if kind != TEXT and not isinstance(advice, np.ndarray | np.generic):
                array = exactly(array, DTYPES[0] if array.dtype.kind == "f" else DTYPES[2])
            return array.tobytes()
        if (kind == TEXT) != wanted.is_text and wanted.dtype != array.dtype:
            raise BridgeError("the advice is text, but the compiler takes numbers, or the reverse")
        if wanted.name == "choice" and array.size == 1 and array.dtype.kind != "f":
            # With one action, four bytes would be taken for its score.
            return exactly(array, DTYPES[3] if wanted.shape == (1,) else DTYPES[2]).tobytes()
        return self.checked(exactly(array, wanted.dtype).tobytes(), wanted)

    @staticmethod
    def checked(values: bytes, wanted: Spec) -> bytes:
        """Too few scores could pass for an action's number, since the answer has no types."""
        if wanted.name == "choice" and len(values) != wanted.size:
            raise BridgeError(
                f"the advice has {len(values) // wanted.dtype.itemsize} values, but the compiler "
                f"takes {wanted.shape[0]} scores or one integer"
            )
        return values
