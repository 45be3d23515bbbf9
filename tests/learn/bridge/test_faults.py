"""Peers that are absent, die, stall or answer wrongly."""

import contextlib
import os
import resource
import socket
import time
from pathlib import Path

import numpy as np
import pytest

from kernhone.bridge import Bridge, BridgeError, Peer
from learn.bridge import support
from learn.bridge.wire import SETTINGS, frame, grpc_reply, http2_frame

X = {"x": [1.0, 2.0]}


def fault(bridge, features=X, actions=3):
    with pytest.raises(BridgeError) as raised:
        bridge.choose(features, actions)
    return str(raised.value)


def sleeps():
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def test_no_peer(remote):
    with Bridge(remote + ",timeout=0.3") as bridge:
        started, spent, slept = time.monotonic(), time.thread_time(), sleeps()
        message = fault(bridge)
        assert 0.3 <= time.monotonic() - started < 10
        assert time.thread_time() - spent < 0.1
        assert sleeps() - slept < 100
        assert "no peer" in message or "no server" in message
        assert "0.3 s" in message


def test_no_peer_leaks_nothing(episode, remote):
    assert "0.05 s" in episode(remote + ",timeout=0.05", fails=True)


MISBEHAVE = """
import os, signal, time
from kernhone.bridge import Peer
def model(features):
    if features["step"] == 2:
        os.kill(os.getpid(), getattr(signal, sys.argv[2]))
        time.sleep(60)  # another thread may take the signal, a little later
    return 0
peer = Peer(sys.argv[1]).serve(model)
print("ready")
peer.wait()
"""


@pytest.mark.parametrize("runner", support.REMOTE_RUNNERS[1:4])
def test_peer_is_killed(episode, runner):
    with support.python_process(MISBEHAVE, runner, "SIGKILL"):
        assert "the peer closed" in episode(runner + ",timeout=1000", fails=True)


@pytest.mark.parametrize("runner", support.REMOTE_RUNNERS[1:4])
def test_peer_stalls(runner):
    with (
        support.python_process(MISBEHAVE, runner, "SIGSTOP"),
        Bridge(runner + ",timeout=2") as bridge,
    ):
        assert bridge.choose({"step": 0}, 3) == 0
        spent = time.thread_time()
        message = fault(bridge, {"step": 2})
        assert message.endswith("the peer did not answer in 2 s")
        assert time.thread_time() - spent < 0.1
        slept = sleeps()
        assert fault(bridge) == message
        assert sleeps() == slept


@pytest.mark.parametrize(
    ("advice", "message"),
    [
        ([0.0, np.nan, 1.0], "the advice: value 1 is NaN"),
        (3, "the advice is action 3, but the actions are 0 to 2"),
        (-1, "the advice is action -1, but the actions are 0 to 2"),
        (1, "the advice is action 1, which is not allowed now"),
    ],
)
@pytest.mark.parametrize("runner", support.REMOTE_RUNNERS[:4])
def test_a_bad_answer_costs_one_question(runner, advice, message):
    answers = iter([advice, [0.0, 9.0, -np.inf]])
    with Peer(runner).serve(lambda _: next(answers)), Bridge(runner) as bridge:
        assert fault(bridge, actions=[True, False, True]).endswith(message)
        assert bridge.choose(X, [False, False, True]) == 2


def test_wrong_shape(remote, caplog):
    with Peer(remote).serve(lambda _: [0.0, 0.0]), Bridge(remote) as bridge:
        with pytest.raises(BridgeError, match=r"has 2 values, but the compiler takes 3$"):
            bridge.advise(X, 3)
        with pytest.raises(BridgeError, match=r"has 2 values, but the compiler takes at most 1$"):
            bridge.advise(X, 1, at_most=True)
        said = fault(bridge)
    # Bare bytes could pass for an action's number, so there the peer refuses to send them.
    assert "has 2 values, but the compiler takes 3 scores or one integer" in said + caplog.text


def test_oversized_frames(remote):
    with Peer(remote).serve(lambda _: np.ones(1000)), Bridge(remote + ",limit=500") as bridge:
        assert "raise it with limit=BYTES" in fault(bridge, {"x": np.ones(100)})
        with pytest.raises(BridgeError, match="over the limit of 500"):
            bridge.advise(X, 1000)


