"""Each runner's round trip, and a pipe's beside a bare echo of the same frames on the same FIFOs.

The question is an embedding, and the answer a score for each action or the action's number. Peers
give a ready answer, so their times are the bridge's alone; in-process runners run a real network
with two hidden layers of 64. Times are medians, taken in interleaved rounds.
"""

import argparse
import contextlib
import itertools
import os
import socket
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "python"))

from kernhone.bridge import Peer, formats  # noqa: E402

SAVE_TENSORFLOW = """
import numpy, tensorflow as tf
module = tf.Module()
module.layers = [tf.Variable(layer) for layer in numpy.load("layers.npz").values()]
@tf.function(input_signature=[tf.TensorSpec([1, module.layers[0].shape[0]], name="embedding")])
def run(x):
    first, second, third = module.layers
    return tf.nn.relu(tf.nn.relu(x @ first) @ second) @ third
tf.saved_model.save(module, "saved", run)
"""


def ready_answer(given: argparse.Namespace) -> Any:
    if given.answer == "action":
        return 7
    return np.random.default_rng(0).standard_normal(given.actions).astype(np.float32)


def be_peer(given: argparse.Namespace) -> None:
    """Runs in a process of its own."""
    kind, runner = given.peer
    answer = ready_answer(given)
    if kind == "kernhone":
        with Peer(runner).serve(lambda _: answer):
            print(flush=True)
            sys.stdin.read()
    elif kind == "compilerinterface":
        from compilerinterface import PipeCompilerInterface  # type: ignore[import-untyped]

        interface = PipeCompilerInterface(runner, str(Path("other").absolute()))
        answer = np.asarray(answer).tolist()
        print(flush=True)
        interface.reset_pipes()
        for _ in range(given.trips):
            interface.evaluate()
            interface.populate_buffer(answer)
        interface.evaluate(mode="exit")
    else:
        reply = Path("reply").read_bytes()
        print(flush=True)
        answers, questions = os.open("bare.in", os.O_WRONLY), os.open("bare.out", os.O_RDONLY)
        while question := os.read(questions, 1 << 16):
            while len(question) < 8 + int.from_bytes(question[:8], "little"):
                question += os.read(questions, 1 << 16)
            os.write(answers, reply)
            if kind == "record":
                Path("question").write_bytes(question)


