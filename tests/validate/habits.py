"""Functions for test_functions.py, with the state and the shortcuts that real ones have."""

import subprocess
import time
from pathlib import Path

import numpy as np

WEIGHTS = np.random.standard_normal((64, 8)).astype(np.float32)
calls, cache = [], {}


def rows():
    return np.random.random((32, 64)).astype(np.float32)


def fixed_rows():
    return np.random.default_rng(0).random((32, 64)).astype(np.float32)


def long_row():
    return np.random.random(4_000_100).astype(np.float32)


def half_rows():
    return np.random.standard_normal((128, 64)).astype(np.float16)


def doubles():
    return np.random.random(1000)


def with_output():
    return rows(), np.empty((32, 64), np.float32)


class Layer:
    def __init__(self):
        self.weights, self.owner = rows(), self


def layer():
    return Layer()


def project(rows):
    calls.append(1)
    return rows @ WEIGHTS * len(calls)


def relu(rows):
    return np.maximum(rows, 0)


def identity(rows):
    return rows.copy()


def cached(rows):
    return cache.setdefault(rows.shape, relu(rows))


class Later(np.ndarray):
    pass


def lazy(rows):
    return relu(rows).view(Later)


def total(row):
    return row.sum()


def total_by_blocks(row):
    return np.add.reduceat(row, np.arange(0, len(row), 256)).sum()


def total_without_tail(row):
    return row[: len(row) // 256 * 256].sum()


def python_total(row):
    return float(row.sum())


def narrow_total(row):
    return float(row.sum()) * (1 + 1e-6)


def attend(rows):
    powers = np.exp(rows[:64] @ rows[64:].T / 8)
    return powers / powers.sum(axis=1, keepdims=True) @ rows[:64]


def attend_fused(rows):
    return attend(rows.astype(np.float32)).astype(np.float16)


def attend_unscaled(rows):
    return attend_fused(rows) * np.float16(1.05)


def store(rows, out):
    out[...] = rows


def accumulate(rows, out):
    out += rows


def decay(layer):
    layer.weights *= 0.5
    return 1


def forgets_to_decay(layer):
    return 1


def starts_a_child(rows):
    Path("child").write_text(str(subprocess.Popen(["sleep", "1000"]).pid))
    Path("started").touch()
    time.sleep(1000)
