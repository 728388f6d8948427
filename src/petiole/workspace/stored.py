"""The files of a workspace. Each states its format's version, and is written whole or not at all."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from petiole.core.errors import FileError
from petiole.io.atomic import atomic_path

# Version 2 added a labelling's ids. Version 3 has settings for all scans, steps for plants, and experiments.
FORMAT_VERSION = 3

Facts = dict[str, Any]


def write_json(path: Path, facts: Facts) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(_encode(facts), encoding="ascii")


def read_json(path: Path) -> Facts:
    with _reading(path):
        return _decode(path.read_bytes(), path)


def write_arrays(path: Path, facts: Facts, arrays: Mapping[str, Any], *, compress: bool = False) -> None:
    """Save arrays and the facts about them in one NumPy archive."""
    save = np.savez_compressed if compress else np.savez
    with atomic_path(path) as temporary:
        save(temporary, facts=np.bytes_(_encode(facts)), **arrays)


def read_arrays(path: Path, *names: str) -> tuple[Facts, list[np.ndarray]]:
    """An archive's facts, and those of its arrays that are named."""
    with _reading(path), path.open("rb") as file, np.load(file) as archive:
        return _decode(archive["facts"].item(), path), [archive[name] for name in names]


def read_cached(path: Path) -> Facts | None:
    """The facts in a file that can be made again; None if it is missing or damaged."""
    with suppress(FileError):
        return read_arrays(path)[0] if path.suffix == ".npz" else read_json(path)
    return None


def _encode(facts: Facts) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **facts})


def _decode(text: bytes, path: Path) -> Facts:
    facts: Facts = dict(json.loads(text))
    if facts.pop("format_version") > FORMAT_VERSION:
        raise FileError(f"{path} was written by a newer Petiole, and needs that to open it")
    return facts


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, TypeError, KeyError, BadZipFile) as error:
        raise FileError(f"{path} is missing or damaged; restore it from a backup") from error