class Bench:
    def __init__(self, given: argparse.Namespace) -> None:
        self.given = given
        cores = sorted(os.sched_getaffinity(0))
        self.own_core, self.peer_core = cores[0], cores[0 if given.one_core else -1]
        libraries = given.prefix / "lib" / "kernhone"
        flags = [f"-I{ROOT / 'include'}", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
        source = str(ROOT / "bench" / "bridge_trip.c")
        subprocess.run(["cc", "-O2", *flags, source, "-o", "trip", "-lkernhone-bridge"], check=True)
        os.mkfifo("bare.in")
        os.mkfifo("bare.out")

    @contextlib.contextmanager
    def peer(self, kind: str, runner: str = "") -> Iterator[None]:
        given = self.given
        options = [f"--{name}={getattr(given, name)}" for name in ("answer", "actions", "trips")]
        command = [sys.executable, str(ROOT / "bench" / "bridge_trip.py"), *options]
        command = (
            ["./trip", "echo", "bare", "reply"]
            if kind == "c"
            else [*command, "--peer", kind, runner]
        )
        pinned = ["taskset", "-c", str(self.peer_core), *command]
        with subprocess.Popen(pinned, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            if kind != "c" and process.stdout:
                process.stdout.readline()
            try:
                yield
            except BaseException:
                process.kill()
                raise

    def trip(self, *words: object) -> float:
        command = ["taskset", "-c", str(self.own_core), "./trip", *map(str, words)]
        return float(subprocess.check_output(command))

    def ask(self, runner: str) -> float:
        return self.trip("ask", runner, self.given.trips, self.given.features, self.given.actions)

    def asking(self, runner: str, *peer: str) -> Callable[[], float]:
        def measure() -> float:
            with self.peer(*peer) if peer else contextlib.nullcontext():
                return self.ask(runner)

        return measure

    def sending(self, peer: str) -> Callable[[], float]:
        def measure() -> float:
            with self.peer(peer):
                return self.trip("send", "bare", self.given.trips, "question")

        return measure

    def medians(self, cases: list[Callable[[], float]]) -> list[float]:
        rounds = [[measure() for measure in cases] for _ in range(self.given.rounds)]
        return [statistics.median(times) for times in zip(*rounds, strict=True)]

    def pipes(self, name: str) -> None:
        writer = formats.JsonFormat() if name == "json" else formats.BytesFormat()
        reply = writer.write(ready_answer(self.given))
        Path("reply").write_bytes(len(reply).to_bytes(8, "little") + reply)
        setting = f",format={name}"
        self.asking(f"pipe:bare{setting}", "record")()
        c_echo, c_bridge, python_echo, ours, theirs = self.medians(
            [
                self.sending("c"),
                self.asking(f"pipe:bare{setting}", "c"),
                self.sending("python"),
                self.asking(f"pipe:own{setting}", "kernhone", f"pipe:own{setting}"),
                self.asking(f"pipe:other{setting}", "compilerinterface", name),
            ]
        )
        for peer, time, echo, language in (
            ("a bare peer in C", c_bridge, c_echo, "C"),
            ("kernhone.bridge", ours, python_echo, "Python"),
            ("compilerinterface", theirs, python_echo, "Python"),
        ):
            beside = f"{time / echo:5.2f}x a bare echo in {language} ({echo:.1f} us)"
            print(f"{f'pipe, {name}, to {peer}':40}{time:7.1f} us  {beside}", flush=True)

    def grpc(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        roles = ["client", "server"]
        runners = [f"grpc:{port},role={role}" for role in roles]
        times = self.medians([self.asking(runner, "kernhone", runner) for runner in runners])
        for role, time in zip(roles, times, strict=True):
            print(f"{f'grpc, as {role}, to kernhone.bridge':40}{time:7.1f} us", flush=True)

    def in_process(self) -> None:
        import onnx

        given, generator = self.given, np.random.default_rng(0)
        widths = itertools.pairwise([given.features, 64, 64, given.actions])
        layers = [generator.standard_normal(shape).astype(np.float32) for shape in widths]
        model = onnx.parser.parse_model(
            f"""<ir_version: 8, opset_import: ["": 17]>
            network (float[1, {given.features}] x) => (float[1, {given.actions}] y) {{
                a = MatMul(x, w0) b = Relu(a) c = MatMul(b, w1) d = Relu(c) y = MatMul(d, w2)
            }}"""
        )
        for index, layer in enumerate(layers):
            model.graph.initializer.append(onnx.numpy_helper.from_array(layer, f"w{index}"))
        onnx.save(model, "model.onnx")
        runners = ["onnx:model.onnx"]
        if given.tensorflow:
            np.savez("layers.npz", *layers)
            subprocess.run(
                [given.tensorflow, "-c", SAVE_TENSORFLOW], check=True, capture_output=True
            )
            command = [given.prefix / "bin" / "kernhone", "aot", "saved", "--output", "model.so"]
            environment = {**os.environ, "KERNHONE_PYTHON": str(given.tensorflow)}
            subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
            runners.append("aot:model.so")
        times = self.medians([self.asking(runner) for runner in runners])
        for runner, time in zip(runners, times, strict=True):
            print(f"{runner.partition(':')[0] + ', with the network':40}{time:7.1f} us")


def main() -> None:
    def absolute(path: str) -> Path:
        return Path(path).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prefix", type=absolute, default=ROOT / "build")
    parser.add_argument("--tensorflow", type=absolute, help="a Python that has it, to time aot:")
    parser.add_argument("--features", type=int, default=300)
    parser.add_argument("--actions", type=int, default=34)
    parser.add_argument("--answer", choices=["scores", "action"], default="scores")
    parser.add_argument("--one-core", action="store_true", help="both ends share a core")
    parser.add_argument("--only-pipes", action="store_true")
    parser.add_argument("--trips", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.peer:
        be_peer(given)
        return
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        bench = Bench(given)
        bench.pipes("bytes")
        bench.pipes("json")
        if not given.only_pipes:
            bench.grpc()
            bench.in_process()


if __name__ == "__main__":
    main()