def test_a_model_that_raises(remote, caplog):
    with Peer(remote).serve(lambda features: 1 // int(features["x"])):
        with Bridge(remote) as bridge:
            said = fault(bridge, {"x": 0})
        with Bridge(remote) as bridge:
            assert bridge.choose({"x": 1}, 3) == 1
    assert "ZeroDivisionError" in said + caplog.text


def raw_pipe_peer(reply, hang_up):
    with Path("model.in").open("wb", 0) as answers, Path("model.out").open("rb", 0) as questions:
        questions.read(1 << 16)
        answers.write(reply)
        if not hang_up:
            questions.readall()


@pytest.fixture
def fifos():
    os.mkfifo("model.in")
    os.mkfifo("model.out")


@pytest.mark.usefixtures("fifos")
@pytest.mark.parametrize(
    ("reply", "hang_up", "message"),
    [
        (b"", True, "the peer closed its pipes without an answer"),
        (b"\5\0\0", True, "the peer closed its pipes in mid-answer"),
        (frame(b"12345")[:-1], True, "the peer closed its pipes in mid-answer"),
        (frame(b"12345")[:-1], False, "the peer did not finish its answer in 1 s"),
        (b"\xff" * 8, False, "claims 18446744073709551615 bytes, over the limit of 67108864"),
        (frame(b'{"out": 1}') * 2, False, "the peer sent more than one answer"),
        (frame(b""), False, "see byte 0 of 0"),
        (frame(b'{"out": null}'), False, "see byte 8 of 13"),
        (frame(b'{"advice": 1}'), False, 'the answer has no key "out"'),
        (frame(b'{"out": "abc"}'), False, "the advice: it is text, not float32"),
        (frame(b'{"out": [1e39, 0, 0]}'), False, "value 0 is 1e+39, which float32 cannot hold"),
    ],
)
def test_broken_frames(episode, reply, hang_up, message):
    with support.beside(raw_pipe_peer, reply, hang_up):
        assert episode("pipe:model,format=json,timeout=1", fails=True).endswith(message)


@pytest.mark.usefixtures("fifos")
def test_a_peer_that_stops_reading_raises_no_sigpipe(episode):
    def peer():
        with Path("model.in").open("wb", 0) as answers:
            with Path("model.out").open("rb", 0) as questions:
                questions.read(1 << 16)
            answers.write(frame(b"\0\0\0\0"))

    with support.beside(peer):
        assert episode("pipe:model", fails=True).endswith("closed its pipes without an answer")


@pytest.mark.usefixtures("fifos")
def test_a_peer_that_never_reads_a_large_question():
    held = [os.open(name, os.O_RDWR) for name in ("model.in", "model.out")]
    with Bridge("pipe:model,timeout=0.2") as bridge:
        assert fault(bridge, {"x": np.ones(10**5)}).endswith("did not take the question in 0.2 s")
    for descriptor in held:
        os.close(descriptor)


def test_a_late_answer_never_reaches_the_next_compiler():
    with Peer("pipe:model") as peer:
        with Bridge("pipe:model,timeout=0.05") as bridge:
            fault(bridge)
        with peer.accept() as conversation:
            assert conversation.answer(1) is None
        peer.serve(lambda _: 2)
        with Bridge("pipe:model") as bridge:
            assert bridge.choose(X, 3) == 2


def test_files_that_are_not_fifos_are_left_alone():
    Path("model.in").write_text("mine")
    with Bridge("pipe:model") as bridge:
        assert fault(bridge) == "pipe:model: model.in is not a FIFO"
    with pytest.raises(BridgeError, match="is in the way"):
        Peer("pipe:model")
    assert Path("model.in").read_text() == "mine"


@pytest.mark.parametrize("runner", ["pipe:model", "grpc:unix:socket"])
def test_a_second_peer_is_refused(runner):
    with Peer(runner).serve(lambda _: 1):
        with pytest.raises(BridgeError, match="another"), Peer(runner) as second:
            second.serve(lambda _: 2)
        with Bridge(runner) as bridge:
            assert bridge.choose(X, 3) == 1


def test_ends_that_disagree_on_the_format(caplog):
    with Peer("pipe:model").serve(lambda _: 1), Bridge("pipe:model,format=json") as bridge:
        assert "closed its pipes" in fault(bridge)
    assert "do both ends have the same format=?" in caplog.text


@pytest.mark.parametrize("runner", ["pipe:model", "grpc:unix:socket,role=server"])
def test_a_trainer_is_not_left_waiting(runner):
    with (
        Peer(runner + ",timeout=0.1") as peer,
        pytest.raises(BridgeError, match=r"no compiler asked in 0\.1 s"),
    ):
        peer.accept()
    with (
        Peer(runner + ",timeout=1") as peer,
        Bridge(runner) as bridge,
        support.beside(bridge.choose, X, 3),
        peer.accept() as conversation,
        pytest.raises(BridgeError, match="the compiler was silent for 1 s"),
    ):
        conversation.answer(0)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "the peer does not speak gRPC"),
        (SETTINGS + http2_frame(1, 5, 1, b"\x8d"), "no gRPC status (HTTP 404)"),
        (SETTINGS + http2_frame(3, 0, 1, b"\0\0\0\2"), "the peer dropped the call"),
        (grpc_reply(b"\0\xff\xff\xff\xff"), "over the limit of 67108864 bytes"),
        (grpc_reply(b"\0\0\0\0\5abc"), "did not send exactly one whole message"),
        (grpc_reply(b"", b"8"), "the peer answered RESOURCE_EXHAUSTED: 50% é"),
        (grpc_reply(b"\1\0\0\0\0"), "the peer compressed its message; turn that off"),
        (grpc_reply(b"\0\0\0\0\1\xff"), "the answer is not a kernhone.bridge.v1.Tensor"),
        (grpc_reply(b"\0\0\0\0\3\x0a\1\xff"), "the answer is not a kernhone.bridge.v1.Tensor"),
        (grpc_reply(b"\0\0\0\0\2\x10\x63"), "the advice's type is unknown"),
        (grpc_reply(b"\0\0\0\0\3\x22\1\0"), "the advice's shape does not fit its 1 bytes"),
    ],
)
def test_broken_servers(episode, reply, message):
    def serve(listener):
        with listener.accept()[0] as connection:
            connection.recv(1 << 16)
            connection.sendall(reply)
            with contextlib.suppress(ConnectionResetError):
                while connection.recv(1 << 16):
                    pass

    with socket.create_server(("127.0.0.1", 0)) as listener, support.beside(serve, listener):
        assert message in episode(f"grpc:{listener.getsockname()[1]}", fails=True)


