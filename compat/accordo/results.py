"""Snapshots, and the outcome of comparing two."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

import kernhone


@dataclass
class Snapshot:
    """`arrays` are those that the first launch wrote, and `dispatch_arrays` those of each."""

    arrays: list[NDArray[Any]]
    execution_time_ms: float
    binary: list[str]
    working_directory: str
    grid_size: dict[str, int]
    block_size: dict[str, int]
    dispatch_arrays: list[list[NDArray[Any]]]
    capture: kernhone.Capture = field(repr=False)

    def summary(self) -> str:
        launch = self.capture.launches[0]
        lines = [
            f"Snapshot of {' '.join(self.binary)}: {len(self.dispatch_arrays)} dispatch(es)",
            f"  {launch.kernel}, grid {launch.grid}, block {launch.block}",
        ]
        lines += [f"  {name}: {each.size} of {each.dtype}" for name, each in launch.outputs.items()]
        return "\n".join(lines)


@dataclass
class ArrayMismatch:
    """The samples start at the first element that differs."""

    arg_index: int | None
    arg_name: str
    arg_type: str | None
    max_difference: float
    mean_difference: float
    reference_sample: NDArray[Any]
    optimized_sample: NDArray[Any]
    dispatch_index: int | None = None

    def __str__(self) -> str:
        return (
            f"{self.arg_name} ({self.arg_type}) differs in dispatch {self.dispatch_index}, by up "
            f"to {self.max_difference:.3g}: {self.reference_sample} became {self.optimized_sample}"
        )


@dataclass
class ValidationResult:
    is_valid: bool
    error_message: str | None = None
    mismatches: list[ArrayMismatch] = field(default_factory=list)
    matched_arrays: dict[str, dict[str, Any]] = field(default_factory=dict)
    execution_time_ms: dict[str, float] = field(default_factory=dict)
    timeout_used: float | None = None

    @property
    def num_mismatches(self) -> int:
        return len(self.mismatches)

    @property
    def num_arrays_validated(self) -> int:
        return len(self.matched_arrays) + len(self.mismatches)

    @property
    def success_rate(self) -> float:
        """In percent."""
        return 100 * len(self.matched_arrays) / (self.num_arrays_validated or 1)

    def summary(self) -> str:
        if self.is_valid:
            return f"✓ Validation passed: {self.num_arrays_validated} arrays matched"
        lines = [f"  - {mismatch}" for mismatch in self.mismatches]
        return "\n".join([f"✗ Validation failed: {self.error_message}", *lines])

    def __str__(self) -> str:
        return self.summary()
