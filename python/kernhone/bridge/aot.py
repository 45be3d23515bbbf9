"""Compiles a SavedModel to a shared library for the `aot:` runner.

XLA turns each signature into objects and a C++ class. Those are linked with the few sources of its
runtime that they use, which TensorFlow's wheel holds, and the result is checked against TensorFlow.
"""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .compiler import Bridge
from .values import DTYPES, Array, BridgeError

if TYPE_CHECKING:
    from .saved_model import Agent

NATIVE = Path(__file__).parent / "native"
REPLACED_HEADERS = [
    "container/flat_hash_map.h",
    "log/check.h",
    "log/log.h",
    "synchronization/blocking_counter.h",
    "synchronization/mutex.h",
    "synchronization/notification.h",
]
#: The runtime's sources, each with the calls that need it. All of them would take minutes to build.
RUNTIME_SOURCES = {
    "tensorflow/compiler/tf2xla/allocator.cc": "",
    "tensorflow/compiler/tf2xla/xla_compiled_cpu_function.cc": "",
    "xla/executable_run_options.cc": "",
    "xla/backends/cpu/runtime/rng_state_lib.cc": "",
    "xla/backends/cpu/runtime/sort_lib.cc": "SortInplace",
    "xla/backends/cpu/runtime/dot_lib_f16.cc": "TypedMatMul<Eigen::half",
    "xla/backends/cpu/runtime/dot_lib_f32.cc": "TypedMatMul<float",
    "xla/backends/cpu/runtime/dot_lib_f64.cc": "TypedMatMul<double",
    "xla/backends/cpu/runtime/dot_lib_s8.cc": "TypedMatMul<(::)?int8",
    "xla/backends/cpu/runtime/dot_lib_s32.cc": "TypedMatMul<(::)?int32",
    "xla/tsl/concurrency/async_value.cc": "EigenConv",
    str(NATIVE / "without_threads.cpp"): "EigenConv",
    "xla/backends/cpu/runtime/convolution_lib_f32_2d.cc": "EigenConv2D",
    "xla/backends/cpu/runtime/convolution_lib_f32_3d.cc": "EigenConv3D",
}


