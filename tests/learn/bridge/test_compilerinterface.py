"""ML-Compiler-Bridge's own Python package as the peer, and stubs made by protoc."""

import ctypes
import importlib
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest
from compilerinterface import GrpcCompilerInterface, PipeCompilerInterface
from google.protobuf import text_format

from kernhone.bridge import Bridge, BridgeError, Peer
from learn.bridge import models, support

PROTO = support.HERE / "users.proto"


def plain(features, data_format):
    if data_format == "json":
        return features
    return {tensor.spec().name: list(tensor) for tensor in features}


def answer_on_pipes(interface, data_format, count, model):
    interface.reset_pipes()
    for _ in range(count):
        interface.populate_buffer(model(plain(interface.evaluate(), data_format)))
    interface.evaluate(mode="exit")


@pytest.mark.parametrize("data_format", ["json", "bytes"])
def test_an_episode_over_pipes(episode, tmp_path, data_format):
    def model(features):
        if data_format == "bytes":
            features["agent"] = bytes(features["agent"]).decode()
        scores = models.scores(features).tolist()
        return scores if "step" in features else [ctypes.c_double(score) for score in scores]

    interface = PipeCompilerInterface(data_format, str(tmp_path / "model"))
    with support.beside(answer_on_pipes, interface, data_format, 61, model):
        assert episode(f"pipe:model,format={data_format}") == models.expected_episode(60)


@pytest.mark.parametrize("data_format", ["json", "bytes"])
def test_each_type_over_pipes(tmp_path, data_format):
    cases = [
        (np.int32(11), 12, np.int32, [12]),
        (np.int64(2**40), ctypes.c_long(2**41), np.int64, [2**41]),
        (np.int64(5), 6, np.int64, [6]),
        (np.float32(0.25), 4.5, np.float32, [4.5]),
        (np.float64(0.1), ctypes.c_double(0.3), np.float64, [0.3]),
        (np.True_, False, bool, [False]),
        (np.int32([11, -22]), [1, -2, 3], np.int32, [1, -2, 3]),
        (np.float32([1.5, -2]), [0.5, 2.0], np.float32, [0.5, 2]),
    ]
    answers, seen = iter([case[1] for case in cases] + [1, ctypes.c_long(1), 2]), []

    def model(features):
        seen.append(np.ravel(features["value"]).tolist())
        return next(answers)

    interface = PipeCompilerInterface(data_format, str(tmp_path / "model"))
    with (
        support.beside(answer_on_pipes, interface, data_format, len(cases) + 3, model),
        Bridge(f"pipe:model,format={data_format}") as bridge,
    ):
        for value, _, dtype, expected in cases:
            assert bridge.advise({"value": value}, len(expected), dtype).tolist() == expected
            assert seen[-1] == value.ravel().tolist()
        assert [bridge.choose({"value": 0}, count) for count in (2, 2, 34)] == [1, 1, 2]


def test_our_peer_answers_a_compiler_that_does_not_name_a_type():
    header = b'{"features":[{"name":"v","type":"int16_t","port":0,"shape":[2]}]}\n'
    question = header + b"\1\0\2\0\n"
    with (
        Peer("pipe:model").serve(lambda features: int(features["v"].sum())),
        Path("model.in").open("rb") as answers,
        Path("model.out").open("wb", 0) as questions,
    ):
        questions.write(len(question).to_bytes(8, "little") + question)
        assert answers.read(12) == b"\4\0\0\0\0\0\0\0\3\0\0\0"


@pytest.fixture(scope="module")
def stubs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stubs")
    outputs = [f"-I{support.HERE}", f"--python_out={folder}", f"--grpc_python_out={folder}"]
    command = [sys.executable, "-m", "grpc_tools.protoc", *outputs, PROTO, "users_graph.proto"]
    subprocess.run(command, check=True)
    sys.path.append(str(folder))
    yield importlib.import_module("users_pb2"), importlib.import_module("users_pb2_grpc")
    sys.path.remove(str(folder))


