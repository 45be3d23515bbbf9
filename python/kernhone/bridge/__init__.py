"""The bridge between a compiler and a model, from Python.

`Peer` is the model's end of a `pipe:` or `grpc:` runner, and takes the string that the compiler
is given. `Bridge` is the compiler's end of any runner: the C API.
"""

from .compiler import Bridge
from .peer import Peer
from .values import BridgeError, Conversation, Features, Model

__all__ = ["Bridge", "BridgeError", "Conversation", "Features", "Model", "Peer"]
