"""The tools. Each calls the Python API, and gives its document, shortened."""

import dataclasses
import inspect
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

import kernhone

from ..api.compiling import Goal, SpeedPolicy
from ..api.documents import decode
from ..api.options import Capturing, Counting, Judging, Recording, Running, Validating
from ..errors import KernhoneError, UsageError
from . import gpu_state
from .answers import DEFAULT_BYTES, Answers, Document, page
from .reference import reference, words_of
from .server import Failure, Server

INSTRUCTIONS = """\
Kernhone says by source line why a CUDA, HIP, Triton or CPU kernel is slow. With no GPU, CUDA and
HIP sources run in an emulator, which counts exactly and has no times. The loop: `trace` to pick
a kernel; `memory`, `metrics` or `lines` for findings, which come worst first; edit a copy;
`compile`; `validate` it against the original; analyse again and `compare`. Results are cut to
about 8 KB: `report` gives the rest of any result by its run_id. A null value is unknown, not
zero. No shell runs a command."""

Command = Annotated[
    str | list[str],
    Field(description="Sources to build ('a.cu -- 1024'), or a program ('python train.py')"),
]
Kernel = Annotated[str | None, Field(description="Regex, searched in the demangled name")]
Device = Literal["auto", "gpu", "emulator"] | None
Arch = Annotated[str | None, Field(description="Such as sm_90 or gfx942")]
Folder = Annotated[str | None, Field(description="Folder to run in")]
Seconds = Annotated[float, Field(gt=0, description="Seconds until the program is stopped")]
RunId = Annotated[str, Field(description="A result's run_id, or a run file")]
Side = Annotated[
    str | list[str], Field(description="A source, a command, a capture, or FILE.py:FUNCTION")
]
Language = Literal["cuda", "hip"]
Tool = Callable[..., Document]

TIMEOUT_SECONDS = 600
OUTPUT_LETTERS = 600
# Keywords of the Python API that are not for an agent to set.
NOT_OPTIONS = {"check", "capture_output", "handlers", "top"}
OPTIONS: dict[str, list[str]] = {}

ANALYSES: list[tuple[Callable[..., kernhone.Run], Any, str]] = [
    (kernhone.memory, Counting, "Start here for a slow kernel; it needs no GPU."),
    (kernhone.heatmap, Counting, "Finds hot pages, and data that is read again and again."),
    (kernhone.blocks, Counting, "Finds divergence and idle lanes."),
    (kernhone.addresses, Counting, "Finds repeated accesses."),
    (kernhone.trace, Recording, "Finds the kernel that matters in a large program."),
    (kernhone.metrics, Recording, "Most metrics need a GPU; list_metrics names them."),
    (kernhone.lines, Recording, "Needs a GPU."),
    (kernhone.source, Recording, "Finds spills."),
    (kernhone.hotspots, Running, "By function, line and call; also takes C and C++ sources."),
]

answers = Answers()


def _answer(call: Callable[[], Any], *, is_view: bool = False) -> Document:
    """A run that failed is an error that still holds all that was recorded."""
    failure = None
    try:
        result = call()
    except KernhoneError as fault:
        if fault.result is None:
            raise
        result, failure = fault.result, fault
    document = {"error": str(failure)} if failure else {}
    document |= result.document
    for stream in ("stdout", "stderr"):
        if output := getattr(result, stream, ""):
            document[f"{stream}_end"] = output[-OUTPUT_LETTERS:]
    given = answers.give(document, is_view=is_view)
    return Failure(given) if failure else given


def _with_options(tool: Tool, function: Callable[..., Any], shared: Any) -> Tool:
    """Lets a tool's `options` hold the keywords of `function` that it has no argument for."""
    parameters = inspect.signature(function).parameters.values()
    names = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    taken = NOT_OPTIONS.union(inspect.signature(tool).parameters)
    known = OPTIONS[tool.__name__] = [
        n for n in [*names, *shared.__annotations__] if n not in taken
    ]
    tool.__doc__ = f"{tool.__doc__} `options` may hold: {', '.join(known)}."
    return tool


def _options(tool: Tool, given: dict[str, Any] | None) -> dict[str, Any]:
    known = OPTIONS[tool.__name__]
    if unknown := sorted((given or {}).keys() - set(known)):
        raise UsageError(f"options has no {unknown[0]} here, only: {', '.join(known)}")
    return given or {}


def _analysis(function: Callable[..., kernhone.Run], use: str) -> Tool:
    def analyse(
        command: Command,
        kernel: Kernel = None,
        device: Device = None,
        arch: Arch = None,
        cflags: str | None = None,
        cwd: Folder = None,
        timeout: Seconds = TIMEOUT_SECONDS,
        options: dict[str, Any] | None = None,
    ) -> Document:
        building = {"device": device, "arch": arch, "cflags": cflags} | _options(analyse, options)
        return _answer(
            lambda: function(command, kernel=kernel, cwd=cwd, timeout=timeout, **building)
        )

    analyse.__name__ = function.__name__
    summary = (function.__doc__ or "").partition(". ")[0].rstrip(".")
    analyse.__doc__ = f"{summary}. {use}"
    return analyse


