"""Where the `kernhone` program, its libraries and LLVM's programs are."""

import os
import shutil
import sys
from pathlib import Path

from .errors import ProgramNotFoundError


def _find(names: list[str | Path | None], missing: str) -> Path:
    for name in names:
        if name and (found := shutil.which(name)):
            return Path(found).resolve()
    raise ProgramNotFoundError(missing)


def program() -> Path:
    """The one that a variable names, else the one that came with this package, else PATH's."""
    if named := os.environ.get("KERNHONE_PROGRAM"):
        return _find([named], f"KERNHONE_PROGRAM names {named}, which is not a program")
    if named := os.environ.get("KERNHONE_PREFIX"):
        missing = f"KERNHONE_PREFIX names {named}, which has no bin/kernhone"
        return _find([Path(named, "bin/kernhone")], missing)
    above = Path(__file__).parents
    # This package is in PREFIX/lib/kernhone/python or PREFIX/lib/python3.N/site-packages; or it is
    # in a checkout, which was installed as editable or has a build tree.
    prefixes = [*above[4:5], Path(sys.prefix), above[2] / "build"]
    return _find(
        [*(prefix / "bin/kernhone" for prefix in prefixes), "kernhone"],
        "there is no kernhone program. Add it to PATH, or set KERNHONE_PREFIX to its built tree",
    )


def library(name: str) -> Path:
    """A file under lib/kernhone."""
    path = program().parents[1] / "lib/kernhone" / name
    if not path.exists():
        raise ProgramNotFoundError(
            f"this Kernhone was built without {name}. Install LLVM 22 (llvm-22-dev), and rebuild it"
        )
    return path


def clang() -> Path:
    return _find(
        [os.environ.get("KERNHONE_CLANG"), "clang-22", "clang"],
        "there is no clang in PATH. Install clang-22, or set KERNHONE_CLANG",
    )


def llvm(name: str) -> Path:
    """One of LLVM's programs, from the same release as clang."""
    return _find([clang().parent / name], f"there is no {name} beside clang. Install llvm-22")
