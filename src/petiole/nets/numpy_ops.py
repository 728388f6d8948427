"""The back end for running a package on the CPU. It works on tiles of rows that stay in the cache."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from petiole.core.errors import ModelError
from petiole.models.package import NETWORK, ModelPackage
from petiole.nets.network import Network
from petiole.nets.ops import Layer
from petiole.runtime.threads import in_threads

_TILE = 49_152  # Values in a tile. Larger tiles leave the cache, and smaller ones wait for the interpreter.
_EPSILON = 1e-5  # Of torch's layer norm.

# NumPy has no quick error function, so the GELU looks up the normal distribution. It errs by under 1e-4.
_STEPS = 2048  # In one standard deviation.
_REACH = 5 * _STEPS
_NORMAL = ndtr(np.arange(-_REACH, _REACH + 1) / _STEPS).astype(np.float32)
# Floats near this one lie a step apart, so adding it leaves the number of steps in the sum's last bits.
_ROUNDER = np.float32(1.5 * 2**23 / _STEPS)
_FIRST_ENTRY = int(_ROUNDER.view(np.int32)) - _REACH


@dataclass(frozen=True, eq=False)
class Linear:
    """(inputs, outputs) weights, and (outputs,) biases."""

    weight: np.ndarray
    bias: np.ndarray | None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        y = x @ self.weight
        if self.bias is not None:
            y += self.bias
        return y


@dataclass(frozen=True, eq=False)
class _Norm:
    gain: np.ndarray
    bias: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        mean, scale = _row_statistics(x)
        y = x - mean
        y *= scale
        y *= self.gain
        y += self.bias
        return y


class _NormedLinear:
    """A norm and the linear layer after it. All but the scaling of rows is folded into one matrix."""

    def __init__(self, norm: _Norm, linear: Linear) -> None:
        weight = norm.gain[:, None] * linear.weight
        self._matrix = np.vstack([weight - weight.mean(axis=0), linear(norm.bias)])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        scaled = np.empty((len(x), len(self._matrix)), np.float32)
        np.multiply(x, _row_statistics(x)[1], out=scaled[:, :-1])
        scaled[:, -1] = 1
        return scaled @ self._matrix


class NumpyOps:
    """`Ops` with a package's weights, each checked as it is asked for. `used` holds their names."""

    xp = np

    def __init__(self, package: ModelPackage) -> None:
        self._package = package
        self.used: set[str] = set()

    def linear(self, name: str, inputs: int, outputs: int, bias: bool = True) -> Layer:
        weight = self.transposed(self.parameter(f"{name}.weight", (outputs, inputs)))
        return Linear(weight, self.parameter(f"{name}.bias", (outputs,)) if bias else None)

    def norm(self, name: str, width: int) -> Layer:
        return _Norm(self.parameter(f"{name}.weight", (width,)), self.parameter(f"{name}.bias", (width,)))

    def dropout(self, name: str) -> Layer:
        return lambda x: x

    def parameter(
        self, name: str, shape: tuple[int, ...], mean: float = 0.0, spread: float = 0.0
    ) -> np.ndarray:
        self.used.add(NETWORK + name)
        return self._package.tensor(NETWORK + name, shape)

    def chain(self, *layers: Layer) -> Layer:
        match layers:
            case (_Norm() as norm, Linear() as linear, *rest):
                layers = (_NormedLinear(norm, linear), *rest)

        def chained(x: np.ndarray) -> np.ndarray:
            for layer in layers:
                x = layer(x)
            return x

        return chained

    def gelu(self, x: np.ndarray) -> np.ndarray:
        y = x + _ROUNDER
        entries = y.view(np.int32)
        entries -= _FIRST_ENTRY
        _NORMAL.take(entries, mode="clip", out=y)
        y *= x
        return y

    def relu(self, x: np.ndarray) -> np.ndarray:
        return x.clip(0, np.inf)  # Four times as quick as np.maximum.

    def take(self, x: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return x.take(rows, axis=0, mode="clip")  # The quickest mode. No row is out of range.

    def neighbour_max(self, x: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        return np.asarray(self.take(x, neighbours.T).max(axis=0))

    def interpolate(self, x: np.ndarray, parents: np.ndarray, weights: np.ndarray) -> np.ndarray:
        starts = np.arange(0, parents.size + 1, parents.shape[1], dtype=parents.dtype)
        return np.asarray(csr_array((weights.ravel(), parents.ravel(), starts), (len(parents), len(x))) @ x)

    def add_product(self, x: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        x += first @ second
        return x

    def by_rows(self, work: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
        count, step = len(arrays[0]), max(1, _TILE // arrays[0].shape[1])
        if count <= step:
            return work(*arrays)
        starts = range(0, count, step)
        tiles = in_threads(lambda start: work(*(array[start : start + step] for array in arrays)), starts)
        for start, tile in zip(starts, tiles, strict=True):
            if not start:
                result = np.empty((count, *tile.shape[1:]), tile.dtype)
            result[start : start + step] = tile
        return result

    def transposed(self, x: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(x.T)

    def detached(self, x: np.ndarray) -> np.ndarray:
        return x

    def full_precision(self, x: np.ndarray) -> AbstractContextManager[None]:
        return nullcontext()


def numpy_network(package: ModelPackage) -> Network:
    """A package's network. A `ModelError` names the first tensor that does not fit its architecture."""
    ops = NumpyOps(package)
    network = Network(ops, package.spec)
    for name in package.tensors:
        if name.startswith(NETWORK) and name not in ops.used:
            raise ModelError(f"{package.weights_file}: the architecture has no place for the tensor {name!r}")
    return network


def warm_blas() -> None:
    """Have OpenBLAS touch its work space, in under a millisecond.

    Its kernels prefetch past what they use. While those pages are unmapped, that makes them up to three
    times slower.
    """
    np.ones((64, 320), np.float32) @ np.ones((320, 512), np.float32)


def softmax(logits: np.ndarray) -> np.ndarray:
    """(N, K) probabilities of (N, K) logits, worked out along the long axis."""
    odds = logits.T.copy()
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds.T


def _row_statistics(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 1) means of the rows, and the (N, 1) reciprocals of their standard deviations."""
    width = x.shape[1]
    mean = np.einsum("ij->i", x) / width
    variance = np.einsum("ij,ij->i", x, x) / width - mean * mean
    return mean[:, None], 1 / np.sqrt(np.abs(variance) + _EPSILON)[:, None]
