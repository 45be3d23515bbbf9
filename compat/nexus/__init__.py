"""IntelliKit's Nexus, on `kernhone source`."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import kernhone
from kernhone.api.options import Command, File
from kernhone.api.profiles import ListedKernel
from kernhone_compat import warn, write_whole

__all__ = ["Kernel", "Nexus", "Trace"]
__version__ = kernhone.__version__


@dataclass
class Kernel:
    """`hip` holds the source lines that gave code, and `files` and `lines` say where each is."""

    name: str
    assembly: list[str] = field(default_factory=list, repr=False)
    hip: list[str] = field(default_factory=list, repr=False)
    files: list[str] = field(default_factory=list, repr=False)
    lines: list[int] = field(default_factory=list, repr=False)
    signature: str = ""
    language: str = "unknown"


class Trace:
    def __init__(self, kernels: list[Kernel]) -> None:
        self.kernels = kernels

    @property
    def kernel_names(self) -> list[str]:
        return [kernel.name for kernel in self.kernels]

    def __iter__(self) -> Iterator[Kernel]:
        return iter(self.kernels)

    def __len__(self) -> int:
        return len(self.kernels)

    def __contains__(self, kernel_name: str) -> bool:
        return kernel_name in self.kernel_names

    def __getitem__(self, kernel_name: str) -> Kernel:
        for kernel in self.kernels:
            if kernel.name == kernel_name:
                return kernel
        raise KeyError(f"there is no kernel {kernel_name!r}, only {self.kernel_names}")

    def save(self, filepath: File) -> None:
        kernels = {fields.pop("name"): fields for fields in map(asdict, self.kernels)}
        write_whole(filepath, json.dumps({"kernels": kernels}, indent=2) + "\n")


def _kernel(listed: ListedKernel) -> Kernel:
    quoted = {(each.file, each.line): each.source for each in listed.instructions}
    places = sorted((file, line) for file, line in quoted if file and line)
    return Kernel(
        listed.name,
        [instruction.text for instruction in listed.instructions],
        [quoted[place] or "" for place in places],
        [file for file, _ in places],
        [line for _, line in places],
        listed.signature,
        listed.language,
    )


class Nexus:
    def __init__(self, log_level: int = 1, extra_search_prefix: str | None = None) -> None:
        self.log_level = log_level
        self.extra_search_prefix = extra_search_prefix

    def run(
        self,
        command: Command,
        output: File | None = None,
        env: Mapping[str, str] | None = None,
        cwd: File | None = None,
    ) -> Trace:
        run = kernhone.source(command, env=env, cwd=cwd)
        warn(run)
        trace = Trace([_kernel(listed) for listed in run.kernels])
        for kernel in trace:
            for at, text in enumerate(kernel.hip):
                kernel.hip[at] = text or self._look_elsewhere(kernel.files[at], kernel.lines[at])
        if output:
            trace.save(output)
        return trace

    def _look_elsewhere(self, file: str, line: int) -> str:
        """For a source that has moved: the longest end of its path under one of the prefixes."""
        parts = Path(file).parts[Path(file).is_absolute() :]
        for prefix in filter(None, (self.extra_search_prefix or "").split(":")):
            for start in range(len(parts)):
                if (path := Path(prefix.rstrip("*"), *parts[start:])).is_file():
                    lines = path.read_text("utf-8-sig", "replace").split("\n")
                    return lines[line - 1] if line <= len(lines) else ""
        return ""

    @staticmethod
    def load(trace_file: File) -> Trace:
        known = Kernel.__annotations__.keys() - {"name"}
        try:
            kernels = json.loads(Path(trace_file).read_bytes())["kernels"]
            return Trace(
                [
                    Kernel(name, **{key: fields[key] for key in known & fields.keys()})
                    for name, fields in kernels.items()
                ]
            )
        except (ValueError, KeyError, TypeError, AttributeError) as fault:
            raise kernhone.UsageError(f"{trace_file} is not a saved trace: {fault!r}") from None
