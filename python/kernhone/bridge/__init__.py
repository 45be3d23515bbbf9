"""The bridge between a compiler and a model, from Python.

`Peer` is the model's end of a `pipe:` or `grpc:` runner, and takes the string that the compiler
is given. `Bridge` is the compiler's end of any runner: the C API.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .compiler import Bridge
    from .peer import Peer
    from .values import BridgeError, Conversation, Features, Model

__all__ = ["Bridge", "BridgeError", "Conversation", "Features", "Model", "Peer"]


def __getattr__(name: str) -> object:
    """Imports on first use, because `kernhone aot` must start where NumPy is missing."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"Bridge": ".compiler", "Peer": ".peer"}.get(name, ".values")
    return getattr(importlib.import_module(module, __name__), name)
