"""Serves on stdio, or over HTTP to this machine's holders of a token."""

import argparse
import hmac
import ipaddress
import os
import re
import secrets
import signal
import socket
import sys
from pathlib import Path

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ..errors import FailedError, KernhoneError, UsageError
from .server import Server

TOKEN_VARIABLE = "KERNHONE_MCP_TOKEN"
SHORTEST_TOKEN = 16


def _require_token(app: ASGIApp, token: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.strip().encode("latin-1"), token.encode())
            if scheme.lower() != "bearer" or not is_right:
                answer = PlainTextResponse(
                    "Send the header Authorization: Bearer TOKEN\n",
                    401,
                    {"WWW-Authenticate": "Bearer"},
                )
        await answer(scope, receive, send)

    return guarded


def _token_from_file(path: Path) -> str:
    if not path.exists():
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            print(secrets.token_urlsafe(32), file=file)
    with path.open("rb") as stored:
        content = stored.read(4096)
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return content.decode("utf-16" if is_wide else "utf-8-sig", "replace").strip()


def _loopback_socket(host: str, port: int) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host.strip("[]"))
    except ValueError:
        address = None
    if not address or not address.is_loopback:
        raise UsageError(
            f"--host takes a loopback address, not '{host}', because the tools run programs. "
            "To reach them from another machine, forward the port with ssh -L"
        )
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        return socket.create_server((str(address), port), family=family)
    except (OSError, OverflowError) as fault:
        raise FailedError(f"cannot listen on port {port}: {fault}. Try --port 0") from None


def _serve_http(server: Server, options: argparse.Namespace, inherited: str | None) -> None:
    if not options.path.startswith("/"):
        raise UsageError(f"--path starts with a slash, unlike '{options.path}'")
    with _loopback_socket(options.host, options.port) as listener:
        given = _token_from_file(options.token_file) if options.token_file else inherited
        if given is not None and not re.fullmatch(f"[!-~]{{{SHORTEST_TOKEN},}}", given):
            raise UsageError(
                f"{options.token_file or TOKEN_VARIABLE} must hold a token of {SHORTEST_TOKEN} or "
                "more ASCII characters, with no spaces"
            )
        token = given or secrets.token_urlsafe(32)
        host, port = listener.getsockname()[:2]
        names = [f"[{host}]" if ":" in host else host, "localhost"]
        security = TransportSecuritySettings(
            allowed_hosts=[f"{name}:*" for name in names],  # ssh -L may change the port
            allowed_origins=[f"http://{name}:{port}" for name in names],
        )
        app = server.streamable_http_app(
            streamable_http_path=options.path, transport_security=security
        )
        shown = "" if given else f" with the bearer token {token}"
        print(f"Serving http://{names[0]}:{port}{options.path}{shown}", file=sys.stderr, flush=True)
        settings = uvicorn.Config(
            _require_token(app, token), log_level="critical", ws="none", timeout_graceful_shutdown=1
        )
        uvicorn.Server(settings).run([listener])


def main(server: Server, *, port: int = 8000, path: str = "/mcp") -> int:
    """Reads the command line, and serves until the client leaves or a signal comes."""
    parser = argparse.ArgumentParser(description=server.instructions)
    parser.add_argument("--transport", choices=["stdio", "http"], default="stdio")
    parser.add_argument("--host", default="127.0.0.1", help="a loopback address")
    parser.add_argument("--port", type=int, default=port)
    parser.add_argument("--path", default=path)
    parser.add_argument("--token-file", type=Path, help=f"or set {TOKEN_VARIABLE}")
    options = parser.parse_args()
    inherited = os.environ.pop(TOKEN_VARIABLE, None)  # the programs that tools run must not get it

    def stop(number: int, _: object) -> None:
        server.end_calls()
        os._exit(128 + number)  # a thread may be waiting for stdin

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    try:
        if options.transport == "http":
            _serve_http(server, options, inherited)
        else:
            server.run("stdio")
    except (KernhoneError, OSError) as fault:
        print(f"kernhone: {fault}", file=sys.stderr)
        return 2 if isinstance(fault, UsageError) else 125
    finally:
        server.end_calls()
    return 0