def report(
    run_id: RunId,
    path: Annotated[str, Field(description="Such as findings, or kernels/0/sites")] = "",
    offset: Annotated[int, Field(ge=0, description="First item of a list")] = 0,
    max_bytes: Annotated[int, Field(ge=1000, le=1_000_000)] = DEFAULT_BYTES,
    kernel: Kernel = None,
    launches: Annotated[str | None, Field(description="first, N or N:M")] = None,
    per_launch: bool = False,
) -> Document:
    """Gives more of an earlier result, without running anything: a part of it by its path, a list
    from an offset, or the run for only some kernels or launches."""
    is_view = bool(kernel or launches or per_launch)
    document = None if is_view else answers.find(run_id)
    if not document:
        read = kernhone.report(run_id, kernel=kernel, launches=launches, per_launch=per_launch)
        # A view is not kept, since its id is the run's: to page through it, ask for it again.
        document = (Answers() if is_view else answers).keep(read.document)
    return page(document, path, offset, max_bytes)


def compare(before: RunId, after: RunId, kernel: Kernel = None) -> Document:
    """Says what changed between two runs of one analysis: the fixed, new and worse findings."""
    return _answer(lambda: kernhone.compare(before, after, kernel=kernel), is_view=True)


def validate(
    reference: Side,
    candidates: list[Side],
    kernel: Kernel = None,
    candidate_kernel: Annotated[str | None, Field(description="If it was renamed")] = None,
    atol: float | None = None,
    rtol: float | None = None,
    device: Device = None,
    arch: Arch = None,
    cflags: str | None = None,
    cwd: Folder = None,
    timeout: Seconds | None = None,
    options: dict[str, Any] | None = None,
) -> Document:
    """Proves that changed kernels give the reference's results, and on a GPU times them. Call it
    after every change. `valid` is the answer; `reason` and `mismatches` say what differs. Leave the
    tolerances out: they follow from the type and the data."""
    chosen: Document = _options(validate, options) | {
        "candidate_kernel": candidate_kernel,
        "kernel": kernel,
    }
    chosen |= {"atol": atol, "rtol": rtol, "device": device, "arch": arch, "cflags": cflags}
    # The user's functions need the user's Python, as on the command line, and not this server's.
    if isinstance(variables := chosen.get("env") or {}, dict):
        chosen["env"] = {"KERNHONE_PYTHON": os.environ.get("KERNHONE_PYTHON", "")} | variables
    return _answer(
        lambda: kernhone.validate(reference, *candidates, cwd=cwd, timeout=timeout, **chosen)
    )


def capture(
    command: Command,
    kernel: Annotated[str, Field(description="Regex, searched in the demangled name")],
    save: Annotated[str, Field(description="The .capture file to write")],
    cwd: Folder = None,
    timeout: Seconds = TIMEOUT_SECONDS,
    options: dict[str, Any] | None = None,
) -> Document:
    """Lifts a kernel's first launch out of a long program, with its memory, for `replay`."""
    chosen: Document = {"arrays": False, "save": save, "timeout": timeout}
    chosen |= _options(capture, options)
    return _answer(lambda: kernhone.capture(command, kernel=kernel, cwd=cwd, **chosen))


def replay(
    capture: str,
    changed: Annotated[Sequence[str], Field(description="Files with a changed kernel")] = (),
    cwd: Folder = None,
    timeout: Seconds | None = None,
    options: dict[str, Any] | None = None,
) -> Document:
    """Runs a captured launch again with each changed kernel, and judges it as `validate` does."""
    chosen = _options(replay, options)
    return _answer(lambda: kernhone.replay(capture, changed, cwd=cwd, timeout=timeout, **chosen))


def import_run(
    paths: list[str], show: Literal["trace", "lines", "metrics"] | None = None, arch: Arch = None
) -> Document:
    """Reads the files or folders that AMD's rocprofv3 or rocprofiler-compute wrote."""
    return _answer(lambda: kernhone.import_run(paths, show=show, arch=arch))


def list_metrics(explain: str | None = None, arch: Arch = None) -> Document:
    """Names the metrics and profiles that `metrics` takes; or gives the formulas of one."""
    document = kernhone.list_metrics(explain, arch=arch).document
    if not explain:
        document["catalog"] = {
            each["name"]: f"{each['meaning']} ({each['unit']})" for each in document["catalog"]
        }
        document["profiles"] = {each["name"]: each["meaning"] for each in document["profiles"]}
    return answers.give(document)


