"""IR2Vec's device-mapping experiment: does an OpenCL kernel run faster on the CPU or on the GPU?

    embed_device_mapping.py CHECKOUT [--seeds N]

It takes the kernels, the timings and the 300-value vocabulary from a checkout of IR2Vec, and needs
xgboost and scikit-learn. The features, the classifier and the folds are that experiment's: the
program's vector, the bytes transferred and the work-group size; 70 boosted trees; ten stratified
folds, shuffled with seed 104.

Most kernels appear many times, with different inputs, so those folds test on kernels that were
trained on. Folds that keep each kernel whole are scored too. One shuffle decides differences of a
few tenths of a point, so --seeds adds the mean over other shuffles.
"""

import argparse
import csv
import io
import re
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold  # type: ignore[import-not-found]
from xgboost import XGBClassifier  # type: ignore[import-not-found]

PUBLISHED_SEED = 104
PLATFORMS = ("amd", "nvidia")


@dataclass
class Task:
    """One platform's rows."""

    features: NDArray[np.float64]
    on_gpu: NDArray[np.bool_]
    kernels: list[str]


def embed(command: list[str], files: list[Path]) -> NDArray[np.float64]:
    with tempfile.TemporaryDirectory() as folder:
        # One kernel has a `byval` without its type, which LLVM no longer reads. No rule uses it.
        for file in files:
            Path(folder, file.name).write_text(re.sub(r" byval(?= )", "", file.read_text()))
        done = subprocess.run(
            [*command, *(file.name for file in files)], cwd=folder, stdout=subprocess.PIPE
        )
    if done.returncode:
        raise SystemExit(done.returncode)
    return np.asarray(np.load(io.BytesIO(done.stdout)), dtype=np.float64)


def read_task(timings: Path, files: list[Path], vectors: NDArray[np.float64]) -> Task:
    csv.field_size_limit(1 << 24)
    with timings.open(newline="") as table:
        by_file: dict[str, list[dict[str, str]]] = {}
        for row in csv.DictReader(table):
            suffix = "" if row["dataset"] == "default" else f"_{row['dataset']}"
            by_file.setdefault(f"{row['benchmark']}{suffix}.ll", []).append(row)
    pairs = [
        (vector, row)
        for file, vector in zip(files, vectors, strict=True)
        for row in by_file.get(file.name, [])
    ]
    features = np.array(
        [[*vector, float(row["transfer"]), float(row["wgsize"])] for vector, row in pairs]
    )
    features = (features - features.min(axis=0)) / np.maximum(np.ptp(features, axis=0), 1e-300)
    on_gpu = np.array([row["oracle"] == "GPU" for _, row in pairs])
    return Task(features, on_gpu, [row["benchmark"] for _, row in pairs])


def accuracy(task: Task, grouped: bool, seed: int) -> float:
    splitter = (StratifiedGroupKFold if grouped else StratifiedKFold)(
        10, shuffle=True, random_state=seed
    )
    right = 0
    for train, test in splitter.split(
        task.features, task.on_gpu, task.kernels if grouped else None
    ):
        model = XGBClassifier(max_depth=10, learning_rate=0.5, n_estimators=70, n_jobs=1)
        model.fit(task.features[train], task.on_gpu[train])
        right += int(np.sum(model.predict(task.features[test]) == task.on_gpu[test]))
    return 100 * right / len(task.on_gpu)


def report(title: str, tasks: list[Task], seeds: int) -> None:
    for grouped in (False, True):
        scores = [accuracy(task, grouped, PUBLISHED_SEED) for task in tasks]
        line = f"{title:9} {'by kernel' if grouped else 'by row':10}"
        line += "".join(f"{score:8.2f}" for score in (*scores, statistics.mean(scores)))
        means = [
            statistics.mean(accuracy(task, grouped, seed) for task in tasks)
            for seed in range(PUBLISHED_SEED + 1, PUBLISHED_SEED + 1 + seeds)
        ]
        if means:
            line += f"   {statistics.mean(means):.2f} ({min(means):.2f} to {max(means):.2f})"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs IR2Vec's device-mapping experiment.")
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--seeds", type=int, default=0, help="how many other shuffles")
    parser.add_argument("--vocabulary", type=Path, help="in place of the shipped one")
    parser.add_argument("--kernhone", default=Path(__file__).parent.parent / "build/bin/kernhone")
    options = parser.parse_args()
    data = options.checkout / "experiments/Device_Mapping/data"
    files = [data / "kernels_ir" / name for name in (data / "all.txt").read_text().split()[3::2]]

    theirs = options.checkout.resolve() / "vocabulary/seedEmbeddingVocab300D.txt"
    contenders = {
        "IR2Vec": ["--dialect=ir2vec", f"--vocabulary={theirs}"],
        "Kernhone": [f"--vocabulary={options.vocabulary.resolve()}"] if options.vocabulary else [],
    }
    print(f"{'':9} {'folds':10}     AMD  NVIDIA    mean   over {options.seeds} other shuffles")
    for title, flags in contenders.items():
        vectors = embed([str(options.kernhone), "embed", "--format=npy", *flags], files)
        tasks = [read_task(data / f"cgo17-{name}.csv", files, vectors) for name in PLATFORMS]
        report(title, tasks, options.seeds)


if __name__ == "__main__":
    main()
