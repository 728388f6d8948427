"""Running a package's network over overlapping crops."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from petiole.core.errors import ModelError
from petiole.engine.backends import Work, load_backend
from petiole.engine.crops import Blend, Crop, crops_of
from petiole.engine.devices import choose_device
from petiole.geometry.hierarchy import Hierarchy
from petiole.models.package import ModelPackage
from petiole.models.registry import Entry, ModelLike, add_model, find_model
from petiole.nets.fitted_head import FittedHead, feature_count, point_features
from petiole.nets.network import Network, crop_hierarchy
from petiole.nets.numpy_ops import softmax
from petiole.nets.ops import Array
from petiole.runtime.progress import steps
from petiole.runtime.threads import in_threads

Kind = Literal["organ", "plant"]
Colours = np.ndarray | None
"""(M, 3) red, green and blue from 0 to 1. None, or black, is no colour."""

_PAIRS_AT_ONCE = 2048  # Their rows stay in the processor's cache.


@dataclass(frozen=True, eq=False)
class Votes:
    """What M voxels say about their organs, or their plants. Lengths are in voxels.

    Attributes:
        offset: (M, 3) to the centroid of the voxel's organ or plant.
        log_radius: (M,) of that instance's root mean square radius.
        link_tables: For each crop, what the linker needs to know of its voxels, in half precision.
    """

    offset: np.ndarray
    log_radius: np.ndarray
    link_tables: list[tuple[Crop, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Prediction:
    """The network's `Outputs` for M voxels, averaged over crops. What it was not taught is None.

    Attributes:
        probabilities: (M, K) of the network's classes or, from a fitted model of trees, of its head's.
        tree: (M,) the probability that the voxel lies on a tree.
    """

    probabilities: np.ndarray
    organ: Votes | None = None
    log_size: np.ndarray | None = None
    up: np.ndarray | None = None
    plant: Votes | None = None
    tree: np.ndarray | None = None


class Predictor:
    """A package on a device. Making one checks the package in full; its network is loaded only once."""

    def __init__(self, package: ModelPackage, device: str = "auto") -> None:
        self.package, self.spec = package, package.spec
        self.device = choose_device(device)
        self._backend = load_backend(package, self.device)
        self.head = FittedHead.of(package)
        fitted, features = self.spec.few_shot, feature_count(self.spec)
        if fitted and not fitted.utonia and fitted.features != features:
            raise ModelError(f"the head of {self.spec.name} takes {fitted.features} features, not {features}")

    def predict(self, xyz: np.ndarray, colours: Colours = None) -> Prediction:
        """Run the network on (M, 3) voxel centres, given in voxels."""
        return self.predict_each([xyz], [colours])[0]

    def predict_each(
        self, grids: Sequence[np.ndarray], colours: Sequence[Colours] | None = None
    ) -> list[Prediction]:
        """`predict` for several grids at once."""
        crops = [crops_of(xyz, self.spec) for xyz in grids]
        pieces = (
            (xyz[crop.index], None if tint is None else tint[crop.index])
            for xyz, tint, own in zip(grids, colours or [None] * len(grids), crops, strict=True)
            for crop in own
        )
        with closing(in_threads(lambda piece: self._answer(*piece), pieces)) as answers:  # type: ignore[type-var]
            return [self._averaged(len(xyz), own, answers) for xyz, own in zip(grids, crops, strict=True)]

    def classify(self, xyz: np.ndarray, colours: Colours = None) -> np.ndarray:
        """(M, K) class probabilities of one crop, through the fitted head if there is one."""
        if self.head:
            return softmax(self.head(self.features(xyz, colours)))
        return softmax(*self._run(_logits, xyz, colours))

    def features(self, xyz: np.ndarray, colours: Colours = None) -> np.ndarray:
        """(M, C) input of a fitted head, for one crop."""
        return self._run(lambda *given: [point_features(*given)], xyz, colours)[0]

    def links(self, prediction: Prediction, pairs: np.ndarray, kind: Kind = "organ") -> np.ndarray:
        """(P,) probabilities that (P, 2) pairs of voxels share an instance; 0.5 if they share no crop."""
        network, votes = self._backend.network, getattr(prediction, kind)
        if votes is None:
            raise ModelError(f"the model {self.spec.name} was not taught to tell {kind}s apart")
        linker = network.plants.linker if kind == "plant" and network.plants else network.linker
        order = np.argsort(pairs[:, 0], kind="stable")
        starts = np.searchsorted(pairs[order, 0], np.arange(len(votes.offset) + 1))

        def within(answer: tuple[Crop, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            crop, table = answer[0], answer[1].astype(np.float32)
            rows = order[_ranges(starts[crop.index], starts[crop.index + 1])]
            places = np.zeros(len(votes.offset), np.int32)
            places[crop.index] = np.arange(1, len(crop.index) + 1)
            rows = rows[places[pairs[rows, 1]] > 0]
            local = places[pairs.take(rows, axis=0)] - 1
            chunks = np.split(local, range(_PAIRS_AT_ONCE, len(local), _PAIRS_AT_ONCE))
            same = expit(np.concatenate([linker(table, chunk) for chunk in chunks]))
            return rows, same, np.minimum(*crop.weights[local].T)

        sums, weights = np.full(len(pairs), 0.5e-9), np.full(len(pairs), 1e-9)
        for rows, same, weight in in_threads(within, votes.link_tables):
            sums[rows] += same * weight
            weights[rows] += weight
        return sums / weights

    def _run(self, work: Work, xyz: np.ndarray, colours: Colours) -> list[np.ndarray]:
        colours = None if colours is None else colours.astype(np.float32)
        return self._backend.run(work, crop_hierarchy(xyz, self.spec), colours)

    def _answer(self, xyz: np.ndarray, colours: Colours) -> tuple[np.ndarray, list[np.ndarray]]:
        """A crop's answers as the columns of a `Prediction`, and its link tables."""
        if self.spec.trees and (self.head or not self.spec.taught):
            return self.classify(xyz, colours), []
        logits, rest, *tables = self._run(_everything, xyz, colours)
        if self._backend.network.plants:
            rest[:, -1] = expit(rest[:, -1])
        return np.hstack([softmax(logits), rest]), [table.astype(np.float16) for table in tables]

    def _averaged(
        self, count: int, crops: Sequence[Crop], answers: Iterator[tuple[np.ndarray, list[np.ndarray]]]
    ) -> Prediction:
        blend = Blend(count)
        tables: list[list[tuple[Crop, np.ndarray]]] = []
        for crop, (values, own) in zip(steps("Labelling crops", crops, len(crops)), answers, strict=False):
            blend.add(crop, values)
            tables.append([(crop, table) for table in own])
        means = blend.means()
        if not tables[0]:
            return Prediction(means)
        probabilities, rest = np.split(means, [len(self.spec.network_classes)], axis=1)
        organ_tables, *plant_tables = map(list, zip(*tables, strict=True))
        organ = Votes(rest[:, 0:3], rest[:, 3], organ_tables)
        plant = Votes(rest[:, 8:11], rest[:, 11], plant_tables[0]) if plant_tables else None
        tree = rest[:, 12] if plant and "trees" in self.spec.taught else None
        return Prediction(probabilities, organ, rest[:, 4], rest[:, 5:8], plant, tree)


def import_model(model: ModelLike, name: str | None = None) -> Entry:
    """Check that a package runs, and copy it to the user's models under its own name or another."""
    return add_model(Predictor(find_model(model), "cpu").package, name)


def _logits(network: Network, inputs: Hierarchy, colours: Array | None) -> list[Array]:
    return [network.logits(network.features(inputs, colours)[0])]


def _everything(network: Network, inputs: Hierarchy, colours: Array | None) -> list[Array]:
    """The logits, the other columns of a `Prediction`, then the link tables."""
    out = network(inputs, colours)
    columns = [out.organ.offset, out.organ.log_radius, out.log_size, out.up]
    tables = [out.organ.link_table(inputs.xyz[0])]
    if out.plant:
        columns += [out.plant.offset, out.plant.log_radius, out.tree]
        tables.append(out.plant.link_table(inputs.xyz[0]))
    return [out.logits, network.ops.xp.column_stack(columns), *tables]


def _ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The integers of all the ranges, one range after another."""
    lengths = stops - starts
    return np.arange(lengths.sum()) + np.repeat(stops - np.cumsum(lengths), lengths)
