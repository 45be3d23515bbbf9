"""Accordo's errors, which are Kernhone's too."""

from kernhone import KernhoneError


class AccordoError(KernhoneError):
    pass


class AccordoBuildError(AccordoError):
    """A source did not build."""


class AccordoTimeoutError(AccordoError):
    def __init__(self, message: str, timeout_seconds: float | None = None) -> None:
        super().__init__(message)
        self.timeout_seconds = timeout_seconds


class AccordoProcessError(AccordoError):
    def __init__(self, message: str, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class AccordoValidationError(AccordoError):
    """The snapshots could not be compared."""


class AccordoKernelNeverDispatched(AccordoError):
    pass
