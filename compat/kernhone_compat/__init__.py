"""What the replaced tools' modules and commands share. See docs/compat.md."""

import math
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import kernhone
from kernhone.api.options import File

#: Stands for a number that is not known. Old scripts format and subtract these numbers, which None
#: would break, and the 0 that the old tools gave would pass for a measurement.
UNKNOWN = math.nan


def number(value: float | None) -> float:
    return UNKNOWN if value is None else value


def for_json(value: Any) -> Any:
    """The same, with null for each number that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: for_json(member) for key, member in value.items()}
    if isinstance(value, list):
        return [for_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def warn(run: kernhone.Run, more: Iterable[str | None] = ()) -> None:
    """The old results have no place for what is missing from them, so it becomes a warning."""
    unprobed = [f"{kernel.name}: {kernel.reason}" for kernel in run.unprobed]
    for reason in dict.fromkeys([*run.partial_reasons, *unprobed, *more]):
        if reason:
            warnings.warn(reason, RuntimeWarning, stacklevel=3)


def exit_status(fault: Exception) -> int:
    return getattr(fault, "status", None) or (2 if isinstance(fault, ValueError) else 1)


def spreadsheet_text(cell: str) -> str:
    """Keeps a spreadsheet from taking the user's text for a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_whole(path: File, text: str) -> None:
    """An existing file is replaced only once all has been written."""
    path = Path(path)
    if path.is_symlink() or (path.exists() and not path.is_file()):
        path.write_text(text, encoding="utf-8", newline="")
        return
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_text(text, encoding="utf-8", newline="")
        temporary.replace(path)
    except OSError as fault:
        temporary.unlink(missing_ok=True)
        raise OSError(fault.errno, fault.strerror, str(path)) from None
