"""Where Kernhone's own files and LLVM's programs are."""

import os
import shutil
from pathlib import Path


class TrainingError(Exception):
    """The message names the cause and, where there is one, the cure."""


def _find(names: list[str | None], missing: str) -> Path:
    for name in names:
        if name and (found := shutil.which(name)):
            return Path(found).resolve()
    raise TrainingError(missing)


def kernhone() -> Path:
    return _find(
        [os.environ.get("KERNHONE_PROGRAM"), "kernhone"],
        "there is no kernhone in PATH. Add it, or set KERNHONE_PROGRAM",
    )


def clang() -> Path:
    return _find(
        [os.environ.get("KERNHONE_CLANG"), "clang-22", "clang"],
        "there is no clang in PATH. Install clang-22, or set KERNHONE_CLANG",
    )


def llvm(name: str) -> Path:
    """One of LLVM's programs, from the same release as clang."""
    return _find([str(clang().parent / name)], f"there is no {name} beside clang. Install llvm-22")


def plugin() -> Path:
    path = kernhone().parent.parent / "lib/kernhone/libkernhone-plugin.so"
    if not path.exists():
        raise TrainingError("this Kernhone was built without LLVM. Install llvm-22-dev and rebuild")
    return path
