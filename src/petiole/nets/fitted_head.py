"""The classifier that ``fit`` trains on a frozen encoder."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from petiole.geometry.hierarchy import Hierarchy
from petiole.models.few_shot_spec import HEAD
from petiole.models.package import ModelPackage
from petiole.models.spec import ModelSpec
from petiole.nets.network import Network
from petiole.nets.numpy_ops import Linear
from petiole.nets.ops import Array
from petiole.runtime.threads import in_blocks

_LEVELS = 3  # The coarser ones describe the whole plant, and a head that sees them learns its few by heart.
_ROWS_AT_ONCE = 256  # Their hidden units stay in the processor's cache.


def feature_count(spec: ModelSpec) -> int:
    """The columns of `point_features`."""
    return sum(spec.architecture.widths[:_LEVELS]) + len(spec.network_classes)


def point_features(network: Network, inputs: Hierarchy, colours: Array | None) -> Array:
    """(M, C) input of the head: the finer decoder levels of a network, then its logits."""
    ops, levels = network.ops, network.features(inputs, colours)[:_LEVELS]
    x = levels[-1]
    for level in reversed(range(1, len(levels) - 1)):
        above = ops.interpolate(x, inputs.parents[level], inputs.weights[level])
        x = ops.xp.concatenate([levels[level], above], axis=1)
    above = ops.interpolate(x, inputs.parents[0], inputs.weights[0])
    return ops.xp.concatenate([levels[0], above, network.logits(levels[0])], axis=1)


@dataclass(frozen=True, eq=False)
class FittedHead:
    """Two layers from (N, C) features to (N, K) logits.

    Attributes:
        prior: (C, K) what the encoder knows of the classes already. The layers correct it.
        mean, spread: (C,) of the training features, which the layers see standardised.
    """

    prior: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    hidden: Linear
    output: Linear

    @classmethod
    def of(cls, package: ModelPackage) -> Self | None:
        """The head of a package, if ``fit`` made it."""
        if package.spec.few_shot is None:
            return None

        def stored(name: str) -> np.ndarray:
            return package.tensors[HEAD + name].astype(np.float32)

        def layer(name: str) -> Linear:
            return Linear(stored(f"{name}.weight").T, stored(f"{name}.bias"))

        return cls(stored("prior"), stored("mean"), stored("spread"), layer("hidden"), layer("output"))

    def tensors(self) -> dict[str, np.ndarray]:
        """The tensors by their names in a package."""
        tensors = {"prior": self.prior, "mean": self.mean, "spread": self.spread}
        for name, layer in (("hidden", self.hidden), ("output", self.output)):
            tensors |= {f"{name}.weight": layer.weight.T, f"{name}.bias": np.asarray(layer.bias)}
        return {HEAD + name: tensor for name, tensor in tensors.items()}

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.concatenate(
            in_blocks(lambda rows: self._logits(features[rows]), len(features), _ROWS_AT_ONCE)
        )

    def _logits(self, features: np.ndarray) -> np.ndarray:
        hidden = self._unstandardised(features).clip(0, np.inf)
        return self.output(hidden) + features @ self.prior

    @cached_property
    def _unstandardised(self) -> Linear:
        """The hidden layer for features as they come, which is far cheaper than standardising every row."""
        return Linear(self.hidden.weight / self.spread[:, None], self.hidden(-self.mean / self.spread))
