"""`kernhone aot`, after the program has checked the command line.

It needs only the standard library, so that it can say what is missing.
"""

import argparse
import importlib.util
import os
import sys
from pathlib import Path
from typing import NoReturn

RELEASE = "2.22."  # XLA's runtime changes with each
TENSORFLOW = f"tensorflow-cpu=={RELEASE}*"


def fail(message: object) -> NoReturn:
    print(f"kernhone: {message}", file=sys.stderr)
    sys.exit(125)


def check(saved: Path, output: Path) -> None:
    if not any((saved / name).is_file() for name in ("saved_model.pb", "saved_model.pbtxt")):
        fail(f"{saved} is not a SavedModel: it holds no saved_model.pb")
    if not os.access(output.absolute().parent, os.W_OK) or output.is_dir():
        fail(f"cannot write {output}")
    if not importlib.util.find_spec("tensorflow"):
        fail(
            f"TensorFlow is missing: `pip install '{TENSORFLOW}'`, in any environment, and set "
            "KERNHONE_PYTHON to its python"
        )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--saved-model", type=Path)
    parser.add_argument("--output", type=Path)
    parser.add_argument("--signature", action="append", default=[])
    parser.add_argument("--shape", action="append", default=[])
    given = parser.parse_args()
    shapes = {
        name: tuple(map(int, sizes.split("x")))
        for name, _, sizes in (shape.rpartition("=") for shape in given.shape)
    }
    check(given.saved_model, given.output)

    from . import aot
    from .values import BridgeError

    try:
        agents = aot.compile_model(given.saved_model, given.output, given.signature, shapes)
    except (BridgeError, OSError) as fault:
        version = getattr(sys.modules.get("tensorflow"), "__version__", RELEASE)
        fail(fault if version.startswith(RELEASE) else f"{fault} (try with {TENSORFLOW})")
    for agent in agents:
        print(aot.describe(agent))


if __name__ == "__main__":
    main()
