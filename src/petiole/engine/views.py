"""Several views of the same points, each on a grid of its own, and what they say together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from petiole.core.classes import Role, role_of
from petiole.engine.predictor import Kind, Prediction, Predictor
from petiole.geometry.hierarchy import blend, quick_tree
from petiole.geometry.points import Points
from petiole.geometry.rotations import random_rotation, turn_about_z
from petiole.geometry.voxels import transformed
from petiole.models.spec import ModelSpec
from petiole.runtime.threads import in_threads, thread_count

# The voxel of each further view, in chosen voxels. Twigs gain from finer views, and leaves from coarser ones.
HERB_SCALES = (1.0, 1.3, 0.8)
TREE_SCALES = (1.0, 0.7, 0.85, 0.6, 1.1, 1.25)
SURE = 0.99  # The sites of a voxel with a likelier class than this are not blended with its neighbours.
FEW_VOXELS = 300  # A plant or a patch of soil of this size has half its say in which way is up.

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_ORIGIN = np.zeros(3)


@dataclass(frozen=True, eq=False)
class Grid:
    """S sites on a grid that is turned by `rotation` and `scale` times as coarse.

    Attributes:
        voxels: Its M voxels, along its own axes and in its own steps.
        inverse: (S,) the voxel of each site.
    """

    scale: float
    rotation: np.ndarray
    voxels: Points
    inverse: np.ndarray

    @classmethod
    def of(cls, sites: Points, scale: float, number: int, spec: ModelSpec) -> "Grid":
        """The grid of the view with this number. A model of trees sees them upright in every view."""
        if spec.trees:
            rotation = turn_about_z(number * _GOLDEN_ANGLE)
        else:
            rotation = random_rotation(np.random.default_rng(number))
        return cls(scale, rotation, *sites.at(transformed(sites.xyz, _ORIGIN, rotation / scale)).thinned(1.0))

    @cached_property
    def tree(self) -> KDTree:
        """The voxels in the frame of the sites."""
        return quick_tree(self.back(self.voxels.xyz))

    def back(self, vectors: np.ndarray) -> np.ndarray:
        """(N, 3) places or offsets of this grid in the frame of the sites."""
        return np.asarray(vectors @ (self.scale * self.rotation.T))


class Views:
    """The network's answers about S sites, given in voxels, averaged over one view at each of the scales."""

    def __init__(self, predictor: Predictor, sites: Points, scales: Sequence[float]) -> None:
        self._predictor, self.sites = predictor, sites
        self.each: list[tuple[Grid, Prediction]] = []
        self.add(scales)

    def add(self, scales: Sequence[float]) -> None:
        """Take one more view at each of these scales."""
        numbered, spec = enumerate(scales, len(self.each)), self._predictor.spec
        grids = list(in_threads(lambda view: Grid.of(self.sites, view[1], view[0], spec), numbered))
        voxels = [grid.voxels for grid in grids]
        predictions = self._predictor.predict_each([v.xyz for v in voxels], [v.colours for v in voxels])
        self.each += zip(grids, predictions, strict=True)

    def probabilities(self) -> np.ndarray:
        """(S, K) class probabilities of the sites."""

        def of_view(view: tuple[Grid, Prediction]) -> np.ndarray:
            grid, known = view[0], view[1].probabilities
            found = known.take(grid.inverse, axis=0)
            # A site that is alone in its voxel is that voxel's centre, where a blend changes nothing.
            unsure = (known.max(axis=1) < SURE) & (np.bincount(grid.inverse) > 1)
            if len(rows := np.flatnonzero(unsure[grid.inverse])):
                found[rows] = blend(grid.tree, known, self.sites.xyz[rows])
            return found

        return np.asarray(sum(in_threads(of_view, self.each))) / len(self.each)

    def nearest(self, xyz: np.ndarray) -> list[np.ndarray]:
        """For each view, the (N,) voxels that are nearest to (N, 3) places."""
        return [grid.tree.query(xyz, workers=thread_count())[1] for grid, _ in self.each]

    def votes(self, nearest: list[np.ndarray], kind: Kind = "organ") -> tuple[np.ndarray, np.ndarray]:
        """The (N, 3) centroid of the organ or plant at the `nearest` voxels, and its (N,) radius."""
        targets, log_radii = [], []
        for (grid, prediction), voxels in zip(self.each, nearest, strict=True):
            votes = getattr(prediction, kind)
            targets.append(grid.tree.data[voxels] + grid.back(votes.offset[voxels]))
            log_radii.append(votes.log_radius[voxels] + np.log(grid.scale))
        return np.mean(targets, axis=0), np.exp(np.mean(log_radii, axis=0))

    def links(self, nearest: list[np.ndarray], pairs: np.ndarray, kind: Kind = "organ") -> np.ndarray:
        """(P,) probabilities that (P, 2) pairs of the `nearest` voxels lie on the same organ or plant."""
        views = zip(self.each, nearest, strict=True)
        links = [self._predictor.links(seen, voxels[pairs], kind) for (_, seen), voxels in views]
        return np.asarray(np.mean(links, axis=0))

    def plant_radius(self) -> float:
        """The radius that the first view expects of a typical plant; infinite if it was not taught plants."""
        grid, prediction = self.each[0]
        is_plant = ~with_role(self._predictor.spec, Role.GROUND)[prediction.probabilities.argmax(axis=1)]
        if prediction.plant is None or not is_plant.any():
            return np.inf
        return grid.scale * float(np.exp(np.median(prediction.plant.log_radius[is_plant])))

    def up(self) -> np.ndarray:
        """(3,) the mean estimate of up. The plant and its soil have equal say, whatever their sizes."""
        spec, total = self._predictor.spec, np.zeros(3)
        if "up" not in spec.taught:
            return total
        for grid, prediction in self.each:
            assert prediction.up is not None
            soil = with_role(spec, Role.GROUND)[prediction.probabilities.argmax(axis=1)]
            for part in (soil, ~soil):
                total += prediction.up[part].sum(axis=0) @ grid.rotation.T / (part.sum() + FEW_VOXELS)
        return total / len(self.each)


def with_role(spec: ModelSpec, role: Role) -> np.ndarray:
    """(K,) bool: which of the network's classes have this role."""
    return np.array([role_of(name) is role for name in spec.network_classes])
