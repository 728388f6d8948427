"""What the organ model makes of a cloud, in a form that masks can correct."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from petiole.engine.predictor import Predictor
from petiole.geometry.graphs import group_means
from petiole.geometry.points import Points
from petiole.geometry.voxels import voxelise
from petiole.photos.colours import is_green
from petiole.photos.organ_model import organ_model
from petiole.photos.scene import Scene
from petiole.segmentation.classes import view_herbs
from petiole.segmentation.granularity import find_granularity
from petiole.segmentation.instances import Graph

SOIL, STEM, LEAF, FRUIT = range(4)
"""Columns of the probabilities, which are in the order of `ORGAN_CLASSES`."""

_HAZE = 0.15  # Of the usual density of points.
_CLOSER = 0.75  # Times the usual voxel. It shows the gap between leaves that lie on each other,
_AFFORDABLE = 15_000  # and is taken for a plant that fills up to this many of the usual ones.
_FINEST_PIXELS = 4  # At a finer voxel, the model takes stereo's scatter around a stalk for a leaf.


@dataclass(frozen=True, eq=False)
class Sketch:
    """N points as a graph of M nodes.

    Attributes:
        colours: (N, 3) uint8.
        probabilities: (N, 4) of each point's class.
        node: (N,) the node of each point.
    """

    colours: np.ndarray
    probabilities: np.ndarray
    node: np.ndarray
    graph: Graph

    @classmethod
    def of(cls, scene: Scene, device: str = "auto") -> "Sketch":
        """Run the model on the points of a scene that are not its pot."""
        xyz, colours = scene.cloud.xyz[~scene.pot], scene.colours[~scene.pot]
        predictor = Predictor(organ_model(), device)
        points = Points(xyz - xyz.mean(axis=0), colours / np.float32(255))
        voxel = find_granularity(predictor, points).voxel
        if len(voxelise(points.xyz, voxel)) <= _AFFORDABLE:
            voxel *= _CLOSER
        voxel = max(voxel, _FINEST_PIXELS * scene.pixel)
        cells, cell = _without_haze(points.at(points.xyz / voxel))
        _, site, probabilities, views = view_herbs(predictor, cells)
        probabilities = probabilities[site[cell]]
        if scene.pot.any():  # The soil has been found, so what looks like it but is green is a broad leaf.
            green = is_green(colours)
            probabilities[green, LEAF] += probabilities[green, SOIL]
            probabilities[green, SOIL] = 0
        nodes = voxelise(cells.xyz, 1.0)
        return cls(colours, probabilities, nodes.inverse[cell], Graph.of(views, nodes.centres))

    def per_node(self, values: np.ndarray) -> np.ndarray:
        """(M,) means of the points' (N,) values."""
        return group_means(values[:, None], self.node)[:, 0]

    def organs(self, members: np.ndarray) -> np.ndarray:
        """(M,) organs, from 1, among the (M,) `members`; 0 for scraps and the rest."""
        organs = np.zeros(len(members), np.int32)
        if members.any():
            organs[members] = self.graph.among(members).instances()
        return organs


def _without_haze(points: Points) -> tuple[Points, np.ndarray]:
    """Cells half a voxel wide where the N points are dense, and the (N,) cell nearest to each point.

    Stereo leaves a thin haze between leaves. Once the points are in voxels, it would look like a surface.
    """
    cells, cell = points.thinned(0.5)
    gaps, near = KDTree(cells.xyz).query(cells.xyz, range(1, min(12, len(cells)) + 1))
    density = (cells.weights[near] * np.exp(-((gaps / 0.6) ** 2))).sum(axis=1)
    dense = replace(cells[density > _HAZE * np.median(density[cell])], counts=None)
    return dense, KDTree(dense.xyz).query(cells.xyz)[1][cell]
