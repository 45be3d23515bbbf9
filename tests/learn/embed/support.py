"""Vocabularies whose vectors can be read as counts, and ways to run `kernhone embed`."""

import re
from pathlib import Path

import numpy as np

from harness import ROOT
from workshop import shared_file

HERE = Path(__file__).resolve().parent
SHIPPED = ROOT / "src/learn/embed/shipped/vocabulary.txt"
NAMES = re.findall(r"^([\w.]+):\[", SHIPPED.read_text(), re.MULTILINE)


def ir2vec_vocabulary():
    """IR2Vec's own file, which is not ours to ship."""
    return shared_file("ir2vec/seedEmbeddingVocab75D.txt")


def write_vocabulary(path, vectors):
    path.write_text("".join(f"{name}:{list(map(float, row))}\n" for name, row in vectors.items()))
    return path


def embed(kernhone, ir, *flags):
    """The rows for IR that is given as text."""
    (kernhone.folder / "input.ll").write_text(ir)
    kernhone("embed", "input.ll", "--output", "rows.npy", *flags)
    return np.load(kernhone.folder / "rows.npy")


def shares(kernhone, ir, *flags):
    """For each row, how much of each entity's vector is in it."""
    units = dict(zip(NAMES, np.eye(len(NAMES)), strict=True))
    vocabulary = write_vocabulary(kernhone.folder / "units.txt", units)
    rows = embed(kernhone, ir, "--vocabulary", vocabulary, *flags)
    return [{name: share for name, share in zip(NAMES, row, strict=True) if share} for row in rows]


def total(*parts):
    """Adds up shares; a part is a dictionary, or a weight and a dictionary."""
    result = {}
    for part in parts:
        weight, amounts = part if isinstance(part, tuple) else (1, part)
        for name, amount in amounts.items():
            result[name] = result.get(name, 0) + weight * amount
    return result
