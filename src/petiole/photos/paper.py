"""Segment Any Leaf 3D as its paper gives it: masks in every view, lifted and merged one by one."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple
from functools import partial

import numpy as np

from petiole.photos.lifting import Window, look_up, sight
from petiole.photos.masks import leaf_masks
from petiole.photos.merging import Grouping, merge
from petiole.photos.sam import Sam
from petiole.photos.scene import View
from petiole.photos.work import Progress
from petiole.runtime.store import Cache

SCRAP = 0.1


def paper_leaves(
    sam: Sam, views: Sequence[View], xyz: np.ndarray, cache: Cache, progress: Progress
) -> Grouping:
    """The leaves among a plant's (N, 3) points. Each view's masks are kept as soon as they are made."""
    whole = Grouping.empty(len(xyz))
    for grouping in _lifted(sam, views, xyz, cache, progress):
        whole = merge(whole, grouping)
    return without_scraps(whole)


def without_scraps(whole: Grouping) -> Grouping:
    """Drop the crumbs that lost conflicts leave: groups far smaller than that of the median grouped point."""
    if not whole.groups.any():
        return whole
    sizes = np.bincount(whole.groups)[whole.groups]
    kept = sizes >= SCRAP * np.median(sizes[whole.groups > 0])
    return Grouping(whole.groups * kept, whole.confidence * kept)


def _lifted(
    sam: Sam, views: Sequence[View], xyz: np.ndarray, cache: Cache, progress: Progress
) -> Iterator[Grouping]:
    for done, view in enumerate(views):
        progress("masks", done, len(views))
        seen, lifted = sight(view, xyz), Grouping.empty(len(xyz))
        if len(seen.rows):
            window = Window.around(view, seen.places)
            kept = cache.given(view.name, astuple(window)).keep(
                "masks", partial(_masks, sam, window.cut(view))
            )
            lifted.groups[seen.rows] = look_up(kept["leaves"], window.within(view, seen.places))
            lifted.confidence[seen.rows] = seen.confidence * (lifted.groups[seen.rows] > 0)
            yield lifted
    progress("masks", len(views), len(views))


def _masks(sam: Sam, image: np.ndarray) -> dict[str, np.ndarray]:
    return {"leaves": leaf_masks(sam, image)}
