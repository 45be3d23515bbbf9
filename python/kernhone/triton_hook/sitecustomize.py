"""Gives Triton's AMD kernels probes. Kernhone puts this folder first in PYTHONPATH.

It runs in the user's own Python, so it needs nothing but the standard library, and imports no
Triton itself: it waits for the two modules that it changes.
"""

from __future__ import annotations

import ctypes
import hashlib
import importlib.abc
import importlib.machinery
import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

LIBRARY = Path(os.environ.get("KERNHONE_LIBRARY", ""))
TOOL = LIBRARY / "probes" / "kernhone-probe"


def probe(code: str, arch: str) -> str:
    """Triton's LLVM exports no symbols, so its IR is probed in another process."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.ll")
        path.write_text(code)
        done = subprocess.run([TOOL, path, path, arch], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr.strip() or f"{TOOL} ended with {done.returncode}")
        # Triton 3.6's LLVM is a little older than the release, and lacks this attribute.
        return path.read_text().replace(" nocreateundeforpoison", "")


def in_child(work: Callable[[], str]) -> str:
    """Triton's LLVM aborts on IR that it cannot read, which must not end the program."""
    with tempfile.TemporaryFile("w+") as result:
        child = os.fork()
        if not child:
            try:
                print(work(), file=result, flush=True)
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1]:
            raise RuntimeError("Triton's LLVM cannot compile the probed IR")
        result.seek(0)
        return result.read()


def own_cache() -> Path:
    """Triton's keys know nothing of probes, so each build of them has a cache of its own."""
    status = TOOL.stat()
    build = hashlib.sha256(f"{TOOL} {status.st_size} {status.st_mtime_ns}".encode()).hexdigest()
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home / "kernhone" / "triton" / build[:16]


def hook_compiler(module: Any) -> None:
    make_assembly = module.HIPBackend.make_amdgcn

    def make_probed_assembly(code: str, metadata: Any, options: Any) -> Any:
        plain = make_assembly(code, metadata, options)
        try:
            probed = probe(code, options.arch)
            return in_child(lambda: make_assembly(probed, metadata, options))
        except (OSError, RuntimeError) as error:
            # The kernel must still run. The collector lists it as having no probes.
            print(f"kernhone: a Triton kernel gets no probes: {error}", file=sys.stderr)
            return plain

    # PyTorch sets TRITON_CACHE_DIR for itself, so the keys must differ too.
    describe, cache = module.HIPBackend.hash, own_cache()
    module.HIPBackend.hash = lambda backend: f"{describe(backend)}-probes-{cache.name}"
    module.HIPBackend.make_amdgcn = staticmethod(make_probed_assembly)
    os.environ["TRITON_CACHE_DIR"] = str(cache)


def hook_driver(module: Any) -> None:
    """Triton opens HIP by its path, past any preloaded library, so it is given the interposer's."""
    find_runtime = module._get_path_to_hip_runtime_dylib

    def find_interposer() -> str:
        ctypes.CDLL(find_runtime())
        return str(LIBRARY / "libkernhone-probes-hip.so")

    module._get_path_to_hip_runtime_dylib = find_interposer


class Hooks(importlib.abc.MetaPathFinder):
    """Runs a function on each of some modules, once it has been imported."""

    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self.hooks = hooks

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        hook = self.hooks.pop(name, None)
        spec = importlib.util.find_spec(name) if hook else None
        if hook and spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_hook(module: ModuleType) -> None:
                load(module)
                try:
                    hook(module)
                except (AttributeError, OSError) as error:
                    print(f"kernhone: this Triton gets no probes: {error}", file=sys.stderr)

            spec.loader.exec_module = load_and_hook  # type: ignore[method-assign]
        return spec


def run_hidden_namesake() -> None:
    """Python runs only the first sitecustomize that it finds."""
    here = Path(__file__).resolve().parent
    others = [folder for folder in sys.path if Path(folder).resolve() != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


AMD = "triton.backends.amd"
sys.meta_path.insert(0, Hooks({f"{AMD}.compiler": hook_compiler, f"{AMD}.driver": hook_driver}))
run_hidden_namesake()
