"""A tile as files and as a unit of work: the classes and organs of its points."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from petiole.core.up import Up
from petiole.engine.predictor import Predictor
from petiole.engine.tiles import TILE, Place, tile_margin, within
from petiole.geometry.floor import cube_keys
from petiole.geometry.graphs import group_means
from petiole.geometry.points import Points
from petiole.geometry.voxels import cells_of, group_sums, ranks
from petiole.io.atomic import atomic_path
from petiole.models.package import ModelPackage
from petiole.runtime.threads import without_blas_threads
from petiole.segmentation.classes import find_classes, site_size
from petiole.segmentation.instances import find_organs
from petiole.segmentation.parting import node_size
from petiole.segmentation.parts import Part
from petiole.segmentation.stand import Stand
from petiole.tiling import arrays
from petiole.tiling.nodes import Nodes

POINT = np.dtype([("xyz", "<f8", 3), ("colour", "u1", 3)])
ANSWER = np.dtype([("label", "u1"), ("confidence", "<f4"), ("node", "<i4")])
CONTEXT_CELL = 2.0  # In voxels. It is finer than any grid of the coarse pass.
SHRED = -1  # Stands for the plant of a node that turned out to be soil.


@dataclass(frozen=True)
class Tile:
    """The tile at a place on the grid, in a work folder."""

    folder: Path
    place: Place

    @property
    def points(self) -> Path:
        """A `POINT` in voxels for each of its points and those within its reach, in the input's order."""
        return self.folder / "tile_{}_{}.points".format(*self.place)

    @property
    def nodes(self) -> Path:
        """Its `Nodes`, with the ids of organs."""
        return self.points.with_suffix(".nodes")

    @property
    def answers(self) -> Path:
        """An `ANSWER` for each of its own points, in order. The file is there once the tile is labelled."""
        return self.points.with_suffix(".answers")

    @property
    def ids(self) -> Path:
        """For each node, the whole-file numbers of its organs, and last its region's plant or `SHRED`."""
        return self.points.with_suffix(".npy")


@dataclass(frozen=True, eq=False)
class Labeller:
    """All that a worker must know of a plot to work on any piece of it. `pinned` is as in a `Part`."""

    package: ModelPackage
    device: str
    stand: Stand
    up: Up
    pinned: bool = False


@without_blas_threads()
def label_tile(tile: Tile, labeller: Labeller) -> None:
    """Write a tile's nodes and answers. Memory grows with its voxels, however many points lie in them."""
    spec, stand = labeller.package.spec, labeller.stand
    cell_size = site_size(spec, stand.views)
    is_near = partial(within, place=tile.place, margin=tile_margin(spec))
    keys, cells = _cells(tile, cell_size, is_near)
    beyond = None if spec.trees else _cells(tile, CONTEXT_CELL, lambda xyz: ~is_near(xyz))[1]

    part = Part(slice(None), stand.frame(labeller.up), cells, labeller.pinned, stand.views, beyond=beyond)
    predictor = Predictor(labeller.package, labeller.device)
    sites, views = find_classes(predictor, part, labeller.up)
    sites = replace(sites, ids=find_organs(spec, sites, views))
    organs = np.zeros((len(sites.labels), 0), np.int32)
    organs = np.column_stack([organs, *(sites.ids[name] for name in spec.organ_fields)])

    answers = np.empty(len(cells), ANSWER)
    answers["label"], answers["confidence"] = sites.labels[sites.inverse], sites.confidence[sites.inverse]
    own = within(cells.xyz, tile.place)
    soil = np.zeros(len(cells)) if sites.soil is None else sites.soil[sites.inverse]
    nodes, answers["node"] = _nodes(
        cells, answers["label"], organs[sites.inverse], soil, own, node_size(spec, stand)
    )
    nodes.save(tile.nodes)
    with atomic_path(tile.answers) as temporary, temporary.open("wb") as file:
        for points in arrays.read_in_parts(tile.points, POINT):
            xyz = points["xyz"][within(points["xyz"], tile.place)]
            file.write(answers[np.searchsorted(keys, _cell_keys(xyz, tile, cell_size))].data)


def _cells(tile: Tile, size: float, choose: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, Points]:
    """The sorted keys of the cells that a tile's chosen points occupy, and the mean of those in each."""
    keys, sums = np.zeros(0, np.int64), np.zeros((0, 7))
    for part in arrays.read_in_parts(tile.points, POINT):
        points = part[choose(part["xyz"])]
        keys, cell = np.unique(np.append(keys, _cell_keys(points["xyz"], tile, size)), return_inverse=True)
        new = np.column_stack([points["xyz"], points["colour"], np.ones(len(points))])
        sums = group_sums(cell, np.vstack([sums, new]))
    xyz, colours, counts = sums[:, :3], sums[:, 3:6], sums[:, 6:]
    return keys, Points(xyz / counts, (colours / counts / 255).astype(np.float32), counts[:, 0].copy())


def _cell_keys(xyz: np.ndarray, tile: Tile, size: float) -> np.ndarray:
    corner = np.array([*tile.place, 0]) * TILE
    return cube_keys(np.floor(xyz / size) - corner / size)


def _nodes(
    cells: Points, labels: np.ndarray, organs: np.ndarray, soil: np.ndarray, own: np.ndarray, size: float
) -> tuple[Nodes, np.ndarray]:
    """Nodes of this size that mix no classes, organs or tiles, and the (C,) node of each cell."""
    node = cells_of(cells.xyz, size)
    for values in (own, labels, *organs.T):
        node = ranks(node * (int(values.max()) + 1) + values)
    member = np.empty(node.max() + 1, int)
    member[node] = np.arange(len(node))
    doubt, unsure = group_means(soil[:, None], node)[:, 0].astype(np.float32), np.zeros(len(member), bool)
    sites = np.bincount(node).astype(np.int32)
    return Nodes(cells.means(node), labels[member], organs[member], doubt, sites, own[member], unsure), node
