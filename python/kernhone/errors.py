"""The one family of exceptions."""

from typing import Any


class KernhoneError(Exception):
    """The message names the cause and, where there is one, the cure."""

    #: The exit status of the `kernhone` program; None if that did not run.
    status: int | None = None
    #: The end of what it, the compiler and the profiled program wrote to stderr.
    stderr: str = ""
    #: What was recorded all the same, or None.
    result: Any = None


class UsageError(KernhoneError, ValueError):
    """The request itself is wrong, and nothing was run."""


class ProgramNotFoundError(KernhoneError):
    """The program to run, or Kernhone's own, does not exist or cannot be started."""


class ProgramError(KernhoneError):
    """The profiled program failed, or a signal ended it."""


class TimedOutError(KernhoneError):
    """`timeout` stopped the program."""


class FailedError(KernhoneError):
    """Kernhone could not do its job: a source did not build, or a kernel faulted, for example."""
