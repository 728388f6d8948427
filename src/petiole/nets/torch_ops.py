"""The back end for training, and for running on a GPU."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from petiole.nets.gathers import interpolate, neighbour_max, take
from petiole.nets.ops import Layer

Part = TypeVar("Part", nn.Module, nn.Parameter)


class TorchOps:
    """`Ops` that make new weights, and register them under their dotted names in the `root` module."""

    take = staticmethod(take)
    neighbour_max = staticmethod(neighbour_max)
    interpolate = staticmethod(interpolate)

    def __init__(self, root: nn.Module, dropout: float) -> None:
        self._root, self._dropout = root, dropout

    @property
    def xp(self) -> ModuleType:
        return torch

    def linear(self, name: str, inputs: int, outputs: int, bias: bool = True) -> Layer:
        return self._registered(name, nn.Linear(inputs, outputs, bias))

    def norm(self, name: str, width: int) -> Layer:
        return self._registered(name, nn.LayerNorm(width))

    def dropout(self, name: str) -> Layer:
        return self._registered(name, nn.Dropout(self._dropout))

    def parameter(self, name: str, shape: tuple[int, ...], mean: float = 0.0, spread: float = 0.0) -> Tensor:
        start = mean + spread * torch.randn(shape) if spread else torch.full(shape, mean)
        return self._registered(name, nn.Parameter(start))

    def chain(self, *layers: Layer) -> Layer:
        return _Chain(layers)

    def gelu(self, x: Tensor) -> Tensor:
        # Transposing keeps float32 from oneDNN, which holds a kernel for every shape, until memory is full.
        return functional.gelu(x.T).T if x.dtype == torch.float32 else functional.gelu(x)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def add_product(self, x: Tensor, first: Tensor, second: Tensor) -> Tensor:
        with self.full_precision(x):
            return torch.addmm(x, first, second)

    def by_rows(self, work: Callable[..., Tensor], *arrays: Tensor) -> Tensor:
        return work(*arrays)

    def transposed(self, x: Tensor) -> Tensor:
        return x.T.contiguous()

    def detached(self, x: Tensor) -> Tensor:
        return x.detach()

    def full_precision(self, x: Tensor) -> AbstractContextManager[Any]:
        return torch.autocast(x.device.type, enabled=False)

    def _registered(self, name: str, part: Part) -> Part:
        *path, own = name.split(".")
        holder = self._root
        for step in path:
            if not hasattr(holder, step):
                holder.add_module(step, nn.Module())
            holder = holder.get_submodule(step)
        setattr(holder, own, part)
        return part


class _Chain:
    def __init__(self, layers: tuple[Layer, ...]) -> None:
        self._layers = layers

    def __call__(self, x: Tensor) -> Tensor:
        for layer in self._layers:
            x = layer(x)
        return x.float()
