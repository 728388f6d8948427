"""How large a file may be, and how it is refused. One that is past a limit is refused before it is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from petiole.core.errors import FileError

MOST_BYTES = 100 * 10**9
MOST_POINTS = 500_000_000
MOST_FIELDS = 10_000
MOST_FACES = 100_000_000
MOST_MESH_BYTES = 2 * 10**9  # trimesh needs some twenty times a text file's size in memory.
MOST_PIXELS = 80_000_000
MOST_UNPACKED_RATIO = 200  # Clouds pack to a twentieth at best; only a bomb does much better.
_HARMLESS_BYTES = 10**8
MOST_TABLE_BYTES = 20 * 10**6


def check_size(*, file_bytes: int = 0, points: int = 0, fields: int = 0, faces: int = 0) -> None:
    """Raise a `FileError` for the first of these counts to be over its limit."""
    if file_bytes > MOST_BYTES:
        raise FileError(f"the file is larger than the limit of {MOST_BYTES // 10**9} GB; thin or split it")
    if points > MOST_POINTS:
        raise FileError(f"it has more points than the limit of {MOST_POINTS:,}; thin or split it")
    if fields > MOST_FIELDS:
        raise FileError(f"its points have more than {MOST_FIELDS:,} values each")
    if faces > MOST_FACES:
        raise FileError(f"it has more faces than the limit of {MOST_FACES:,}; simplify or split it")


def check_unpacked(size: int, packed_size: int) -> None:
    """Raise a `FileError` if so many packed bytes must not unpack to this size."""
    check_size(file_bytes=size)
    if size > max(_HARMLESS_BYTES, MOST_UNPACKED_RATIO * packed_size):
        raise FileError(f"it unpacks to more than the limit of {MOST_UNPACKED_RATIO} times its size")


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """Raise a `FileError` or `OSError` in the block as one printable line that starts with the path."""
    try:
        yield
    except (FileError, OSError) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise FileError(f"{path}: " + "".join(c if c.isprintable() else "?" for c in cause)) from error
