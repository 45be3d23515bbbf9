"""The peer's end of `pipe:`.

As soon as a compiler speaks, fresh FIFOs take over the two names. So each compiler has a pair to
itself: many can be served at once, and none ever reads an answer that was meant for another.
"""

import os
import select
import time
from pathlib import Path

from numpy.typing import ArrayLike

from .formats import MALFORMED, BytesFormat, JsonFormat
from .settings import Settings
from .values import BridgeError, Conversation, Features, Transport

HEADER_SIZE = 8
READ_SIZE = 1 << 16


class PipeConversation(Conversation):
    def __init__(self, settings: Settings, to_compiler: int, from_compiler: int) -> None:
        self.limit = settings.limit
        self.format = JsonFormat() if settings.either("format", "bytes", "json") else BytesFormat()
        self.to_compiler, self.from_compiler = to_compiler, from_compiler
        self.owned = [to_compiler, from_compiler]
        self.timeout: float | None = None
        self.readable, self.writable = select.poll(), select.poll()
        self.readable.register(from_compiler, select.POLLIN)
        self.writable.register(to_compiler, select.POLLOUT)
        self.writable.register(from_compiler, 0)

    def start(self, timeout: float | None, ends: list[int]) -> None:
        self.timeout = timeout
        for end in ends:
            self.owned.append(os.dup(end))
            self.readable.register(self.owned[-1], select.POLLIN)
            self.writable.register(self.owned[-1], select.POLLIN)
        self.receive(timeout and time.monotonic() + timeout)

    def ready(self, poller: select.poll, descriptor: int, deadline: float | None) -> bool:
        """False if the conversation is over instead."""
        events = poller.poll(deadline and max(deadline - time.monotonic(), 0) * 1000)
        if not events:
            raise BridgeError(f"the compiler was silent for {self.timeout:g} s")
        return events[0][0] == descriptor or descriptor in dict(events)

    def read(self, size: int, deadline: float | None) -> bytes:
        if self.ready(self.readable, self.from_compiler, deadline):
            return os.read(self.from_compiler, size)
        return b""

    def read_rest(self, start: bytes, size: int, deadline: float | None) -> bytes:
        frame = bytearray(start)
        while len(frame) < size:
            more = self.read(min(size - len(frame), READ_SIZE), deadline)
            if not more:
                raise BridgeError("the compiler stopped in mid-question")
            frame += more
        return bytes(frame)

    def receive(self, deadline: float | None) -> Features | None:
        self.features = None
        frame = self.read(READ_SIZE, deadline)
        if not frame:
            return None
        if len(frame) < HEADER_SIZE:
            frame = self.read_rest(frame, HEADER_SIZE, deadline)
        size = int.from_bytes(frame[:HEADER_SIZE], "little")
        if size > self.limit:
            raise BridgeError(f"the frame claims {size} bytes, over the limit of {self.limit}")
        if len(frame) != HEADER_SIZE + size:
            frame = self.read_rest(frame, HEADER_SIZE + size, deadline)
        try:
            self.features = self.format.read(frame, HEADER_SIZE)
        except MALFORMED as fault:
            raise BridgeError(
                f"cannot read the question ({fault}); do both ends have the same format=?"
            ) from fault
        return self.features

    def answer(self, advice: ArrayLike) -> Features | None:
        if self.features is None:
            raise BridgeError("no question is open")
        values = self.format.write(advice)
        frame = len(values).to_bytes(HEADER_SIZE, "little") + values
        deadline = self.timeout and time.monotonic() + self.timeout
        # The FIFO is empty, since the last answer was read, so the first write never has to wait.
        sent = os.write(self.to_compiler, frame)
        while sent < len(frame) and self.ready(self.writable, self.to_compiler, deadline):
            sent += os.write(self.to_compiler, memoryview(frame)[sent:])
        return self.receive(deadline)

    def close(self) -> None:
        self.features = None
        while self.owned:
            os.close(self.owned.pop(0))


class PipeTransport(Transport):
    def __init__(self, settings: Settings) -> None:
        settings.either("format", "bytes", "json")
        self.settings = settings
        # In this order the compiler, which opens .in and then .out, never gets one of each pair.
        self.paths = [Path(settings.target + suffix).absolute() for suffix in (".out", ".in")]
        for path in self.paths:
            if path.exists() and not path.is_fifo():
                raise BridgeError(f"{path} is in the way, and is not a FIFO")
        if has_reader(self.paths[0]):
            raise BridgeError(f"another peer is reading {self.paths[0]}")
        self.next = self.renew()

    def remove(self) -> None:
        for path in self.paths:
            path.unlink(missing_ok=True)

    def renew(self) -> PipeConversation:
        self.remove()
        out_path, in_path = self.paths
        try:
            os.mkfifo(in_path, 0o600)
            os.mkfifo(out_path, 0o600)
        except OSError as fault:
            raise BridgeError(f"cannot make {in_path}: {fault.strerror}") from fault
        # Opened so that neither waits for the compiler.
        to_compiler = os.open(in_path, os.O_RDWR | os.O_NONBLOCK)
        from_compiler = os.open(out_path, os.O_RDONLY | os.O_NONBLOCK)
        return PipeConversation(self.settings, to_compiler, from_compiler)

    def accept(self, timeout: float | None, ends: list[int]) -> Conversation | None:
        deadline = timeout and time.monotonic() + timeout
        while True:
            poller = select.poll()
            for descriptor in (self.next.from_compiler, *ends):
                poller.register(descriptor, select.POLLIN)
            events = dict(poller.poll(deadline and max(deadline - time.monotonic(), 0) * 1000))
            if not events:
                raise BridgeError(f"no compiler asked in {timeout:g} s")
            if self.next.from_compiler not in events:
                return None
            conversation, self.next = self.next, self.renew()
            try:
                conversation.start(timeout, ends)
            except BaseException:
                conversation.close()
                raise
            if conversation.features is not None:
                return conversation
            conversation.close()

    def close(self) -> None:
        self.remove()
        self.next.close()


def has_reader(fifo: Path) -> bool:
    try:
        os.close(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True
