"""Arrays on disk that are written and read a part at a time, with no memory map to swell the process."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from petiole.io.atomic import atomic_path

PART = 1 << 20  # Records: some tens of megabytes.


def append(path: Path, values: np.ndarray) -> None:
    with path.open("ab") as file:
        file.write(np.ascontiguousarray(values).data)


def length(path: Path, dtype: np.dtype) -> int:
    """The number of records in a file; 0 if there is none."""
    return path.stat().st_size // dtype.itemsize if path.exists() else 0


def read_part(path: Path, dtype: np.dtype, start: int, count: int) -> np.ndarray:
    return np.fromfile(path, dtype, count, offset=start * dtype.itemsize)


def read_in_parts(path: Path, dtype: np.dtype) -> Iterator[np.ndarray]:
    return (read_part(path, dtype, start, PART) for start in range(0, length(path, dtype), PART))


def save(path: Path, **named: Any) -> None:
    """Write an archive of arrays, whole or not at all."""
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **named)


def load(path: Path) -> dict[str, Any]:
    with np.load(path) as archive:
        return dict(archive)
