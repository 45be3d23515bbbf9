"""Compares `kernhone embed --dialect ir2vec` with IR2Vec.

    embed_parity.py CHECKOUT                      the oracles of IR2Vec's own test suite
    embed_parity.py CHECKOUT --peer IR2VEC FILE...  every function of these files, with the program

An IR2Vec that is built with LLVM 22 no longer sees a switch's case values, so give it files that
have been through `opt -passes=lower-switch`.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
MODES = {"symbolic": "sym", "flow": "fa"}
TOLERANCE = 1e-4


def numbers(line: str) -> Vector:
    return np.array(line.rpartition("\t=\t")[2].split(), dtype=np.float64)


def compare(title: str, ours: Sequence[Vector], theirs: Sequence[Vector]) -> bool:
    """IR2Vec prints 0 for magnitudes up to 1e-4. Huge values are held to nine digits."""
    errors = [
        np.max(np.abs(np.where(np.abs(a) <= 1e-4, b, a) - b) / max(1.0, 1e-5 * np.abs(b).max()))
        for a, b in zip(ours, theirs, strict=True)
    ]
    close = [error for error in errors if error <= TOLERANCE]
    print(f"{title}: {len(close)} of {len(errors)} match, to {max(close, default=np.nan):.1e}")
    return len(close) == len(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description="Compares the ir2vec dialect with IR2Vec.")
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--kernhone", default=Path(__file__).parent.parent / "build/bin/kernhone")
    options = parser.parse_intermixed_args()
    vocabulary = options.checkout / "vocabulary/seedEmbeddingVocab300D.txt"
    suite = options.checkout / "src/test-suite"

    def embed(mode: str, level: str, files: Sequence[Path]) -> list[Vector]:
        flags = [f"--mode={mode}", f"--level={level}", f"--vocabulary={vocabulary}"]
        command = [options.kernhone, "embed", "--dialect=ir2vec", "--format=json", *flags, *files]
        vectors = json.loads(subprocess.check_output(command))["vectors"]
        return [np.array(vector["values"], dtype=np.float64) for vector in vectors]

    def run_peer(mode: str, files: Sequence[Path]) -> list[Vector]:
        with tempfile.TemporaryDirectory() as folder:
            for file in files:
                command = [options.peer.resolve(), f"-{MODES[mode]}", "-level=f", "-o", "out"]
                subprocess.run([*command, file.resolve()], cwd=folder, check=True)
            return [numbers(line) for line in Path(folder, "out").read_text().splitlines()]

    results = []
    for mode, short in MODES.items():
        if options.peer:
            ours, theirs = embed(mode, "function", options.files), run_peer(mode, options.files)
            results.append(compare(f"{mode}, functions", ours, theirs))
        else:
            files = [suite / name for name in (suite / "index-llvm20.files").read_text().split()]
            oracle = suite / f"oracle/{short.upper()}_llvm20_p/ir2vec.txt"
            theirs = [numbers(line) for line in oracle.read_text().splitlines()]
            results.append(compare(f"{mode}, programs", embed(mode, "program", files), theirs))
    raise SystemExit(not all(results))


if __name__ == "__main__":
    main()
