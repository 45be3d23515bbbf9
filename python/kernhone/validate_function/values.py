"""Takes arguments and results apart, into the arrays and numbers that are compared."""

from __future__ import annotations

import dataclasses
import inspect
import struct
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

from . import Refusal

PIECE_BYTES = 64 << 20
MOST_DEPTH = 32
FOREIGN_ARRAYS = ("cupy", "jax", "jaxlib")


@dataclasses.dataclass
class Value:
    """A leaf of the inputs or of the result. What has no bytes is compared by its form."""

    name: str
    form: str
    type: str = ""
    data: Any = None  # its bytes, as a flat tensor or array
    numbers: Any = None  # the same memory in its own type, unless it is a lone number

    def pieces(self) -> Iterator[Any]:
        for start in range(0, self.size, PIECE_BYTES):
            piece = self.data[start : start + PIECE_BYTES]
            yield piece.cpu().numpy() if hasattr(piece, "cpu") else piece

    @property
    def size(self) -> int:
        return 0 if self.data is None else len(self.data)

    def equals(self, other: Value | None) -> bool:
        if not other or (self.form, self.size) != (other.form, other.size):
            return False
        same = self.data == other.data
        return same if isinstance(same, bool) else bool(same.all())


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_array(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))


def is_module(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def _field(value: Any, name: str) -> Any:
    found = inspect.getattr_static(value, name)
    return found.__get__(value) if isinstance(found, types.MemberDescriptorType) else found


def _members(value: Any, is_result: bool) -> dict[Any, Any] | None:
    """No method of a result is called, since it could do its work then, after the timing."""
    if isinstance(value, dict):
        return dict(dict.items(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: _field(value, field.name) for field in dataclasses.fields(value)}
    if is_module(value):
        return dict(value.state_dict(keep_vars=True))
    if is_result or is_tensor(value) or is_array(value):
        return None
    if isinstance(value, Mapping):
        return dict(value)
    if callable(value) or isinstance(value, types.ModuleType):
        return None
    return {
        name: item for name, item in getattr(value, "__dict__", {}).items() if name[0] != "_"
    } or None


def parts(name: str, value: Any, holders: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """The leaves themselves, each with its name."""
    if id(value) in holders:
        return
    if len(holders) > MOST_DEPTH:
        raise Refusal(f"{name} is nested more than {MOST_DEPTH} deep")
    holders += (id(value),)
    if isinstance(value, list | tuple):
        items = list.__iter__(value) if isinstance(value, list) else tuple.__iter__(value)
        for index, item in enumerate(items):
            yield from parts(f"{name}[{index}]", item, holders)
    elif (members := _members(value, name.startswith("result"))) is not None:
        for key in sorted(members, key=str):
            yield from parts(f"{name}.{key}", members[key], holders)
    else:
        yield name, value
        if is_tensor(value) and value.is_leaf and value.grad is not None:
            yield f"{name}.grad", value.grad


def _tensor_value(name: str, tensor: Any) -> Value:
    torch = sys.modules["torch"]
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        raise Refusal(f"{name} is a {type(tensor).__name__}, and not a plain tensor")
    kind = str(tensor.dtype).removeprefix("torch.")
    dense = tensor.detach().to_dense().resolve_conj().resolve_neg()
    flat = torch.empty(dense.numel(), dtype=dense.dtype, device=dense.device)
    flat.copy_(dense.reshape(-1))
    form = f"{kind}{list(tensor.shape)} on {tensor.device.type}"
    return Value(name, form, kind, flat.view(torch.uint8), flat)


def _array_value(name: str, value: Any, is_foreign: bool) -> Value:
    numpy = sys.modules["numpy"]
    if is_array(value) and type(value) not in (numpy.ndarray, numpy.memmap):
        raise Refusal(f"{name} is a {type(value).__name__}, and not a plain array")
    array = numpy.asarray(value.get() if is_foreign and hasattr(value, "get") else value)
    if array.dtype.hasobject:
        raise Refusal(f"{name} is an array of objects")
    flat = array.astype(array.dtype.newbyteorder("<"), order="C").reshape(-1)
    kind = array.dtype.name
    return Value(name, f"{kind}{list(array.shape)}", kind, flat.view("u1"), flat)


def value_of(name: str, leaf: Any, in_double: bool) -> Value:
    """It holds a copy, so nothing that runs later can change it.

    A Python float most often comes from a tensor of floats. So it gets their tolerance, unless the
    work is `in_double`.
    """
    is_foreign = type(leaf).__module__.partition(".")[0] in FOREIGN_ARRAYS
    if is_tensor(leaf):
        return _tensor_value(name, leaf)
    if isinstance(leaf, float):
        number = float.__float__(leaf)
        if in_double or 0 < abs(number) < 1e-30 or abs(number) > 1e38:
            return Value(name, "float", "float64", struct.pack("<d", number))
        return Value(name, "float", "float32", struct.pack("<f", number))
    if isinstance(leaf, int) and -(2**63) <= leaf < 2**63:
        return Value(name, "int", "int64", struct.pack("<q", leaf))
    if (
        is_array(leaf)
        or isinstance(leaf, getattr(sys.modules.get("numpy"), "generic", ()))
        or (is_foreign and hasattr(leaf, "__dlpack__"))
    ):
        return _array_value(name, leaf, is_foreign)
    if leaf is None or type(leaf) in (str, bytes, int, complex):
        return Value(name, repr(leaf))
    if name.startswith("result"):
        raise Refusal(f"{name} is a {type(leaf).__name__}, which cannot be compared")
    return Value(name, type(leaf).__name__)
