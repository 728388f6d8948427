"""What the organ model makes of a cloud from its shape alone, in a form that masks can correct."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.engine.predictor import Predictor
from petiole.geometry.graphs import components, group_means
from petiole.geometry.pairs import jump_pairs, near_pairs
from petiole.geometry.voxels import voxelise
from petiole.photos.colours import is_green
from petiole.photos.organ_model import organ_model
from petiole.photos.scene import Scene
from petiole.segmentation.granularity import choose_voxel
from petiole.segmentation.instances import is_whole, join_pieces, vote_modes
from petiole.segmentation.views import Views

SOIL, LEAF, FRUIT = 0, 2, 3
"""Columns of the probabilities, which are in the order of `ORGAN_CLASSES`."""

_JUMPS_PER_NODE = 3
_SURE_LINK = 0.95
_HAZE = 0.15  # Of the usual density of points.


@dataclass(frozen=True, eq=False)
class Sketch:
    """N points as a graph of M nodes, a voxel apart. Lengths are in voxels.

    Attributes:
        colours: (N, 3) uint8.
        probabilities: (N, 4) of each point's class.
        node: (N,) the node of each point.
        nodes: (M, 3).
        votes, radii: The (M, 3) centroid and (M,) radius that the model expects of each node's organ.
        pairs: (P, 2) nodes. The first `near` pairs are neighbours, and the rest jump further.
        links: (P,) probabilities that a pair lies on one organ.
    """

    colours: np.ndarray
    probabilities: np.ndarray
    node: np.ndarray
    nodes: np.ndarray
    votes: np.ndarray
    radii: np.ndarray
    pairs: np.ndarray
    near: int
    links: np.ndarray

    @classmethod
    def of(cls, scene: Scene, device: str = "auto") -> "Sketch":
        """Run the model on the points of a scene that are not its pot."""
        xyz, colours = scene.cloud.xyz[~scene.pot], scene.colours[~scene.pot]
        predictor, xyz = Predictor(organ_model(), device), xyz - xyz.mean(axis=0)
        voxel = choose_voxel(predictor, xyz)
        sites, site = _without_haze(xyz / voxel)
        views, cells = Views(predictor, sites), voxelise(sites, 1.0)
        tree = KDTree(cells.centres)
        near = near_pairs(tree)
        jumps = jump_pairs(tree, np.arange(tree.n).repeat(_JUMPS_PER_NODE), np.random.default_rng(0))
        pairs = np.concatenate([near, jumps])
        votes, radii = views.votes(cells.centres)
        probabilities, links = (
            views.probabilities[views.sites.inverse[site]],
            views.links(cells.centres, pairs),
        )
        if scene.pot.any():  # The soil has been found, so what looks like it but is green is a broad leaf.
            green = is_green(colours)
            probabilities[green, LEAF] += probabilities[green, SOIL]
            probabilities[green, SOIL] = 0
        return cls(
            colours, probabilities, cells.inverse[site], cells.centres, votes, radii, pairs, len(near), links
        )

    def per_node(self, values: np.ndarray) -> np.ndarray:
        """(M,) means of the points' (N,) values."""
        return group_means(values[:, None], self.node)[:, 0]

    def organs(self, members: np.ndarray, links: np.ndarray) -> np.ndarray:
        """(M,) organs, from 1, that (P,) `links` make of the (M,) `members`; 0 for scraps and the rest."""
        organs = np.zeros(len(self.nodes), np.int32)
        if not members.any():
            return organs
        inner = members[self.pairs].all(axis=1)
        near = np.arange(len(inner))[inner] < self.near
        pairs, links, radii = (np.cumsum(members) - 1)[self.pairs[inner]], links[inner], self.radii[members]
        modes = vote_modes(self.votes[members], radii)
        sure = near & (links > _SURE_LINK) & (modes[pairs[:, 0]] == modes[pairs[:, 1]])
        found = join_pieces(components(len(radii), pairs[sure].T), pairs, links)
        organs[members] = np.where(is_whole(found, self.nodes[members], radii)[found], found + 1, 0)
        return organs


def _without_haze(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(S, 3) sites half a voxel apart where (N, 3) points are dense, and the (N,) site nearest to each point.

    Stereo leaves a thin haze between leaves. Once the points are in voxels, it would look like a surface.
    """
    cells = voxelise(xyz, 0.5)
    gaps, near = KDTree(cells.centres).query(cells.centres, range(1, min(12, len(cells)) + 1))
    density = (cells.counts[near] * np.exp(-((gaps / 0.6) ** 2))).sum(axis=1)
    sites = cells.centres[density > _HAZE * np.median(density[cells.inverse])]
    return sites, KDTree(sites).query(cells.centres)[1][cells.inverse]