def build_text(source: str, language: str, **options: Any) -> kernhone.Build:
    """Builds a source that is given as text. Its name in messages is source.cu or source.hip."""
    name = "source.hip" if language == "hip" else "source.cu"
    with tempfile.TemporaryDirectory(prefix="kernhone-") as folder:
        path = Path(folder, name).absolute()
        path.write_text(source, encoding="utf-8", errors="replace")
        folders = [".", *(options.pop("include_dirs", None) or ())]
        result = kernhone.build(path, include_dirs=folders, **options)

    def rename(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: rename(member) for key, member in value.items()}
        if isinstance(value, list):
            return [rename(item) for item in value]
        return value.replace(str(path), name) if isinstance(value, str) else value

    return decode(kernhone.Build, rename(result.document))


def compile(
    files: Annotated[list[str] | None, Field(description="CUDA or HIP sources")] = None,
    source: Annotated[str | None, Field(description="Or one source's text")] = None,
    language: Annotated[Language | None, Field(description="Of that text")] = None,
    output: Annotated[str | None, Field(description="File to write; else it only checks")] = None,
    object_only: Annotated[bool, Field(description="Do not link: needs no main")] = False,
    device: Device = None,
    arch: Arch = None,
    cflags: str | None = None,
    cwd: Folder = None,
) -> Document:
    """Compiles CUDA or HIP, from files or from a string, and lists each error and warning with its
    file, line and column. `built` says whether it worked. With no GPU, it is for the emulator."""
    options: dict[str, Any] = {"device": device, "arch": arch, "cflags": cflags, "cwd": cwd}
    options |= {"destination": output, "object_only": object_only}
    if files and source is None:
        document = kernhone.build(files, **options).document
    elif source is not None and not files:
        is_hip = "hip/hip_" in source or (arch or "").startswith("gfx")
        document = build_text(source, language or ("hip" if is_hip else "cuda"), **options).document
    else:
        raise UsageError("give either files or source")
    return answers.give(document)


def optimize(
    file: Annotated[str, Field(description="C, C++, CUDA, HIP, IR or bitcode")],
    goal: Annotated[Goal | None, Field(description="size, unless a policy is named")] = None,
    policy: Annotated[
        Sequence[SpeedPolicy], Field(description="For CPU code that is faster than -O3")
    ] = (),
    budget: Annotated[int | None, Field(description="Candidates to try; 15")] = None,
    output: Annotated[str | None, Field(description="A .o, .s, .ptx, .ll or .bc to write")] = None,
    cflags: str | None = None,
    cwd: Folder = None,
) -> Document:
    """Optimises one file with learned policies, and explains the gain. By default it finds a better
    order of LLVM's passes."""
    chosen: dict[str, Any] = {"goal": goal, "budget": budget, "cflags": cflags, "cwd": cwd}
    chosen |= {"policy": policy} if policy else {}
    return _answer(lambda: kernhone.opt(file, output, **chosen))


def devices() -> Document:
    """Lists the GPUs here, the chips that can be emulated, and what works on this machine, with how
    to get the rest."""
    found, checked = kernhone.devices(), kernhone.doctor().document
    emulated = {chip.arch: chip.name for chip in found.emulated}
    extra = {"emulated_chips": emulated, "checks": checked["checks"]}
    return answers.give(found.document | extra | {"toolkits": checked["toolkits"]})


def device_state(parts: Sequence[gpu_state.Part] = ("facts", "state")) -> Document:
    """Reads each GPU's facts, load, clocks, heat, power, processes, firmware and memory errors,
    from NVML, amd-smi and rocminfo. A busy or slowed GPU explains noisy times."""
    return answers.give(gpu_state.survey(list(parts)))


def search_api(
    query: Annotated[str, Field(description="A name, or a few words")],
    language: Language | None = None,
    limit: Annotated[int, Field(ge=1, le=50)] = 5,
) -> Document:
    """Searches the CUDA or HIP API reference, offline, in the comments of the installed headers. An
    exact name gives its whole entry. The language is by default the one that the query suggests."""
    book = reference(language or ("hip" if "hip" in words_of(query) else "cuda"))
    exact = book.named(query)
    others = [entry for entry in book.search(query, limit) if entry not in exact]
    entries = [dataclasses.asdict(entry) for entry in [*exact, *others][:limit]]
    for entry in entries[len(exact) :]:
        del entry["text"]
    found = {"language": book.language, "version": book.version, "entries": entries}
    return answers.give({"command": "search_api", **found})


RUNNING: list[Tool] = [
    *(_with_options(_analysis(call, use), call, shared) for call, shared, use in ANALYSES),
    _with_options(validate, kernhone.validate, Validating),
    _with_options(capture, kernhone.capture, Capturing),
    _with_options(replay, kernhone.replay, Judging),
    compile,
    optimize,
    import_run,
]
READING: list[Tool] = [report, compare, list_metrics, search_api, devices, device_state]


def make_server() -> Server:
    server = Server("kernhone", INSTRUCTIONS)
    for tool in RUNNING + READING:
        server.offer(tool, read_only=tool in READING)
    return server
