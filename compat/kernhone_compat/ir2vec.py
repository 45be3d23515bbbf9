"""The `ir2vec` command, on `kernhone embed --dialect ir2vec`."""

import argparse
import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import kernhone

from . import exit_status
from .ir_module import Module

FOLDER_VARIABLE = "IR2VEC_VOCABULARIES"
SHIPPED_DIMENSION = 300


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "ir2vec", description="IR2Vec's encodings, served by Kernhone", allow_abbrev=False
    )

    def spellings(name: str) -> tuple[str, str]:
        return f"-{name}", f"--{name}"

    modes = parser.add_mutually_exclusive_group(required=True)
    for name, mode in (("sym", "symbolic"), ("fa", "flow"), ("collectIR", "collect")):
        modes.add_argument(*spellings(name), dest="mode", action="store_const", const=mode)
    parser.add_argument(*spellings("level"), choices=["p", "f"], help="program or function")
    parser.add_argument(*spellings("o"), required=True, type=Path, help="the file to append to")
    parser.add_argument(*spellings("dim"), type=int, choices=[75, 100, 300])
    parser.add_argument(*spellings("vocab"), help=f"or set {FOLDER_VARIABLE} to IR2Vec's folder")
    parser.add_argument(*spellings("class"), dest="label", type=int, default=-1)
    parser.add_argument(*spellings("funcName"))
    for weight in ("wo", "wt", "wa"):
        parser.add_argument(*spellings(weight), type=float)
    parser.add_argument(*spellings("printTime"), action="store_true")
    parser.add_argument("file", help=".ll or .bc")
    return parser


def vocabulary(options: argparse.Namespace) -> str | Path | None:
    dimension = options.dim or SHIPPED_DIMENSION
    name = f"seedEmbeddingVocab{dimension}D.txt"
    if options.vocab:
        return str(options.vocab)
    if folder := os.environ.get(FOLDER_VARIABLE):
        return Path(folder, name)
    if dimension != SHIPPED_DIMENSION:
        raise kernhone.UsageError(
            f"Kernhone's own vocabulary has {SHIPPED_DIMENSION} dimensions. For -dim {dimension}, "
            f"name IR2Vec's {name} with -vocab, or its folder with {FOLDER_VARIABLE}"
        )
    return None


def cells(values: Iterable[float]) -> str:
    return "".join(f"{0 if abs(value) <= 1e-4 else value:f}\t" for value in values)


def encode(options: argparse.Namespace) -> str:
    if options.mode == "collect":
        rows = Module(options.file).instructions()
        return "".join("\n" + "  ".join(words) + " " for words in rows)
    if not options.level:
        raise kernhone.UsageError("-sym and -fa need -level p or -level f")
    by_function = options.level == "f" or options.funcName
    found = kernhone.embed(
        options.file,
        dialect="ir2vec",
        mode=options.mode,
        level="function" if by_function else "program",
        function=options.funcName,
        vocabulary=vocabulary(options),
        opcode_weight=options.wo,
        type_weight=options.wt,
        argument_weight=options.wa,
    )
    if options.dim not in (None, found.vectors.shape[1]):
        raise kernhone.UsageError(
            f"-dim is {options.dim}, but the vocabulary has {found.vectors.shape[1]} dimensions"
        )
    if not by_function:
        label = "" if options.label == -1 else f"{options.label}\t"
        return f"{label}{cells(found.vectors[0])}\n"
    source = Module(options.file).source_filename
    return "".join(
        f"{source}__{name}\t=\t{cells(row)}\n"
        for name, row in zip(found.names, found.vectors, strict=True)
    )


def main() -> int:
    options, started = make_parser().parse_args(), time.perf_counter()
    try:
        text = encode(options)
        with options.o.open("a", encoding="utf-8", errors="surrogateescape") as output:
            output.write(text)
    except (kernhone.KernhoneError, OSError) as fault:
        print(f"ir2vec: {fault}", file=sys.stderr)
        return exit_status(fault)
    if options.printTime:
        print(f"Time taken: {time.perf_counter() - started:.6f} seconds.")
    return 0
