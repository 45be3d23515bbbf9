"""The little that `ir2vec` reads from IR itself, through LLVM's C API."""

import ctypes
import functools
import os
import re
from collections.abc import Iterator
from typing import Any

from kernhone import FailedError, installation

# By LLVMTypeKind.
TYPES = dict.fromkeys([1, 2, 3, 4, 5, 6, 18], "floatTy") | {
    0: "voidTy", 7: "labelTy", 8: "integerTy", 9: "functionTy", 10: "structTy", 11: "arrayTy",
    12: "pointerTy", 13: "vectorTy", 14: "metadataTy", 16: "tokenTy", 17: "vectorTy",
}  # fmt: skip
GIVE_NUMBERS = {
    "CreateMemoryBufferWithContentsOfFile", "GetInstructionOpcode", "GetNumOperands",
    "GetNumSuccessors", "GetTypeKind", "ParseIRInContext",
}  # fmt: skip
OPCODE = re.compile(rb'\s*(?:%(?:"[^"]*"|\S+) = )?(?:\w*tail )?(\w+)')


@functools.cache
def _function(name: str) -> Any:
    """Kernhone's library links LLVM's, so both are reached through it."""
    function = ctypes.CDLL(str(installation.library("libkernhone-embed.so")))[f"LLVM{name}"]
    function.restype = ctypes.c_int if name in GIVE_NUMBERS else ctypes.c_void_p
    return function


def _llvm(name: str, *arguments: Any) -> Any:
    return _function(name)(
        *(ctypes.c_void_p(each) if isinstance(each, int) else each for each in arguments)
    )


def _members(parent: int, kind: str) -> Iterator[int]:
    member = _llvm(f"GetFirst{kind}", parent)
    while member:
        yield member
        member = _llvm(f"GetNext{kind}", member)


def _type_of(value: int) -> str:
    return TYPES.get(_llvm("GetTypeKind", _llvm("TypeOf", value)), "unknownTy")


def _kind_of(operand: int) -> str:
    if _llvm("IsAFunction", operand):
        return "function"
    if _type_of(operand) == "pointerTy":
        return "pointer"
    if _llvm("IsAConstant", operand):
        return "constant"
    return "label" if _llvm("IsABasicBlock", operand) else "variable"


class Module:
    """It lives as long as the process."""

    def __init__(self, path: str) -> None:
        buffer, module, message = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_char_p()
        to_buffer, to_module, to_message = map(ctypes.byref, (buffer, module, message))
        if _llvm("CreateMemoryBufferWithContentsOfFile", os.fsencode(path), to_buffer, to_message):
            raise FailedError(f"{path}: {os.fsdecode(message.value or b'')}")
        if _llvm("ParseIRInContext", _llvm("ContextCreate"), buffer, to_module, to_message):
            raise FailedError(os.fsdecode(message.value or b"").strip())
        self._module = module.value or 0

    @property
    def source_filename(self) -> str:
        length = ctypes.c_size_t()
        name = _llvm("GetSourceFileName", self._module, ctypes.byref(length))
        return os.fsdecode(ctypes.string_at(name, length.value))

    def instructions(self) -> Iterator[list[str]]:
        """Each one's opcode, type and kinds of operands."""
        opcodes: dict[int, str] = {}  # the C API has no names, and printing is slow
        for function in _members(self._module, "Function"):
            for block in _members(function, "BasicBlock"):
                for each in _members(block, "Instruction"):
                    if (code := _llvm("GetInstructionOpcode", each)) not in opcodes:
                        match = OPCODE.match(ctypes.string_at(_llvm("PrintValueToString", each)))
                        opcodes[code] = match[1].decode() if match else "unknown"
                    count = _llvm("GetNumOperands", each)
                    kinds = [_kind_of(_llvm("GetOperand", each, at)) for at in range(count)]
                    if opcodes[code] == "switch":  # until LLVM 22, its cases' values were operands
                        kinds[2:] = ["constant", "label"] * (_llvm("GetNumSuccessors", each) - 1)
                    yield [opcodes[code], _type_of(each), *kinds]
