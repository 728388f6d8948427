"""A region is a square of labelled tiles. Its plants are found at once, with a margin as wide as a crown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from petiole.engine.predictor import Predictor
from petiole.engine.tiles import TILE, Place, within
from petiole.geometry.points import Points
from petiole.geometry.terrain import Terrain
from petiole.runtime.threads import without_blas_threads
from petiole.segmentation.parting import find_plants
from petiole.segmentation.shreds import find_shreds
from petiole.segmentation.sites import Sites
from petiole.tiling import arrays
from petiole.tiling.nodes import Nodes
from petiole.tiling.tiles import SHRED, Labeller, Tile

MOST_NODES = 1_500_000  # Parting them takes under a gigabyte.


@dataclass(frozen=True, eq=False)
class Region:
    """`width` by `width` tiles from the one at `corner`, and a `margin` in voxels.

    Attributes:
        seen: The tiles that it or its margin touches, with the whole-file numbers of their organs by field.
        terrain: The file of the plot's terrain, if it has any.
    """

    folder: Path
    corner: Place
    width: int
    margin: float
    seen: Mapping[Tile, Sequence[np.ndarray]]
    terrain: Path

    @property
    def nodes(self) -> Path:
        """Its `Nodes`, with the ids of plants. The file is there once the region is done."""
        return self.folder / "region_{}_{}.nodes".format(*self.corner)

    def owns(self, tile: Tile) -> bool:
        return all(0 <= at - first < self.width for at, first in zip(tile.place, self.corner, strict=True))


def plan_regions(
    organs: Mapping[Tile, Sequence[np.ndarray]], margin: float, terrain: Path
) -> dict[Place, Region]:
    """The widest regions that fit in memory, by their place among each other."""
    tiles = {tile.place: tile for tile in organs}
    sizes = [int(Nodes.load(tile.nodes).own.sum()) for tile in organs]
    origin = np.min(list(tiles), axis=0)
    if sum(sizes) <= MOST_NODES:
        width = int(np.ptp(list(tiles), axis=0).max()) + 1
    else:
        width = max(1, int(np.sqrt(MOST_NODES / max(sizes)) - 2 * margin / TILE))

    ring = int(np.ceil(margin / TILE))
    seen: dict[Place, dict[Tile, Sequence[np.ndarray]]] = {}
    for place, tile in tiles.items():
        first, last = ((place - origin + reach) // width for reach in (-ring, ring))
        for x, y in product(range(first[0], last[0] + 1), range(first[1], last[1] + 1)):
            seen.setdefault((x, y), {})[tile] = organs[tile]

    regions = {}
    for place, own in seen.items():
        x, y = (origin + width * np.array(place)).tolist()
        region = Region(terrain.parent, (x, y), width, margin, own, terrain)
        if any(map(region.owns, own)):
            regions[place] = region
    return regions


@without_blas_threads()
def part_region(region: Region, labeller: Labeller) -> None:
    """Find a region's plants. Write the `ids` of its own tiles, and then its nodes."""
    spec, stand, up = labeller.package.spec, labeller.stand, labeller.up
    used, points, labels, organs, doubts, counts = {}, [], [], [], [], []
    for tile, numbers in region.seen.items():
        nodes = Nodes.load(tile.nodes)
        for column, known in zip(nodes.ids.T, numbers, strict=True):
            column[:] = known[column]
        used[tile] = nodes.own & within(nodes.points.xyz, region.corner, region.width, region.margin)
        points.append(nodes.points[used[tile]])
        labels.append(nodes.labels[used[tile]])
        organs.append(nodes.ids[used[tile]])
        doubts.append(nodes.soil[used[tile]])
        counts.append(nodes.sites[used[tile]])

    ids = dict(zip(spec.organ_fields, np.concatenate(organs).T, strict=True))
    sites = Sites(stand.frame(up), Points.joined(points), spec.classes, np.concatenate(labels), ids)
    terrain = Terrain(**arrays.load(region.terrain)) if region.terrain.exists() else None
    plants, unsure = find_plants(Predictor(labeller.package, labeller.device), sites, up, stand, terrain)
    soil, weights = np.concatenate(doubts), np.concatenate(counts)
    found = np.column_stack([*ids.values(), plants])
    if not spec.trees:
        shreds = find_shreds(sites, plants, soil, weights)
        found[shreds], plants[shreds] = 0, 0
        found[shreds, -1] = SHRED

    sizes = [len(own) for own in labels]
    for tile, own_ids in zip(used, np.split(found, np.cumsum(sizes)[:-1]), strict=True):
        if region.owns(tile):
            table = np.zeros((len(used[tile]), len(ids) + 1), np.int32)
            table[used[tile]] = own_ids
            np.save(tile.ids, table)
    own = np.repeat([region.owns(tile) for tile in used], sizes)
    is_unsure = np.isin(plants, list(unsure))
    Nodes(sites.points, sites.labels, plants[:, None], soil, weights, own, is_unsure).save(region.nodes)
