"""Digests of content, and results kept under them, so that a stopped run resumes."""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from petiole import __version__

FORMAT_VERSION = 1

Arrays = Mapping[str, np.ndarray]


def digest(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(*values: object) -> str:
    """The SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


@dataclass(frozen=True)
class Cache:
    """A folder of results. Without a folder, nothing is kept.

    Attributes:
        key: Stands for everything that the results depend on so far.
    """

    folder: Path | None = None
    key: str = f"{FORMAT_VERSION} {__version__}"

    def given(self, *inputs: object) -> "Cache":
        """The cache of results that also depend on these inputs, which JSON must be able to hold."""
        return Cache(self.folder, digest_of(self.key, *inputs))

    def keep(self, stage: str, compute: Callable[[], Arrays]) -> Arrays:
        """The stage's arrays: those kept earlier, or else computed now. A damaged file is made again."""
        if self.folder is None:
            return compute()
        path = self.folder / f"{stage}-{self.given(stage).key[:24]}.npz"
        with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
            return dict(np.load(file))
        arrays: Mapping[str, Any] = compute()
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            np.savez(file, **arrays)  # Before NumPy 2.2, any other keyword would be saved too.
        partial.replace(path)
        return arrays
