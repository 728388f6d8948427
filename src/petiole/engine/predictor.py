"""Running a package's network over overlapping crops."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch

from petiole.engine.crops import Crop, cover
from petiole.models.package import ModelPackage
from petiole.nets.device import choose_device
from petiole.nets.inputs import Pyramid, crop_hierarchy
from petiole.nets.pointnext import Outputs
from petiole.nets.precision import has_bfloat16, use_bfloat16
from petiole.runtime.threads import in_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

_PAIRS_AT_ONCE = 4096
# The voxels that a crop answers for, in training crops. Larger ones are worse in a crowded canopy.
_CROP = 2
_MARGIN = 8.0  # The context around them, in voxels.


@dataclass(frozen=True, eq=False)
class Prediction:
    """The `Outputs` for M voxels, averaged over crops; and each crop's own link table."""

    probabilities: np.ndarray
    offset: np.ndarray
    log_radius: np.ndarray
    log_size: np.ndarray
    up: np.ndarray
    link_tables: list[tuple[Crop, torch.Tensor]]


class Predictor:
    """A package's network on a device: in bfloat16 where that is quicker, unless `float32` is asked for."""

    def __init__(
        self, package: ModelPackage, device: str | torch.device = "auto", *, float32: bool = False
    ) -> None:
        self.spec = package.spec
        self.device = choose_device(device)
        self.network = package.network().to(self.device)
        self.head = head.to(self.device) if (head := package.head()) else None
        if has_bfloat16(self.device) and not float32:
            use_bfloat16(self.network)

    def class_mask(self, probabilities: np.ndarray, name: str) -> np.ndarray:
        """(M,) bool: where the network's most likely class has this name."""
        return (np.array(self.spec.network_classes) == name)[probabilities.argmax(axis=1)]

    def run(self, xyz: np.ndarray) -> tuple[Pyramid, Outputs]:
        """The network's input and outputs for one crop of (M, 3) voxel centres, given in voxels."""
        pyramid = Pyramid.of(crop_hierarchy(xyz, self.spec)).map(lambda tensor: tensor.to(self.device))
        return pyramid, self.network(pyramid)

    def crops(self, xyz: np.ndarray, size: int) -> Iterator[tuple[Crop, Pyramid, Outputs]]:
        """Crops that each answer for `size` of (M, 3) voxel centres, with the network's input and outputs."""
        return side_by_side(lambda crop: (crop, *self.run(xyz[crop.index])), cover(xyz, size, _MARGIN))

    def predict(self, xyz: np.ndarray) -> Prediction:
        """Run the network on (M, 3) voxel centres, given in voxels."""
        return self.predict_each([xyz])[0]

    def predict_each(self, grids: Sequence[np.ndarray]) -> list[Prediction]:
        """`predict` for several grids at once."""
        crops = [list(cover(xyz, _CROP * self.spec.geometry.crop, _MARGIN)) for xyz in grids]
        inputs = (xyz[crop.index] for xyz, own in zip(grids, crops, strict=True) for crop in own)
        with closing(side_by_side(self._answer, inputs)) as answers:
            return [self._averaged(len(xyz), own, answers) for xyz, own in zip(grids, crops, strict=True)]

    def links(self, prediction: Prediction, pairs: np.ndarray) -> np.ndarray:
        """(P,) probabilities that (P, 2) pairs of voxels share an organ; 0.5 for those that share no crop."""
        order = np.argsort(pairs[:, 0], kind="stable")
        starts = np.searchsorted(pairs[order, 0], np.arange(len(prediction.offset) + 1))

        def within(answer: tuple[Crop, torch.Tensor]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            crop, table = answer
            rows = order[_ranges(starts[crop.index], starts[crop.index + 1])]
            places = np.zeros(len(prediction.offset), np.int32)
            places[crop.index] = np.arange(1, len(crop.index) + 1)
            rows = rows[places[pairs[rows, 1]] > 0]
            local = places[pairs.take(rows, axis=0)] - 1
            chunks = torch.from_numpy(local).to(self.device).split(_PAIRS_AT_ONCE)
            same = torch.cat([self.network.linker(table, chunk) for chunk in chunks]).sigmoid().cpu().numpy()
            return rows, same, np.minimum(*crop.weights[local].T)

        sums, weights = np.full(len(pairs), 0.5e-9), np.full(len(pairs), 1e-9)
        for rows, same, weight in side_by_side(within, prediction.link_tables):
            sums[rows] += same * weight
            weights[rows] += weight
        return sums / weights

    def _answer(self, xyz: np.ndarray) -> tuple[np.ndarray, torch.Tensor]:
        """A crop's outputs as the columns of a `Prediction`, and its link table."""
        pyramid, out = self.run(xyz)
        organ = out.organ
        values = torch.column_stack(
            [out.logits.softmax(1), organ.offset, organ.log_radius, out.log_size, out.up]
        )
        return values.cpu().numpy(), organ.link_table(pyramid.xyz[0])

    def _averaged(
        self, count: int, crops: Sequence[Crop], answers: Iterator[tuple[np.ndarray, torch.Tensor]]
    ) -> Prediction:
        classes = len(self.spec.network_classes)
        sums, weights, tables = np.zeros((count, classes + 8), np.float32), np.zeros(count, np.float32), []
        for crop in crops:
            values, table = next(answers)
            sums[crop.index] += values * crop.weights[:, None]
            weights[crop.index] += crop.weights
            tables.append((crop, table))
        probabilities, rest = np.split(sums / weights[:, None], [classes], axis=1)
        return Prediction(probabilities, rest[:, :3], rest[:, 3], rest[:, 4], rest[:, 5:], tables)


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """`in_threads` for work that uses torch. Whole crops keep cores busier than torch's own threads do."""

    def on_one_core(item: Item) -> Result:
        torch.set_num_threads(1)
        return work(item)

    threads = torch.get_num_threads()
    try:
        yield from in_threads(on_one_core, items)
    finally:
        torch.set_num_threads(threads)


def _ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The integers of all the ranges, one range after another."""
    lengths = stops - starts
    return np.arange(lengths.sum()) + np.repeat(stops - np.cumsum(lengths), lengths)
