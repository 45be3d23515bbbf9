"""IntelliKit's MCP servers for Accordo, Kerncap, Linex, Metrix, Nexus and uProf."""

import glob
import re
from pathlib import Path
from typing import Any

import kernhone
from accordo import Accordo
from kernhone.api.options import SOURCE_ENDINGS
from kernhone.mcp.server import Server, as_json
from linex import Linex
from metrix import Metrix
from nexus import Nexus

from . import write_whole
from .serving import serve, short

Document = dict[str, Any]
Words = str | list[str]

ASSEMBLY_LINES = 100
HOTSPOT_SECONDS = 180
CAPTURE = "launch.capture"
VARIANT = "kernel_variant"


def _fields(item: object, names: str) -> Document:
    values = {name: getattr(item, name) for name in names.split()}
    return {k: round(v, 2) if k == "stall_percent" else v for k, v in values.items()}


def accordo_mcp() -> int:
    server = Server("accordo-mcp", "Checks that a changed GPU kernel gives the same results.")

    @server.runs
    def validate_kernel_correctness(
        kernel_name: str,
        reference_command: Words,
        optimized_command: Words,
        tolerance: float | None = None,
        atol: float = 1e-8,
        rtol: float = 1e-5,
        equal_nan: bool = False,
        working_directory: str = ".",
    ) -> Document:
        """Runs both programs, and compares all that the kernel wrote, in each launch."""
        validator = Accordo(reference_command, kernel_name, working_directory=working_directory)
        result = validator.compare_snapshots(
            validator.capture_snapshot(reference_command),
            validator.capture_snapshot(optimized_command),
            tolerance,
            atol=atol,
            rtol=rtol,
            equal_nan=equal_nan,
        )
        return short(_fields(result, "is_valid num_arrays_validated") | {"summary": str(result)})

    return serve(server, "/accordo")


def _copy_source(kernel_name: str, cmd: Words, source_dir: str | None, folder: Path) -> Path | None:
    """Copies the file that holds the kernel, for the user to edit. One that is there is kept."""
    listed = kernhone.source(cmd, kernel=re.escape(kernel_name), launches="first")
    for name in (name for kernel in listed.kernels for name in kernel.files):
        moved = Path(source_dir).rglob(glob.escape(Path(name).name)) if source_dir else ()
        for path in (Path(name), *moved):
            if path.suffix in SOURCE_ENDINGS and path.is_file():
                copy = folder / f"{VARIANT}{path.suffix}"
                if not copy.exists():
                    copy.write_bytes(path.read_bytes())
                write_whole(folder / "include_folder.txt", f"{path.parent.absolute()}\n")
                return copy
    return None


def kerncap_mcp() -> int:
    server = Server("kerncap-mcp", "Lifts one kernel's launch out of a program, to edit and check.")

    @server.runs
    def profile_kernels(cmd: Words, output_path: str | None = None) -> Document:
        """Runs a program, and ranks its kernels by their time. Times are null without a GPU."""
        kernels = []
        for kernel in kernhone.trace(cmd).kernels:
            times = {"total": kernel.duration_us.total, "avg": kernel.duration_us.avg}
            kernels.append(
                {"name": kernel.name, "calls": kernel.launches, "percentage": kernel.percent}
                | {f"{k}_duration_ns": v and round(1000 * v) for k, v in times.items()}
            )
        if output_path:
            write_whole(output_path, as_json({"kernels": kernels}) + "\n")
        return short({"kernels": kernels})

    @server.runs
    def extract_kernel(
        kernel_name: str,
        cmd: Words,
        source_dir: str | None = None,
        output: str | None = None,
        language: str | None = None,
        dispatch: int = -1,
    ) -> Document:
        """Captures one launch (by default the first) into a folder, with a copy of its source,
        kernel_variant, to edit."""
        folder = Path(output or Path("isolated", re.sub(r"\W", "_", kernel_name)[:100]))
        folder.mkdir(parents=True, exist_ok=True)
        capture = kernhone.capture(
            cmd,
            kernel=re.escape(kernel_name),
            launches=max(dispatch, 0),
            save=folder / CAPTURE,
            arrays=False,
        )
        variant = _copy_source(kernel_name, cmd, source_dir, folder)
        is_amd = (capture.arch or "").startswith("gfx")
        return {
            "output_dir": str(folder),
            "language": language or ("hip" if is_amd else "cuda"),
            "has_source": variant is not None,
            "generated_files": [CAPTURE, *([variant.name] if variant else [])],
        }

    @server.runs
    def validate_reproducer(
        reproducer_dir: str, tolerance: float = 1e-6, rtol: float = 1e-5, hsaco: str | None = None
    ) -> Document:
        """Runs the captured launch with a code object, else with the folder's kernel_variant, else
        with its own kernel, and compares the results with the captured ones."""
        folder = Path(reproducer_dir)
        variants = [path for path in folder.glob(f"{VARIANT}.*") if path.suffix in SOURCE_ENDINGS]
        noted = folder / "include_folder.txt"
        builds = bool(variants) and not hsaco and noted.exists()
        result = kernhone.replay(
            folder / CAPTURE,
            [hsaco] if hsaco else variants,
            include_dirs=noted.read_text().strip() if builds else None,
            atol=tolerance,
            rtol=rtol,
            no_variation=True,  # these tolerances were chosen for the program's own data
        )
        errors = [m.max_difference for each in result.candidates for m in each.mismatches]
        details = [f"{each.name}: {each.reason or each.verdict}" for each in result.candidates]
        largest = max((error for error in errors if error is not None), default=None)
        return short({"passed": result.valid, "max_error": largest, "details": details})

    return serve(server, "/kerncap")


