"""A mesh's surface as points, so that steps made for scans work on meshes however light or dense.

Labels are kept on the vertices, where other programs show and edit them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from petiole.core.classes import PLANT_ID
from petiole.core.cloud import COLOURS, Cloud
from petiole.core.result import Segmentation

FEWEST_SAMPLES = 100_000  # Some hundreds on a leaf that is a 300th of the scene.
MOST_SAMPLES = 4_000_000
SAMPLES_PER_FACE = 2
LARGEST_FACE = 100  # In large faces. A floor of two triangles must not take all the samples.
_R2_STEP = np.array([0.7548776662466927, 0.5698402909980532])  # Roberts' evenly spread sequence.


@dataclass(frozen=True, eq=False)
class _Samples:
    """S points on a mesh.

    Attributes:
        faces: (S,) the face of each.
        corners: (S, 3) that face's vertices.
        weights: (S, 3) barycentric coordinates.
    """

    faces: np.ndarray
    corners: np.ndarray
    weights: np.ndarray

    def blend(self, values: np.ndarray) -> np.ndarray:
        """(S, K) values interpolated from (N, K) values at the vertices."""
        return np.asarray(np.einsum("sc,sck->sk", self.weights, values[self.corners]))

    @property
    def nearest_corner(self) -> np.ndarray:
        return np.asarray(self.corners[np.arange(len(self.corners)), self.weights.argmax(axis=1)])


def is_mesh(cloud: Cloud) -> bool:
    """Whether faces with an area join most of the points. A scan may come with a few faces for markers."""
    if cloud.faces is None:
        return False
    joined = np.zeros(len(cloud), bool)
    joined[cloud.faces[_areas(cloud) > 0]] = True
    return bool(2 * joined.sum() > cloud.measured.sum())


def label_surface(cloud: Cloud, label: Callable[[Cloud], Segmentation]) -> Segmentation:
    """``label(cloud)``. A mesh's surface is labelled, and each vertex takes its largest face's labels."""
    if not is_mesh(cloud):
        return label(cloud)
    found = label(_as_cloud(cloud, _sample(cloud)))
    rows = np.flatnonzero(cloud.measured)
    nearest = KDTree(found.cloud.xyz, balanced_tree=False).query(_face_centres(cloud)[rows])[1]

    def on_vertices(values: np.ndarray) -> np.ndarray:
        placed = np.zeros(len(cloud), values.dtype)
        placed[rows] = values[nearest]
        return placed

    # A speck may reach no vertex, and must leave no gap in the numbers.
    kept = {name: np.union1d(values[nearest], [0]) for name, values in found.ids.items()}
    ids = {name: np.searchsorted(kept[name], on_vertices(values)) for name, values in found.ids.items()}
    unsure = np.flatnonzero(np.isin(kept.get(PLANT_ID, []), list(found.unsure_plants)))
    return replace(
        found,
        cloud=cloud,
        labels=on_vertices(found.labels),
        confidence=on_vertices(found.confidence),
        ids={name: values.astype(np.int32) for name, values in ids.items()},
        unsure_plants=frozenset(unsure.tolist()),
    )


def surface_points(cloud: Cloud) -> tuple[Cloud, np.ndarray | slice]:
    """Points all over a mesh and the vertex nearest to each; or any other cloud and all its rows."""
    if not is_mesh(cloud):
        return cloud, slice(None)
    samples = _sample(cloud)
    return _as_cloud(cloud, samples), samples.nearest_corner


def over_surface(result: Segmentation) -> Segmentation:
    """The result for points all over its mesh, to be measured like a scan. Any other result is unchanged."""
    if not is_mesh(result.cloud):
        return result
    samples = _sample(result.cloud)
    rows = _deciding_corner(result, samples)
    return replace(result.take(rows), cloud=_as_cloud(result.cloud, samples))


def _areas(mesh: Cloud) -> np.ndarray:
    """(F,) areas; 0 where a corner is not measured."""
    assert mesh.faces is not None
    a, b, c = np.where(mesh.measured[:, None], mesh.true_xyz, np.nan)[mesh.faces.T]
    return np.asarray(np.nan_to_num(np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2))


def _sample(mesh: Cloud) -> _Samples:
    """Evenly by area, and the same each time."""
    assert mesh.faces is not None
    areas = _areas(mesh)
    areas = np.minimum(areas, LARGEST_FACE * np.quantile(areas[areas > 0], 0.9, method="lower"))
    count = int(np.clip(SAMPLES_PER_FACE * np.count_nonzero(areas), FEWEST_SAMPLES, MOST_SAMPLES))
    running = np.cumsum(areas)
    faces = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
    square = np.outer(np.arange(1, count + 1), _R2_STEP) % 1
    triangle = np.where(square.sum(axis=1, keepdims=True) > 1, 1 - square, square)
    return _Samples(faces, mesh.faces[faces], np.column_stack([1 - triangle.sum(axis=1), triangle]))


def _as_cloud(mesh: Cloud, samples: _Samples) -> Cloud:
    """Colours come from the texture, or are blended. Other fields are those of the nearest corner."""
    cloud = replace(mesh, faces=None, texture=None)[samples.nearest_corner]
    colours = {}
    if mesh.texture:
        colours = dict(zip(COLOURS, mesh.texture.at(samples.faces, samples.weights).T, strict=True))
    elif all(name in mesh.fields and mesh.fields[name].dtype.kind in "uif" for name in COLOURS):
        for name in COLOURS:
            values = mesh.fields[name]
            blended = samples.blend(values.reshape(len(mesh), -1))[:, 0]
            colours[name] = (blended if values.dtype.kind == "f" else np.rint(blended)).astype(values.dtype)
    return replace(cloud.with_fields(colours), xyz=samples.blend(mesh.xyz))


def _face_centres(mesh: Cloud) -> np.ndarray:
    """(N, 3) the centre of each vertex's largest face, or the vertex itself if it has none."""
    assert mesh.faces is not None
    areas = _areas(mesh)
    by_area = mesh.faces[np.argsort(areas, kind="stable")[np.count_nonzero(areas == 0) :]]
    largest = np.full(len(mesh), -1)
    np.maximum.at(largest, by_area.ravel(), np.arange(len(by_area)).repeat(3))
    return np.where(largest[:, None] < 0, mesh.xyz, mesh.xyz[by_area[largest]].mean(axis=1))


def _deciding_corner(result: Segmentation, samples: _Samples) -> np.ndarray:
    """(S,) the vertex whose labels a sample takes: one of two corners that agree, or else the nearest."""
    corners = samples.corners
    agrees_with_next = np.ones(corners.shape, bool)
    for values in (result.labels, *result.ids.values()):
        agrees_with_next &= values[corners] == np.roll(values[corners], -1, axis=1)
    in_majority = agrees_with_next | np.roll(agrees_with_next, 1, axis=1)
    return np.asarray(corners[np.arange(len(corners)), (in_majority + samples.weights).argmax(axis=1)])
