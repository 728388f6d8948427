"""Point clouds from and to files. A format's library is imported only when that format is used."""

import re
from importlib import import_module
from os import PathLike
from pathlib import Path, PurePath
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.core.result import Segmentation
from petiole.io.atomic import atomic_path
from petiole.io.limits import check_size, naming_errors
from petiole.io.misses import exclude_withheld, mark_misses, record_misses
from petiole.io.reading import Reading

_MODULES = {".ply": "ply", ".las": "las", ".laz": "las", ".pcd": "pcd", ".e57": "e57"} | dict.fromkeys(
    (".xyz", ".txt", ".csv", ".asc", ".pts"), "text"
)
READABLE = frozenset(_MODULES)
WRITABLE = READABLE - {".pcd", ".e57"}

CloudLike = Cloud | str | PathLike[str] | ArrayLike


def read(path: str | PathLike[str], reading: Reading | None = None) -> Cloud:
    """Every point and field of a file, in the file's order and units.

    Raises:
        FileError: The file is missing, empty, damaged or not a point cloud. The message starts with its path.
    """
    path, reading = Path(path), reading or Reading()
    with naming_errors(path):
        _check_readable(path)
        with np.errstate(invalid="ignore", over="ignore"):  # Any bit pattern may stand in a file.
            cloud = exclude_withheld(mark_misses(_format(path).read(path, reading)))
        if not len(cloud):
            raise FileError("the file holds no points")
        cloud = reading.apply(cloud)
        reading.check_crop(cloud)
    return cloud


def as_cloud(source: CloudLike) -> Cloud:
    """A cloud as it is, a file's cloud, or the cloud of (N, 3) coordinates."""
    if isinstance(source, str | PathLike):
        return read(source)
    return source if isinstance(source, Cloud) else Cloud(np.asarray(source))


def write(cloud: Cloud | Segmentation, path: str | PathLike[str]) -> None:
    """Save every point and field in the format that the suffix names, whole or not at all.

    A result is saved as its cloud with the output fields.
    """
    path = Path(path)
    if isinstance(cloud, Segmentation):
        cloud = cloud.to_cloud()
    if path.suffix.lower() not in WRITABLE:
        raise FileError(f"{path}: cannot write this format; the name must end in {_listed(WRITABLE)}")
    with atomic_path(path) as temporary, np.errstate(invalid="ignore", over="ignore"):
        try:
            _format(path).write(record_misses(cloud), temporary)
        except FileError as error:
            raise FileError(f"{path}: {error}") from error


def format_suffix(path: PurePath) -> str:
    """The suffix that names a file's format, in lower case: ``.ply`` for ``scan.PLY`` and ``scan.ply.gz``."""
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def bare_name(path: PurePath) -> str:
    """A file's name without what tells its format: ``scan`` for ``scan.ply.gz`` and ``scan.copc.laz``."""
    return re.sub(r"(?i)(?<=.)(\.copc)?\.[^.]+?(\.gz)?$", "", path.name)


def output_suffix(path: PurePath) -> str:
    """The suffix for a file's labelled copy: its own, if other programs can read labels from that format."""
    suffix = format_suffix(path)
    return suffix if suffix in WRITABLE - {".pts"} else ".ply"  # The columns of PTS are fixed.


def _format(path: Path) -> ModuleType:
    return import_module(f"petiole.io.{_MODULES[path.suffix.lower()]}")


def _check_readable(path: Path) -> None:
    if not path.exists():
        raise FileError("no such file or folder")
    if not path.is_file():
        raise FileError(f"not a point cloud file, nor a folder that holds one ({_listed(READABLE)})")
    if path.suffix.lower() not in READABLE:
        raise FileError(f"not a known point cloud format; the name must end in {_listed(READABLE)}")
    if not path.stat().st_size:
        raise FileError("the file is empty")
    check_size(file_bytes=path.stat().st_size)


def _listed(suffixes: frozenset[str]) -> str:
    return ", ".join(sorted(suffixes))
