"""A cloud as an encoder wants it, and the granularities that are tried on it.

As in the paper, a granularity is a scale: larger is finer, and the search starts at 4.
"""

from dataclasses import dataclass, replace

import numpy as np

from petiole.engine.crops import nearest_crop
from petiole.engine.fitted.boundaries import even_sample
from petiole.geometry.rotations import random_rotation
from petiole.models.few_shot_spec import Method
from petiole.nets.utonia_grid import CELL

START_SCALE = 4.0
_SWEEP = tuple(halves / 2 for halves in range(2, 25))
_SAMPLE_CROPS = 4  # Several plants have a say, and each crop holds whole leaves.
_STRETCH = 0.4  # The logarithm of the most stretch: half as long again.
_JITTER = 1.1  # The most noise, in voxels. It thickens stems.


@dataclass(frozen=True, eq=False)
class Scan:
    """Points in the unit sphere. Lengths are in units of `radius`.

    Attributes:
        xyz: (N, 3).
        colour: (N, 3) from 0 to 1, if the encoder uses it.
        radius: In the file's units.
        start: The voxel at `START_SCALE`.
        finest: The search tries no voxel below this.
        plants: How many plants' worth of voxels it holds. Above 1, it is judged on sample crops.
        turns: The orientations in which each chosen granularity is seen.
        quick: The scales of the quick search.
        pinned: Whether the start is the only granularity to use.
    """

    xyz: np.ndarray
    colour: np.ndarray | None
    radius: float
    start: float
    finest: float = 0.0
    plants: float = 1.0
    turns: int = 1
    quick: tuple[float, ...] = (2.0, 3.0, START_SCALE, 6.0)
    pinned: bool = False

    def voxel(self, scale: float) -> float:
        return self.start * START_SCALE / scale

    def scales(self, method: Method) -> list[float]:
        """The granularities to try."""
        searches = {"none": (START_SCALE,), "quick": self.quick, "full": _SWEEP}
        scales = searches["none" if self.pinned else method.search]
        return [scale for scale in scales if scale <= START_SCALE or self.voxel(scale) >= self.finest]

    def under(self, method: Method, voxel: float | None = None) -> "Scan":
        """The scan, pinned to `voxel` in the file's units or else to the method's fixed scale, if any."""
        if voxel:
            return replace(self, start=voxel / self.radius, pinned=True)
        return replace(self, start=CELL / method.fixed_scale, pinned=True) if method.fixed_scale else self

    def take(self, rows: np.ndarray) -> "Scan":
        """A part of the scan."""
        colour = None if self.colour is None else self.colour[rows]
        plants = max(1, self.plants * len(rows) / len(self.xyz))
        return replace(self, xyz=self.xyz[rows], colour=colour, plants=plants)

    def distorted(self, seed: int) -> "Scan":
        """The scan stretched along random axes and blurred, as another plant of its kind might be."""
        rng = np.random.default_rng(seed)
        axes = random_rotation(rng)
        stretch = axes * np.exp(rng.uniform(-_STRETCH, _STRETCH, 3)) @ axes.T
        noise = rng.normal(0, rng.uniform(0, _JITTER) * self.start, self.xyz.shape)
        return replace(self, xyz=self.xyz @ stretch + noise)

    def sample(self) -> "Scan":
        """The scan itself if it is one plant's worth; else crops from all over it that add up to that."""
        if self.plants <= 1:
            return self
        seeds = self.xyz[even_sample(self.xyz, 2 * _SAMPLE_CROPS)[1::2]]
        size = int(len(self.xyz) / self.plants / _SAMPLE_CROPS)
        return self.take(np.unique([nearest_crop(self.xyz, seed, size) for seed in seeds]))


def outer_radius(centred: np.ndarray) -> float:
    """The distance of the farthest of (N, 3) points from the origin."""
    return float(np.sqrt(np.einsum("ij,ij->i", centred, centred).max()))
