"""The programs that training runs, and its error."""

from pathlib import Path

from ..errors import KernhoneError
from ..installation import clang, library, llvm
from ..installation import program as kernhone

__all__ = ["TrainingError", "clang", "kernhone", "llvm", "plugin"]


class TrainingError(KernhoneError):
    """The message names the cause and, where there is one, the cure."""


def plugin() -> Path:
    return library("libkernhone-plugin.so")
