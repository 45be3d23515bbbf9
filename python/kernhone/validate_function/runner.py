"""Runs one Python function for `kernhone validate`. Usage: runner.py FILE:FUNCTION FILE:INPUTS

It judges nothing and reads no clock: it makes inputs, calls, and shows values when Kernhone asks.
src/validate/functions.c is the other end. It is run as a script, by whatever Python the user has,
so it imports nothing of Kernhone's, and PyTorch and NumPy only if the user's code does.
"""

from __future__ import annotations

import ctypes
import dataclasses
import importlib.util
import inspect
import json
import mmap
import os
import random
import signal
import socket
import struct
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

SOCKET_DESCRIPTOR, WINDOW_DESCRIPTOR = 3, 4
READY, GO, DONE = 1, 2, 3
SET_PARENT_DEATH_SIGNAL = 1
EVICTING_BYTES = 256 << 20  # more than the last cache of any GPU
PIECE_BYTES = 64 << 20
MOST_DEPTH = 32

Function = Callable[..., Any]


class Refusal(Exception):
    """Something is wrong that needs no traceback."""


def load(name: str) -> Function:
    file, _, attribute = name.rpartition(":")
    path = Path(file).resolve()
    module = next(
        (m for m in sys.modules.copy().values() if vars(m).get("__file__") == str(path)), None
    )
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
    return function  # type: ignore[no-any-return]


