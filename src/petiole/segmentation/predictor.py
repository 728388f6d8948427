"""Running a package's network over overlapping crops."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from petiole.geometry.crops import Crop, cover
from petiole.models.package import ModelPackage
from petiole.nets.device import choose_device
from petiole.nets.inputs import Pyramid, crop_hierarchy
from petiole.nets.pointnext import Outputs

_PAIRS_AT_ONCE = 16_384
_INNER = 0.7  # The share of a crop that counts as covered by it.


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
    """A package's network on a device."""

    def __init__(self, package: ModelPackage, device: str | torch.device = "auto") -> None:
        self.spec = package.spec
        self.device = choose_device(device)
        self.network = package.network().to(self.device)

    def class_mask(self, probabilities: np.ndarray, name: str) -> np.ndarray:
        """(M,) bool: where the network's most likely class has this name."""
        return (np.array(self.spec.network_classes) == name)[probabilities.argmax(axis=1)]

    def predict(self, xyz: np.ndarray) -> Prediction:
        """Run the network on (M, 3) voxel centres, given in voxels."""
        classes = len(self.spec.network_classes)
        sums, weights, tables = (
            np.zeros((len(xyz), classes + 8), np.float32),
            np.zeros(len(xyz), np.float32),
            [],
        )
        for crop, pyramid, out in self.crops(xyz, self.spec.geometry.crop):
            values = torch.column_stack(
                [out.logits.softmax(1), out.offset, out.log_radius, out.log_size, out.up]
            )
            sums[crop.index] += values.cpu().numpy() * crop.weights[:, None]
            weights[crop.index] += crop.weights
            tables.append((crop, out.link_table(pyramid.xyz[0])))
        probabilities, rest = np.split(sums / weights[:, None], [classes], axis=1)
        return Prediction(probabilities, rest[:, :3], rest[:, 3], rest[:, 4], rest[:, 5:], tables)

    def links(self, prediction: Prediction, pairs: np.ndarray) -> np.ndarray:
        """(P,) probabilities that (P, 2) pairs of voxels share an organ; 0.5 for those that share no crop."""
        sums, weights = np.full(len(pairs), 0.5e-6), np.full(len(pairs), 1e-6)
        order = np.argsort(pairs[:, 0], kind="stable")
        starts = np.searchsorted(pairs[order, 0], np.arange(len(prediction.offset) + 1))
        for crop, table in prediction.link_tables:
            rows = order[_ranges(starts[crop.index], starts[crop.index + 1])]
            local = np.minimum(np.searchsorted(crop.index, pairs[rows]), len(crop.index) - 1)
            inside = crop.index[local[:, 1]] == pairs[rows, 1]
            rows, local = rows[inside], local[inside]
            chunks = torch.from_numpy(local).to(self.device).split(_PAIRS_AT_ONCE)
            same = torch.cat([self.network.link(table, chunk) for chunk in chunks]).sigmoid().cpu().numpy()
            weight = crop.weights[local].min(axis=1)
            sums[rows] += same * weight
            weights[rows] += weight
        return sums / weights

    def crops(self, xyz: np.ndarray, size: int) -> Iterator[tuple[Crop, Pyramid, Outputs]]:
        """Crops of `size` that cover (M, 3) voxel centres, each with the network's input and outputs."""
        for crop in cover(xyz, size, _INNER):
            pyramid = Pyramid.of(crop_hierarchy(xyz[crop.index], self.spec)).map(lambda t: t.to(self.device))
            yield crop, pyramid, self.network(pyramid)


def _ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The integers of all the ranges, one range after another."""
    lengths = stops - starts
    return np.arange(lengths.sum()) + np.repeat(stops - np.cumsum(lengths), lengths)
