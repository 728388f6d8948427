"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from petiole.core.errors import FileError

PARTIAL = ".partial-"


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path to write to, which becomes `path` if the block ends without an error.

    It is hidden, lies in the same folder (made if need be) and has the same suffix. The caller creates the
    file, so it gets the usual permissions. An `OSError` in the block is raised as a `FileError`.
    """
    path = Path(path)
    temporary = path.with_name(f"{PARTIAL}{uuid4().hex}{path.suffix}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Raise an `OSError` in the block as a `FileError` about this path."""
    try:
        yield
    except FileExistsError as error:
        raise FileError(f"{path}: cannot write it: {error.filename} is a file, not a folder") from error
    except OSError as error:
        raise FileError(f"{path}: cannot write it: {error.strerror or error}") from error