SERVE = """
from compilerinterface import GrpcCompilerInterface
import users_pb2, users_pb2_grpc
class Model(users_pb2_grpc.OrderServicer):
    def getAdvice(self, request, context):
        values = list(request.embedding)
        return users_pb2.Action(action=values.index(max(values)) if values else -1)
GrpcCompilerInterface(mode="server", hostport=int(sys.argv[1]), grpc_service_obj=Model(),
                      add_server_method=users_pb2_grpc.add_OrderServicer_to_server)
"""


@pytest.mark.usefixtures("stubs")
def test_the_compiler_as_its_client():
    port = support.free_port()
    with support.python_process(SERVE, str(port)):
        with Bridge(f"grpc:{port},proto={PROTO}") as bridge:
            for action in (0, 33, 7):
                features = {"embedding": np.eye(300)[action], "not in the message": 1}
                assert bridge.choose(features, 34) == action
            assert bridge.advise({"any name": []}, 1, np.int32).tolist() == [-1]
        with (
            Bridge(f"grpc:{port},proto={PROTO},method=colour") as bridge,
            pytest.raises(BridgeError, match="the peer answered UNIMPLEMENTED: Method not"),
        ):
            bridge.choose({"new": True}, 2)


def test_the_compiler_as_its_server(stubs):
    messages, services = stubs
    port, seen = support.free_port(), []

    def train():
        interface = GrpcCompilerInterface("client", services.OrderStub, hostport=port)
        with pytest.raises(grpc.RpcError, match=r"serves only /users.passes.Order/queryCompiler"):
            interface.stub.applyAction(messages.Action())
        for action in (0, 5, 0, -1):
            interface.populate_buffer(messages.Action(action=action))
            seen.append(list(interface.evaluate().embedding))

    bridge = Bridge(f"grpc:{port},role=server,proto={PROTO}")
    with support.beside(train), bridge:
        advice = [bridge.advise({"embedding": [step, 0.5]}, 1, np.int32)[0] for step in range(3)]
    assert advice == [5, 0, -1]
    assert seen == [[0, 0.5], [1, 0.5], [2, 0.5], []]


GRAPH = {
    "nodes[0].id": 4_000_000_000,
    "nodes[0].vectors[0].values": [0.5, 1],
    "nodes[0].vectors[1].values": [2],
    "nodes[1].weight": np.inf,
    "nodes[0].neighbours": [1, 2**40],
    "function": "main é",
    "files[0]": "a.c",
    "files[1]": "b.c",
    "new": True,
    "kind": 2,
    "root.id": 3,
    "code": np.uint8([0, 255]),
}
GRAPH_TEXT = r"""
nodes { id: 4000000000 vectors { values: [0.5, 1] } vectors { values: 2 }
        neighbours: [1, 1099511627776] }
nodes { weight: inf }
function: "main é" files: ["a.c", "b.c"] new: true kind: LOOP root { id: 3 } code: "\000\377"
agent: "split"
"""


def test_nested_messages(stubs):
    messages, services = stubs
    seen = []

    class Model(services.ColourServicer):
        def colour(self, request, context):
            seen.append(request)
            return messages.Plan(data=[101, -1], text="S1|S2", scores=[0.1, 0.7])

    server = grpc.server(ThreadPoolExecutor(1))
    services.add_ColourServicer_to_server(Model(), server)
    runner = f"grpc:{server.add_insecure_port('127.0.0.1:0')},proto={PROTO},method=Colour/colour"
    server.start()
    with Bridge(runner) as bridge:
        assert bridge.advise(GRAPH, 9, np.int64, agent="split", at_most=True).tolist() == [101, -1]
    with Bridge(runner + ",output=text") as bridge:
        assert bridge.advise_text(GRAPH) == "S1|S2"
    with Bridge(runner + ",output=scores") as bridge:
        assert bridge.choose(GRAPH, 2) == 1
    server.stop(None).wait()
    assert seen[0] == text_format.Parse(GRAPH_TEXT, type(seen[0])())


