"""IntelliKit's Linex, on `kernhone lines`."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import kernhone
from kernhone.api.options import Command, File
from kernhone_compat import UNKNOWN, number, warn

__all__ = ["InstructionData", "Linex", "SourceLine"]
__version__ = kernhone.__version__


def _percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


@dataclass
class InstructionData:
    """Without a line table, `file` is empty and `line` is 0. What is not known is NaN."""

    isa: str
    instruction_index: int
    source_location: str
    code_object_id: int
    instruction_address: int | None
    execution_count: float
    latency_cycles: float
    stall_cycles: float
    idle_cycles: float
    file: str
    line: int

    @property
    def stall_percent(self) -> float:
        return _percent(self.stall_cycles, self.latency_cycles)


@dataclass
class SourceLine:
    file: str
    line_number: int
    source_location: str
    execution_count: float = 0
    total_cycles: float = 0
    stall_cycles: float = 0
    idle_cycles: float = UNKNOWN
    instructions: list[InstructionData] = field(default_factory=list)

    @property
    def stall_percent(self) -> float:
        return _percent(self.stall_cycles, self.total_cycles)


class Linex:
    """The arguments steer AMD's thread trace. Kernhone samples the whole GPU, and needs none."""

    def __init__(
        self, target_cu: int = 0, shader_engine_mask: str = "0xFFFFFFFF", activity: int = 10
    ) -> None:
        self.target_cu = target_cu
        self.shader_engine_mask = shader_engine_mask
        self.activity = activity
        #: Hottest first.
        self.source_lines: list[SourceLine] = []
        self.instructions: list[InstructionData] = []

    def profile(
        self,
        command: Command,
        output_dir: File | None = None,
        kernel_filter: str | None = None,
        force_cu_mask: bool = True,
    ) -> "Linex":
        """`output_dir` gets lines.run, for `kernhone report`."""
        if output_dir:
            Path(output_dir).mkdir(parents=True, exist_ok=True)
        save = Path(output_dir, "lines.run") if output_dir else None
        run = kernhone.lines(command, kernel=kernel_filter, save=save)
        warn(run, (kernel.reason for kernel in run.kernels))
        return self._read(run)

    def _read(self, run: kernhone.Lines) -> "Linex":
        self.instructions = []
        lines: dict[tuple[str, int], SourceLine] = {}
        for code_object, kernel in enumerate(run.kernels):
            for sampled in kernel.lines:
                if sampled.file and sampled.line:
                    place = (sampled.file, sampled.line)
                    line = lines.setdefault(place, SourceLine(*place, "{}:{}".format(*place)))
                    line.execution_count += number(sampled.executions)
                    line.total_cycles += number(sampled.cycles)
                    line.stall_cycles += number(sampled.stall_cycles)
            for each in sorted(kernel.instructions, key=lambda each: each.offset or 0):
                place = (each.file or "", each.line or 0)
                instruction = InstructionData(
                    each.text or "",
                    len(self.instructions),
                    lines[place].source_location if place in lines else "",
                    code_object,
                    each.offset,
                    number(each.executions),
                    number(each.cycles),
                    number(each.stall_cycles),
                    UNKNOWN,
                    *place,
                )
                self.instructions.append(instruction)
                if place in lines:
                    lines[place].instructions.append(instruction)
        # Where there are samples but no cycles, Kernhone's own order stands.
        self.source_lines = sorted(
            lines.values(),
            key=lambda line: 0 if math.isnan(line.total_cycles) else -line.total_cycles,
        )
        return self
