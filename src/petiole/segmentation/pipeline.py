"""From a cloud to its segmentation."""

import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from petiole.cloud import Cloud
from petiole.errors import CloudError, UsageError
from petiole.geometry.cleaning import Frame, distinct_points, far_strays
from petiole.geometry.voxels import Voxels, point_spacing, voxelise
from petiole.io import read
from petiole.models.registry import ModelLike, find_model
from petiole.result import Segmentation
from petiole.segmentation.granularity import FINEST, choose_voxel
from petiole.segmentation.instances import find_instances
from petiole.segmentation.plants import split_plants
from petiole.segmentation.predictor import Predictor
from petiole.segmentation.views import Views
from petiole.up import Up

FEWEST_POINTS = 100
_SITE = 0.5
_REACH = 3.0

CloudLike = Cloud | str | os.PathLike[str] | ArrayLike


@dataclass(frozen=True, eq=False)
class Subject:
    """The D distinct points that get labels.

    Attributes:
        xyz: (D, 3) in their own `frame`.
        rows: (D,) their rows in the cloud.
        inverse: (N,) which of them each point of the cloud is; -1 for misses and far strays.
    """

    xyz: np.ndarray
    frame: Frame
    rows: np.ndarray
    inverse: np.ndarray

    @classmethod
    def of(cls, cloud: Cloud) -> "Subject":
        measured = np.flatnonzero(cloud.measured)
        first, copies = distinct_points(cloud.xyz[measured])
        rows = measured[first]
        kept = ~far_strays(cloud.xyz[rows]) if len(rows) >= FEWEST_POINTS else np.ones(len(rows), bool)
        if kept.sum() < FEWEST_POINTS:
            raise CloudError(f"too few points: {kept.sum()} are distinct and usable, and {FEWEST_POINTS} are needed")
        inverse = np.full(len(cloud), -1)
        inverse[measured] = np.where(kept, np.cumsum(kept) - 1, -1)[copies]
        xyz = cloud.xyz[rows[kept]]
        frame = Frame.of(xyz)
        return cls(frame.apply(xyz), frame, rows[kept], inverse)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """(N,) values for the whole cloud from (D,) values; 0 where a point is not classified."""
        return np.append(values, values.dtype.type(0))[self.inverse]


def segment(
    cloud: CloudLike,
    model: ModelLike = "organs",
    *,
    up: str | None = None,
    voxel: float | None = None,
    device: str = "auto",
) -> Segmentation:
    """Label every point of a cloud, and number its leaves, fruits and plants.

    Args:
        cloud: A `Cloud`, a file, or an (N, 3) array, in any units and orientation.
        model: A model's name, its folder, or a loaded package.
        up: The signed axis that points up, such as ``"z"`` or ``"-y"``. It orders the leaves and never
            changes a label. By default it is found.
        voxel: The granularity, in the cloud's units. By default it is chosen from the data.
        device: ``auto``, ``cpu``, ``cuda`` or ``mps``.
    """
    if voxel is not None and not 0 < voxel < np.inf:
        raise UsageError(f"the voxel must be a positive size in the file's units, not {voxel}")
    given_up = Up.given(up) if up else None
    package = find_model(model)
    predictor, spec = Predictor(package, device), package.spec
    cloud = _as_cloud(cloud)
    subject = Subject.of(cloud)
    finest = FINEST * point_spacing(subject.xyz)
    size = _usable_voxel(subject, voxel, finest) if voxel else choose_voxel(predictor, subject.xyz)
    sites = voxelise(subject.xyz / size, _SITE)
    views = Views(predictor, sites, finest / size)
    upward = given_up or (_found_up(views, subject) if "up" in spec.taught else find_up(cloud, device))

    if spec.few_shot:
        from petiole.fewshot.inference import classify

        fields = {name: values[subject.rows] for name, values in cloud.fields.items()}
        xyz = cloud.xyz[subject.rows] - subject.frame.origin
        probabilities, voxel = classify(package, xyz, predictor.device, voxel, up=upward, fields=fields)
        classes, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    else:
        sharpened = views.probabilities(sites.centres) ** (1 / spec.temperature)
        classes = sharpened.argmax(axis=1)[sites.inverse]
        confidence = (sharpened.max(axis=1) / sharpened.sum(axis=1))[sites.inverse]
        voxel = size * subject.frame.scale

    def named(name: str) -> np.ndarray:
        return np.array([label.name == name for label in spec.classes])[classes]

    heights = subject.xyz @ (subject.frame.axes.T @ upward.vector)
    leaves, fruits = (
        _numbered(_organs(views, sites, named(name) & ("instances" in spec.taught)), heights)
        for name in ("leaf", "fruit")
    )
    plants = split_plants(cloud.xyz[subject.rows], named("soil"), named("stem"), leaves, upward)
    return Segmentation(
        cloud=cloud,
        labels=subject.spread(np.array([label.value for label in spec.classes], np.uint8)[classes]),
        instances=subject.spread(leaves),
        confidence=subject.spread(confidence.astype(np.float32)),
        plant_ids=subject.spread(plants),
        fruit_ids=subject.spread(fruits),
        up=upward,
        classes=spec.classes,
        field=spec.output_field,
        voxel=voxel,
        model=spec.name,
    )


def find_up(cloud: Cloud, device: str = "auto") -> Up:
    """The up direction of a cloud, as the bundled organ model sees it."""
    predictor, subject = Predictor(find_model("organs"), device), Subject.of(cloud)
    size = choose_voxel(predictor, subject.xyz)
    views = Views(predictor, voxelise(subject.xyz / size, _SITE), FINEST * point_spacing(subject.xyz) / size)
    return _found_up(views, subject)


def _as_cloud(cloud: CloudLike) -> Cloud:
    if isinstance(cloud, str | os.PathLike):
        return read(cloud)
    return cloud if isinstance(cloud, Cloud) else Cloud(np.asarray(cloud))


def _usable_voxel(subject: Subject, voxel: float, finest: float) -> float:
    """The user's voxel in the subject's frame. One that was meant in other units is refused."""
    scale = subject.frame.scale
    if not finest / 8 <= voxel / scale <= 0.5:
        raise CloudError(
            f"--voxel {voxel:g} does not suit this cloud: in its own units, "
            f"give a size from {finest * scale / 8:.3g} to {scale / 2:.3g}"
        )
    return voxel / scale


def _found_up(views: Views, subject: Subject) -> Up:
    return Up.nearest(subject.frame.axes @ views.up())


def _organs(views: Views, sites: Voxels, members: np.ndarray) -> np.ndarray:
    """(D,) organ of each of the (D,) `members` of a class, from 0; -1 for other points and lone specks."""
    counts = np.bincount(sites.inverse[members], minlength=len(sites))
    used = np.flatnonzero(counts)
    organs = np.full(len(sites), -1)
    if len(used):
        nodes = voxelise(sites.centres[used], 1.0, counts[used]).centres
        found = find_instances(views, nodes)
        index = KDTree(nodes[found >= 0]).query(sites.centres[used], distance_upper_bound=_REACH)[1]
        organs[used] = np.append(found[found >= 0], -1)[index]
    return np.where(members, organs[sites.inverse], -1)


def _numbered(organs: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(D,) organs renumbered 1..N from the lowest centroid up; 0 for none."""
    counts = np.bincount(organs + 1)
    present = np.flatnonzero(counts[1:]) + 1
    centroids = np.bincount(organs + 1, heights)[present] / counts[present]
    numbers = np.zeros(len(counts), np.int32)
    numbers[present[np.argsort(centroids)]] = np.arange(1, len(present) + 1)
    return numbers[organs + 1]
