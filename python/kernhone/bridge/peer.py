"""The model's end of a bridge."""

import contextlib
import ctypes
import logging
import os
import subprocess
import threading
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .pipes import PipeTransport
from .settings import Settings
from .values import BridgeError, Conversation, Features, Model, Transport

if TYPE_CHECKING:
    from .remote import Server

log = logging.getLogger("kernhone.bridge")


class Silent(Conversation):
    """That of a compiler which ended without a question."""

    def answer(self, advice: ArrayLike) -> None:
        raise BridgeError("no question is open")

    def close(self) -> None:
        pass


def open_process(process_id: int) -> int:
    """As `os.pidfd_open`, which a Python built for old kernels, such as conda's, lacks."""
    pidfd_open = 434  # on every architecture
    descriptor: int = ctypes.CDLL(None, use_errno=True).syscall(pidfd_open, process_id, 0)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def open_transport(settings: Settings) -> "Transport | Server":
    if settings.scheme == "pipe":
        return PipeTransport(settings)
    try:
        from . import remote
    except ImportError as fault:
        raise BridgeError("gRPC is missing: `pip install grpcio grpcio-tools`") from fault
    compiler_serves = settings.either("role", "client", "server")
    return remote.Client(settings) if compiler_serves else remote.Server(settings)


class Peer:
    """Answers the compilers that are given the same runner's string.

    Either `serve` a model to all that come, or `accept` one and answer it step by step.
    """

    def __init__(self, runner: str) -> None:
        settings = Settings.parse(runner)
        self._timeout = settings.timeout
        self._transport = open_transport(settings)
        self._stop_signal = os.eventfd(0)
        self._closed = threading.Event()
        self._threads: list[threading.Thread] = []

    def accept(self, process: "subprocess.Popen[Any] | None" = None) -> Conversation:
        """Waits for a compiler's first question, or until `process` ends without one."""
        if not isinstance(self._transport, Transport):
            raise BridgeError("calls from gRPC clients are independent: use serve, or role=server")
        with contextlib.ExitStack() as stack:
            ends = []
            if process:
                if process.poll() is not None:
                    return Silent()
                ends.append(open_process(process.pid))
                stack.callback(os.close, ends[0])
            return self._transport.accept(self._timeout, ends) or Silent()

    def serve(self, model: Model) -> "Peer":
        """Answers in the background until `close`. The model gets one question at a time.

        A fault is logged, and costs only the compiler that met it.
        """
        lock = threading.Lock()

        def in_turn(features: Features) -> ArrayLike:
            with lock:
                return model(features)

        if isinstance(self._transport, Transport):
            self._start(self._admit, self._transport, in_turn)
        else:
            self._transport.start(in_turn)
        return self

    def wait(self) -> None:
        """Sleeps until another thread closes the peer, or Ctrl-C."""
        self._closed.wait()

    def close(self) -> None:
        """Stops serving, and removes the FIFOs or the socket."""
        if self._closed.is_set():
            return
        self._closed.set()
        os.eventfd_write(self._stop_signal, 1)
        if isinstance(self._transport, Transport):
            self._transport.interrupt()
        # The first admits the others, so once it has ended the list is final.
        for thread in self._threads[:1]:
            thread.join()
        for thread in self._threads:
            thread.join()
        self._transport.close()
        os.close(self._stop_signal)

    def __enter__(self) -> "Peer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self, work: Any, *arguments: object) -> None:
        thread = threading.Thread(target=work, args=arguments, daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def _admit(self, transport: Transport, model: Model) -> None:
        while not self._closed.is_set():
            try:
                if conversation := transport.accept(None, [self._stop_signal]):
                    self._start(self._converse, conversation, model)
            except (BridgeError, OSError) as fault:
                if not self._closed.is_set():
                    log.error("%s", fault)
                    self._closed.wait(0.1)

    def _converse(self, conversation: Conversation, model: Model) -> None:
        with conversation:
            try:
                features = conversation.features
                while features is not None and not self._closed.is_set():
                    features = conversation.answer(model(features))
            except Exception:
                if not self._closed.is_set():
                    log.exception("hanging up on a compiler")
