"""What a back end supplies to the network's definition: NumPy for running it, torch for training and GPUs."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, Protocol

Array = Any
"""The back end's array. The definition uses only what NumPy's arrays and torch's tensors share."""

Layer = Callable[[Array], Array]


class Ops(Protocol):
    """Layers with weights, which have the names that packages store them by, and operations on rows."""

    @property
    def xp(self) -> ModuleType:
        """The namespace for ``sqrt``, ``stack`` and their like."""

    def linear(self, name: str, inputs: int, outputs: int, bias: bool = True) -> Layer:
        """A linear layer."""

    def norm(self, name: str, width: int) -> Layer:
        """A layer norm."""

    def dropout(self, name: str) -> Layer:
        """Dropout, while training."""

    def parameter(self, name: str, shape: tuple[int, ...], mean: float = 0.0, spread: float = 0.0) -> Array:
        """Weights that start training normally distributed."""

    def chain(self, *layers: Layer) -> Layer:
        """The layers one after another. The result is float32, whatever precision they work in."""

    def gelu(self, x: Array) -> Array:
        """The Gaussian error linear unit."""

    def relu(self, x: Array) -> Array:
        """The rectified linear unit."""

    def take(self, x: Array, rows: Array) -> Array:
        """``x[rows]``."""

    def neighbour_max(self, x: Array, neighbours: Array) -> Array:
        """(M, C) maxima of (N, C) features over (M, K) neighbours."""

    def interpolate(self, x: Array, parents: Array, weights: Array) -> Array:
        """(M, C) blends of (N, C) features by (M, K) indices and weights."""

    def add_product(self, x: Array, first: Array, second: Array) -> Array:
        """``x + first @ second`` in float32. It may overwrite `x`."""

    def by_rows(self, work: Callable[..., Array], *arrays: Array) -> Array:
        """``work(*arrays)``, where each row of the result needs only the same row of the arrays."""

    def transposed(self, x: Array) -> Array:
        """``x.T``, stored row by row. Short rows are slow to compute with."""

    def detached(self, x: Array) -> Array:
        """The values, through which no gradient flows."""

    def full_precision(self, x: Array) -> AbstractContextManager[Any]:
        """A block in which products on the device of `x` are in float32."""
