"""Embeddings, and the commands that train or compile a model."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from . import process
from .compiling import Goal, SpeedPolicy
from .documents import Result, decode, fetch, process_options
from .options import Batch, File, Files, Process, Training, flags, operands

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Unpack


@dataclass(kw_only=True, eq=False)
class Embeddings:
    """`vectors` has a row for each of `names`, which came from `files` and lie in `symbols`."""

    vectors: NDArray[np.float64]
    names: list[str]
    files: list[str]
    symbols: list[str | None]
    #: The files that gave no vectors, with the reasons.
    failed: dict[str, str]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        """The first row of this name."""
        if name not in self.names:
            raise KeyError(name)
        row: NDArray[np.float64] = self.vectors[self.names.index(name)]
        return row

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.vectors.astype(dtype or self.vectors.dtype, copy=bool(copy))


@dataclass(kw_only=True)
class Search:
    search: Literal["first choice", "policy", "random"]
    budget: int
    smaller_percent: float
    with_unwind_percent: float
    total_percent: float
    fewer_cycles_percent: float | None


@dataclass(kw_only=True)
class Contest:
    measure: Literal["bytes", "estimated_cycles"]
    wins: int
    losses: int
    lead_points: float
    standard_error: float | None


@dataclass(kw_only=True)
class Evaluation(Result):
    model: str
    goal: Goal
    level: str
    files: int
    files_left_out: int
    rows: list[Search]
    against_random: Contest


@dataclass(kw_only=True)
class Chooser:
    chooser: Literal["policy", "random", "greedy", "fully", "single try"]
    changed: int
    worse: int
    cheaper_percent: float
    median_percent: float


@dataclass(kw_only=True)
class DecisionsEvaluation(Result):
    policy: SpeedPolicy
    model: str | None
    decisions: int
    rows: list[Chooser]


def embed(
    files: Files,
    *,
    level: Literal["program", "function", "block", "instruction"] | None = None,
    mode: Literal["flow", "symbolic"] | None = None,
    function: str | None = None,
    machine: bool = False,
    dialect: Literal["default", "ir2vec"] | None = None,
    vocabulary: File | None = None,
    opcode_weight: float | None = None,
    type_weight: float | None = None,
    argument_weight: float | None = None,
    check: bool = True,
    **options: Unpack[Batch],
) -> Embeddings:
    """Gives vectors for IR, bitcode or sources. Without `check`, a file may fail."""
    import numpy as np  # here, because all else works without it

    chosen = {
        "level": level,
        "mode": mode,
        "function": function,
        "machine": machine,
        "dialect": dialect,
        "vocabulary": vocabulary,
        "opcode_weight": opcode_weight,
        "type_weight": type_weight,
        "argument_weight": argument_weight,
    }
    document, finished = fetch("embed", {**options, **chosen}, operands(files))
    rows = document["vectors"]
    values = np.array([row["values"] for row in rows], np.float64)
    result = Embeddings(
        vectors=values.reshape(len(rows), document["dimension"]),
        names=[row["name"] for row in rows],
        files=[row["file"] for row in rows],
        symbols=[row["symbol"] for row in rows],
        failed={each["file"]: each["reason"] for each in document["failed"]},
    )
    if check and finished.status:
        raise finished.error(result)
    return result


def _run(command: str, inputs: Files, options: dict[str, Any]) -> process.Finished:
    where = process_options(options)
    return process.run_checked([*command.split(), *flags(options), *operands(inputs)], **where)


def _make(command: str, inputs: Files, output: File, options: Mapping[str, Any]) -> Path:
    _run(command, inputs, {**options, "output": output})
    return Path(options.get("cwd") or "", output)


def train_vocabulary(
    files: Files,
    output: File,
    *,
    dimension: int | None = None,
    own_axes: bool = False,
    machine: bool = False,
    epochs: int | None = None,
    margin: float | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    **options: Unpack[Batch],
) -> Path:
    """Learns a vocabulary for `embed`, and gives its file."""
    shape = {"dimension": dimension, "own_axes": own_axes, "machine": machine}
    course = {"epochs": epochs, "margin": margin, "learning_rate": learning_rate, "seed": seed}
    return _make("train vocabulary", files, output, {**options, **shape, **course})


def train_phases(
    corpus: Files, output: File, *, goal: Goal | None = None, **options: Unpack[Training]
) -> Path:
    """Trains the policy that orders passes, and gives its ONNX file."""
    return _make("train phases", corpus, output, {**options, "goal": goal})


def train_loops(corpus: Files, output: File, **options: Unpack[Training]) -> Path:
    """Trains the policy that distributes loops, and gives its ONNX file."""
    return _make("train loops", corpus, output, options)


def train_regalloc(corpus: Files, output: File, **options: Unpack[Training]) -> Path:
    """Trains the policy that allocates registers, and gives its ONNX file."""
    return _make("train regalloc", corpus, output, options)


@overload
def train_evaluate(
    corpus: Files,
    *,
    policy: Literal["phases"] = "phases",
    model: File | None = None,
    goal: Goal | None = None,
    budget: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    **options: Unpack[Process],
) -> Evaluation: ...
@overload
def train_evaluate(
    corpus: Files,
    *,
    policy: SpeedPolicy,
    model: File | None = None,
    goal: Goal | None = None,
    budget: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    **options: Unpack[Process],
) -> DecisionsEvaluation: ...
def train_evaluate(
    corpus: Files,
    *,
    policy: str = "phases",
    model: File | None = None,
    goal: Goal | None = None,
    budget: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    **options: Unpack[Process],
) -> Evaluation | DecisionsEvaluation:
    """Compares a model with the plain compiler, and with random choices."""
    chosen = {"model": model, "goal": goal, "budget": budget, "seed": seed, "jobs": jobs}
    fixed = {"policy": policy, "format": "json", "capture_output": True}
    document = json.loads(_run("train evaluate", corpus, {**options, **chosen, **fixed}).stdout)
    if policy == "phases":
        return decode(Evaluation, document)
    return decode(DecisionsEvaluation, document)


def aot(
    saved_model: File,
    output: File,
    *,
    signature: str | Sequence[str] | None = None,
    shape: Mapping[str, Sequence[int]] | None = None,
    **options: Unpack[Process],
) -> Path:
    """Compiles a TensorFlow SavedModel to a library for the runner `aot:`, and gives its file."""
    shapes = {name: "x".join(map(str, sizes)) for name, sizes in (shape or {}).items()}
    return _make("aot", saved_model, output, {**options, "signature": signature, "shape": shapes})
