"""What is here, and what works here."""

from dataclasses import dataclass
from typing import Literal

from .documents import Result, call

Vendor = Literal["nvidia", "amd"]


@dataclass(kw_only=True)
class Gpu:
    vendor: Vendor
    index: int
    name: str
    arch: str
    multiprocessors: int | None
    memory_bytes: int | None


@dataclass(kw_only=True)
class AbsentVendor:
    vendor: Vendor
    reason: str


@dataclass(kw_only=True)
class EmulatedChip:
    vendor: Vendor
    arch: str
    name: str
    wave_size: int
    transaction_bytes: int
    banks: int


@dataclass(kw_only=True)
class Devices(Result):
    devices: list[Gpu]
    absent: list[AbsentVendor]
    emulated: list[EmulatedChip]


@dataclass(kw_only=True)
class Check:
    name: str
    purpose: str
    works: bool
    detail: str


@dataclass(kw_only=True)
class Toolkit:
    language: Literal["cuda", "hip"]
    version: str
    folder: str


@dataclass(kw_only=True)
class Doctor(Result):
    version: str
    checks: list[Check]
    toolkits: list[Toolkit]


def devices() -> Devices:
    """Lists the GPUs here, and the chips that the emulator can stand for."""
    return call(Devices, "devices", {})


def doctor(*, self_test: bool = False) -> Doctor:
    """Says what works on this machine. `self_test` runs kernels whose counts are known."""
    return call(Doctor, "doctor", {"self_test": self_test})