def _sample(command: Words, kernel_filter: str | None) -> tuple[Linex, Document]:
    run = kernhone.lines(command, kernel=kernel_filter)
    reason = next((kernel.reason for kernel in run.kernels if kernel.reason), None)
    return Linex()._read(run), {"reason": reason} if reason else {}


def linex_mcp() -> int:
    server = Server("linex-mcp", "Says where a GPU kernel's cycles go, by source line.")
    cycles = "stall_cycles stall_percent idle_cycles execution_count"

    @server.runs
    def profile_application(
        command: Words, kernel_filter: str | None = None, top_n: int = 10
    ) -> Document:
        """Runs a program, and gives the source lines that take the most cycles."""
        profiler, reason = _sample(command, kernel_filter)
        hotspots = [
            {"rank": rank}
            | _fields(line, f"file line_number source_location total_cycles {cycles}")
            | {"num_instructions": len(line.instructions)}
            for rank, line in enumerate(profiler.source_lines[:top_n], 1)
        ]
        totals = {
            "total_source_lines": len(profiler.source_lines),
            "total_instructions": len(profiler.instructions),
        }
        return short(totals | {"hotspots": hotspots} | reason)

    @server.runs
    def analyze_instruction_hotspots(
        command: Words,
        kernel_filter: str | None = None,
        top_lines: int = 5,
        top_instructions_per_line: int = 10,
    ) -> Document:
        """Runs a program, and gives the slowest instructions of its slowest lines."""
        profiler, reason = _sample(command, kernel_filter)
        analysis = []
        for line in profiler.source_lines[:top_lines]:
            slowest = sorted(line.instructions, key=lambda each: -each.latency_cycles)
            instructions = [
                _fields(each, f"isa latency_cycles {cycles}")
                | {"instruction_address": None if at is None else f"{at:#010x}"}
                for each in slowest[:top_instructions_per_line]
                for at in [each.instruction_address]
            ]
            summary = _fields(line, "source_location total_cycles stall_percent")
            analysis.append(summary | {"instructions": instructions})
        return short({"hotspot_analysis": analysis} | reason)

    return serve(server, "/linex")


def metrix_mcp() -> int:
    server = Server("metrix-mcp", "Gives named metrics of GPU kernels.")

    @server.runs
    def profile_metrics(command: Words, metrics: list[str] | None = None) -> Document:
        """Runs a program, and gives each kernel's time and metrics; by default all of them."""
        kernels = [
            {
                "name": kernel.name,
                "duration_us_avg": kernel.avg_time_us,
                "metrics": {
                    name: _fields(value, "avg unit reason" if value.reason else "avg unit")
                    for name, value in kernel.metrics.items()
                },
            }
            for kernel in Metrix().profile(command, metrics).kernels
        ]
        return short({"kernels": kernels})

    @server.reads
    def list_available_metrics() -> Document:
        """Names the metrics that profile_metrics takes."""
        names = Metrix().list_metrics()
        categories: dict[str, list[str]] = {}
        for name in names:
            categories.setdefault(name.partition(".")[0], []).append(name)
        note = "One that the GPU cannot give is null, with a reason."
        return {"metrics": names, "by_category": categories, "note": note}

    return serve(server, "/metrix")


def nexus_mcp() -> int:
    server = Server("nexus-mcp", "Shows the source and the assembly of the kernels that ran.")

    @server.runs
    def extract_kernel_code(
        command: Words, log_level: int = 1, include_assembly: bool = False
    ) -> Document:
        """Runs a program, and gives each kernel's source; if asked, the start of its assembly."""
        kernels = []
        for kernel in Nexus(log_level).run(command):
            entry = _fields(kernel, "name signature language")
            entry["num_instructions"] = len(kernel.assembly)
            entry["triton_source" if kernel.language == "triton" else "hip_source"] = kernel.hip
            if include_assembly:
                entry["assembly"] = kernel.assembly[:ASSEMBLY_LINES]
                entry["assembly_truncated"] = len(kernel.assembly) > ASSEMBLY_LINES
            kernels.append(entry)
        return short({"kernels": kernels})

    @server.runs
    def list_kernels(command: Words) -> Document:
        """Runs a program, and names the kernels that it launched."""
        kernels = [
            _fields(kernel, "name language")
            | {"has_source": any(kernel.hip), "has_assembly": bool(kernel.assembly)}
            for kernel in Nexus().run(command)
        ]
        return short({"total_kernels": len(kernels), "kernels": kernels})

    return serve(server, "/nexus")


def uprof_profiler_mcp() -> int:
    server = Server("uprof-profiler-mcp", "Says where a program spends its CPU time.")

    @server.runs
    def profile_for_hotspots(
        executable: str,
        executable_arguments: list[str] | None = None,
        output_dir: str | None = None,
    ) -> str:
        """Samples a program for at most 180 seconds, and reports its hottest functions and lines.
        The folder gets report.csv, and hotspots.run for `kernhone report`."""
        if output_dir:
            Path(output_dir).mkdir(parents=True, exist_ok=True)
        run = kernhone.hotspots(
            [executable, *(executable_arguments or ())],
            save=Path(output_dir, "hotspots.run") if output_dir else None,
            timeout=HOTSPOT_SECONDS,
            check=False,
        )
        if output_dir:
            run.write(Path(output_dir, "report.csv"))
        return run.text()

    return serve(server, "/uprof_mcp")