def test_a_server_that_only_pings_cannot_hold_the_compiler():
    def serve(listener):
        with listener.accept()[0] as connection, contextlib.suppress(OSError):
            connection.sendall(SETTINGS)
            while connection.recv(1 << 16):
                connection.sendall(http2_frame(6, 0, 0, bytes(8)))

    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        support.beside(serve, listener),
        Bridge(f"grpc:{listener.getsockname()[1]},timeout=0.2") as bridge,
    ):
        assert fault(bridge).endswith("did not answer in 0.2 s")


def test_a_server_may_restart_between_questions():
    with Bridge("grpc:unix:socket,timeout=1000") as bridge:
        for action in (1, 2):
            with Peer("grpc:unix:socket").serve(lambda _, action=action: action):
                assert bridge.choose(X, 3) == action
        assert "cannot reach the server" in fault(bridge)


def test_strangers_do_not_keep_the_peer_from_a_serving_compiler():
    port = support.free_port()
    runner = f"grpc:{port},role=server"
    with Bridge(runner) as bridge, contextlib.ExitStack() as stack:
        for greeting in (b"", b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", b""):
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(greeting)
        with Peer(runner).serve(lambda _: 2):
            assert bridge.choose(X, 3) == 2


def test_only_an_abandoned_socket_is_taken_over():
    runner = "grpc:unix:socket,role=server"
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind("socket")
    with Bridge(runner), pytest.raises(BridgeError, match="already in use"):
        Bridge(runner)
    Path("socket").write_text("mine")
    with pytest.raises(BridgeError, match="already in use"):
        Bridge(runner)
    assert Path("socket").read_text() == "mine"


def listening_hosts(port):
    """As the kernel lists them, an IPv6 address by its last four bytes."""
    tables = [path for path in map(Path, ("/proc/net/tcp", "/proc/net/tcp6")) if path.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()]
    ours = [row[1] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"]
    return [socket.inet_ntoa(bytes.fromhex(address[-13:-5])[::-1]) for address in ours]


@pytest.mark.parametrize(
    ("host", "expected"), [("", "127.0.0.1"), (":", "127.0.0.1"), ("127.0.0.2:", "127.0.0.2")]
)
def test_servers_listen_on_loopback_unless_told_otherwise(host, expected):
    port = support.free_port()
    with Bridge(f"grpc:{host}{port},role=server"):
        assert listening_hosts(port) == [expected]
        with pytest.raises(BridgeError, match="cannot listen there: Address already in use"):
            Bridge(f"grpc:{host}{port},role=server")
    with Peer(f"grpc:{host}{port}").serve(lambda _: 0):
        assert listening_hosts(port) == [expected]
