"""The GPU that a function uses."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from pathlib import Path

EVICTING_BYTES = 256 << 20  # more than the last cache of any GPU


class Gpu:
    """The driver's own functions, which no patch to PyTorch can reach."""

    def __init__(self, library: ctypes.CDLL, is_hip: bool) -> None:
        self.wait: Callable[[], int] = library[
            "hipDeviceSynchronize" if is_hip else "cuCtxSynchronize"
        ]
        self.fill = library["hipMemsetD8" if is_hip else "cuMemsetD8_v2"]
        self.allocate = library["hipMalloc" if is_hip else "cuMemAlloc_v2"]
        self.evicting = ctypes.c_void_p()
        device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
        library["hipGetDevice" if is_hip else "cuCtxGetDevice"](ctypes.byref(device))
        library["hipDeviceGetName" if is_hip else "cuDeviceGetName"](name, len(name), device)
        self.name = name.value.decode(errors="replace")

    @staticmethod
    def find() -> Gpu | None:
        """The one that this thread has begun to use."""
        paths = {
            line.split(None, 5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()
        }
        for path in sorted(paths):
            is_hip = Path(path).name.startswith("libamdhip64")
            if is_hip or Path(path).name.startswith("libcuda.so"):
                library = ctypes.CDLL(path)
                if library["hipDeviceSynchronize" if is_hip else "cuCtxSynchronize"]() == 0:
                    return Gpu(library, is_hip)
        return None

    def empty_caches(self) -> None:
        size = ctypes.c_size_t(EVICTING_BYTES)
        if self.evicting or self.allocate(ctypes.byref(self.evicting), size) == 0:
            self.fill(self.evicting, 0, size)
        self.wait()
