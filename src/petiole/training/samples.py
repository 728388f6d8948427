"""One training crop, with what the network should say about it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from petiole.core.classes import Role, role_of
from petiole.engine.crops import nearest_crop
from petiole.geometry.hierarchy import Hierarchy
from petiole.geometry.pairs import jump_pairs
from petiole.geometry.rotations import random_rotation, turn_about_z
from petiole.geometry.voxels import FINEST, size_for_count, voxelise
from petiole.models.spec import ModelSpec
from petiole.nets.network import crop_hierarchy
from petiole.simulation.parts import Organ, between
from petiole.training.colouring import crop_colours
from petiole.training.specimen import Specimen, organ_shapes

_KINDS = {Role.GROUND: Organ.SOIL, Role.STEM: Organ.STEM, Role.LEAF: Organ.LEAF, Role.ORGAN: Organ.FRUIT}
_OVERVIEW_VOXELS = (2000, 8000)  # Around the count at which a cloud is first surveyed.
# How often a scene is seen whole, as by the coarse pass, as when plants are parted, and as when leaves are.
_LOOKS = {
    "lone": (0.1, 0.05, 0.1, 0.75),
    "staged": (0.08, 0.22, 0.25, 0.45),
    "several": (0.05, 0.1, 0.57, 0.28),
}
_WITHOUT_SOIL = 0.8  # Plants are parted with the soil taken away, so that is how they are mostly shown.
_FEWEST_ON_PLANTS = 300  # With fewer points, nothing would be left at so coarse a voxel.
_PLANT_RADII = (5, 22)  # In voxels, around the radius at which plants are parted.
_LARGEST_PLANT = 25  # A plant of a larger radius overflows a crop, and its votes count for less.
_SMALLEST_LEAF = 1.5  # Likewise a leaf of a smaller size, which has no shape left.


@dataclass(frozen=True, eq=False)
class Sample:
    """A crop's hierarchy, and its colours and targets by the names of `Targets`."""

    hierarchy: Hierarchy
    arrays: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.arrays["weights"])


def draw_view(scene: Specimen, spec: ModelSpec, rng: Generator) -> tuple[Specimen, float]:
    """A scene of herbs and a voxel for it, as one of the steps of a segmentation would show it."""
    usual, finest = 1 / spec.geometry.leaf_size, scene.spacing * FINEST * rng.uniform(0.8, 1.5)
    kind = "several" if scene.plants.max() > 1 else "staged" if scene.is_staged else "lone"
    look = rng.choice(["whole", "afar", "plants", "leaves"], p=_LOOKS[kind])
    if scene.is_tree or look == "whole":
        voxel = size_for_count(scene.xyz[::3], round(between(rng, _OVERVIEW_VOXELS)), usual / 4)
    elif look == "afar":
        voxel = usual * 2 ** rng.uniform(1, 2.5)
    elif look == "plants" and np.count_nonzero(scene.plants) >= _FEWEST_ON_PLANTS:
        radii = organ_shapes(scene.xyz, scene.plants)[1][1:]
        voxel = max(np.median(radii[radii > 0]) / between(rng, _PLANT_RADII), usual / 2)
        if rng.random() < _WITHOUT_SOIL:
            scene = scene.take(scene.plants > 0)
    else:
        voxel = usual * 2 ** rng.uniform(-0.9, 0.9)
    return scene, float(max(voxel, finest))


