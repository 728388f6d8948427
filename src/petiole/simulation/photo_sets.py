"""Folders of simulated turntable photos, each a COLMAP workspace with true poses and a labelled cloud."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, ValidationError
from scipy.spatial.transform import Rotation

from petiole.core.cloud import Cloud
from petiole.core.errors import FileError, UsageError
from petiole.geometry.voxels import voxelise
from petiole.io import write
from petiole.io.atomic import atomic_path
from petiole.simulation.labels import label_fields
from petiole.simulation.scans import Choices, require_extra, species_of
from petiole.simulation.truth import LeafTruth, leaf_truths
from petiole.simulation.turntable import Shot, Turntable

_SPACING = 2  # Of the true cloud, in pixels.


class Recipe(BaseModel):
    """What decides a set of photos. ``size`` is their long side in pixels."""

    seed: int
    index: int
    species: str
    views: int
    size: int


class PhotoTruth(BaseModel):
    """A set's record, in metres. It has no ``leaves`` until the set is complete."""

    version: Literal[1] = 1
    recipe: Recipe
    turntable_diameter: float = 0.0
    leaves: list[LeafTruth] | None = None


def simulate_photo_sets(
    folder: Path,
    count: int,
    seed: int = 0,
    choices: Choices | None = None,
    views: int = 32,
    size: int = 1024,
    advance: Callable[[], None] = lambda: None,
) -> int:
    """Photograph the first ``count`` plants of a seed's series, a sub-folder each. Returns how many were new.

    Raises:
        UsageError: A sub-folder holds something else. Nothing is overwritten.
    """
    require_extra()
    choices = choices or Choices()
    if choices.sensors or choices.surroundings or choices.points or choices.plants:
        raise UsageError(
            "--photos shows one potted plant: leave out --sensor, --surroundings, --points, --plants"
        )
    recipes = [
        Recipe(seed=seed, index=index, species=species_of(seed, index, choices), views=views, size=size)
        for index in range(count)
    ]
    places = [folder / f"{recipe.species}_{recipe.index:05d}" for recipe in recipes]
    done = [_is_done(place, recipe) for place, recipe in zip(places, recipes, strict=True)]
    for place, recipe, skip in zip(places, recipes, done, strict=True):
        if not skip:
            photograph(place, recipe)
        advance()
    return done.count(False)


def read_truth(folder: Path) -> PhotoTruth:
    """The record of one set."""
    path = folder / "truth/record.json"
    try:
        return PhotoTruth.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise FileError(f"{path}: damaged, or from another version; delete {folder}") from error


def photograph(folder: Path, recipe: Recipe) -> None:
    """Write one set: ``images/``, ``sparse/0/``, ``fused.ply`` and ``truth/``."""
    _write_text(folder / "truth/record.json", PhotoTruth(recipe=recipe).model_dump_json())
    table = Turntable(np.random.default_rng([recipe.seed, recipe.index, 3]), recipe.species, recipe.size)
    shots = {f"view_{i:03d}": table.shoot(2 * np.pi * i / recipe.views) for i in range(recipe.views)}
    cloud, owner = _fused(table, list(shots.values()))
    # One more entry, of zeros, is what the background's owner of -1 finds.
    classes, leaves = np.zeros((2, len(table.parts) + 1), np.uint16)
    classes[:-1], leaves[owner] = [part.organ for part in table.parts], cloud.fields["true_instance"]
    for name, shot in shots.items():
        with atomic_path(folder / f"images/{name}.jpg") as path:
            Image.fromarray(shot.image).save(path, quality=93)
        with atomic_path(folder / f"truth/{name}.npz") as path:
            np.savez_compressed(
                path,
                depth=shot.depth,
                normals=(127 * shot.normals).round().astype(np.int8),
                true_class=classes[shot.owner],
                true_instance=leaves[shot.owner],
            )
    _write_poses(folder / "sparse/0", table, shots)
    write(cloud, folder / "fused.ply")
    truth = PhotoTruth(
        recipe=recipe, turntable_diameter=table.diameter, leaves=leaf_truths(table.parts, owner)
    )
    _write_text(folder / "truth/record.json", truth.model_dump_json())


def _is_done(folder: Path, recipe: Recipe) -> bool:
    if not folder.exists():
        return False
    if not (folder / "truth/record.json").exists() or (truth := read_truth(folder)).recipe != recipe:
        raise UsageError(f"{folder} is not from this simulation; move it, or choose a new folder")
    return truth.leaves is not None


def _fused(table: Turntable, shots: Sequence[Shot]) -> tuple[Cloud, np.ndarray]:
    """Evenly spaced, labelled points on every surface that some photo shows, and the (N,) part of each."""
    columns, sparse = [], np.indices(table.shape).sum(axis=0) % 3 == 0
    for shot in shots:
        seen = sparse & (shot.owner >= 0)
        xyz = (table.rays[seen] * shot.depth[seen, None] - shot.translation) @ shot.rotation
        columns.append((xyz, shot.normals[seen] @ shot.rotation, shot.image[seen], shot.owner[seen]))
    xyz, normals, colours, owner = (np.concatenate(column) for column in zip(*columns, strict=True))
    cells = voxelise(xyz, _SPACING * table.pixel)
    kept = np.zeros(len(cells), int)
    kept[cells.inverse] = np.arange(len(xyz))
    fields = dict(zip(("red", "green", "blue"), colours[kept].T, strict=True))
    fields |= zip(("nx", "ny", "nz"), normals[kept].T.astype(np.float32), strict=True)
    return Cloud(xyz[kept], fields | label_fields(table.parts, owner[kept])), owner[kept]


def _write_poses(folder: Path, table: Turntable, shots: dict[str, Shot]) -> None:
    """A model in COLMAP's text format, without tie points."""
    (height, width), ((fx, _, cx), (_, fy, cy), _) = table.shape, table.intrinsics
    lines = []
    for number, (name, shot) in enumerate(shots.items(), 1):
        pose = [*np.roll(Rotation.from_matrix(shot.rotation).as_quat(), 1), *shot.translation]
        lines.append(f"{number} {' '.join(map(str, pose))} 1 {name}.jpg\n\n")
    _write_text(folder / "cameras.txt", f"1 PINHOLE {width} {height} {fx} {fy} {cx} {cy}\n")
    _write_text(folder / "images.txt", "".join(lines))
    _write_text(folder / "points3D.txt", "")


def _write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")
