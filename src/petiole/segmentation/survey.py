"""The first step: a look at the whole cloud, after which any piece of it can be labelled by itself."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError
from petiole.core.up import Up
from petiole.geometry.cleaning import distinct_points, selected
from petiole.geometry.picker import SAMPLE_POINTS, Picker
from petiole.geometry.strays import Strays
from petiole.geometry.terrain import CELLS_PER_HEIGHT, Terrain, choose_cell, find_terrain
from petiole.geometry.voxels import bounds
from petiole.models.spec import Trees
from petiole.runtime.threads import in_blocks
from petiole.segmentation.stand import Stand
from petiole.segmentation.tree_shapes import find_tree_up

FEWEST_POINTS = 100  # Fewer show no organs.
FEWEST_ABOVE_GROUND = 10  # Points of the sample. With fewer, the cloud is bare ground.
TREE_SPECK = 100  # Birds and reflections are larger than the specks around a herb.
LAS_GROUND = 2
_CHUNK = 1 << 18  # Points that are worked on at once, so that no step copies a whole cloud.

Pieces = Callable[[], Iterable[Cloud]]
"""Starts a pass over a cloud, in the order of its points."""


@dataclass(frozen=True, eq=False)
class Survey:
    """What is known of a cloud before the network has seen it.

    Attributes:
        up: None until the network finds it.
        terrain: In upright coordinates, if the model leaves the ground to a filter and there is some.
        stand: The grid, if it is known by now and anything stands on the ground.
    """

    strays: Strays
    up: Up | None
    terrain: Terrain | None = None
    stand: Stand | None = None

    @classmethod
    def of(
        cls,
        pieces: Pieces,
        count: int,
        trees: Trees | None = None,
        up: Up | None = None,
        voxel: float | None = None,
    ) -> "Survey":
        """Survey `count` points. How they are cut into pieces changes nothing."""
        sample, marked = _sample(pieces(), count)
        _refuse_few(sample)
        if trees:
            up = up or find_tree_up(sample)
            tree_height = CELLS_PER_HEIGHT * choose_cell(sample @ up.frame.T)
            strays = Strays.among(_chunks(pieces()), sample, tree_height, TREE_SPECK)
        else:
            strays = Strays.among(_chunks(pieces()), sample)
        near = ~strays.mask(sample)
        sample = sample[near]
        _refuse_few(sample)
        _refuse_degrees(sample)
        survey = cls(strays, up)
        if trees:
            survey = survey._with_terrain(pieces, sample, marked[near])
            survey = survey._with_stand(sample, count, trees, voxel)
        return survey

    def divide(self, piece: Cloud) -> tuple[np.ndarray, np.ndarray]:
        """(N,) masks of a piece's ground, and of the points that are left to the network."""
        xyz, usable = piece.true_xyz, piece.measured
        ground = np.zeros(len(xyz), bool)

        def sort(block: slice) -> None:
            rows = np.flatnonzero(usable[block])
            points = selected(xyz[block], rows)
            usable[block][rows] = near = ~self.strays.mask(points)
            ground[block][rows[near]] = self._is_ground(selected(points, np.flatnonzero(near)))

        if self.terrain or len(self.strays.keys):
            in_blocks(sort, len(xyz))
        is_bare = self.terrain is not None and self.stand is None
        return ground, usable & ~ground & (not is_bare)

    def _upright(self, xyz: np.ndarray) -> np.ndarray:
        assert self.up
        return np.asarray(xyz @ self.up.frame.T)

    def _is_ground(self, xyz: np.ndarray) -> np.ndarray:
        return self.terrain.is_ground(self._upright(xyz)) if self.terrain else np.zeros(len(xyz), bool)

    def _with_terrain(self, pieces: Pieces, sample: np.ndarray, marked: np.ndarray) -> "Survey":
        def chunks() -> Iterator[np.ndarray]:
            for xyz in _chunks(pieces()):
                yield self._upright(selected(xyz, np.flatnonzero(~self.strays.mask(xyz))))

        terrain = find_terrain(self._upright(sample), chunks, marked if marked.any() else None)
        return replace(self, terrain=terrain)

    def _with_stand(self, sample: np.ndarray, count: int, trees: Trees, voxel: float | None) -> "Survey":
        standing = self._upright(sample[~self._is_ground(sample)])
        if len(standing) < FEWEST_ABOVE_GROUND:
            return self
        total = round(len(standing) * max(1, count / SAMPLE_POINTS))
        return replace(self, stand=Stand.of(standing, total, trees, voxel))


def _chunks(pieces: Iterable[Cloud]) -> Iterator[np.ndarray]:
    """The measured points, (N, 3) at a time."""
    for piece in pieces:
        xyz, measured = piece.true_xyz, piece.measured
        for start in range(0, len(xyz), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            yield selected(xyz[chunk], np.flatnonzero(measured[chunk]))


def _sample(pieces: Iterable[Cloud], count: int) -> tuple[np.ndarray, np.ndarray]:
    """(S, 3) distinct, measured points, and the (S,) mask of those that the file marks as ground."""
    picker, picked, marks = Picker(count), [], []
    for piece in pieces:
        rows = picker.next_rows(len(piece))
        rows = rows[piece.measured[rows]]
        picked.append(piece.xyz.take(rows, axis=0) * piece.stretch)
        marks.append(marked_ground(piece)[rows])
    xyz = np.concatenate(picked)
    first = distinct_points(xyz)[0]
    return selected(xyz, first), np.concatenate(marks)[first]


def marked_ground(cloud: Cloud) -> np.ndarray:
    """(N,) bool: the points that the file's own classification, as in LAS, calls ground."""
    classes = cloud.fields.get("classification")
    return np.zeros(len(cloud), bool) if classes is None or classes.ndim > 1 else classes == LAS_GROUND


def _refuse_few(sample: np.ndarray) -> None:
    if len(sample) < FEWEST_POINTS:
        raise CloudError(f"too few points: {len(sample)} are usable, and {FEWEST_POINTS} are needed")


def _refuse_degrees(xyz: np.ndarray) -> None:
    """A plant in longitude, latitude and metres is a needle, many thousand times as tall as it is wide."""
    low, high = bounds(xyz)
    width, depth, height = high - low
    if np.abs([low[:2], high[:2]]).max() <= 360 and 0 < max(width, depth) < height / 1000:
        raise CloudError("x and y look like longitude and latitude; export it in projected coordinates")
