"""How the onnx: and aot: runners match features to a model, and what they say when they cannot."""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from kernhone.bridge import Bridge, BridgeError
from learn.bridge import models, support


@pytest.fixture
def mixer():
    text = """mixer (float[N, 2] nodes, int64[1] pick, bool[N] mask)
                => (float[1, 2] row, int64[N] advice) {
        row = Gather(nodes, pick)
        advice = Cast<to = 7>(mask)
    }"""
    return models.save_onnx("mixer.onnx", text)


def test_inputs_go_by_name_and_take_the_model_s_types(mixer):
    with Bridge(f"onnx:{mixer},output=row") as rows, Bridge(f"onnx:{mixer}") as masks:
        for count in (1, 5, 2):
            nodes, mask = np.arange(2 * count).reshape(-1, 2), np.arange(count) % 2
            features = {"mask": mask, "extra": "text", "pick": count - 1.0, "nodes": nodes}
            assert rows.advise(features, 2).tolist() == [2 * count - 2, 2 * count - 1]
            assert masks.advise(features, count, agent="any").tolist() == mask.tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes": np.ones((2, 3))}, "'nodes': its shape is [2, 3], but the model takes [any, 2]"),
        ({"pick": 0.5}, "'pick': value 0 is 0.5, which int64 cannot hold"),
        ({"mask": [2]}, "'mask': value 0 is 2, which bool cannot hold"),
        ({"mask": "a"}, "'mask': it is text, not bool"),
        ({"pick": None}, "the model's input 'pick' is not among the features: nodes, mask"),
        ({"pick": 9}, "ONNX Runtime: "),
    ],
)
def test_features_that_do_not_fit(mixer, capfd, change, message):
    good = {"nodes": [[1, 2]], "pick": 0, "mask": [True]}
    bad = {name: value for name, value in {**good, **change}.items() if value is not None}
    with Bridge(f"onnx:{mixer},output=row") as bridge:
        with pytest.raises(BridgeError) as raised:
            bridge.advise(bad, 2)
        assert message in str(raised.value)
        assert bridge.advise(good, 2).tolist() == [1, 2]
    assert capfd.readouterr() == ("", "")


def test_a_lone_input_takes_a_lone_feature_and_nan_is_caught():
    model = models.save_onnx(
        "log.onnx", "log (float[1, 2] obs) => (float[1, 2] y) { y = Log(obs) }"
    )
    with Bridge(f"onnx:{model}") as bridge:
        assert bridge.choose({"embedding": [0, 1]}, 2) == 1
        with pytest.raises(BridgeError, match="the advice: value 1 is NaN"):
            bridge.choose({"embedding": [1, -1]}, 2)


def test_models_that_cannot_be_used(episode, mixer):
    Path("broken.onnx").write_bytes(Path(mixer).read_bytes()[:-30])
    Path("agents").mkdir()
    models.save_onnx("words.onnx", "words (string[1] x) => (string[1] y) { y = Identity(x) }")
    support.build_sample_model("later.so", "-DVERSION=2")
    for runner, message in {
        "onnx:absent.onnx": "cannot read the model: No such file or directory",
        "onnx:broken.onnx": "ONNX Runtime: ",
        "onnx:words.onnx": "the model's input 'x': it is not a tensor of float32",
        "onnx:agents": "onnx:agents, agent task: the folder has no task.onnx",
        "onnx:mixer.onnx,output=q": "the model has no output 'q', only row, advice",
        "aot:mixer.onnx": "this is not a library from `kernhone aot SAVED_MODEL`",
        "aot:later.so": "the library has version 2, and this Kernhone reads version 1",
    }.items():
        assert message in episode(runner, fails=True)


def test_a_missing_part_is_named_with_its_cure(episode, mixer, tmp_path):
    said = episode(f"onnx:{mixer}", fails=True, KERNHONE_ONNXRUNTIME=str(tmp_path / "absent.so"))
    assert "ONNX Runtime is missing: `pip install onnxruntime`" in said
    shutil.copy(support.LIBRARIES / "libkernhone-bridge.so", tmp_path)
    said = episode("grpc:unix:socket", fails=True, LD_LIBRARY_PATH=str(tmp_path))
    assert "the gRPC runner was not built: install nghttp2 and protobuf" in said


def test_onnx_runtime_is_found_in_the_environment_around_an_installed_tree(episode, tmp_path):
    own, wheel = Path("[prefix]/lib/kernhone"), Path("[prefix]/lib/python3.99/site-packages")
    own.mkdir(parents=True)
    shutil.copy(support.LIBRARIES / "libkernhone-bridge.so", own)
    wheel.mkdir(parents=True)
    (wheel / "onnxruntime").symlink_to(Path(find_spec("onnxruntime").origin).parent)
    runner = f"onnx:{models.save_onnx_agents(tmp_path)}"
    assert episode(runner, LD_LIBRARY_PATH=str(own)) == models.expected_episode(60)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "name one SavedModel's folder"),
        (["saved"], 2, "name the library to write, with --output"),
        (["saved", "--output=a.so", "--shape=x=3x"], 2, "--shape is like nodes=64x100"),
        ([".", "--output=a.so"], 125, ". is not a SavedModel: it holds no saved_model.pb"),
        (["saved", "--output=absent/a.so"], 125, "cannot write absent/a.so"),
        (["saved", "--output=a.so"], 125, "TensorFlow is missing: `pip install 'tensorflow-cpu=="),
    ],
)
def test_the_command_refuses(kernhone, arguments, status, message):
    Path("saved").mkdir()
    Path("saved/saved_model.pb").touch()
    # As in a Python that has neither.
    Path("sitecustomize.py").write_text(
        "import sys; sys.modules.update(tensorflow=None, numpy=None)"
    )
    environment = {"PYTHONPATH": str(Path.cwd()), "KERNHONE_PYTHON": sys.executable}
    assert message in kernhone("aot", *arguments, status=status, environment=environment).stderr
