"""The clouds of a run: found, split by plant, and prepared once."""

import glob
import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, UsageError
from petiole.core.up import Up
from petiole.geometry.cleaning import distinct_points
from petiole.geometry.strays import far_strays
from petiole.geometry.voxels import point_spacing, size_for_count, voxelise
from petiole.io import read
from petiole.io.atomic import atomic_path
from petiole.io.fields import field_name
from petiole.io.inputs import find_inputs
from petiole.io.labels import Layout, read_labels
from petiole.models.spec import ModelSpec
from petiole.segmentation.stand import stand_height
from petiole.training.config import Source, TrainingConfig
from petiole.training.specimen import Specimen, organ_shapes

_CACHE_VERSION = 1
_FEWEST_POINTS = 50
_POINTS_ACROSS_A_VOXEL = 3.0


@dataclass(frozen=True, eq=False)
class Holding:
    """A source's prepared clouds, and the files of those held out."""

    source: Source
    train: list[Specimen]
    val: list[Specimen]
    val_paths: list[Path]


def load_corpus(config: TrainingConfig) -> list[Holding]:
    """Every source's clouds, from the cache where a file and its settings are unchanged."""
    splits = [split(source, config.seed, config.output) for source in config.sources]
    spec, cache = config.model_spec(), config.output / "cache"

    def load(source: Source, paths: list[Path]) -> list[Specimen]:
        with ThreadPoolExecutor(config.workers + 1) as pool:
            return list(pool.map(lambda path: _cached(path, source, spec, cache), paths))

    return [
        Holding(source, load(source, train), load(source, val), val)
        for source, (train, val) in zip(config.sources, splits, strict=True)
    ]


def split(source: Source, seed: int, output: Path | None = None) -> tuple[list[Path], list[Path]]:
    """A source's files to train on and to validate on. No plant is in both; `output` is passed over."""
    files = _find(source.train, output)
    if source.val is None:
        plants = sorted({_plant(path, source) for path in files})
        count = min(int(np.ceil(source.val_share * len(plants))), len(plants) - 1)
        held = set(np.random.default_rng(seed).permutation(plants)[:count].tolist())
        val = [path for path in files if _plant(path, source) in held]
        return [path for path in files if path not in val], val
    val = _find(source.val, output)
    if both := {_plant(path, source) for path in files} & {_plant(path, source) for path in val}:
        raise UsageError(f"source {source.name}: {min(both)} is in both train and val")
    return files, val


def allowed_classes(cloud: Cloud, source: Source, path: Path, names: Sequence[str]) -> tuple[np.ndarray, ...]:
    """The (N, K) classes that each label allows, the (N,) leaves, and the (N,) mask of points to keep."""
    labels = read_labels(cloud, source.layout, path)
    for code in np.unique(labels.codes[labels.codes >= 0]):
        if not set(labels.sets[code]) & set(names):
            raise CloudError(f"it has {' or '.join(labels.sets[code])} points, which `classes` does not list")
    allowed = np.stack([labels.may_be(name) for name in names], axis=1)
    return allowed, np.where(labels.may_be("leaf"), labels.instances, 0), labels.keep


def prepare(path: Path, source: Source, spec: ModelSpec) -> Specimen:
    """A file's usable points: upright if possible, in units of its leaves, no denser than training needs."""
    cloud = read(path)
    allowed, leaves, keep = allowed_classes(cloud, source, path, [label.name for label in spec.classes])
    if spec.trees:  # The last class is the ground, which the network never sees.
        allowed, keep = allowed[:, :-1], keep & ~allowed[:, -1]
    rows = np.flatnonzero(keep & cloud.measured)
    rows = rows[distinct_points(cloud.xyz[rows])[0]]
    if allowed[rows].any(axis=1).sum() < _FEWEST_POINTS:
        raise CloudError(f"fewer than {_FEWEST_POINTS} points are labelled; check the source's layout")
    rows = rows[~far_strays(cloud.xyz[rows])]
    xyz = cloud.xyz[rows] - cloud.xyz[rows].mean(axis=0)
    if source.up:
        xyz = xyz @ Up.given(source.up).frame.T
    leaves, fruits = leaves[rows].astype(np.int64), _fruits(cloud, source)[rows]
    organs = np.unique(
        np.append(0, np.where(leaves > 0, leaves, -fruits)).astype(np.uint64), return_inverse=True
    )
    numbers, spacing = organs[1][1:].astype(np.int32), point_spacing(xyz)
    unit = _leaf_size(xyz, np.where(leaves > 0, numbers, 0), spacing, spec)
    specimen = Specimen(
        (xyz / unit).astype(np.float32), allowed[rows], numbers, spacing / unit, bool(source.up)
    )
    return _thinned(specimen, 1 / (spec.geometry.leaf_size * _POINTS_ACROSS_A_VOXEL))


def _find(location: Path, output: Path | None) -> list[Path]:
    matches = [location] if location.exists() else sorted(map(Path, glob.glob(str(location))))  # noqa: PTH207
    files = [item.path for item in find_inputs(matches, output) if item.path.is_file()]
    if not files:
        raise UsageError(f"there are no clouds at {location}")
    return files


def _plant(path: Path, source: Source) -> str:
    if source.plant is None:
        return os.path.realpath(path)
    if match := source.plant.search(path.stem):
        return match[1 if match.re.groups else 0]
    raise UsageError(f"source {source.name}: the plant pattern {source.plant.pattern} is not in {path.name}")


def _cached(path: Path, source: Source, spec: ModelSpec, cache: Path) -> Specimen:
    settings = _CACHE_VERSION, path.name, source.layout, source.up, source.fruit_field, spec.network_classes
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(repr((settings, spec.geometry, spec.trees)).encode())
    entry = cache / f"{digest.hexdigest()[:32]}.npz"
    if not entry.exists():
        try:
            specimen = prepare(path, source, spec)
        except CloudError as error:
            raise CloudError(f"{path}: {error}") from error
        with atomic_path(entry) as partial:
            np.savez(partial, **vars(specimen))
        return specimen
    with np.load(entry) as kept:
        return Specimen(
            kept["xyz"], kept["allowed"], kept["organs"], float(kept["spacing"]), bool(kept["upright"])
        )


def _fruits(cloud: Cloud, source: Source) -> np.ndarray:
    if field_name(cloud, source.fruit_field) is None:
        return np.zeros(len(cloud), np.int32)
    layout = Layout(label_field=source.layout.label_field, instance_field=source.fruit_field)
    return read_labels(cloud, layout).instances


def _leaf_size(xyz: np.ndarray, leaves: np.ndarray, spacing: float, spec: ModelSpec) -> float:
    """The size of the leaf that a typical leaf point is on or, with no leaves, what stands in for it."""
    if spec.trees:
        return spec.geometry.leaf_size * stand_height(xyz) / spec.trees.height_voxels
    sizes = organ_shapes(xyz, leaves)[2][leaves[leaves > 0]]
    if (sizes > spacing / 4).any():
        return float(np.exp(np.log(sizes[sizes > spacing / 4]).mean()))
    return spec.geometry.leaf_size * size_for_count(xyz, spec.geometry.leafless_voxels, spacing)


def _thinned(specimen: Specimen, spacing: float) -> Specimen:
    if specimen.spacing > spacing / 1.5:
        return specimen
    cells = voxelise(specimen.xyz, spacing)
    rows = np.unique(cells.inverse, return_index=True)[1]
    thin = specimen.take(rows)
    return Specimen(thin.xyz, thin.allowed, thin.organs, point_spacing(thin.xyz), thin.upright)
