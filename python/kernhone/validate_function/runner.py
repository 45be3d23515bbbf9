"""Serves Kernhone's requests."""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import signal
import socket
import struct
import sys
import traceback
from pathlib import Path
from typing import Any

from . import Refusal
from .gpu import Gpu
from .inputs import Inputs
from .loading import Function, load
from .study import Study, values_after
from .values import Value

SOCKET_DESCRIPTOR, WINDOW_DESCRIPTOR = 3, 4
READY, GO, DONE = 1, 2, 3
SET_PARENT_DEATH_SIGNAL = 1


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
        self.functions: tuple[Function, Function] | None = None  # that one, and the inputs'
        self.gpu: Gpu | None = None
        self.inputs: Inputs | None = None
        self.spare: Inputs | None = None  # to rehearse on
        self.before: list[Value] = []
        self.after: list[Value] = []
        self.changed: set[str] = set()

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

    def settle(self) -> None:
        self.gpu = self.gpu or Gpu.find()
        if self.gpu:
            self.gpu.wait()

    def generate(self, request: dict[str, Any]) -> None:
        self.functions = self.functions or load(*self.names)
        self.spare = self.inputs if self.after and not self.changed else None
        self.inputs, self.before, self.after = None, [], []
        self.inputs = Inputs(self.functions[1], request["seed"])
        if request["variation"]:
            self.inputs.vary(request["variation"], request["depth"], request["outputs"])
        self.inputs.poison(request["poisoned"])
        self.before = self.inputs.values()
        self.settle()
        if request["show"]:
            self.send_values(self.before, set())
        else:
            self.send({})

    def call(self, poisoned_sizes: list[int], rehearsals: int) -> None:
        assert self.functions and self.inputs
        function, arguments, keywords = (
            self.functions[0],
            self.inputs.arguments,
            self.inputs.keywords,
        )
        for _ in range(rehearsals):
            if self.spare:
                function(*self.spare.arguments, **self.spare.keywords)
        if self.gpu:
            self.gpu.wait()
        poison_free_memory(poisoned_sizes)
        if self.gpu:
            self.gpu.empty_caches()
        window, wait = self.window, self.gpu.wait if self.gpu else int
        window[0] = READY
        while window[0] != GO:
            pass
        result = function(*arguments, **keywords)
        status = wait()
        window[0] = DONE
        if status:
            raise Refusal(f"a kernel faulted, with the driver's error {status}")
        self.after = values_after(self.inputs, result)
        before = {value.name: value for value in self.before}
        inputs = [value for value in self.after if value.name.startswith("input")]
        self.changed = {value.name for value in inputs if not value.equals(before.get(value.name))}
        self.settle()
        self.send({"sizes": [v.size for v in self.after if v.name.startswith("result")]})

    def answer(self, request: dict[str, Any]) -> None:
        if request["do"] == "generate":
            self.generate(request)
        elif request["do"] == "call":
            self.call(request["poison"] or [], request["rehearsals"])
        elif request["do"] == "show":
            self.send_values(self.after, self.changed)
        else:
            assert self.functions
            study = Study(*self.functions, self.after, self.changed)
            asks_inputs = request["do"] == "study inputs"
            self.send(study.inputs(request["depth"]) if asks_inputs else study.rounding())

    def serve(self) -> None:
        while request := self.receive():
            try:
                self.answer(request)
            except (Exception, SystemExit) as error:
                self.send({"error": describe(error)})


def describe(error: BaseException) -> str:
    """With the last line of the user's own code that it passed."""
    if isinstance(error, Refusal):
        return str(error)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).parent != Path(__file__).parent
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


def end_with_kernhone() -> None:
    """A child outlives this process by a moment, to end whatever the function has started."""
    prctl, parent = ctypes.CDLL(None).prctl, os.getpid()
    prctl(SET_PARENT_DEATH_SIGNAL, int(signal.SIGKILL))
    if os.fork():
        return
    os.closerange(0, WINDOW_DESCRIPTOR + 1)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    prctl(SET_PARENT_DEATH_SIGNAL, int(signal.SIGUSR1))
    while os.getppid() == parent:
        signal.sigwait([signal.SIGUSR1])
    os.killpg(parent, signal.SIGKILL)


def main(function_name: str, inputs_name: str) -> None:
    end_with_kernhone()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    Runner(function_name, inputs_name).serve()
