"""IntelliKit's Accordo, on `kernhone capture` and `kernhone validate`."""

import contextlib
import functools
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import kernhone
from kernhone.api.options import Command, File, split
from kernhone.api.validation import Mismatch
from kernhone_compat import number

from .exceptions import (
    AccordoBuildError,
    AccordoError,
    AccordoKernelNeverDispatched,
    AccordoProcessError,
    AccordoTimeoutError,
    AccordoValidationError,
)
from .results import ArrayMismatch, Snapshot, ValidationResult

__all__ = [
    "Accordo",
    "AccordoBuildError",
    "AccordoError",
    "AccordoKernelNeverDispatched",
    "AccordoProcessError",
    "AccordoTimeoutError",
    "AccordoValidationError",
    "ArrayMismatch",
    "Snapshot",
    "ValidationResult",
    "extract_kernel_arguments",
    "list_available_kernels",
]
__version__ = kernhone.__version__

SAMPLE_LENGTH = 10


@contextlib.contextmanager
def _old_errors(timeout: float | None = None) -> Iterator[None]:
    try:
        yield
    except kernhone.TimedOutError as fault:
        raise AccordoTimeoutError(str(fault), timeout) from fault
    except (kernhone.ProgramError, kernhone.ProgramNotFoundError) as fault:
        raise AccordoProcessError(str(fault), fault.status) from fault
    except kernhone.KernhoneError as fault:
        if "does not build" in str(fault):
            raise AccordoBuildError(str(fault)) from fault
        if re.search("no launch of a kernel|launched no kernel", str(fault)):
            raise AccordoKernelNeverDispatched(str(fault)) from fault
        raise AccordoError(str(fault)) from fault


def _sample(snapshot: Snapshot, dispatch: int, mismatch: Mismatch) -> NDArray[Any]:
    launches = snapshot.capture.launches
    outputs = launches[dispatch].outputs if dispatch < len(launches) else {}
    start = max(mismatch.first.index, 0) if mismatch.first else 0
    return np.array(
        outputs.get(mismatch.argument or "", np.empty(0))[start : start + SAMPLE_LENGTH]
    )


class Accordo:
    """Nothing needs building, so `accordo_path`, `force_rebuild` and `parallel_jobs` are unused."""

    def __init__(
        self,
        binary: Command,
        kernel_name: str,
        kernel_args: Sequence[tuple[str, str]] | None = None,
        working_directory: File = ".",
        accordo_path: File | None = None,
        force_rebuild: bool = False,
        parallel_jobs: int = 16,
        log_level: str = "WARNING",
    ) -> None:
        self.binary = binary
        self.kernel_name = kernel_name
        self.working_directory = str(working_directory)
        self._types = {
            str(at): kind for at, (_, kind) in enumerate(kernel_args or ()) if "*" in kind
        }
        if kernel_args is not None:
            self.kernel_args = list(kernel_args)

    @functools.cached_property
    def kernel_args(self) -> list[tuple[str, str]]:
        return extract_kernel_arguments(self.binary, self.kernel_name, self.working_directory)

    def capture_snapshot(
        self, binary: Command, timeout_seconds: float | None = 30, dispatch_id: int | None = None
    ) -> Snapshot:
        """Of every launch, or of the one that `dispatch_id` numbers from 0."""
        started = time.perf_counter()
        with _old_errors(timeout_seconds):
            capture = kernhone.capture(
                binary,
                kernel=re.escape(self.kernel_name),
                launches="all" if dispatch_id is None else dispatch_id,
                arg=self._types,
                timeout=timeout_seconds or None,
                cwd=self.working_directory,
            )
        arrays = [list(launch.outputs.values()) for launch in capture.launches]
        return Snapshot(
            arrays[0],
            1000 * (time.perf_counter() - started),
            split(binary, self.working_directory),
            self.working_directory,
            dict(zip("xyz", capture.launches[0].grid, strict=True)),
            dict(zip("xyz", capture.launches[0].block, strict=True)),
            arrays,
            capture,
        )

    def compare_snapshots(
        self,
        reference_snapshot: Snapshot,
        optimized_snapshot: Snapshot,
        tolerance: float | None = None,
        *,
        atol: float = 1e-8,
        rtol: float = 1e-5,
        equal_nan: bool = False,
    ) -> ValidationResult:
        """`tolerance` stands for `atol`."""
        snapshots = {"reference": reference_snapshot, "optimized": optimized_snapshot}
        try:
            validation = kernhone.validate(
                reference_snapshot.capture,
                optimized_snapshot.capture,
                kernel=re.escape(self.kernel_name),
                launches="all",
                arg=self._types,
                atol=atol if tolerance is None else tolerance,
                rtol=rtol,
                equal_nan=equal_nan,
                no_timing=True,
                no_variation=True,  # these tolerances were chosen for the program's own data
                check=False,
            )
        except kernhone.KernhoneError as fault:
            raise AccordoValidationError(str(fault)) from fault
        if validation.reason:
            raise AccordoValidationError(validation.reason)
        candidate = validation.candidates[0]
        launches = reference_snapshot.capture.launches
        result = ValidationResult(candidate.valid, candidate.reason)
        result.execution_time_ms = {
            side: each.execution_time_ms for side, each in snapshots.items()
        }
        for dispatch, launch in enumerate(launches[: candidate.launches_compared]):
            for array in launch.arrays:
                if array.values is not None:
                    result.matched_arrays[f"dispatch_{dispatch}:{array.name}"] = {
                        "index": array.argument,
                        "type": array.type,
                        "size": array.values.size,
                        "dispatch": dispatch,
                        "arg_name": array.name,
                    }
        dispatches = {launch.launch: dispatch for dispatch, launch in enumerate(launches)}
        for mismatch in candidate.mismatches:
            dispatch = dispatches.get(mismatch.launch or 0, 0)
            indices = {array.name: array.argument for array in launches[dispatch].arrays}
            result.matched_arrays.pop(f"dispatch_{dispatch}:{mismatch.argument}", None)
            result.mismatches.append(
                ArrayMismatch(
                    indices.get(mismatch.argument or ""),
                    mismatch.argument or "",
                    mismatch.type,
                    number(mismatch.max_difference),
                    number(mismatch.mean_difference),
                    _sample(reference_snapshot, dispatch, mismatch),
                    _sample(optimized_snapshot, dispatch, mismatch),
                    dispatch,
                )
            )
        return result


def extract_kernel_arguments(
    binary_path: Command, kernel_name: str, working_directory: File = "."
) -> list[tuple[str, str]]:
    """Each parameter's name and type. It runs the program."""
    with _old_errors():
        capture = kernhone.capture(
            binary_path, kernel=re.escape(kernel_name), arrays=False, cwd=working_directory
        )
    return [
        (parameter.name or f"arg{at}", parameter.type or "unknown")
        for at, parameter in enumerate(capture.launches[0].parameters)
    ]


def list_available_kernels(binary_path: Command, working_directory: File = ".") -> list[str]:
    """The kernels that the program launches. It runs the program."""
    with _old_errors():
        return [
            kernel.name for kernel in kernhone.trace(binary_path, cwd=working_directory).kernels
        ]
