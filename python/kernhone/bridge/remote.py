"""The peer's end of `grpc:`: a server for compilers that call, or a client of one that serves."""

# mypy: disable-error-code="import-untyped"

import select
import socket
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from numpy.typing import ArrayLike

from .messages import Method
from .settings import Settings
from .values import BridgeError, Conversation, Features, Model, Transport

PAUSE_SECONDS = 0.005


def full_address(target: str) -> str:
    if target.startswith("unix:"):
        return target
    host, _, port = target.rpartition(":")
    if not (port.isascii() and port.isdigit() and 0 < int(port) < 65536):
        raise BridgeError("an address is PORT, HOST:PORT or unix:PATH, with a port from 1 to 65535")
    return f"{host or '127.0.0.1'}:{port}"


def channel_options(settings: Settings) -> list[tuple[str, int]]:
    return [
        ("grpc.max_receive_message_length", settings.limit),
        ("grpc.max_send_message_length", settings.limit),
        ("grpc.so_reuseport", 0),  # a second peer on the port is an error, not a partner
        ("grpc.enable_http_proxy", 0),
        ("grpc.use_local_subchannel_pool", 1),
        # This bounds the handshake, which the compiler does at its first question.
        ("grpc.min_reconnect_backoff_ms", 10**9),
    ]


def is_listening(address: str) -> bool:
    try:
        if address.startswith("unix:"):
            with socket.socket(socket.AF_UNIX) as probe:
                probe.settimeout(1)
                probe.connect(address.removeprefix("unix:"))
                return True
        host, _, port = address.rpartition(":")
        with socket.create_connection((host.strip("[]"), int(port)), 1) as probe:
            return bool(probe.getsockname() != probe.getpeername())
    except OSError:
        return False


def any_readable(descriptors: list[int], seconds: float) -> bool:
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(seconds * 1000))


class Server:
    """Calls are independent, so this role has no conversations: it can only serve a model."""

    def __init__(self, settings: Settings) -> None:
        self.method = Method(settings, compiler_serves=False)
        self.address = full_address(settings.target)
        self.options = channel_options(settings)
        self.server: Any = None

    def start(self, model: Model) -> None:
        def handle(question: bytes, context: Any) -> bytes:
            try:
                return self.method.write(model(self.method.read(question)))
            except Exception as fault:
                context.abort(grpc.StatusCode.INTERNAL, f"{type(fault).__name__}: {fault}")
                raise

        # gRPC would take over a Unix socket that is in use.
        if is_listening(self.address):
            raise BridgeError(f"another server listens on {self.address}")
        handlers = {self.method.name: grpc.unary_unary_rpc_method_handler(handle)}
        service = grpc.method_handlers_generic_handler(self.method.service, handlers)
        server = grpc.server(ThreadPoolExecutor(4), [service], options=self.options)
        try:
            server.add_insecure_port(self.address)
        except RuntimeError as fault:
            raise BridgeError(f"cannot listen on {self.address}") from fault
        server.start()
        self.server = server

    def close(self) -> None:
        if self.server:
            self.server.stop(None).wait()
            if self.address.startswith("unix:"):
                Path(self.address.removeprefix("unix:")).unlink(missing_ok=True)


class RemoteConversation(Conversation):
    def __init__(self, client: "Client", timeout: float | None) -> None:
        self.method, self.timeout = client.method, timeout
        self.channel = grpc.insecure_channel(client.address, client.options)
        self.call = self.channel.unary_unary(f"/{self.method.service}/{self.method.name}")

    def exchange(self, answer: bytes) -> Features | None:
        self.features = None
        try:
            question = self.call(answer, timeout=self.timeout)
            self.features = self.method.read(question) if question else None
        except grpc.RpcError as fault:
            if fault.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                raise BridgeError(f"the compiler was silent for {self.timeout:g} s") from fault
            # As on a pipe, a compiler that is gone has no more questions.
            if fault.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
                raise BridgeError(f"{fault.code().name}: {fault.details()}") from fault
        except (DecodeError, ValueError, IndexError) as fault:
            raise BridgeError(f"cannot read the question: {fault}") from fault
        return self.features

    def answer(self, advice: ArrayLike) -> Features | None:
        if self.features is None:
            raise BridgeError("no question is open")
        return self.exchange(self.method.write(advice))

    def close(self) -> None:
        self.features = None
        self.channel.close()


class Client(Transport):
    def __init__(self, settings: Settings) -> None:
        self.method = Method(settings, compiler_serves=True)
        self.address = full_address(settings.target)
        self.options = channel_options(settings)
        self.lock = threading.Lock()
        self.opened: weakref.WeakSet[RemoteConversation] | None = weakref.WeakSet()

    def accept(self, timeout: float | None, ends: list[int]) -> Conversation | None:
        deadline = timeout and time.monotonic() + timeout
        while True:
            if is_listening(self.address):
                with self.lock:
                    if self.opened is None:
                        return None
                    conversation = RemoteConversation(self, timeout)
                    self.opened.add(conversation)
                try:
                    if conversation.exchange(b"") is not None:
                        return conversation
                finally:
                    if conversation.features is None:
                        conversation.close()
            if any_readable(ends, PAUSE_SECONDS):
                return None
            if deadline and time.monotonic() > deadline:
                raise BridgeError(f"no compiler asked in {timeout:g} s")

    def interrupt(self) -> None:
        with self.lock:
            opened, self.opened = list(self.opened or []), None
        for conversation in opened:
            conversation.channel.close()

    def close(self) -> None:
        self.interrupt()
