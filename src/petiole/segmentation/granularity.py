"""Choosing the voxel from the data.

The network reports how many voxels across the leaves are, so the voxel is adjusted until that is the size it
knows best. It is judged on sample crops around the plants: a tray gets the voxel that one plant would,
and neither a wide floor nor a far wall has a say.
"""

from dataclasses import dataclass

import numpy as np

from petiole.core.classes import Role
from petiole.engine.crops import nearest_crop
from petiole.engine.predictor import Prediction, Predictor
from petiole.engine.views import with_role
from petiole.geometry.points import Points
from petiole.geometry.voxels import FINEST, Spacing, rms_radius, size_for_count
from petiole.runtime.threads import BLOCK, in_blocks

OVERVIEW = 4000  # The voxels that the cloud fills in the first round.
CROPS, CROP = 6, 1300  # A later round sees this many sample crops, of this many voxels.
ROUNDS = 7  # Each is closer by `SETTLED` or more. Two or three are usual.
ENOUGH = 20  # Fewer voxels are no evidence of a leaf or a stem,
LEAFY = 0.1  # and nor are leaves that are under this share of the plant.
PLAINLY_PLANT = 0.03  # Shreds of a rig must not set the voxel, so leaves count if soil is this unlikely,
SUREST = 0.3  # or if they are among this share of the surest.
CLEARLY_SOIL = 0.8  # From afar, a real plant in a rig gets up to 0.7.
BARE_STEM = 400  # So many voxels of stem, with no leaves, are a leafless plant seen closely enough.
SEVERAL_LEAVES = 1.3  # The least radius of a plant, in radii of its leaves.
STEMMED = 0.04  # Its least share of stem. Loose blades of wheat get up to 0.03, and whole plants over 0.08.
SURE = 0.85  # Its least mean confidence. Shreds of a blade get up to 0.75, and whole plants over 0.95.
CROWDED = 25  # A voxel with this many times the usual points may hide a whole plant.
SETTLED = 1.5  # The network's word is taken once it asks for a smaller change than this factor.
BLURRED = 6  # A voxel this many times the finest hides the true spacing of the points.
CLOSER = 3  # How many times finer a look for something that did not show is.
VAST, COARSER = 12, 1.5  # A voxel this many times finer than the overview's may be made this much coarser.
LARGE = 100_000  # Of more points, only those near the sample crops are put on a grid,
PLENTY = 400_000  # and an overview takes no more than about these.
REACH = 48  # Of a sample crop from its seed, in voxels.
COARSEST = 1.3  # Times the overview's voxel. A seedling of two long leaves would ask for one that blurs it.
SURROUNDED = 0.1  # With this share of soil in a look, that limit is reckoned from the plants alone,
SHOWN = 0.1  # which are taken to fill no less than this share of an overview.


@dataclass(frozen=True)
class Granularity:
    """The voxel for some points.

    Attributes:
        spacing: Of the points on the plants.
        whole_plant: Whether they showed both stem and leaves.
        tree: How likely it is that they show trees.
        is_surrounded: Whether they show a pot, soil or the like.
    """

    voxel: float
    spacing: float
    whole_plant: bool = False
    tree: float = 0.0
    is_surrounded: bool = False


@dataclass(frozen=True, eq=False)
class _Look:
    """What the network makes of M sample voxels; `is_whole` if they are all that there are."""

    voxels: Points
    prediction: Prediction
    leaf: np.ndarray
    stem: np.ndarray
    plant: np.ndarray
    soil: np.ndarray
    is_whole: bool

    @classmethod
    def at(cls, predictor: Predictor, points: Points, seeds: np.ndarray, voxel: float) -> "_Look":
        voxels = points.thinned(voxel)[0]
        solid = voxels[voxels.solid]  # In haze, the network takes everything for large leaves.
        sample = solid[_sample(solid.xyz, seeds)]
        prediction = predictor.predict(sample.xyz / voxel, sample.colours)
        likeliest = prediction.probabilities.argmax(axis=1)
        leaf, stem, ground = (
            with_role(predictor.spec, role)[likeliest] for role in (Role.LEAF, Role.STEM, Role.GROUND)
        )
        soil = prediction.probabilities[:, with_role(predictor.spec, Role.GROUND)].sum(axis=1)
        if leaf.any():
            leaf &= soil <= max(PLAINLY_PLANT, np.quantile(soil[leaf], SUREST))
        return cls(sample, prediction, leaf, stem, ~ground, soil, len(sample) == len(solid))

    @property
    def crowded(self) -> np.ndarray:
        """(M,) bool: the voxels that hold too many points to be judged as one."""
        return np.asarray(self.voxels.weights > CROWDED * np.median(self.voxels.weights))

    @property
    def promising(self) -> np.ndarray:
        """(M,) bool: the leaves or, if they could be shreds of a rig, all that is not clearly soil."""
        are_plain = self.soil[self.leaf].max() <= PLAINLY_PLANT
        return self.leaf if are_plain else self.soil < CLEARLY_SOIL

    @property
    def shows_leaves(self) -> bool:
        weights = self.voxels.weights
        outweighed = weights[self.crowded].sum() > 3 * weights[self.leaf & ~self.crowded].sum()
        return bool(self.leaf.sum() >= max(ENOUGH, LEAFY * self.plant.sum()) and not outweighed)

    def shows_a_plant(self, voxel: float) -> bool:
        """Whether it has a stem, is too wide to be one leaf, and leaves the network in no doubt."""
        assert self.prediction.organ
        leaf_radius = voxel * np.exp(np.median(self.prediction.organ.log_radius[self.leaf]))
        has_stem = self.stem.sum() >= max(ENOUGH, STEMMED * self.plant.sum())
        is_wide = rms_radius(self.voxels.xyz) > SEVERAL_LEAVES * leaf_radius
        return bool(has_stem and is_wide and self.prediction.probabilities.max(axis=1).mean() > SURE)

    @property
    def is_surrounded(self) -> bool:
        return bool(self.plant.mean() < 1 - SURROUNDED)

    def fitting(self, voxel: float, count: int) -> float:
        """The voxel at which its plants would fill `count` voxels; infinite if nothing surrounds them."""
        if not self.is_surrounded:
            return np.inf
        return voxel * float(np.sqrt(max(self.plant.sum() / count, SHOWN)))

    @property
    def tree(self) -> float:
        is_tree = self.prediction.tree
        return 0.0 if is_tree is None or self.plant.sum() < ENOUGH else float(is_tree[self.plant].mean())

    def seeds(self, among: np.ndarray) -> np.ndarray:
        """(S, 3) of the voxels under a mask, spread evenly over their points."""
        running = np.cumsum(self.voxels.weights[among])
        return np.asarray(self.voxels.xyz[among][running.searchsorted(_spread(running[-1]))])


