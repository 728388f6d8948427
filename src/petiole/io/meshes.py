"""OBJ, glTF and STL, through trimesh."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from petiole.core.cloud import COLOURS, Cloud
from petiole.core.errors import FileError
from petiole.core.up import Up
from petiole.io.joining import joined
from petiole.io.limits import MOST_MESH_BYTES, check_size
from petiole.io.reading import Reading
from petiole.io.textures import MeshFolder, pixels, textured

_STL_HEADER, _STL_FACE = 84, 50  # Bytes.


def read(path: Path, reading: Reading) -> Cloud:
    """All parts, where the scene puts them. Polygons become triangles. glTF is in metres, with y up."""
    if path.stat().st_size > MOST_MESH_BYTES:
        raise FileError(f"the file is larger than the limit of {MOST_MESH_BYTES // 10**9} GB; save it as PLY")
    kind = path.suffix.lower().removeprefix(".")
    if kind == "stl":
        _check_stl(path)
    try:
        with path.open("rb") as file:
            scene = trimesh.load_scene(file, kind, resolver=MeshFolder(path.parent), process=False)  # type: ignore[arg-type]
        placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
        parts = [(pose, scene.geometry[name]) for pose, name in placed]
        cloud = _assembled([(pose, part) for pose, part in parts if _is_surface_or_points(part)])
    except (FileError, FileNotFoundError, MemoryError):
        raise
    except Exception as error:  # trimesh has no error of its own.
        raise FileError(f"the file is truncated, damaged or not {kind.upper()} ({error!r:.100})") from error
    if kind == "stl":
        return _welded(cloud)
    return replace(cloud, unit="m", up=Up.given("y")) if kind in ("glb", "gltf") else cloud


def _check_stl(path: Path) -> None:
    """trimesh finds no faces in a binary file of the wrong size, and does not say why."""
    with path.open("rb") as file:
        start = file.read(_STL_HEADER + 200)
    promised = int.from_bytes(start[80:_STL_HEADER], "little")
    if b"\0" in start and _STL_HEADER + _STL_FACE * promised != path.stat().st_size:
        raise FileError(f"the file is truncated, or not STL: its header promises {promised:,} faces")


def _is_surface_or_points(part: Any) -> bool:
    return isinstance(part, trimesh.Trimesh | trimesh.PointCloud) and len(part.vertices) > 0


def _assembled(parts: list[tuple[np.ndarray, Any]]) -> Cloud:
    parts = [(pose, part) for pose, part in parts if len(getattr(part, "faces", ()))] or parts
    if not parts:
        raise FileError("the file is not a mesh, or holds no points")
    check_size(
        points=sum(len(part.vertices) for _, part in parts),
        faces=sum(len(getattr(part, "faces", ())) for _, part in parts),
    )
    if not any(np.ptp(part.vertices, axis=0).any() for _, part in parts):
        raise FileError("all its vertices are in one place; if it is compressed (Draco), export it without")
    paints = {id(part): _paint(part) for _, part in parts}
    clouds = [_placed(pose, part) for pose, part in parts]
    images = [paints[id(part)] for _, part in parts]
    # A plain grey is a program's default material, or what is left when the texture is missing.
    is_painted = any(image is not None and np.ptp(image, axis=2).any() for image in images)
    if not is_painted or clouds[0].faces is None:
        return joined(clouds)
    uv = [_corner_uv(part) for _, part in parts]
    if not any(cloud.fields for cloud in clouds):
        filled = [np.zeros((1, 1, 3), np.uint8) if image is None else image for image in images]
        image_of = np.repeat(np.arange(len(parts)), list(map(len, uv)))
        return textured(joined(clouds), filled, image_of, np.concatenate(uv))
    for index, (cloud, image) in enumerate(zip(clouds, images, strict=True)):
        if image is not None and not cloud.fields:
            clouds[index] = textured(cloud, [image], np.zeros(len(uv[index]), int), uv[index])
    return joined(clouds)


def _placed(pose: np.ndarray, part: Any) -> Cloud:
    """A part with any colours of its vertices."""
    faces = np.array(part.faces) if len(getattr(part, "faces", ())) else None
    if faces is not None and not 0 <= faces.min() <= faces.max() < len(part.vertices):
        raise FileError("the file is damaged: a face has a corner that is no vertex")
    colours = getattr(part.visual, "vertex_attributes", {}).get("color")
    if part.visual.kind in ("vertex", "face"):
        colours = part.visual.vertex_colors
    fields = {}
    if colours is not None and len(colours) == len(part.vertices):
        fields = dict(zip(COLOURS, _as_bytes(np.asarray(colours)[:, :3]).T.copy(), strict=True))
    return Cloud(np.asarray(part.vertices) @ pose[:3, :3].T + pose[:3, 3], fields, faces=faces)


def _as_bytes(colours: np.ndarray) -> np.ndarray:
    white = {"f": 1, "u": 256**colours.itemsize - 1}.get(colours.dtype.kind, 255)
    return np.rint(np.clip(colours / white, 0, 1) * 255).astype(np.uint8)


def _paint(part: Any) -> np.ndarray | None:
    """(H, W, 3) the image of a part's material, or one pixel of its plain colour; None if it has neither."""
    material = getattr(part.visual, "material", None)
    if material is None:
        return None
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image is not None and part.visual.uv is not None:
        return pixels(image)
    return np.asarray(material.main_color, np.uint8)[:3].reshape(1, 1, 3)


def _corner_uv(part: Any) -> np.ndarray:
    uv = getattr(part.visual, "uv", None)
    return np.zeros((len(part.faces), 3, 2)) if uv is None else np.asarray(uv)[part.faces, :2]


def _welded(mesh: Cloud) -> Cloud:
    """STL repeats a vertex for each of its faces."""
    xyz, rows = np.unique(mesh.xyz, axis=0, return_inverse=True)
    return Cloud(xyz, faces=None if mesh.faces is None else rows.ravel()[mesh.faces])
