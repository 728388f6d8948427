"""Each stage's result, kept under a key made of its inputs and settings, so that a stopped run resumes."""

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
from petiole.io.atomic import atomic_path

FORMAT_VERSION = 1

Arrays = Mapping[str, np.ndarray]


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
        return Cache(self.folder, hashlib.sha256(json.dumps([self.key, *inputs]).encode()).hexdigest())

    def keep(self, stage: str, compute: Callable[[], Arrays]) -> Arrays:
        """The stage's arrays: those kept earlier, or else computed now. A damaged file is made again."""
        if self.folder is None:
            return compute()
        path = self.folder / f"{stage}-{self.given(stage).key[:24]}.npz"
        with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
            return dict(np.load(file))
        arrays: Mapping[str, Any] = compute()
        with atomic_path(path) as temporary:
            np.savez(temporary, **arrays)  # Before NumPy 2.2, any other keyword would be saved too.
        return arrays
