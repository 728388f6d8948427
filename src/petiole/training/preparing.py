"""From a labelled cloud to a specimen: upright, in units of its leaves, no denser than training needs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from petiole.core.classes import Role, role_of
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.core.up import Up
from petiole.geometry.cleaning import distinct_points
from petiole.geometry.strays import far_strays
from petiole.geometry.voxels import point_spacing, size_for_count, voxelise
from petiole.io.colours import unit_colours
from petiole.io.fields import field_name
from petiole.io.labels import Layout, read_labels
from petiole.models.spec import ModelSpec
from petiole.segmentation.stand import stand_height
from petiole.training.config import Source
from petiole.training.specimen import Specimen, organ_shapes

_FEWEST_POINTS = 50
_POINTS_ACROSS_A_VOXEL = 3.0  # At the usual voxel. More would only cost time.
_TREE_POINTS = 25_000  # A model of herbs sees a tree only from afar.
_WITHOUT_PLANTS = 0.5  # Times the usual voxel: a search that finds no plant looks ever closer.


def prepare(cloud: Cloud, source: Source, spec: ModelSpec, path: Path) -> Specimen:
    """A cloud's usable points. `path` names it to the layout's corrections."""
    allowed, leaves, keep = allowed_classes(cloud, source, path, [label.name for label in spec.classes])
    if spec.trees:  # The last class is the ground, which the network never sees.
        allowed, keep = allowed[:, :-1], keep & ~allowed[:, -1]
    rows = np.flatnonzero(keep & cloud.measured)
    rows = rows[distinct_points(cloud.xyz[rows])[0]]
    if allowed[rows].any(axis=1).sum() < _FEWEST_POINTS:
        raise CloudError(f"fewer than {_FEWEST_POINTS} points are labelled; check the source's layout")
    rows = rows[~far_strays(cloud.xyz[rows])]
    if source.are_trees:
        rows = np.random.default_rng(0).permutation(rows)[:_TREE_POINTS]
    xyz = cloud.xyz[rows] - cloud.xyz[rows].mean(axis=0)
    if source.up:
        xyz = xyz @ Up.given(source.up).frame.T
    allowed, leaves = allowed[rows], leaves[rows].astype(np.int64)
    organs = _renumbered(np.where(leaves > 0, leaves, -_ids(cloud, source, source.fruit_field, 0)[rows]))
    is_ground = np.array([role_of(name) is Role.GROUND for name in spec.network_classes])
    on_plant = allowed.any(axis=1) & ~allowed[:, is_ground].any(axis=1)
    plants = _renumbered(_ids(cloud, source, source.plant_field, 1)[rows] * on_plant)
    subject = xyz
    if source.are_scenes and on_plant.sum() >= _FEWEST_POINTS and plants.any():
        subject = xyz[plants == np.bincount(plants)[1:].argmax() + 1]  # Surroundings never set the scale.
    spacing = point_spacing(subject)
    unit = _leaf_size(xyz, np.where(leaves > 0, organs, 0), subject, spacing, spec)
    unit *= 1 if on_plant.any() else _WITHOUT_PLANTS
    colours = unit_colours(cloud)
    has_surroundings = source.are_scenes and allowed[:, is_ground].any()
    specimen = Specimen(
        (xyz / unit).astype(np.float32),
        allowed,
        organs,
        plants * (not source.are_trees),
        np.zeros((len(rows), 3), np.float16) if colours is None else colours[rows].astype(np.float16),
        spacing / unit,
        upright=bool(source.up),
        is_tree=source.are_trees,
        is_staged=bool(source.are_trees or plants.max() != 1 or has_surroundings),
    )
    return _thinned(specimen, 1 / (spec.geometry.leaf_size * _POINTS_ACROSS_A_VOXEL))


def allowed_classes(cloud: Cloud, source: Source, path: Path, names: Sequence[str]) -> tuple[np.ndarray, ...]:
    """The (N, K) classes that each label allows, the (N,) leaves, and the (N,) mask of points to keep."""
    labels = read_labels(cloud, source.layout, path)
    for code in np.unique(labels.codes[labels.codes >= 0]):
        if not set(labels.sets[code]) & set(names):
            raise CloudError(f"it has {' or '.join(labels.sets[code])} points, which `classes` does not list")
    allowed = np.stack([labels.may_be(name) for name in names], axis=1)
    return allowed, np.where(labels.may_be("leaf"), labels.instances, 0), labels.keep


def _ids(cloud: Cloud, source: Source, field: str, otherwise: int) -> np.ndarray:
    """(N,) the numbers in a field, or one number for all if the cloud has no such field."""
    if field_name(cloud, field) is None:
        return np.full(len(cloud), otherwise, np.int32)
    return read_labels(cloud, Layout(label_field=source.layout.label_field, instance_field=field)).instances


def _renumbered(ids: np.ndarray) -> np.ndarray:
    """(N,) int32 from 1 for any distinct ids, negative ones too; 0 stays none."""
    return np.unique(np.append(0, ids).astype(np.uint64), return_inverse=True)[1][1:].astype(np.int32)


def _leaf_size(
    xyz: np.ndarray, leaves: np.ndarray, subject: np.ndarray, spacing: float, spec: ModelSpec
) -> float:
    """The size of the leaf that a typical leaf point is on or, with no leaves, what stands in for it."""
    if spec.trees:
        return spec.geometry.leaf_size * stand_height(xyz) / spec.trees.height_voxels
    sizes = organ_shapes(xyz, leaves)[2][leaves[leaves > 0]]
    if (sizes > spacing / 4).any():
        return float(np.exp(np.log(sizes[sizes > spacing / 4]).mean()))
    voxel = size_for_count(subject, spec.geometry.leafless_voxels, spacing)
    return spec.geometry.leaf_size * voxel


def _thinned(specimen: Specimen, spacing: float) -> Specimen:
    if specimen.spacing > spacing / 1.5:
        return specimen
    cells = voxelise(specimen.xyz, spacing)
    thin = specimen.take(np.unique(cells.inverse, return_index=True)[1])
    return replace(thin, spacing=point_spacing(thin.xyz))
