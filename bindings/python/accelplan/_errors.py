"""The exceptions. The native module calls `failure` and `unusable` to make them."""

import errno as codes

from ._enums import Status


class Error(Exception):
    """A call failed. "Does not fit" is a plan, and never an error."""

    status: Status
    reason: str
    """A stable word for the cause, such as "unknown_model"."""
    file: str | None = None
    line: int | None = None


class InvalidArgumentError(Error, ValueError):
    """An argument or an option is wrong, or an object is closed."""


class ParseError(Error, ValueError):
    """A file or a text is malformed."""


class NotFoundError(Error, LookupError):
    """A name means nothing here."""


class UnsupportedError(Error):
    """The input is valid, but beyond what accelplan knows."""


class UnavailableError(Error):
    """This machine lacks something, such as a driver."""


class LimitError(Error):
    """The input is too large."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or a folder is not there."""

    # Set on the instance, these would replace the message, and be lost by pickle.
    errno = codes.ENOENT
    filename = property(lambda self: self.file)


_CLASSES: dict[int, type[Error]] = {
    Status.INVALID_ARGUMENT: InvalidArgumentError,
    Status.PARSE: ParseError,
    Status.NOT_FOUND: NotFoundError,
    Status.UNSUPPORTED: UnsupportedError,
    Status.UNAVAILABLE: UnavailableError,
    Status.LIMIT: LimitError,
    Status.IO: FileError,
}


def failure(status: int, reason: str, message: str, file: str | None = None, line: int = -1) -> Error:
    is_missing = status == Status.IO and reason == "no_such_file"
    error = (MissingFileError if is_missing else _CLASSES.get(status, Error))(message)
    error.status, error.reason, error.file, error.line = Status(status), reason, file, line if line > 0 else None
    return error


def unusable(given: object, c_type: str) -> Exception:
    name = type(given).__name__
    if getattr(given, "_handle", True) is None:
        return failure(Status.INVALID_ARGUMENT, "closed", f"this {name} is closed")
    return TypeError(f"expected a {c_type.removeprefix('accelplan_').title().replace('_', '')}, not {name}")
