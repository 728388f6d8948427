"""Point clouds from and to files. A format's library is imported only when that format is used."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from petiole.core.arguments import as_path
from petiole.core.cloud import Cloud, Unit
from petiole.core.errors import CloudError, FileError, UsageError
from petiole.core.result import Segmentation
from petiole.io.arrays import from_array, from_columns
from petiole.io.atomic import atomic_path
from petiole.io.formats import MODULES, READABLE, WRITABLE, bare_name, format_suffix, output_suffix
from petiole.io.gzipped import unpacked
from petiole.io.limits import check_size, naming_errors
from petiole.io.misses import exclude_withheld, mark_misses, record_misses
from petiole.io.organ_folders import join_organs, organ_files
from petiole.io.reading import Reading
from petiole.io.splats import as_seen

__all__ = [
    "READABLE", "WRITABLE", "CloudLike", "Reading", "as_cloud", "bare_name", "format_suffix", "output_suffix",
    "read", "stated_unit", "write",
]  # fmt: skip

CloudLike = Cloud | Segmentation | str | PathLike[str] | ArrayLike


def read(
    path: str | PathLike[str],
    reading: Reading | None = None,
    *,
    columns: str | Sequence[str | int] | None = None,
    intrinsics: str | Sequence[float] | None = None,
    scale: float | None = None,
    crop: str | Sequence[float] | None = None,
) -> Cloud:
    """Every point and field of a file, in the file's order and units.

    Args:
        path: A cloud, mesh, splat or depth image; or a folder with a file for each organ of one plant.
        reading: The four below as one value, in place of them.
        columns: Those of x, y and z in a text file or an array, by title or by number from 1.
        intrinsics: FX, FY, CX and CY of a depth image.
        scale: The coordinates times this are true lengths.
        crop: X0, Y0, Z0, X1, Y1 and Z1 of a box. Points outside it are kept, but get no label.

    Raises:
        FileError: The file is missing, empty, damaged or not a point cloud. The message starts with its path.
    """
    _refuse_many(path)
    path, reading = as_path("path", path), reading or Reading(columns, intrinsics, scale, crop)
    with naming_errors(path):
        organs = organ_files(path) if path.is_dir() else []
        cloud = _read_organs(organs, reading) if organs else _read_file(path, reading)
        cloud = reading.apply(cloud)
        reading.check_crop(cloud)
    return cloud


def stated_unit(path: Path, reading: Reading) -> Unit | None:
    """The unit of a file's cloud. Of LAS and LAZ, which may be too large to hold, no points are read."""
    if MODULES.get(path.suffix.lower()) != "las":
        return read(path, reading).unit
    with naming_errors(path):
        return _format(path).stated_unit(path)


def as_cloud(source: CloudLike) -> Cloud:
    """A cloud as it is, or that of a result, a file, named columns, or any array that NPY may hold."""
    if isinstance(source, Segmentation):
        return source.cloud
    if isinstance(source, Cloud):
        return source
    if isinstance(source, str | PathLike):
        return read(source)
    _refuse_many(source)
    try:
        return _from_memory(source)
    except (FileError, ValueError) as error:
        raise CloudError(str(error)) from error


def write(cloud: Cloud | Segmentation | ArrayLike, path: str | PathLike[str]) -> None:
    """Save every point and field in the format that the suffix names, whole or not at all.

    A result is saved as its cloud with the output fields.
    """
    if isinstance(cloud, str | PathLike):
        raise UsageError("write takes the cloud first, and then the path")
    path = as_path("path", path)
    cloud = cloud.to_cloud() if isinstance(cloud, Segmentation) else as_cloud(cloud)
    if path.suffix.lower() not in WRITABLE:
        raise FileError(f"{path}: cannot write this format; the name must end in {_listed(WRITABLE)}")
    with atomic_path(path) as temporary, np.errstate(invalid="ignore", over="ignore"):
        try:
            _format(path).write(record_misses(cloud), temporary)
        except FileError as error:
            raise FileError(f"{path}: {error}") from error


def _refuse_many(source: object) -> None:
    first = source[0] if isinstance(source, list | tuple) and source else None
    if isinstance(first, str | PathLike | Cloud | Segmentation):
        raise UsageError("this takes one cloud; for several, call it on each, or use petiole.process")


def _from_memory(source: Any) -> Cloud:
    titles = list(source if isinstance(source, Mapping) else getattr(source, "columns", ()))
    if titles and all(isinstance(title, str) for title in titles):  # With numbers for titles, it is an array.
        return mark_misses(from_columns({title: np.asarray(source[title]) for title in titles}, Reading()))
    values = np.asarray(source)
    if not values.ndim:
        raise CloudError(f"a cloud is a file, an array or a table of x, y and z, not {type(source).__name__}")
    return Cloud(values) if values.shape[1:] == (3,) else mark_misses(from_array(values, Reading()))


def _read_file(path: Path, reading: Reading) -> Cloud:
    _check_readable(path)
    with unpacked(path) as plain, np.errstate(invalid="ignore", over="ignore"):  # A file may hold any bits.
        cloud = _format(plain).read(plain, reading)
        if not len(cloud):
            raise FileError("the file holds no points")
        return as_seen(exclude_withheld(mark_misses(cloud)))


def _read_organs(files: list[Path], reading: Reading) -> Cloud:
    parts = {}
    for file in files:
        with naming_errors(Path(file.name)):
            parts[file.name] = _read_file(file, reading)
    return join_organs(parts)


def _format(path: Path) -> ModuleType:
    return import_module(f"petiole.io.{MODULES[path.suffix.lower()]}")


def _check_readable(path: Path) -> None:
    if not path.exists():
        raise FileError("no such file or folder")
    if not path.is_file():
        raise FileError(f"not a point cloud file, nor a folder that holds one ({_listed(READABLE)})")
    if format_suffix(path) not in READABLE:
        raise FileError(f"not a known point cloud format; the name must end in {_listed(READABLE)}")
    if not path.stat().st_size:
        raise FileError("the file is empty")
    check_size(file_bytes=path.stat().st_size)


def _listed(suffixes: frozenset[str]) -> str:
    return ", ".join(sorted(suffixes))
