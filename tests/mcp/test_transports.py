"""Both transports with clients of both generations: progress, cancelling, and who may call."""

import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from agent import connect
from harness import PROGRAM
from workshop import sleeper, wait_for_their_end, wait_until

pytestmark = pytest.mark.usefixtures("workshop")
TOKEN = "a-token-for-the-tests"
GREETING = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2024-11-05",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


@contextlib.contextmanager
def serve_http(*flags, **variables):
    """Gives the process, its address, and the token if it printed one."""
    command = [PROGRAM, "mcp", "--transport=http", "--port=0", *flags]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | variables
    ) as server:
        try:
            line = server.stderr.readline()
            match = re.fullmatch(r"Serving (http://127\.0\.0\.1:\S+)(?: with .* (\S+))?\n", line)
            assert match, line
            yield server, *match.groups()
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def address(workshop_folder, cache_home):
    with serve_http(KERNHONE_MCP_TOKEN=TOKEN, XDG_CACHE_HOME=str(cache_home)) as (_, url, shown):
        assert shown is None
        yield url


@contextlib.asynccontextmanager
async def over_http(url, token=TOKEN):
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=300) as client,
        streamable_http_client(url, http_client=client) as streams,
    ):
        yield streams


def status_of(url, **headers):
    parts = urlsplit(url)
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with contextlib.closing(http.client.HTTPConnection(parts.hostname, parts.port)) as connection:
        connection.request("POST", parts.path, json.dumps(GREETING), usual | headers)
        return connection.getresponse().status


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_long_call_reports_progress_and_can_be_cancelled(
    transport, mode, version, address, workshop, tmp_path
):
    command, ids = sleeper(tmp_path)
    reports = []

    async def note(progress, total, message):
        reports.append((progress, message))

    with connect([PROGRAM, "mcp"] if transport == "stdio" else over_http(address), mode) as agent:
        assert agent.client.protocol_version == version
        call = agent.start("trace", note, command=command)
        wait_until(lambda: len(reports) > 1 and reports[-1][1].endswith("s: waiting"))
        assert reports[0][0] < reports[1][0]
        # Another call is served meanwhile, and its program is not given the token.
        other = ["sh", "-c", "./app; echo ${KERNHONE_MCP_TOKEN-none}"]
        assert agent("trace", command=other, cwd=str(workshop))["stdout_end"] == "64\nnone\n"
        assert call.cancel()
        wait_for_their_end(ids)
        assert agent("list_metrics")["command"] == "metrics"


@pytest.mark.parametrize("ending", ["end of input", "signal"])
def test_the_oldest_client_is_served_and_its_program_ends_with_the_server(tmp_path, ending):
    command, ids = sleeper(tmp_path)
    call = {"name": "trace", "arguments": {"command": command}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PROGRAM, "mcp"], **pipes) as server:
        print(json.dumps(GREETING), file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["result"]["protocolVersion"] == "2024-11-05"
        for message in (
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": call},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        wait_until(ids.exists)
        server.stdin.close() if ending == "end of input" else server.terminate()
        assert server.wait(60) == (0 if ending == "end of input" else 128 + signal.SIGTERM)
    wait_for_their_end(ids)


def test_http_wants_the_token_and_checks_where_a_request_is_from(address):
    right = {"Authorization": f"Bearer {TOKEN}"}
    assert status_of(address, **right) == 200
    assert status_of(address, Origin=address.removesuffix("/mcp"), **right) == 200
    assert status_of(address) == 401
    for wrong in ("Bearer ", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}é", f"Basic {TOKEN}"):
        assert status_of(address, Authorization=wrong) == 401
    for origin in ("http://site.invalid", "http://localhost:1", "null"):
        assert status_of(address, Origin=origin, **right) == 403
    assert status_of(address, Host="site.invalid", **right) == 421


def test_a_token_is_made_if_there_is_none(tmp_path):
    with serve_http("--path=/tools") as (_, url, token):
        assert url.endswith("/tools") and len(token) >= 32
        assert status_of(url, Authorization=f"Bearer {token}") == 200
    file = tmp_path / "token"
    with serve_http(f"--token-file={file}") as (_, url, _):
        assert file.stat().st_mode & 0o777 == 0o600
        assert status_of(url, Authorization=f"Bearer {file.read_text().strip()}") == 200


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_token_file_from_windows(tmp_path, encoding):
    from kernhone.mcp.transports import _token_from_file

    (tmp_path / "token").write_bytes(f" {TOKEN}\r\n".encode(encoding))
    assert _token_from_file(tmp_path / "token") == TOKEN


def test_refusals(kernhone, address):
    http = ("mcp", "--transport=http")
    assert "is for --transport http" in kernhone("mcp", "--port=1", status=2).stderr
    assert "loopback" in kernhone(*http, "--host=everywhere", status=2).stderr
    weak = {"KERNHONE_MCP_TOKEN": "short"}
    assert "16 or more" in kernhone(*http, "--port=0", status=2, environment=weak).stderr
    taken = f"--port={urlsplit(address).port}"
    assert "Try --port 0" in kernhone(*http, taken, status=125).stderr


def test_an_address_for_all_interfaces_is_refused_before_any_socket_is_made(monkeypatch):
    from kernhone import UsageError
    from kernhone.mcp import transports

    monkeypatch.setattr(transports.socket, "create_server", lambda *_, **__: pytest.fail("bound"))
    for host in ("0.0.0.0", "::", ""):
        with pytest.raises(UsageError, match="loopback"):
            transports._loopback_socket(host, 0)


def test_the_server_and_the_users_python_leave_each_other_alone(tmp_path, workshop):
    for name in ("mcp", "random", "kernhone"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('one of the user')")
    with connect(["env", "-C", tmp_path, PROGRAM, "mcp"], PYTHONPATH="/mine") as agent:
        command = ["sh", "-c", "./app; echo $PYTHONPATH"]
        assert agent("trace", command=command, cwd=str(workshop))["stdout_end"] == "64\n/mine\n"


def test_a_missing_sdk_is_named(kernhone, tmp_path):
    python = tmp_path / "bare-python"
    python.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    python.chmod(0o755)
    done = kernhone("mcp", status=125, environment={"KERNHONE_PYTHON": str(python)})
    assert "pip install 'mcp>=2'" in done.stderr and len(done.stderr.splitlines()) == 1