def make_sample(
    specimen: Specimen, voxel: float, spec: ModelSpec, rng: Generator, coloured: bool = False
) -> Sample:
    """One crop of a specimen, turned at random; a tree only about its trunk."""
    rotation = turn_about_z(rng.uniform(0, 2 * np.pi)) if spec.trees else random_rotation(rng)
    voxels = voxelise(specimen.xyz @ (rotation / voxel), 1.0)
    speakers = np.empty(len(voxels), np.int64)  # A random point of each voxel gives it its label.
    order = rng.permutation(len(specimen))
    speakers[voxels.inverse[order]] = order
    all_organs, all_plants = specimen.organs[speakers], specimen.plants[speakers]

    on_plant = np.flatnonzero(all_plants)
    seed = rng.choice(on_plant) if len(on_plant) and rng.random() < 0.6 else _thin_place(voxels.centres, rng)
    crop = nearest_crop(
        voxels.centres, np.zeros(3) if spec.trees else voxels.centres[seed], spec.geometry.crop
    )
    xyz, rows = voxels.centres[crop], speakers[crop]
    organs, plants, allowed = all_organs[crop], all_plants[crop], specimen.allowed[rows]
    hierarchy = crop_hierarchy(xyz, spec)
    neighbours = hierarchy.neighbours[0]

    roles = [role_of(name) for name in spec.network_classes]
    is_ground = allowed[:, [role is Role.GROUND for role in roles]].any(axis=1)
    crop_weight = np.sqrt(4000 / max(len(xyz), 1000))
    weights = crop_weight * np.where(
        is_ground, _ground_weights(xyz, neighbours), _favouring_small(organs, all_organs)
    )
    centroids, radii, sizes = organ_shapes(voxels.centres, all_organs)
    organ_weights = weights * (organs > 0) * np.minimum(sizes[organs] / _SMALLEST_LEAF, 1) ** 2
    plant_centroids, plant_radii, _ = organ_shapes(voxels.centres, all_plants)
    plant_radii = np.maximum(plant_radii, 1)[plants]
    plant_weights = crop_weight * (plants > 0) * _favouring_small(plants, all_plants)
    plant_weights *= np.minimum(_LARGEST_PLANT / plant_radii, 1) ** 2.5
    if all_plants.max() == 1 and not specimen.is_staged:
        plant_weights *= 0.25  # A plant that is seen whole and alone is easy.
    colours = np.zeros_like(xyz)
    if coloured:
        kinds = np.array([_KINDS[role] for role in roles])[allowed.argmax(axis=1)]
        kinds[~allowed.any(axis=1)] = Organ.LEAF
        colours = crop_colours(xyz, specimen.colours[rows], kinds, organs, neighbours, rng)
    floats = {
        "colours": colours,
        "weights": weights,
        "offset": centroids[organs] - xyz,
        "log_radius": np.log(np.maximum(radii, 0.7))[organs],
        "log_size": np.log(np.maximum(sizes, 0.5))[organs],
        "organ_weights": organ_weights,
        "plant_offset": plant_centroids[plants] - xyz,
        "plant_log_radius": np.log(plant_radii),
        "plant_weights": plant_weights,
        "up": np.tile(rotation[2] * (specimen.upright and not spec.trees), (len(xyz), 1)),
        "tree": np.full(len(xyz), specimen.is_tree),
        "tree_weights": crop_weight * ~is_ground,
    }
    arrays = {
        "allowed": allowed,
        "organs": organs,
        "plants": plants,
        "pairs": _pairs(xyz, organ_weights, neighbours, rng),
        "plant_pairs": _pairs(xyz, plant_weights, neighbours, rng, share=0.5 if plants.max() > 1 else 0.1),
    }
    return Sample(hierarchy, arrays | {name: values.astype(np.float32) for name, values in floats.items()})


def _thin_place(xyz: np.ndarray, rng: Generator) -> int:
    """One of (N, 3) voxels, most likely on a rod, an edge or a shred, as a floor has little to teach."""
    cell_of = voxelise(xyz, 5.0).inverse
    chances = 1 / np.maximum(np.bincount(cell_of)[cell_of], 8) ** 2  # Cells of under 8 are mostly specks.
    return int(rng.choice(len(xyz), p=chances / chances.sum()))


def _ground_weights(xyz: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(N,) weights of voxels if they are soil. Wide sheets are easy; stakes, cables and shreds are not.

    Those are mostly edge, where a voxel's neighbours reach further than they do on a sheet.
    """
    reach = np.linalg.norm(xyz[neighbours[:, -1]] - xyz, axis=1)
    return np.asarray(np.where(reach > 1.15 * np.median(reach), 3.0, 1.0) + 4 * _on_a_rod(xyz))


def _on_a_rod(xyz: np.ndarray) -> np.ndarray:
    """(N,) bool: the voxels whose surroundings are long and thin."""
    cell_of = voxelise(xyz, 10.0).inverse + 1
    _, radii, sizes = organ_shapes(xyz, cell_of)
    return np.asarray(((sizes < 0.6 * radii) & (radii > 2.5))[cell_of])


def _favouring_small(ids: np.ndarray, all_ids: np.ndarray) -> np.ndarray:
    """(N,) weights of voxels by their instance. Scores count each once, so small ones weigh more."""
    weights, own = np.ones(len(ids)), np.bincount(all_ids)[ids[ids > 0]]
    if len(own):
        weights[ids > 0] = np.clip((np.median(own) / own) ** 0.35, 0.7, 3)
    return weights


def _pairs(
    xyz: np.ndarray, weights: np.ndarray, neighbours: np.ndarray, rng: Generator, share: float = 1.0
) -> np.ndarray:
    """(P, 2) voxels that have weight: close neighbours, of which few straddle two instances, and jumps."""
    members = np.flatnonzero(weights)
    if len(members) < 2:
        return np.zeros((0, 2), np.int32)
    count = int(np.ceil(share * len(members)))
    first = rng.choice(members, 2 * count)
    near = np.stack([first, neighbours[first, rng.integers(1, neighbours.shape[1], len(first))]], axis=1)
    anchors = rng.choice(len(members), count, p=weights[members] / weights[members].sum())
    jumps = members[jump_pairs(KDTree(xyz[members], balanced_tree=False), anchors, rng, slack=2.0)]
    return np.concatenate([near[weights[near[:, 1]] > 0], jumps]).astype(np.int32)
