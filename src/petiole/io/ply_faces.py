"""The faces of a PLY file, and their texture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from petiole.core.cloud import COLOURS, Cloud
from petiole.core.errors import FileError
from petiole.io.packing import is_list
from petiole.io.ply_header import TYPE_NAMES

TEXTURE_REMARK = "comment texturefile "

_CORNERS = ("vertex_indices", "vertex_index")
_TEXTURE_COLUMNS = ("texcoord", "texnumber")
_UV_FIELDS = (("s", "t"), ("texture_u", "texture_v"), ("u", "v"))


@dataclass(frozen=True, eq=False)
class _Polygons:
    """A file's own faces with their properties, and the triangles that were made of them."""

    columns: Mapping[str, np.ndarray]
    triangles: np.ndarray


def with_faces(
    cloud: Cloud, columns: Mapping[str, np.ndarray], remarks: Sequence[str], folder: Path
) -> Cloud:
    """The cloud with the faces in these columns, and with the images that the header's remarks name."""
    corners = next((columns[name] for name in _CORNERS if name in columns), None)
    if corners is None or not is_list(corners):
        return cloud
    places, polygon_of = _fans(corners)
    triangles = _flat(corners).astype(np.int64)[places]
    if not len(triangles):
        return cloud
    if not 0 <= triangles.min() <= triangles.max() < len(cloud):
        raise FileError("the file is damaged: a face has a corner that is no vertex")
    kept = {
        name: values
        for name, values in columns.items()
        if name not in _TEXTURE_COLUMNS and np.asarray(values[0]).dtype.name in TYPE_NAMES
    }
    mesh = replace(cloud, faces=triangles, header={**cloud.header, "ply_faces": _Polygons(kept, triangles)})

    names = [line[len(TEXTURE_REMARK) :] for line in remarks if line.lower().startswith(TEXTURE_REMARK)]
    uv = _corner_uv(mesh, columns, places, _flat(corners).size) if names else None
    if uv is None:
        return mesh
    from petiole.io.textures import MeshFolder, textured  # Loads Pillow.

    images = [image for name in names if (image := MeshFolder(folder).image(name)) is not None]
    if len(images) < len(names):
        return mesh
    numbers = columns.get("texnumber", np.zeros(len(corners))).astype(int).clip(0, len(images) - 1)
    painted = textured(mesh, images, numbers[polygon_of], uv)
    # Beside a texture, programs give the vertices one plain colour. Any others are the user's.
    own = {name: mesh.fields[name] for name in COLOURS if name in mesh.fields}
    return mesh if any(np.ptp(values) for values in own.values()) else painted


def face_columns(cloud: Cloud) -> dict[str, np.ndarray]:
    """The columns of the faces to write: the file's own polygons, if the triangles are still theirs."""
    if cloud.faces is None or not len(cloud.faces):
        return {}
    polygons = cloud.header.get("ply_faces")
    if polygons and polygons.columns.keys() & _CORNERS and np.array_equal(polygons.triangles, cloud.faces):
        return dict(polygons.columns)
    return {"vertex_indices": cloud.faces.astype(np.int32)}


def _flat(lists: np.ndarray) -> np.ndarray:
    return lists.ravel() if lists.ndim > 1 else np.concatenate(list(lists))


def _fans(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(F, 3) the places of the triangles' corners among all corners, and (F,) the polygon of each."""
    sizes = np.full(len(corners), corners.shape[1]) if corners.ndim > 1 else np.array(list(map(len, corners)))
    counts = np.maximum(sizes - 2, 0)
    polygon_of = np.repeat(np.arange(len(sizes)), counts)
    first = (np.cumsum(sizes) - sizes)[polygon_of]
    second = first + 1 + np.arange(counts.sum()) - (np.cumsum(counts) - counts)[polygon_of]
    return np.column_stack([first, second, second + 1]), polygon_of


def _corner_uv(
    mesh: Cloud, columns: Mapping[str, np.ndarray], places: np.ndarray, corner_count: int
) -> np.ndarray | None:
    """(F, 3, 2) from the faces' ``texcoord`` or from two fields of the vertices; None without either."""
    if "texcoord" in columns and is_list(columns["texcoord"]):
        flat = _flat(columns["texcoord"])
        return flat.reshape(-1, 2)[places] if flat.size == 2 * corner_count else None
    for u, v in _UV_FIELDS:
        if u in mesh.fields and v in mesh.fields:
            return np.asarray(np.column_stack([mesh.fields[u], mesh.fields[v]])[mesh.faces])
    return None
