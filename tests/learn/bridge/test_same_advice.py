"""One model through every runner."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from kernhone.bridge import Bridge, BridgeError, Peer
from learn.bridge import models, support

EXPECTED = models.expected_episode(60)


def test_the_episode_tells_models_apart():
    assert set(EXPECTED[:60]) == {0, 1, 2, 3, 4}
    assert any(EXPECTED[60:])


def test_peer(episode, remote):
    with Peer(remote).serve(models.scores):
        assert episode(remote) == EXPECTED
        assert episode(remote) == EXPECTED
    assert not list(Path().iterdir())


def test_onnx(episode, tmp_path):
    assert episode(f"onnx:{models.save_onnx_agents(tmp_path)}") == EXPECTED


def test_library_of_version_1(episode):
    assert episode(f"aot:{support.build_sample_model('model.so')}") == EXPECTED


def test_tensorflow(kernhone, episode):
    python = os.environ.get("KERNHONE_TENSORFLOW_PYTHON")
    if not python:
        pytest.skip("needs TensorFlow: set KERNHONE_TENSORFLOW_PYTHON to a Python that has it")
    subprocess.run([python, models.__file__, "saved model"], check=True, capture_output=True)
    command = ["aot", "saved model", "--output", "model.so"]
    environment = {"KERNHONE_PYTHON": python}
    refused = kernhone(*command, status=125, environment=environment)
    assert refused.stderr.endswith("needs a fixed one: give --shape edges=AxB\n")
    made = kernhone(*command, "--shape", "edges=80x80", environment=environment)
    assert made.stderr == ""
    assert made.stdout.splitlines()[0] == "node: state float32[1, 8] -> scores float32[1, 5]"

    assert "tensorflow" not in subprocess.check_output(["ldd", "model.so"], text=True)
    assert episode("aot:model.so") == EXPECTED
    edges = np.random.default_rng(1).integers(0, 2, (80, 80))
    with Bridge("aot:model.so") as bridge:
        advice = bridge.advise({"edges": edges, "unused": 7}, 6400, np.int64, agent="paths")
    assert advice.tolist() == (edges @ edges).ravel().tolist()


FEATURES = {
    "reals": np.array([0.1, -1e-45, 3.4028235e38, np.inf, -np.inf, -0.0], np.float32),
    "doubles": np.array([0.1, 5e-324, 2.0, -np.inf]),
    "integers": np.array([[-(2**63), 2**63 - 1, 0], [1, 2, 3]]),
    "cube": np.arange(24, dtype=np.int32).reshape(2, 3, 4).transpose(),
    "flags": np.array([True, False]),
    "bytes": np.array([0, 10, 255], np.uint8),
    "one": np.array(1.5, np.float32),
    "none": np.zeros(0, np.float32),
    "a name, with 'odd' [parts]": 'é\n"\\\0\U0001f600',
    "empty": "",
}


def test_features_arrive_unchanged(remote):
    seen = []
    with Peer(remote).serve(lambda features: seen.append(features) or 0), Bridge(remote) as bridge:
        bridge.choose(FEATURES, 1, agent="some agent")
    assert list(seen[0]) == [*FEATURES, "agent"]
    for name, sent in {**FEATURES, "agent": "some agent"}.items():
        got = seen[0][name]
        if isinstance(sent, str):
            assert got == sent
            continue
        # JSON has no widths.
        got = got.astype(sent.dtype) if "json" in remote else got
        assert (got.dtype, got.shape, got.tobytes()) == (sent.dtype, sent.shape, sent.tobytes())


def test_advice_of_every_kind(remote):
    answers = iter([2**62 + 1, [1.0, -2.0], True, "S1|S2 é", [], [[0.1], [-np.inf]], 1, 0, 3])
    with Peer(remote).serve(lambda _: next(answers)), Bridge(remote) as bridge:
        assert bridge.advise({"x": 1}, 1, np.int64).tolist() == [2**62 + 1]
        assert bridge.advise({"x": 1}, 9, np.int32, at_most=True).tolist() == [1, -2]
        assert bridge.advise({"x": 1}, 1, bool).tolist() == [True]
        assert bridge.advise_text({"x": 1}) == "S1|S2 é"
        assert bridge.advise({"x": 1}, 9, at_most=True).tolist() == []
        assert bridge.advise({"x": 1}, 2, np.float64).tolist() == [0.1, -np.inf]
        assert [bridge.choose({"x": 1}, count) for count in (2, 1, 4)] == [1, 0, 3]


def test_frames_larger_than_any_buffer(remote):
    values = np.random.default_rng(2).standard_normal(200_000).astype(np.float32)
    with Peer(remote).serve(lambda features: -features["x"]), Bridge(remote) as bridge:
        for _ in range(2):
            assert np.array_equal(bridge.advise({"x": values}, values.size), -values)


@pytest.mark.parametrize("runner", ["pipe:model", "grpc:unix:socket"])
def test_a_parallel_build_shares_one_peer(runner):
    def compile_file(number):
        with Bridge(runner) as bridge:
            return [int(bridge.advise({"x": number + at}, 1)[0]) for at in range(5)]

    with Peer(runner).serve(lambda features: features["x"] * 2), ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(compile_file, range(200)))
    assert answers == [[2 * (number + at) for at in range(5)] for number in range(200)]


@pytest.mark.parametrize("runner", ["pipe:model", "grpc:unix:socket,role=server"])
def test_a_trainer_steps_through_episodes(episode_program, runner):
    with Peer(runner) as peer:
        for steps in (60, 0, 60):
            command = [episode_program, runner, str(steps)]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as compiler:
                with peer.accept(compiler) as conversation:
                    while conversation.features is not None:
                        conversation.answer(models.scores(conversation.features))
                    with pytest.raises(BridgeError, match="no question is open"):
                        conversation.answer(0)
                assert support.numbers(compiler.stdout.read()) == (EXPECTED if steps else [])
            assert compiler.returncode == 0


MEASURE_GROWTH = """
import ctypes, os, sys
from kernhone.bridge import Bridge

class Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in [*"abcdefg", "used", *"hi"]]

heap = ctypes.CDLL(None).mallinfo2
heap.restype = Heap
threads = len(os.listdir("/proc/self/task"))
with Bridge(sys.argv[1]) as bridge:
    for count in (200, 1000):
        before = heap().used
        for _ in range(count):
            bridge.choose({"state": [1.0] * 8}, 5, agent="node")
    print(heap().used - before, len(os.listdir("/proc/self/task")) - threads)
"""


def growth(runner):
    """The bytes that a thousand more questions keep, and the threads that were started."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", MEASURE_GROWTH, runner]
    return support.numbers(subprocess.check_output(command, env=environment, text=True))


@pytest.mark.parametrize("runner", support.REMOTE_RUNNERS[:4])
def test_long_runs_stay_flat(runner):
    with Peer(runner).serve(lambda _: [0.0] * 5):
        kept, threads = growth(runner)
    assert (kept < 8000, threads) == (True, 0)


def test_long_runs_stay_flat_in_process(tmp_path):
    kept, threads = growth(f"onnx:{models.save_onnx_agents(tmp_path)}")
    assert (kept < 8000, threads) == (True, 0)
