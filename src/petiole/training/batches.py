"""Crops with their targets, and batches of them. A batch depends only on the seed and its number."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial import KDTree
from torch import Tensor
from torch.utils.data import Dataset

from petiole.engine.crops import nearest_crop
from petiole.geometry.hierarchy import Hierarchy, concatenate
from petiole.geometry.pairs import jump_pairs
from petiole.geometry.rotations import random_rotation, turn_about_z
from petiole.geometry.voxels import FINEST, voxelise
from petiole.models.spec import ModelSpec
from petiole.nets.inputs import Pyramid, crop_hierarchy
from petiole.training.augmentation import augment
from petiole.training.config import TrainingConfig
from petiole.training.corpus import Holding
from petiole.training.specimen import Specimen, organ_shapes
from petiole.training.tree_samples import tree_scene


@dataclass(frozen=True, eq=False)
class Targets:
    """What the network should say about N voxels. Lengths are in voxels.

    Attributes:
        allowed: (N, K) bool, the classes that the label allows.
        organs: (N,) the leaf or fruit, numbered within its crop; 0 is none.
        offset, log_radius, log_size, up: As in `Outputs`; `up` is zero where it is unknown.
        weights: (N,) each voxel's importance.
        pairs: (P, 2) voxels on organs, whose links are learned.
    """

    allowed: Tensor
    organs: Tensor
    offset: Tensor
    log_radius: Tensor
    log_size: Tensor
    up: Tensor
    weights: Tensor
    pairs: Tensor


@dataclass(frozen=True, eq=False)
class Batch:
    """Crops joined into one input, with their targets."""

    pyramid: Pyramid
    targets: Targets

    def map(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        """A copy with `change` applied to every tensor."""
        return Batch(self.pyramid.map(change), Targets(*map(change, vars(self.targets).values())))

    def pin_memory(self) -> "Batch":
        return self.map(Tensor.pin_memory)

    def turned(self, matrix: Tensor) -> "Batch":
        """The same crops under a (3, 3) rotation or reflection, which keeps every neighbour."""
        pyramid = replace(self.pyramid, xyz=[xyz @ matrix for xyz in self.pyramid.xyz])
        return Batch(
            pyramid, replace(self.targets, offset=self.targets.offset @ matrix, up=self.targets.up @ matrix)
        )


class TrainingBatches(Dataset[Batch]):
    """Augmented crops, drawn from the sources by their weights."""

    def __init__(self, corpus: list[Holding], config: TrainingConfig) -> None:
        self.corpus, self.config, self.spec = corpus, config, config.model_spec()
        weights = np.array([holding.source.weight for holding in corpus])
        self.shares = weights / weights.sum()

    def __getitem__(self, number: int) -> Batch:
        rng = np.random.default_rng([self.config.seed, number])
        samples: list[tuple[Hierarchy, Targets]] = []
        while sum(len(targets.weights) for _, targets in samples) < self.config.batch_voxels:
            samples.append(self._sample(rng))
        return collate(samples)

    def _sample(self, rng: Generator) -> tuple[Hierarchy, Targets]:
        pool = self.corpus[rng.choice(len(self.corpus), p=self.shares)].train
        if self.spec.trees:
            return make_sample(*tree_scene(pool, self.config.augmentation, self.spec, rng), self.spec, rng)
        scene = augment(
            lambda: pool[rng.integers(len(pool))], self.config.augmentation, self.spec.network_classes, rng
        )
        # Some samples are as coarse as the overview from which the granularity is first judged.
        octaves = rng.uniform(1, 2.3) if rng.random() < 0.12 else rng.uniform(-0.9, 0.9)
        voxel = max(2**octaves / self.spec.geometry.leaf_size, scene.spacing * FINEST * rng.uniform(0.8, 1.5))
        return make_sample(scene, voxel, self.spec, rng)


def validation_batches(corpus: list[Holding], spec: ModelSpec, per_source: int = 12) -> list[Batch]:
    """For each source with held-out clouds, one fixed batch of them, unchanged but for a turn."""
    rng = np.random.default_rng(0)
    chosen = [holding.val[:: -(-len(holding.val) // per_source)] for holding in corpus if holding.val]
    return [
        collate(
            [
                make_sample(s, max(1 / spec.geometry.leaf_size, s.spacing * FINEST), spec, rng)
                for s in specimens
            ]
        )
        for specimens in chosen
    ]


def make_sample(
    specimen: Specimen, voxel: float, spec: ModelSpec, rng: Generator
) -> tuple[Hierarchy, Targets]:
    """One crop of a specimen, turned at random; a tree only about its trunk."""
    rotation = turn_about_z(rng.uniform(0, 2 * np.pi)) if spec.trees else random_rotation(rng)
    voxels = voxelise(specimen.xyz @ (rotation / voxel), 1.0)
    speakers = np.empty(len(voxels), np.int64)  # A random point of each voxel gives it its label.
    order = rng.permutation(len(specimen))
    speakers[voxels.inverse[order]] = order
    organs = specimen.organs[speakers]
    centroids, radii, sizes = organ_shapes(voxels.centres, organs)
    counts = np.bincount(organs)

    seeds = np.flatnonzero(organs) if organs.any() and rng.random() < 0.7 else np.arange(len(voxels))
    centre = np.zeros(3) if spec.trees else voxels.centres[rng.choice(seeds)]
    crop = nearest_crop(voxels.centres, centre, spec.geometry.crop)
    xyz, organs, allowed = voxels.centres[crop], organs[crop], specimen.allowed[speakers[crop]]
    hierarchy = crop_hierarchy(xyz, spec)
    weights = _weights(organs, counts, allowed, spec)
    floats = (
        centroids[organs] - xyz,
        np.log(np.maximum(radii, 0.7))[organs],
        np.log(np.maximum(sizes, 0.5))[organs],
        np.tile(rotation[2] * (specimen.upright and not spec.trees), (len(xyz), 1)),
        weights,
    )
    tensors = [
        torch.from_numpy(allowed),
        torch.from_numpy(organs),
        *(torch.from_numpy(array.astype(np.float32)) for array in floats),
        torch.from_numpy(_pairs(xyz, organs, hierarchy.levels[0].neighbours, weights, rng)),
    ]
    return hierarchy, Targets(*tensors)


def collate(samples: list[tuple[Hierarchy, Targets]]) -> Batch:
    """Several crops as one batch."""
    starts = np.cumsum([0] + [len(targets.weights) for _, targets in samples])
    parts = [replace(t, pairs=t.pairs + int(start)) for (_, t), start in zip(samples, starts, strict=False)]
    joined = (torch.cat(tensors) for tensors in zip(*(vars(part).values() for part in parts), strict=True))
    return Batch(Pyramid.of(concatenate([hierarchy for hierarchy, _ in samples])), Targets(*joined))


def _weights(organs: np.ndarray, counts: np.ndarray, allowed: np.ndarray, spec: ModelSpec) -> np.ndarray:
    """(N,) weights. Scores count each cloud and each leaf once, so small ones weigh more; soil is easy."""
    weights = np.ones(len(organs))
    if organs.any():
        own = counts[organs[organs > 0]]
        weights[organs > 0] = np.clip((np.median(own) / own) ** 0.35, 0.7, 3)
    weights[allowed[:, np.array(spec.network_classes) == "soil"].any(axis=1)] = 0.4
    return np.asarray(weights * np.sqrt(4000 / max(len(organs), 1000)))


def _pairs(
    xyz: np.ndarray, organs: np.ndarray, neighbours: np.ndarray, weights: np.ndarray, rng: Generator
) -> np.ndarray:
    """(P, 2) voxels on organs: close neighbours, of which few straddle two organs, and jumps."""
    members = np.flatnonzero(organs)
    if len(members) < 2:
        return np.zeros((0, 2), np.int32)
    first = np.repeat(members, 2)
    near = np.stack([first, neighbours[first, rng.integers(1, neighbours.shape[1], len(first))]], axis=1)
    chances = weights[members] / weights[members].sum()
    anchors = rng.choice(len(members), len(members), p=chances)
    tree = KDTree(xyz[members], balanced_tree=False)
    pairs = np.concatenate([near[organs[near[:, 1]] > 0], members[jump_pairs(tree, anchors, rng)]])
    return pairs.astype(np.int32)
