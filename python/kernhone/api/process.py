"""Runs the `kernhone` program, and ends it, with all that it started, when its caller gives up."""

import contextlib
import contextvars
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .. import installation
from ..errors import (
    FailedError,
    KernhoneError,
    ProgramError,
    ProgramNotFoundError,
    TimedOutError,
    UsageError,
)

KEPT_OUTPUT_BYTES = 1 << 20
GRACE_SECONDS = 2
ERRORS: dict[int, type[KernhoneError]] = {
    2: UsageError,
    124: TimedOutError,
    125: FailedError,
    126: ProgramNotFoundError,
    127: ProgramNotFoundError,
}


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str

    def error(self, result: Any = None, message: str | None = None) -> KernhoneError:
        """With a result, a status other than Kernhone's two is the profiled program's own."""
        is_programs = result is not None and self.status not in (124, 125)
        kind = ProgramError if is_programs else ERRORS.get(self.status, FailedError)
        said = self.stderr.strip().removeprefix("kernhone: ")
        said = said if len(said) <= 3000 else f"{said[:1500]}\n...\n{said[-1500:]}"
        parts = [said] if (message or "") in said else [message, said]
        text = "\n".join(filter(None, parts)) or f"kernhone exited with {self.status}"
        error = kind(text)
        error.status, error.stderr, error.result = self.status, self.stderr, result
        return error


def _tail(file: IO[bytes], limit: int = KEPT_OUTPUT_BYTES) -> str:
    size = os.fstat(file.fileno()).st_size
    return os.pread(file.fileno(), limit, max(0, size - limit)).decode(errors="replace")


def _family(root: int) -> set[int]:
    """The living processes in the session of `root`, and those below them that have left it."""
    parents, family = {}, set()
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError, ValueError):
            state, parent, _, session = (path / "stat").read_bytes().rsplit(b")", 1)[1].split()[:4]
            if state != b"Z":
                parents[int(path.name)] = int(parent)
                if root in (int(session), int(path.name)):
                    family.add(int(path.name))
    while more := {child for child, parent in parents.items() if parent in family} - family:
        family |= more
    return family


def _signal(processes: set[int], number: int) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(process, number)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Asks first, so that Kernhone keeps what it has recorded."""
    family = _family(process.pid)
    _signal(family, signal.SIGTERM)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_SECONDS)
    _signal(family | _family(process.pid), signal.SIGKILL)
    process.wait()


class Watch:
    """Lets another thread follow, or cancel, the calls that are made while `current` holds it."""

    def __init__(self) -> None:
        self.cancelled = threading.Event()
        #: The last line that the running program wrote.
        self.last_line = ""

    def wait(self, process: "subprocess.Popen[bytes]", files: Sequence[IO[bytes]]) -> None:
        sizes, pause = [0] * len(files), 0.001
        while process.poll() is None:
            if self.cancelled.is_set():
                raise KernhoneError("the call was cancelled")
            time.sleep(pause)
            pause = min(pause * 1.5, 0.05)
            for at, file in enumerate(files):
                if (size := os.fstat(file.fileno()).st_size) != sizes[at]:
                    sizes[at] = size
                    self.last_line = _tail(file, 200).strip().rpartition("\n")[2]


current: contextvars.ContextVar[Watch | None] = contextvars.ContextVar("watch", default=None)


def run(
    words: Sequence[str],
    *,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    capture_output: bool = True,
) -> Finished:
    """Output goes to files: a pipe would be held open by a helper that outlives the program."""
    program = installation.program()
    if not isinstance(env or {}, Mapping):
        raise UsageError(f"env maps the names of variables to their values, unlike {env!r}")
    variables = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
        try:
            process = subprocess.Popen(
                [program, *words],
                cwd=cwd,
                env=variables,
                start_new_session=capture_output,
                **(streams if capture_output else {}),
            )
        except (OSError, ValueError) as fault:
            raise UsageError(f"cannot start kernhone: {fault}") from None
        try:
            if watch := current.get():
                watch.wait(process, [stdout, stderr])
            status = process.wait()
        except BaseException:
            _end(process)
            raise
        return Finished(status if status >= 0 else 128 - status, _tail(stdout), _tail(stderr))


def run_checked(words: Sequence[str], **options: Any) -> Finished:
    finished = run(words, **options)
    if finished.status:
        raise finished.error()
    return finished
