"""NumPy's NPY and NPZ. Nothing is ever unpickled."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile

import numpy as np

from petiole.core.cloud import COLOURS, Cloud
from petiole.core.errors import FileError
from petiole.core.field_names import is_numeric
from petiole.io.columns import NAME_THEM, coordinate_columns, guess_names, refuse_leading_column
from petiole.io.fields import NORMALS, unnamed, with_usual_names
from petiole.io.limits import check_size, check_unpacked
from petiole.io.reading import Reading

_POINTS = ("xyz", "points", "coords", "coord", "coordinates", "pos", "positions", "vertices", "pts")
_TRIPLES = {
    **dict.fromkeys(("rgb", "color", "colors", "colour", "colours"), COLOURS),
    **dict.fromkeys(("normal", "normals"), NORMALS),
}
_FACES = ("faces", "triangles")
_MOST_TRANSPOSED_ROWS = 16  # With so few rows and more columns, each row is a field.


def read(path: Path, reading: Reading) -> Cloud:
    """A table of points with or without titles, or an archive of such a table and its fields."""
    arrays = _load(path)
    lone = [name for name, values in arrays.items() if values.ndim > 1 or values.dtype.names]
    main = next((name for key in _POINTS for name in arrays if name.lower() == key), None)
    vectors = {name: values for name, values in arrays.items() if values.ndim == 1 and not values.dtype.names}
    if main is None and (axes := coordinate_columns(list(vectors), reading.columns)):
        count = len(list(vectors.values())[axes[0]])
        of_points = {name: values for name, values in vectors.items() if len(values) == count}
        cloud = from_columns(of_points, reading)
        return _with_arrays(cloud, {name: arrays[name] for name in lone})
    candidates = [main] if main else [name for name in lone if name.lower() not in (*_TRIPLES, *_FACES)]
    if len(candidates) != 1:
        listed = ", ".join(f"{name} {values.shape}" for name, values in arrays.items())[:200]
        raise FileError(f"no one array is plainly the (N, 3) points; name it 'xyz'. The file has {listed}")
    return _with_arrays(from_array(arrays.pop(candidates[0]), reading), arrays)


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file:
            is_archive = file.read(2) == b"PK"
        if not is_archive:
            mapped = np.lib.format.open_memmap(path, mode="r")
            check_size(points=max(mapped.shape, default=0))
            return {"array": np.array(mapped)}
        with ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            check_unpacked(sum(member.file_size for member in members), path.stat().st_size)
            return {
                member.filename.removesuffix(".npy"): np.lib.format.read_array(archive.open(member))
                for member in members
            }
    except (ValueError, EOFError, BadZipFile, zlib.error, TokenError, OverflowError, RuntimeError) as error:
        if "object" in str(error).lower():
            raise FileError("it holds Python objects, which are unsafe to load; save plain arrays") from error
        raise FileError(f"the NumPy file is truncated or damaged ({error})") from error


def from_array(values: np.ndarray, reading: Reading) -> Cloud:
    """Records, or an (N, K), (K, N) or (H, W, K) array of numbers."""
    if values.dtype.names:
        return from_columns({name: values.ravel()[name] for name in values.dtype.names}, reading)
    if values.ndim == 3 and 3 <= values.shape[2] <= _MOST_TRANSPOSED_ROWS:
        values = values.reshape(-1, values.shape[2])
    if values.ndim == 2 and len(values) <= _MOST_TRANSPOSED_ROWS < values.shape[1]:
        values = values.T
    if values.ndim != 2 or values.shape[1] < 3 or values.dtype.kind not in "iuf":
        raise FileError(f"points are an array of numbers of the shape (N, 3) or wider, not {values.shape}")
    if not reading.columns and values.shape[1] > 100:
        raise FileError(f"an array of {values.shape} looks like an image; if it is not, {NAME_THEM}")
    check_size(points=len(values), fields=values.shape[1])
    columns = {unnamed(index): column for index, column in enumerate(values.T)}
    cloud = from_columns(columns, replace(reading, columns=reading.columns or (1, 2, 3)))
    if not len(cloud):
        return cloud
    cloud = replace(cloud, fields=guess_names(cloud.fields))
    if not reading.columns:
        refuse_leading_column(cloud.xyz, cloud.fields)
    return cloud


def from_columns(columns: Mapping[str, np.ndarray], reading: Reading) -> Cloud:
    """Columns by their titles."""
    titles = list(columns)
    axes = [titles[index] for index in coordinate_columns(titles, reading.columns) or ()]
    if not axes or not all(is_numeric(columns[axis]) for axis in axes):
        raise FileError(f"no x, y and z are among its columns {', '.join(titles)[:80]}; {NAME_THEM}")
    fields = {name: _as_field(values) for name, values in columns.items() if name not in axes}
    return Cloud(np.stack([columns[axis] for axis in axes], axis=1), with_usual_names(fields))


def _with_arrays(cloud: Cloud, arrays: Mapping[str, np.ndarray]) -> Cloud:
    """Arrays with a row for each point are fields. Others, such as a camera's matrix, are passed over."""
    fields: dict[str, np.ndarray] = {}
    faces = None
    for name, values in arrays.items():
        if name.lower() in _FACES and values.shape[1:] == (3,) and values.dtype.kind in "iu":
            faces = values.astype(np.int64)
            if len(faces) and not 0 <= faces.min() <= faces.max() < len(cloud):
                raise FileError(f"a face in {name!r} has a corner that is no vertex")
        elif values.shape == (len(cloud), 3) and name.lower() in _TRIPLES:
            fields |= dict(zip(_TRIPLES[name.lower()], map(_as_field, values.T), strict=True))
        elif values.shape[:1] == (len(cloud),) and values.dtype.kind in "biufSU":
            fields[name] = _as_field(values[:, 0] if values.shape[1:] == (1,) else values)
    return replace(cloud, fields=with_usual_names({**cloud.fields, **fields}), faces=faces)


def _as_field(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "biuf":
        return values.astype(np.float32 if values.dtype == np.float16 else values.dtype.newbyteorder("="))
    return values.astype(str).astype(object)
