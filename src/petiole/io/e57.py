"""E57: every scan of a file, moved by its pose into the file's own frame, which is in metres."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError
from petiole.core.extras import needs_extra
from petiole.io.fields import NORMALS, narrowed, with_usual_names
from petiole.io.joining import joined_scans
from petiole.io.limits import check_size
from petiole.io.reading import Reading

try:
    from pye57 import libe57
except ImportError as error:
    raise FileError(needs_extra("reading E57", "e57")) from error

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_POINTS_PER_BLOCK = 1 << 18


def read(path: Path, reading: Reading) -> Cloud:
    """Points with an invalid state are the scanner's misses. ``scan_index`` tells several scans apart."""
    with path.open("rb") as start:
        if start.read(8) != b"ASTM-E57":
            raise FileError("not an E57 file: it does not start with 'ASTM-E57'")
    try:
        file = libe57.ImageFile(str(path), "r")
        try:
            nodes = file.root()["data3D"]
            counts = [nodes[index]["points"].childCount() for index in range(len(nodes))]
            check_size(points=sum(counts))
            scans = {index: _read_scan(file, nodes[index]) for index, count in enumerate(counts) if count}
        finally:
            file.close()
    except libe57.E57Exception as error:
        raise FileError(f"the E57 file is truncated or damaged ({str(error).splitlines()[0]})") from error
    if not scans:
        raise FileError("the file holds no points")
    return replace(joined_scans(scans), unit="m")


def _read_scan(file: Any, scan: Any) -> Cloud:
    fields = _read_records(file, scan["points"])
    if fields.keys() >= set(_CARTESIAN):
        xyz = np.stack([fields.pop(name) for name in _CARTESIAN], axis=1, dtype=np.float64)
        state = fields.get("cartesianInvalidState")
    elif fields.keys() >= set(_SPHERICAL):
        distance, azimuth, elevation = (fields.pop(name).astype(np.float64) for name in _SPHERICAL)
        level, height = distance * np.cos(elevation), distance * np.sin(elevation)
        xyz = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), height], axis=1)
        state = fields.get("sphericalInvalidState")
    else:
        raise FileError("a scan has neither Cartesian nor spherical coordinates")
    missed = np.zeros(len(xyz), bool) if state is None else state != 0
    fields, rotation = with_usual_names(fields), _rotation(scan)
    if rotation is not None:
        xyz = xyz @ rotation.T
    if rotation is not None and fields.keys() >= set(NORMALS):
        normals = rotation @ np.stack([fields[name] for name in NORMALS])
        fields |= zip(NORMALS, normals.astype(np.result_type(fields["nx"], np.float32)), strict=True)
    if scan.isDefined("pose/translation"):
        xyz = xyz + np.array([scan["pose"]["translation"][axis].value() for axis in "xyz"])
    return Cloud(xyz, fields, missed=missed)


def _read_records(file: Any, points: Any) -> dict[str, np.ndarray]:
    """Every numeric field. pye57's own readers know only some, and cut colours and indices short."""
    dtypes = dict(_numeric_fields(libe57.StructureNode(points.prototype())))
    arrays = {name: np.empty(_POINTS_PER_BLOCK, dtype) for name, dtype in dtypes.items()}
    buffers = libe57.VectorSourceDestBuffer()
    for name, array in arrays.items():
        buffers.append(libe57.SourceDestBuffer(file, name, array, _POINTS_PER_BLOCK, True, True))
    blocks, total = [], 0
    reader = points.reader(buffers)
    try:
        while count := reader.read():
            blocks.append({name: array[:count].copy() for name, array in arrays.items()})
            total += count
    finally:
        reader.close()
    if total < points.childCount():
        raise FileError(
            f"the file is truncated: a scan promises {points.childCount():,} points, but holds {total:,}"
        )
    return {name: narrowed(np.concatenate([block.pop(name) for block in blocks])) for name in arrays}


def _numeric_fields(structure: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    """The path of each field, and the NumPy type code that holds it."""
    for index in range(len(structure)):
        node = structure[index]
        name = prefix + node.elementName()
        if isinstance(node, libe57.StructureNode):
            yield from _numeric_fields(node, f"{name}/")
        elif isinstance(node, libe57.IntegerNode):
            yield name, "q"
        elif isinstance(node, libe57.FloatNode) and node.precision() == libe57.E57_SINGLE:
            yield name, "f"
        elif isinstance(node, libe57.FloatNode | libe57.ScaledIntegerNode):
            yield name, "d"


def _rotation(scan: Any) -> np.ndarray | None:
    """The (3, 3) rotation of a scan's pose; None if it is not turned."""
    if not scan.isDefined("pose/rotation"):
        return None
    quaternion = [scan["pose"]["rotation"][part].value() for part in "xyzw"]
    return Rotation.from_quat(quaternion).as_matrix() if np.linalg.norm(quaternion[:3]) > 0 else None
