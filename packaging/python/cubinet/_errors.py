"""The exceptions, whose text has the form of the runtime's: a problem, then notes and help."""

from __future__ import annotations


class Error(RuntimeError):
    """`status` is the runtime's without its prefix, such as "NO_IMAGE", or a command's code.

    `driver_error` is the CUresult behind it, or zero.
    """

    def __init__(self, message: str, status: str = "INTERNAL", driver_error: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.driver_error = driver_error


class ArgumentError(Error, TypeError, ValueError):
    """The arguments or the dimensions do not suit the kernel. Nothing was launched."""


class NotFound(Error, KeyError):
    """The bundle has no such kernel or module."""

    def __str__(self) -> str:
        return str(self.args[0])  # a KeyError would quote it


class Unsuitable(Exception):
    """What is wrong with one value. The kernel makes it an ArgumentError that says which."""


def error_for(status: str, message: str, driver_error: int = 0) -> Error:
    if status in ("INVALID_ARGUMENT", "BAD_PARAMETERS", "BAD_LAUNCH"):
        return ArgumentError(message, status, driver_error)
    return (NotFound if status == "NOT_FOUND" else Error)(message, status, driver_error)