@contextlib.contextmanager
def output_in(log: Path) -> Iterator[None]:
    """TensorFlow's C++ side writes pages of notes, whatever it is told."""
    saved = [os.dup(1), os.dup(2)]
    with log.open("wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        for number, descriptor in enumerate(saved, 1):
            os.dup2(descriptor, number)
            os.close(descriptor)


def literal(name: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in name.encode()) + '"'


def tensor_table(table: str, tensors: dict[str, Array]) -> str:
    shapes, rows = [], []
    for index, (name, sample) in enumerate(tensors.items()):
        sizes = ", ".join(map(str, (*sample.shape, 0)))
        shapes.append(f"static const int64_t {table}_{index}[] = {{{sizes}}};\n")
        kind = DTYPES.index(sample.dtype)
        rows.append(f"{{{literal(name)}, {kind}, {sample.ndim}, {table}_{index}}}")
    return f"{''.join(shapes)}static const compiled_tensor {table}[] = {{{', '.join(rows)}}};\n"


def library_source(agents: list["Agent"]) -> str:
    parts, rows = ['#include "xla_agent.hpp"\n'], []
    for index, agent in enumerate(agents):
        parts.append(f'#include "Agent{index}.h"\n')
        parts.append(tensor_table(f"inputs{index}", agent.inputs))
        parts.append(tensor_table(f"outputs{index}", agent.outputs))
        rows.append(
            f"xla_agent<Agent{index}, inputs{index}, outputs{index}>::named({literal(agent.name)})"
        )
    parts.append(f"static const compiled_agent agents[] = {{{', '.join(rows)}}};\n")
    parts.append(
        'extern "C" __attribute__((visibility("default"))) const compiled_model '
        "kernhone_compiled_model = {COMPILED_MODEL_VERSION, std::size(agents), agents};\n"
    )
    return "".join(parts)


def find_compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    if not shutil.which(chosen[0]):
        raise BridgeError(f"there is no C++ compiler '{chosen[0]}': install g++, or set CXX")
    return chosen


def link(compiler: list[str], agents: list["Agent"], tensorflow: Path, folder: Path) -> Path:
    for header in REPLACED_HEADERS:
        (folder / "absl" / header).parent.mkdir(parents=True, exist_ok=True)
        (folder / "absl" / header).write_text('#include "without_abseil.hpp"\n')
    (folder / "library.cpp").write_text(library_source(agents))
    (folder / "exports").write_text("{ global: kernhone_compiled_model; local: *; };\n")
    calls = "".join(header.read_text() for header in folder.glob("Agent*.h"))
    sources = [
        tensorflow / "xla_aot_runtime_src" / source
        for source, call in RUNTIME_SOURCES.items()
        if re.search(call, calls)
    ]
    command = [
        *compiler,
        *("-std=c++17", "-O2", "-DNDEBUG", "-DEIGEN_USE_THREADS", "-w", "-fPIC", "-shared", "-s"),
        *("-fvisibility=hidden", "-ffunction-sections", "-fdata-sections"),
        *("-I.", f"-I{NATIVE}", f"-I{tensorflow / 'include'}"),
        *("-Wl,--gc-sections,--no-undefined,--version-script=exports,-z,noexecstack", "-pthread"),
        *("-o", "library.so", "library.cpp"),
        *map(str, sources),
        *sorted(path.name for path in folder.glob("Agent*.o")),
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        faults = [line for line in done.stderr.splitlines() if re.search("error|undefined", line)]
        said = "\n".join(fault[-300:] for fault in faults[:5] or [done.stderr])
        raise BridgeError(f"cannot link the model: {said}")
    return folder / "library.so"


def verify(library: Path, agent: "Agent") -> None:
    for name, expected in agent.outputs.items():
        if not agent.is_repeatable or not np.all(np.isfinite(expected)):
            continue
        fields = (str(library), f"output={name}")
        with Bridge("aot:" + ",".join(field.replace(",", ",,") for field in fields)) as bridge:
            got = bridge.advise(agent.inputs, expected.size, expected.dtype, agent=agent.name)
        scale = float(np.max(np.abs(expected.astype(float)), initial=0))
        tolerance = 1e-3 * scale if expected.dtype.kind == "f" else 0
        if not np.allclose(got, expected.ravel(), rtol=0, atol=tolerance):
            raise BridgeError(f"the compiled '{agent.name}' and TensorFlow differ in '{name}'")


def compile_model(
    saved: Path, output: Path, signatures: list[str], shapes: dict[str, tuple[int, ...]]
) -> list["Agent"]:
    """Writes the library only once it has given TensorFlow's answers."""
    compiler = find_compiler()
    with tempfile.TemporaryDirectory(prefix="kernhone_aot") as name:
        folder = Path(name)
        with output_in(folder / "log"):
            from . import saved_model

            try:
                model = saved_model.SavedModel(saved)
                agents = [model.sample(name, shapes) for name in signatures or model.names]
                if not agents:
                    raise BridgeError(f"{saved} has no signature")
                if unknown := shapes.keys() - {key for agent in agents for key in agent.inputs}:
                    raise BridgeError(f"--shape names '{min(unknown)}', which is not an input")
                for index, agent in enumerate(agents):
                    model.compile(agent, f"Agent{index}", folder)
            except BridgeError:
                raise
            except Exception as fault:
                raise BridgeError(f"TensorFlow {saved_model.VERSION}: {fault}") from fault
        library = link(compiler, agents, saved_model.PACKAGE, folder)
        for agent in agents:
            verify(library, agent)
        # A compiler may have the old library mapped, so it is replaced and not overwritten.
        beside = output.with_name(f".{output.name}.{os.getpid()}")
        shutil.copy(library, beside)
        beside.replace(output)
    return agents


def describe(agent: "Agent") -> str:
    inputs, outputs = (
        ", ".join(f"{name} {value.dtype}{list(value.shape)}" for name, value in tensors.items())
        for tensors in (agent.inputs, agent.outputs)
    )
    return f"{agent.name}: {inputs} -> {outputs}"