@pytest.mark.parametrize("method", ["colour", "applyAction,role=server"])
def test_our_peer_speaks_a_user_s_service(method):
    runner, seen = f"grpc:unix:socket,proto={PROTO},method={method}", []
    features = GRAPH if method == "colour" else {"embedding": [0.5, 2]}
    with Peer(runner).serve(lambda got: seen.append(got) or -7), Bridge(runner) as bridge:
        assert bridge.advise(features, 1, np.int32).tolist() == [-7]
    for name, value in features.items():
        assert np.array_equal(seen[0][name], value)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"a": 1, "b": 2}, "no feature is named after a field of users.passes.Graph"),
        ({"nodes[1].id": 1}, "the next place in the field users.passes.Graph.nodes is 0"),
        ({"nodes[0].name": 1}, "users.passes.Graph.Node has no field 'name'"),
        ({"nodes[": 1}, "a place in a list is written [NUMBER]"),
        ({"nodes.id": 1}, "the name does not fit the field users.passes.Graph.nodes"),
        ({"root": 1}, "is a message: name one of its fields"),
        ({"root.id": -1}, "the field users.passes.Graph.Node.id cannot hold -1"),
        ({"root.id": [1, 2]}, "holds one value, not 2"),
        ({"function": 1}, "holds text, not int64"),
    ],
)
def test_features_that_do_not_fit_the_message(features, message):
    with (
        Bridge(f"grpc:unix:socket,proto={PROTO},method=colour") as bridge,
        pytest.raises(BridgeError) as raised,
    ):
        bridge.choose(features, 2)
    assert str(raised.value).endswith(message)


def test_an_answer_of_another_type_is_not_read_as_zero():
    Path("other.proto").write_text(PROTO.read_text().replace("int32 action", "float action"))
    shutil.copy(support.HERE / "users_graph.proto", ".")
    with (
        Peer("grpc:unix:socket,proto=other.proto").serve(lambda _: 1.0),
        Bridge(f"grpc:unix:socket,proto={PROTO}") as bridge,
        pytest.raises(BridgeError, match="field 1 of the answer has another type"),
    ):
        bridge.choose({"embedding": [1]}, 2)


ONE_METHOD = 'syntax = "proto3";\nmessage M { int32 x = 1; }\nservice S { rpc f(M) returns (M); }\n'


@pytest.mark.parametrize(
    "source",
    [
        ONE_METHOD.encode(),
        ONE_METHOD.replace("\n", " \r\n").encode("utf-8-sig"),
        ONE_METHOD.replace("\n", '\nimport "google/protobuf/empty.proto"; // é\n', 1).encode(),
    ],
)
def test_proto_files_as_people_save_them(source):
    Path("one.proto").write_bytes(source)
    runner = "grpc:unix:socket,proto=one.proto"
    with Peer(runner).serve(lambda features: features["x"] + 1), Bridge(runner) as bridge:
        assert bridge.choose({"x": 1}, 3) == 2


@pytest.mark.parametrize(
    ("source", "setting", "message"),
    [
        (ONE_METHOD.replace("= 1", "="), "", "one.proto:2: Expected field number."),
        (ONE_METHOD.replace("int32", "N"), "", 'one.proto: M.x: "N" is not defined.'),
        (ONE_METHOD + 'import "one.proto";', "", "its imports go round in a circle"),
        (ONE_METHOD + 'import "absent.proto";', "", "absent.proto"),
        (ONE_METHOD, ",method=g", "one.proto has no one method 'g'; set method= to one of S/f"),
        (ONE_METHOD, ",output=y", "set output= to the field of M that holds the advice"),
        ("", "", "one.proto has no unary method"),
    ],
)
def test_proto_files_that_cannot_be_used(episode, source, setting, message):
    Path("one.proto").write_text(source)
    assert message in episode(f"grpc:unix:socket,proto=one.proto{setting}", fails=True)
