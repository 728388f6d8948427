"""The errors that the API tells apart."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from petiole.core.errors import PetioleError


class OutsideError(PetioleError):
    """A path leads out of the folder that is served."""


class NotFoundError(PetioleError):
    """There is no such scan, job, model or file."""


class ConflictError(PetioleError):
    """The request does not suit the present state, which may have changed since it was made."""


class NoScanError(PetioleError):
    """An upload is a table, a note or a photo."""


class WorkerError(PetioleError):
    """A worker died, or met a bug."""


@contextmanager
def renaming(path: Path, name: str = "") -> Iterator[None]:
    """Let errors have a name, or nothing, in place of a path that would mean nothing to the user."""
    try:
        yield
    except PetioleError as error:
        raise type(error)(str(error).replace(f"{path}{os.sep}", name).replace(str(path), name)) from error
