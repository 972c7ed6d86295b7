"""The exceptions, which match those of the C++ API, and the warnings."""

import inspect
import re
import warnings


class Error(Exception):
    """The base of every exception that Runnel defines."""


class CompileError(Error):
    """Source is invalid. The message has every diagnostic, with its line and caret."""


class ArgumentError(Error, ValueError, TypeError):
    """A call was given something that it cannot take. No stream has changed."""


class ShapeError(ArgumentError):
    """Extents are invalid, or do not fit each other."""


class DeviceError(Error):
    """A device cannot be opened, or lacks a feature or the room for what was asked."""


class DeviceLostError(DeviceError):
    """The driver has reset or lost the device, and all its streams with it."""


class LaunchError(Error):
    """A recorded launch failed when it ran. Raised by `finish` and by reads of what depends on it."""


class FileError(Error, OSError):
    """A file cannot be read, converted or written."""


class RunnelWarning(UserWarning):
    """The base of every warning that Runnel gives."""


class CompileWarning(RunnelWarning):
    """The compiler's warnings, with their lines and carets."""


class PrecisionWarning(RunnelWarning):
    """Numbers were rounded to a narrower type, and the caller did not ask for that."""


def from_native(name: str, message: str) -> Error:
    """The exception of this name, with a C++ message's shapes and launch options in Python's spelling."""
    kind: type[Error] = globals()[name]
    if issubclass(kind, ArgumentError):
        message = re.sub(r"\{(-?\d+)\}", r"(\1,)", message)
        message = re.sub(r"\{(-?\d+(?:, -?\d+)+)\}", r"(\1)", message)
        message = re.sub(r"with\(\{\.(\w+) = true\}\)", r"with_options(\1=True)", message)
    return kind(message)


def warn(message: str, category: type[RunnelWarning]) -> None:
    """Warns at the first caller outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
