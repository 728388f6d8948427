"""Batches of crops with their targets. A batch depends only on the seed and its number."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from petiole.geometry.hierarchy import Hierarchy, concatenate
from petiole.geometry.voxels import FINEST
from petiole.models.spec import ModelSpec
from petiole.training.augmentation import augment
from petiole.training.config import TrainingConfig
from petiole.training.corpus import Holding
from petiole.training.samples import Sample, draw_view, make_sample
from petiole.training.tree_samples import tree_scene

_COLOURED = 0.35  # The share of crops with colour. Most files have none, and must not suffer for the rest.
_VECTORS = ("offset", "plant_offset", "up")


@dataclass(frozen=True, eq=False)
class Targets:
    """What the network should say about N voxels. Lengths are in voxels.

    Attributes:
        allowed: (N, K) bool, the classes that the label allows.
        organs, plants: (N,) the leaf or fruit, and the plant, numbered within their crop; 0 is none.
        offset, log_radius, plant_offset, plant_log_radius: The `Votes` for each.
        pairs, plant_pairs: (P, 2) voxels whose links are learned.
        log_size, up, tree: As in `Outputs`; `up` is zero where it is unknown.
        weights: (N,) each voxel's importance; and likewise to the votes, and to `tree`.
    """

    allowed: Tensor
    weights: Tensor
    organs: Tensor
    offset: Tensor
    log_radius: Tensor
    log_size: Tensor
    pairs: Tensor
    organ_weights: Tensor
    plants: Tensor
    plant_offset: Tensor
    plant_log_radius: Tensor
    plant_pairs: Tensor
    plant_weights: Tensor
    up: Tensor
    tree: Tensor
    tree_weights: Tensor


@dataclass(frozen=True, eq=False)
class Batch:
    """Crops joined into one input, with their (N, 3) colours and their targets."""

    pyramid: Hierarchy
    colours: Tensor
    targets: Targets

    def map(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        """A copy with `change` applied to every tensor."""
        targets = Targets(*map(change, vars(self.targets).values()))
        return Batch(self.pyramid.map(change), change(self.colours), targets)

    def pin_memory(self) -> "Batch":
        return self.map(Tensor.pin_memory)

    def turned(self, matrix: Tensor) -> "Batch":
        """The same crops under a (3, 3) rotation or reflection, which keeps every neighbour."""
        pyramid = replace(self.pyramid, xyz=[xyz @ matrix for xyz in self.pyramid.xyz])
        vectors = {name: getattr(self.targets, name) @ matrix for name in _VECTORS}
        return Batch(pyramid, self.colours, replace(self.targets, **vectors))


class TrainingBatches(Dataset[Batch]):
    """Augmented crops, drawn from the sources by their weights."""

    def __init__(self, corpus: list[Holding], config: TrainingConfig, spec: ModelSpec) -> None:
        self.corpus, self.config, self.spec = corpus, config, spec
        weights = np.array([holding.source.weight for holding in corpus])
        self.shares = weights / weights.sum()

    def __getitem__(self, number: int) -> Batch:
        rng = np.random.default_rng([self.config.seed, number])
        samples: list[Sample] = []
        while sum(map(len, samples)) < self.config.batch_voxels:
            samples.append(self._sample(rng))
        return collate(samples)

    def _sample(self, rng: Generator) -> Sample:
        spec, holding = self.spec, self.corpus[rng.choice(len(self.corpus), p=self.shares)]
        pool, chances = holding.train, holding.source.augmentation or self.config.augmentation
        if spec.trees:
            return make_sample(*tree_scene(pool, chances, spec, rng), spec, rng)
        scene = augment(lambda: pool[rng.integers(len(pool))], chances, spec.network_classes, rng)
        coloured = "rgb" in spec.channels and rng.random() < _COLOURED
        return make_sample(*draw_view(scene, spec, rng), spec, rng, coloured)


def validation_batches(corpus: list[Holding], spec: ModelSpec, per_source: int = 12) -> list[Batch]:
    """For each source with held-out clouds, one fixed batch of them, unchanged but for a turn."""
    rng, usual = np.random.default_rng(0), 1 / spec.geometry.leaf_size
    chosen = [holding.val[:: -(-len(holding.val) // per_source)] for holding in corpus if holding.val]
    return [
        collate([make_sample(s, max(usual, s.spacing * FINEST), spec, rng) for s in specimens])
        for specimens in chosen
    ]


def collate(samples: list[Sample]) -> Batch:
    """Several crops as one batch."""
    starts = np.cumsum([0, *map(len, samples[:-1])]).tolist()

    def joined(name: str) -> Tensor:
        arrays = [sample.arrays[name] for sample in samples]
        if name.endswith("pairs"):
            arrays = [pairs + start for pairs, start in zip(arrays, starts, strict=True)]
        return torch.from_numpy(np.concatenate(arrays))

    tensors = {name: joined(name) for name in samples[0].arrays}
    pyramid = concatenate([sample.hierarchy for sample in samples]).map(torch.from_numpy)
    return Batch(pyramid, tensors.pop("colours"), Targets(**tensors))