class Gpu:
    """The driver's own functions, which no patch to PyTorch can reach."""

    def __init__(self, library: ctypes.CDLL, is_hip: bool) -> None:
        self.wait: Callable[[], int] = library[
            "hipDeviceSynchronize" if is_hip else "cuCtxSynchronize"
        ]
        self.fill = library["hipMemsetD8" if is_hip else "cuMemsetD8_v2"]
        self.allocate = library["hipMalloc" if is_hip else "cuMemAlloc_v2"]
        self.evicting = ctypes.c_void_p()
        device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
        library["hipGetDevice" if is_hip else "cuCtxGetDevice"](ctypes.byref(device))
        library["hipDeviceGetName" if is_hip else "cuDeviceGetName"](name, len(name), device)
        self.name = name.value.decode(errors="replace")

    @staticmethod
    def find() -> Gpu | None:
        """The one that this thread has begun to use."""
        paths = {
            line.split(None, 5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()
        }
        for path in sorted(paths):
            is_hip = Path(path).name.startswith("libamdhip64")
            if is_hip or Path(path).name.startswith("libcuda.so"):
                library = ctypes.CDLL(path)
                if library["hipDeviceSynchronize" if is_hip else "cuCtxSynchronize"]() == 0:
                    return Gpu(library, is_hip)
        return None

    def empty_caches(self) -> None:
        size = ctypes.c_size_t(EVICTING_BYTES)
        if self.evicting or self.allocate(ctypes.byref(self.evicting), size) == 0:
            self.fill(self.evicting, 0, size)
        self.wait()


@dataclasses.dataclass
class Value:
    """A leaf of the inputs or of the result. What has no bytes is compared by its form."""

    name: str
    form: str
    type: str = ""
    data: Any = None  # a flat tensor or array of bytes

    def pieces(self) -> Iterator[Any]:
        for start in range(0, self.size, PIECE_BYTES):
            piece = self.data[start : start + PIECE_BYTES]
            yield piece.cpu().numpy() if hasattr(piece, "cpu") else piece

    @property
    def size(self) -> int:
        return 0 if self.data is None else len(self.data)


def tensor_value(name: str, tensor: Any, torch: Any) -> Value:
    # A subclass could put its work off until it is read, after the timing.
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        raise Refusal(f"{name} is a {type(tensor).__name__}, and not a plain tensor")
    kind = str(tensor.dtype).removeprefix("torch.")
    dense = tensor.detach().to_dense().resolve_conj().resolve_neg()
    flat = torch.empty(dense.numel(), dtype=dense.dtype, device=dense.device).copy_(
        dense.reshape(-1)
    )
    form = f"{kind}{list(tensor.shape)} on {tensor.device.type}"
    return Value(name, form, kind, flat.view(torch.uint8))


def leaves(name: str, value: Any, depth: int = 0) -> Iterator[Value]:
    """Each holds a copy, so nothing that runs later can change it."""
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if depth > MOST_DEPTH:
        raise Refusal(f"{name} is nested more than {MOST_DEPTH} deep")
    if torch and isinstance(value, torch.Tensor):
        yield tensor_value(name, value, torch)
    elif numpy and (
        isinstance(value, numpy.ndarray | numpy.generic) or hasattr(value, "__dlpack__")
    ):
        array = numpy.asarray(value.get() if hasattr(value, "get") else value)
        if array.dtype.hasobject:
            raise Refusal(f"{name} is an array of objects")
        flat = array.astype(array.dtype.newbyteorder("<"), order="C").reshape(-1)
        yield Value(
            name, f"{array.dtype.name}{list(array.shape)}", array.dtype.name, flat.view("u1")
        )
    elif isinstance(value, float):
        # It most often comes from a tensor of floats, so it gets their tolerance.
        fits = value == 0 or (not abs(value) < 1e-30 and not abs(value) > 1e38)
        yield Value(
            name,
            "float",
            "float32" if fits else "float64",
            struct.pack("<f" if fits else "<d", value),
        )
    elif isinstance(value, int) and -(2**63) <= value < 2**63:
        yield Value(name, "int", "int64", struct.pack("<q", value))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from leaves(f"{name}[{index}]", item, depth + 1)
    elif isinstance(value, Mapping) or (
        dataclasses.is_dataclass(value) and not isinstance(value, type)
    ):
        items = (
            value
            if isinstance(value, Mapping)
            else {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
        )
        for key in sorted(items, key=str):
            yield from leaves(f"{name}.{key}", items[key], depth + 1)
    elif torch and isinstance(value, torch.nn.Module):
        yield from leaves(name, value.state_dict(), depth + 1)
    elif value is None or isinstance(value, str | bytes | int | complex):
        yield Value(name, repr(value))
    elif name.startswith("result"):
        raise Refusal(f"{name} is a {type(value).__name__}, which cannot be compared")
    else:
        yield Value(name, type(value).__name__)


def seed_everything(seed: int) -> None:
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def poison_free_memory(sizes: list[int]) -> None:
    """An allocator hands out what was last freed, so a result that is not written whole shows."""
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch and torch.cuda.is_initialized():
        [torch.full([size], 0xFF, dtype=torch.uint8, device="cuda") for size in sizes]
    elif numpy:
        [numpy.full(size, 0xFF, dtype="u1") for size in sizes]


class Runner:
    def __init__(self, function_name: str, inputs_name: str) -> None:
        self.channel = socket.socket(fileno=SOCKET_DESCRIPTOR)
        self.channel.set_inheritable(False)
        self.window = mmap.mmap(WINDOW_DESCRIPTOR, mmap.PAGESIZE)
        os.close(WINDOW_DESCRIPTOR)
        self.names = function_name, inputs_name
        self.functions: list[Function] = []
        self.gpu: Gpu | None = None
        self.arguments: tuple[Any, ...] = ()
        self.keywords: dict[str, Any] = {}
        self.spare: tuple[tuple[Any, ...], dict[str, Any]] | None = None  # arguments to rehearse on
        self.changed: set[str] = set()
        self.inputs: list[Value] = []
        self.values: list[Value] = []

    def send(self, answer: dict[str, Any]) -> None:
        text = json.dumps(answer).encode()
        self.channel.sendall(struct.pack("<Q", len(text)) + text)

    def receive(self) -> dict[str, Any] | None:
        head = self.channel.recv(8, socket.MSG_WAITALL)
        if len(head) < 8:
            return None
        return dict(json.loads(self.channel.recv(struct.unpack("<Q", head)[0], socket.MSG_WAITALL)))

    def send_values(self, values: list[Value], changed: set[str]) -> None:
        listed = [
            {
                "name": v.name,
                "form": v.form,
                "type": v.type,
                "bytes": v.size,
                "changed": v.name in changed,
            }
            for v in values
        ]
        self.send({"values": listed, "gpu": self.gpu and self.gpu.name})
        for value in values:
            for piece in value.pieces():
                self.channel.sendall(piece)

    def input_values(self) -> list[Value]:
        named = [*((f"input[{at}]", value) for at, value in enumerate(self.arguments))]
        named += [(f"input.{key}", self.keywords[key]) for key in sorted(self.keywords)]
        return [leaf for name, value in named for leaf in leaves(name, value)]

    def generate(self, seed: int, shows: bool) -> None:
        for name in reversed(self.names[: 2 - len(self.functions)]):
            seed_everything(0)  # a module may make weights as it is imported
            self.functions.append(load(name))
        self.spare = (self.arguments, self.keywords) if self.values and not self.changed else None
        self.arguments, self.keywords, self.inputs, self.values = (), {}, [], []
        seed_everything(seed)
        make = self.functions[0]
        made = make(seed=seed) if "seed" in inspect.signature(make).parameters else make()
        if isinstance(made, Mapping):
            self.keywords = dict(made)
        else:
            self.arguments = tuple(made) if isinstance(made, list | tuple) else (made,)
        self.inputs = self.input_values()
        self.gpu = self.gpu or Gpu.find()
        if self.gpu:
            self.gpu.wait()
        if shows:
            self.send_values(self.inputs, set())
        else:
            self.send({})

    def call(self, poisoned_sizes: list[int], rehearsals: int) -> None:
        for _ in range(rehearsals):
            if self.spare:
                self.functions[1](*self.spare[0], **self.spare[1])
        if self.gpu:
            self.gpu.wait()
        poison_free_memory(poisoned_sizes)
        if self.gpu:
            self.gpu.empty_caches()
        function, arguments, keywords = self.functions[1], self.arguments, self.keywords
        window, wait = self.window, self.gpu.wait if self.gpu else int
        window[0] = READY
        while window[0] != GO:
            pass
        result = function(*arguments, **keywords)
        status = wait()
        window[0] = DONE
        if status:
            raise Refusal(f"a kernel faulted, with the driver's error {status}")
        results = list(leaves("result", result))
        self.values = [*results, *self.input_values()]
        before = {value.name: value.data for value in self.inputs}
        self.changed = {
            v.name for v in self.values if v.name in before and not same(v.data, before[v.name])
        }
        self.gpu = self.gpu or Gpu.find()
        if self.gpu:
            self.gpu.wait()
        self.send({"sizes": [value.size for value in results]})

    def serve(self) -> None:
        while request := self.receive():
            try:
                if request["do"] == "generate":
                    self.generate(request["seed"], request["show"])
                elif request["do"] == "call":
                    self.call(request["poison"] or [], request["rehearsals"])
                else:
                    self.send_values(self.values, self.changed)
            except (Exception, SystemExit) as error:
                self.send({"error": describe(error)})


def same(left: Any, right: Any) -> bool:
    if left is None or right is None or isinstance(left, bytes) or len(left) != len(right):
        return left is right or (isinstance(left, bytes) and left == right)
    return bool((left == right).all())


def describe(error: BaseException) -> str:
    """With the last line of the user's own code that it passed."""
    if isinstance(error, Refusal):
        return str(error)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename != __file__
        and "site-packages" not in frame.filename
        and "<" not in frame.filename
    ]
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return (
        f"{type(error).__name__}: {error}"[:1500]
        .encode(errors="replace")
        .decode()
        .replace("\0", "")
        + place
    )


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL))
    sys.dont_write_bytecode = True  # an edit within a second would otherwise go unseen
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    del sys.path[0]
    Runner(*sys.argv[1:]).serve()
