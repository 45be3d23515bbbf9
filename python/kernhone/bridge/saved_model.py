"""Reads a SavedModel's signatures, runs them, and has XLA compile them. This imports TensorFlow."""

# mypy: disable-error-code="import-untyped, import-not-found"

import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.tools import saved_model_aot_compile, saved_model_utils

from .values import DTYPES, Array, BridgeError

PACKAGE = Path(tf.__file__).parent
VERSION: str = tf.__version__
MOST_DIMENSIONS = 8


@dataclass
class Agent:
    """A signature, with a sample question and TensorFlow's answers to it."""

    name: str
    inputs: dict[str, Array]
    outputs: dict[str, Array]
    is_repeatable: bool  # it draws no random numbers


def fixed_shape(name: str, spec: Any, given: tuple[int, ...] | None) -> tuple[int, ...]:
    if given is not None:
        if not spec.shape.is_compatible_with(given):
            raise BridgeError(f"the input '{name}' has the shape {spec.shape}, not {given}")
        return given
    shape: list[Any] = spec.shape.as_list() if spec.shape.rank is not None else [None]
    if len(shape) > 1 and shape[0] is None:
        shape[0] = 1
    if None in shape:
        raise BridgeError(
            f"the input '{name}' has the shape {spec.shape}, and compiled code needs a fixed one: "
            f"give --shape {name}=AxB"
        )
    return tuple(shape)


def crosses(dtype: Any, rank: int) -> bool:
    return any(dtype.name == known.name for known in DTYPES) and rank <= MOST_DIMENSIONS


class SavedModel:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.loaded = tf.saved_model.load(str(folder), tags=["serve"])
        self.names: list[str] = sorted(self.loaded.signatures)

    def sample(self, name: str, shapes: dict[str, tuple[int, ...]]) -> Agent:
        if name not in self.names:
            raise BridgeError(f"there is no signature '{name}', only {', '.join(self.names)}")
        signature = self.loaded.signatures[name]
        generator = np.random.default_rng(0)
        inputs = {}
        for key, spec in sorted(signature.structured_input_signature[1].items()):
            shape = fixed_shape(key, spec, shapes.get(key))
            if not crosses(spec.dtype, len(shape)):
                raise BridgeError(
                    f"the input '{key}' is {spec.dtype.name}{list(shape)}, but the bridge carries "
                    f"{', '.join(map(str, DTYPES))} in up to {MOST_DIMENSIONS} dimensions"
                )
            # Integers may be indices, of which only 0 is sure to be in range.
            values = generator.random(shape) if spec.dtype.is_floating else np.zeros(shape)
            inputs[key] = np.asarray(values, spec.dtype.name)
        first, second = (
            {
                key: np.asarray(value)
                for key, value in sorted(
                    signature(**{key: tf.constant(value) for key, value in inputs.items()}).items()
                )
                if crosses(value.dtype, value.shape.rank)
            }
            for _ in range(2)
        )
        if not inputs or not first:
            raise BridgeError(f"the signature '{name}' needs an input, and an output of numbers")
        graph = signature.graph.as_graph_def()
        nodes = [*graph.node, *(node for part in graph.library.function for node in part.node_def)]
        draws = any(word in node.op for node in nodes for word in ("Random", "Multinomial"))
        same = all(first[key].tobytes() == second[key].tobytes() for key in first)
        return Agent(name, inputs, first, same and not draws)

    def compile(self, agent: Agent, class_name: str, folder: Path) -> None:
        """Writes CLASS.h and CLASS*.o. Tensors are renamed, since XLA takes only C's names."""
        graph = saved_model_utils.get_meta_graph_def(str(self.folder), "serve")
        signature = graph.signature_def["kernhone"]
        original = graph.signature_def[agent.name]
        for prefix, samples, old, new in (
            ("in", agent.inputs, original.inputs, signature.inputs),
            ("out", agent.outputs, original.outputs, signature.outputs),
        ):
            for index, (key, sample) in enumerate(samples.items()):
                tensor = new[f"{prefix}{index}"]
                tensor.CopyFrom(old[key])
                tensor.tensor_shape.CopyFrom(tf.TensorShape(sample.shape).as_proto())
        saved_model_aot_compile.aot_compile_cpu_meta_graph_def(
            checkpoint_path=str(self.folder / "variables" / "variables"),
            meta_graph_def=graph,
            output_prefix=str(folder / class_name),
            signature_def_key="kernhone",
            cpp_class=class_name,
            target_triple=f"{platform.machine()}-unknown-linux-gnu",
            target_cpu="",
        )
