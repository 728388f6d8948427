"""Dividing a cloud into the parts that are labelled separately, each at its own granularity."""

from dataclasses import dataclass, replace

import numpy as np

from petiole.core.errors import CloudError
from petiole.engine.predictor import Predictor
from petiole.geometry.cleaning import Frame
from petiole.geometry.graphs import groups
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.islands import find_islands
from petiole.geometry.points import Points
from petiole.geometry.voxels import FINEST, Spacing, size_for_count
from petiole.runtime.threads import in_threads
from petiole.segmentation.granularity import OVERVIEW, PLENTY, Granularity, find_granularity
from petiole.segmentation.stand import check_voxel
from petiole.segmentation.survey import Survey

FEWEST_POINTS = 300  # Of an island that may be a plant of its own.
ISLAND_CELL = 2.0  # Islands are sought on a grid of this many voxels,
MOST_CELLS = 60_000  # or on a coarser one that they fill no more than this.
FEW_ISLANDS, ISLAND_OVERVIEW = 8, 1500  # Of more islands, the first look at each has only these voxels.
UNLIKE = 1.4  # Plants whose voxels differ by less than this factor are labelled together.
MOSTLY = 0.7  # With fewer of the points on whole plants, the islands are the shreds of one.
POTTED = 0.3  # If this share is on islands with soil, one without is a loose piece of a crown.
NEARLY_ALL = 0.95  # An island with this share of the points needs the voxel that the whole cloud does.
TREE = 0.9  # Refusing a herb is worse than labelling a tree, so the network must be this sure.

Rows = np.ndarray | slice


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows of the subject.

    Attributes:
        frame: From the cloud's coordinates to the part's own, which are in voxels. Its scale is the voxel.
        points: In that frame.
        pinned: Whether the user gave the voxel.
        views: How many it gets, if that does not follow from its size.
        tiled: Whether it is a whole upright plot, which is viewed one tile at a time.
        spacing: Of the points on its plants, in voxels; 0 if that is not known.
        tree: How likely a model of herbs finds it that the cloud shows trees.
        beyond: What lies around it, in its frame, if it is a tile of a field. Only the coarse pass sees that.
    """

    rows: Rows
    frame: Frame
    points: Points
    pinned: bool = False
    views: int | None = None
    tiled: bool = False
    spacing: float = 0.0
    tree: float = 0.0
    beyond: Points | None = None

    @classmethod
    def of(cls, subject: Points, rows: Rows, frame: Frame) -> "Part":
        points = subject[rows]
        return cls(rows, frame, points.at(frame.apply(points.xyz)))


def divide(predictor: Predictor, subject: Points, survey: Survey, voxel: float | None) -> list[Part]:
    """The parts of distinct points: all of them, or free-standing plants that need unlike voxels."""
    if not len(subject):
        return []
    if survey.stand and survey.up:
        plot = Part.of(subject, slice(None), survey.stand.frame(survey.up))
        return [replace(plot, views=survey.stand.views, tiled=True)]
    if voxel is not None:
        frame, spacings = Frame.of(subject.xyz), Spacing(subject.xyz)
        check_voxel(voxel, FINEST * spacings.densest(), frame.scale / 2)
        whole = Part.of(subject, slice(None), replace(frame, scale=voxel))
        return [replace(whole, pinned=True, spacing=spacings.typical() / voxel)]
    return _by_size(predictor, subject, *_sized(predictor, subject, slice(None), OVERVIEW))


def refuse_trees(parts: list[Part]) -> None:
    """Refuse what the model of herbs takes for trees, whose crowns it would cut into blades."""
    if any(part.tree > TREE for part in parts):
        raise CloudError(
            "this looks like a tree or a forest; use --model wood, or insist with --model organs"
        )


def _sized(predictor: Predictor, subject: Points, rows: Rows, overview: int) -> tuple[Part, Granularity]:
    """These rows at the voxel that suits them, and what they showed."""
    points = subject[rows]
    frame = Frame.of(points.xyz)
    points = points.at(frame.apply(points.xyz))
    found = find_granularity(predictor, points, overview)
    np.divide(points.xyz, found.voxel, out=points.xyz)
    frame = replace(frame, scale=frame.scale * found.voxel)
    return Part(rows, frame, points, spacing=found.spacing / found.voxel, tree=found.tree), found


def _by_size(predictor: Predictor, subject: Points, whole: Part, of_whole: Granularity) -> list[Part]:
    """A part for each size of free-standing plant, or the whole if all are alike."""
    sample = np.asfortranarray(whole.points.xyz[:: 1 + len(subject) // PLENTY])
    cell = size_for_count(sample, MOST_CELLS, ISLAND_CELL)
    island_of = find_islands(sample, cell, FEWEST_POINTS * len(sample) // len(subject))
    if not island_of.any():
        return [whole]
    if len(sample) < len(subject):
        island_of = find_islands(whole.points.xyz, cell, FEWEST_POINTS)
    overview = OVERVIEW if island_of.max() < FEW_ISLANDS else ISLAND_OVERVIEW

    def size_up(rows: np.ndarray) -> tuple[Part, Granularity]:
        if len(rows) > NEARLY_ALL * len(subject):
            return whole, replace(of_whole, whole_plant=True)
        return _sized(predictor, subject, rows, overview)

    islands, shown = zip(*in_threads(size_up, groups(island_of + 1).values()), strict=True)
    voxels = np.array([island.frame.scale for island in islands])
    is_plant, is_potted = np.array([(one.whole_plant, one.is_surrounded) for one in shown]).T
    if is_potted[island_of].mean() > POTTED:
        is_plant &= is_potted
    if is_plant[island_of].mean() < MOSTLY or voxels[is_plant].max() < UNLIKE * voxels[is_plant].min():
        return [whole]
    size_class = is_plant * (1 + np.log(voxels / voxels[is_plant].min()) // np.log(UNLIKE)).astype(int)
    parts = []
    for number, rows in groups(_with_fragments(size_class[island_of], subject.xyz)).items():
        alike = np.flatnonzero(size_class == number)
        typical = islands[alike[voxels[alike].argsort()[len(alike) // 2]]]
        parts.append(replace(Part.of(subject, rows, typical.frame), spacing=typical.spacing, tree=whole.tree))
    return parts


def _with_fragments(owners: np.ndarray, xyz: np.ndarray) -> np.ndarray:
    """(N,) owners, with each point that has none given to the owner of the nearest point."""
    if (loose := owners == 0).any():
        owners[loose] = owners[~loose][quick_tree(xyz[~loose]).query(xyz[loose], eps=0.5)[1]]
    return owners