def choose_voxel(predictor: Predictor, xyz: np.ndarray, colours: np.ndarray | None = None) -> float:
    """The voxel for (N, 3) distinct points, in their units."""
    return find_granularity(predictor, Points(xyz, colours)).voxel


def find_granularity(predictor: Predictor, points: Points, overview_voxels: int = OVERVIEW) -> Granularity:
    """Look at distinct points, first as a whole and then ever closer."""
    geometry, spacings = predictor.spec.geometry, Spacing(points.xyz)
    spacing = spacings.typical()
    if "instances" not in predictor.spec.taught:
        return Granularity(size_for_count(points.xyz, geometry.leafless_voxels, FINEST * spacing), spacing)
    overview = size_for_count(points.xyz[:: max(1, len(points) // LARGE)], overview_voxels, FINEST * spacing)
    voxel, seeds, near = overview, points.xyz[:0], points
    knows_scenes = "plants" in predictor.spec.taught  # Another network's soil is no guide from so far off.
    found, wanted, first = Granularity(overview, spacing), None, None
    for _ in range(ROUNDS):
        near = _around(near, seeds, REACH * voxel)
        look = _Look.at(predictor, near if len(seeds) else near[:: max(1, len(near) // PLENTY)], seeds, voxel)
        first = first or look
        plants_overview = min(overview, look.fitting(voxel, overview_voxels)) if knows_scenes else overview
        if look.shows_leaves:
            seeds, spacing = look.seeds(look.promising), spacings.at(look.voxels.xyz[look.leaf])
            assert look.prediction.log_size is not None
            change = float(np.exp(look.prediction.log_size[look.leaf].mean())) / geometry.leaf_size
            is_settled = change > 1 / SETTLED
            if is_settled and not look.is_whole and wanted:
                change **= 0.5  # The last round saw other leaves, and has an equal say.
            voxel_seen, wanted = voxel, voxel * change
            voxel = max(min(wanted, COARSEST * plants_overview), FINEST * spacing)
            found = Granularity(voxel, spacing, look.shows_a_plant(voxel_seen))
            is_finest = voxel == FINEST * spacing and voxel > voxel_seen / BLURRED
            if is_settled or is_finest:
                break
        elif wanted:  # The leaves were seen better from further away.
            break
        elif look.stem.sum() >= BARE_STEM:
            spacing = spacings.at(look.voxels.xyz[look.stem])
            found = Granularity(min(voxel, max(plants_overview, FINEST * spacing)), spacing)
            break
        else:  # The plants may be too small to show among all the soil.
            suspects = look.crowded | (look.soil < CLEARLY_SOIL)
            suspects |= suspects.sum() == 0
            seeds, finest = look.seeds(suspects), FINEST * spacings.at(look.seeds(suspects))
            if voxel <= finest:
                break
            voxel = max(voxel / CLOSER, finest)
    voxel = found.voxel
    if wanted and len(points) > PLENTY:  # A scan that would fill half a million voxels is spared up to half.
        voxel = max(voxel, min(overview / VAST, COARSER * wanted))
    assert first
    return Granularity(voxel, found.spacing, found.whole_plant, first.tree, first.is_surrounded)


def _around(points: Points, seeds: np.ndarray, reach: float) -> Points:
    """Of a large cloud, the points within reach of the (S, 3) seeds, if there are any."""
    if len(points) <= LARGE or not len(seeds):
        return points

    def near_a_seed(block: slice) -> np.ndarray:
        columns = points.xyz[block].T
        squared_distances = (seeds * seeds).sum(axis=1, keepdims=True) - 2 * seeds @ columns
        return np.asarray(squared_distances.min(axis=0) + np.einsum("in,in->n", columns, columns) < reach**2)

    return points[np.concatenate(in_blocks(near_a_seed, len(points), BLOCK // len(seeds)))]


def _spread(total: float) -> np.ndarray:
    """The middles of `CROPS` equal shares of a total."""
    return (np.arange(CROPS) + 0.5) * total / CROPS


def _sample(xyz: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The (S,) rows of sample crops of (M, 3) voxels, taken around the seeds if there are any."""
    if len(xyz) <= CROP * CROPS:
        return np.arange(len(xyz))
    seeds = seeds if len(seeds) else xyz[_spread(len(xyz)).astype(int)]
    return np.unique([nearest_crop(xyz, seed, CROP) for seed in seeds])
