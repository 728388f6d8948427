"""Dividing a cloud into the parts that are labelled separately, each at its own granularity."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from petiole.engine.predictor import Predictor
from petiole.geometry.cleaning import Frame
from petiole.geometry.graphs import groups
from petiole.geometry.hierarchy import quick_tree
from petiole.geometry.islands import find_islands
from petiole.geometry.points import Points
from petiole.geometry.voxels import FINEST, point_spacing
from petiole.runtime.threads import in_threads, meanwhile
from petiole.segmentation.granularity import find_granularity
from petiole.segmentation.stand import check_voxel
from petiole.segmentation.survey import Survey

FEWEST_POINTS = 300  # Of an island that may be a plant of its own.
UNLIKE = 1.3  # Plants whose voxels differ by less than this factor are labelled together.
NEARLY_ALL = 0.95  # An island with this share of the points needs the voxel that the whole cloud does.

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
    """

    rows: Rows
    frame: Frame
    points: Points
    pinned: bool = False
    views: int | None = None
    tiled: bool = False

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
        frame = Frame.of(subject.xyz)
        check_voxel(voxel, FINEST * point_spacing(subject.xyz), frame.scale / 2)
        return [replace(Part.of(subject, slice(None), replace(frame, scale=voxel)), pinned=True)]
    return _by_granularity(predictor, subject)


def _by_granularity(predictor: Predictor, subject: Points) -> list[Part]:
    sized = partial(_sized, predictor, subject)
    with meanwhile(partial(find_islands, subject.xyz, FEWEST_POINTS)) as found:
        whole, is_whole_plant = sized(slice(None))
        islands = found()
    if not islands.any():
        return [whole]

    *lesser, largest = sorted(groups(islands + 1).values(), key=len)
    plants = [part for part, is_plant in in_threads(sized, lesser) if is_plant]
    if not plants:  # One plant beside mere fragments is not told apart from them.
        return [whole]
    if len(largest) > NEARLY_ALL * len(subject):
        main = replace(whole, rows=largest)
    else:
        main, is_whole_plant = sized(largest)
    if is_whole_plant:
        plants.append(main)
    voxels = [part.frame.scale for part in plants]
    return _with_fragments(plants, subject) if max(voxels) > UNLIKE * min(voxels) else [whole]


def _sized(predictor: Predictor, subject: Points, rows: Rows) -> tuple[Part, bool]:
    """These rows at the voxel that suits them, and whether they show both stem and leaves."""
    points = subject[rows]
    frame = Frame.of(points.xyz)
    points = points.at(frame.apply(points.xyz))
    found = find_granularity(predictor, points)
    np.divide(points.xyz, found.voxel, out=points.xyz)
    return Part(rows, replace(frame, scale=frame.scale * found.voxel), points), found.whole_plant


def _with_fragments(plants: list[Part], subject: Points) -> list[Part]:
    """The plants, each with the points of no plant that lie nearest to it."""
    owners = np.zeros(len(subject), np.int32)
    for number, plant in enumerate(plants, 1):
        owners[plant.rows] = number
    if (loose := owners == 0).any():
        nearest = quick_tree(subject.xyz[~loose]).query(subject.xyz[loose], eps=0.5)[1]
        owners[loose] = owners[~loose][nearest]
    return [Part.of(subject, rows, plants[number - 1].frame) for number, rows in groups(owners).items()]
