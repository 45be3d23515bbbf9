"""IntelliKit's ROCm MCP servers. Their tools give text, which here is JSON where it is data."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kernhone
from kernhone.mcp import gpu_state
from kernhone.mcp.answers import DEFAULT_BYTES
from kernhone.mcp.reference import Reference, reference
from kernhone.mcp.server import Server
from kernhone.mcp.tools import build_text

from .serving import serve, short_text


def _compile(build: Callable[[Path], kernhone.Build], output_file: str | None) -> str:
    with tempfile.TemporaryDirectory(prefix="kernhone-") as folder:
        result = build(Path(output_file or Path(folder, "program")))
    where = f"{result.arch} ({result.device})"
    kept = f" Executable at {output_file}" if output_file else ""
    outcome = f"succeeded for {where}.{kept}" if result else f"failed for {where}."
    return f"Compilation {outcome}\n{result.log}".strip()[:DEFAULT_BYTES]


def _split_stage(extra_flags: list[str] | None) -> dict[str, Any]:
    flags = extra_flags or []
    chips = [flag.partition("=")[2] for flag in flags if flag.startswith("--offload-arch=")]
    return {
        "cflags": [flag for flag in flags if flag != "-c" and "--offload-arch=" not in flag],
        "object_only": "-c" in flags,
        "arch": chips[-1] if chips else None,
    }


def hip_compiler_mcp() -> int:
    server = Server("hip-compiler-mcp", "Compiles HIP, for an AMD GPU or else for an emulator.")

    @server.runs
    def compile_hip_source_file(
        source_file: str, output_file: str | None = None, extra_flags: list[str] | None = None
    ) -> str:
        """Compiles a HIP source to a program, and gives the compiler's messages."""
        options = _split_stage(extra_flags)
        return _compile(lambda path: kernhone.build(source_file, path, **options), output_file)

    @server.runs
    def compile_hip_source_string(
        source: str, output_file: str | None = None, extra_flags: list[str] | None = None
    ) -> str:
        """Compiles HIP source text to a program, and gives the compiler's messages."""
        options = _split_stage(extra_flags)
        return _compile(
            lambda path: build_text(source, "hip", destination=path, **options), output_file
        )

    return serve(server, "/rocm_mcp/hip_compiler")


def _book(version: str) -> tuple[Reference, str]:
    book = reference("hip")
    is_it = version == "latest" or f"{version}.".startswith(f"{book.version}.")
    return book, f"From the headers of HIP {book.version}" + ("" if is_it else f", not {version}")


def hip_docs_mcp() -> int:
    server = Server("hip-docs-mcp", "Searches the HIP API reference, in the installed headers.")

    @server.reads
    def search_hip_api(query: str, version: str = "latest", limit: int = 5) -> str:
        """Finds HIP's functions, types and constants by name or by a few words."""
        book, origin = _book(version)
        found = [
            f"{rank}. {entry.name}\n   {entry.declaration}\n   {entry.brief}"
            for rank, entry in enumerate(book.search(query, limit), 1)
        ]
        return "\n\n".join([f"{origin}:", *(found or ["Nothing was found."])])[:DEFAULT_BYTES]

    @server.reads
    def get_hip_api_reference(api_name: str, version: str = "latest") -> str:
        """Gives the whole entry of one function, type or constant."""
        book, origin = _book(version)
        found = [
            f"{entry.declaration}\n{entry.file}:{entry.line}\n\n{entry.text}"
            for entry in book.named(api_name)
        ]
        if not found:
            similar = ", ".join(entry.name for entry in book.search(api_name, 5))
            found = [f"There is no entry {api_name}. The nearest are: {similar or 'none'}"]
        return "\n\n".join([f"{origin}:", *found])[:DEFAULT_BYTES]

    return serve(server, "/rocm_mcp/hip_docs")


def rocminfo_mcp() -> int:
    server = Server("rocminfo-mcp", "Describes the processors that ROCm sees.")

    @server.reads
    def get_gpu_architecture() -> str:
        """Names each GPU's architecture, such as gfx942."""
        try:
            names = [each["name"] for each in gpu_state.agents() if each["device_type"] == "GPU"]
        except kernhone.FailedError:
            if not (names := [gpu.arch for gpu in kernhone.devices().devices]):
                raise
        return "\n".join(names) or "There is no GPU."

    @server.reads
    def get_all_agents() -> str:
        """Describes each of rocminfo's agents, CPUs too."""
        return short_text({"agents": gpu_state.agents()})

    return serve(server, "/rocm_mcp/rocminfo")


def _gpus(amd_part: str, nvidia_part: gpu_state.Part, index: int | None = None) -> str:
    """AMD's GPUs; on a machine without amd-smi, NVIDIA's."""
    try:
        gpus = gpu_state.amd([amd_part])
    except kernhone.FailedError as fault:
        try:
            gpus = gpu_state.nvidia([nvidia_part])
        except kernhone.FailedError:
            raise fault from None
    chosen = [gpu for gpu in gpus if index in (None, gpu["index"])]
    if index is not None and not chosen:
        raise kernhone.UsageError(f"there is no GPU {index} among {len(gpus)}, counted from 0")
    return short_text({"gpus": chosen})


def amd_smi_mcp() -> int:
    server = Server("amd-smi-mcp", "Reads the GPUs' facts and state.")

    @server.reads
    def get_driver_information() -> str:
        """Gives the driver's name and version."""
        return _gpus("driver", "facts")

    @server.reads
    def list_gpus() -> str:
        """Gives each GPU's index, bus address and UUID."""
        return _gpus("list", "facts")

    def offer(name: str, part: gpu_state.Part, description: str) -> None:
        def tool(gpu_index: int | None = None) -> str:
            return _gpus(part, part, gpu_index)

        tool.__name__, tool.__doc__ = name, f"{description} By default, of every GPU."
        server.reads(tool)

    offer("get_gpu_static_info", "facts", "Gives the chip, its memory and its limits.")
    offer("get_gpu_metrics", "state", "Gives the load, heat, power, clocks and memory in use.")
    offer("get_gpu_firmware_info", "firmware", "Gives the versions of the firmware.")
    offer("get_gpu_process_info", "processes", "Lists the processes that use it.")
    offer("get_gpu_bad_pages", "errors", "Gives the memory's errors and retired pages.")
    return serve(server, "/rocm_mcp/amd_smi", port=8001)
