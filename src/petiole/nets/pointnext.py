"""The network as a torch module, for training and GPUs."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from petiole.geometry.hierarchy import Hierarchy
from petiole.models.package import NETWORK, ModelPackage
from petiole.models.spec import ModelSpec
from petiole.nets.network import Network, Outputs
from petiole.nets.numpy_ops import numpy_network
from petiole.nets.torch_ops import TorchOps


class PointNeXt(nn.Module):
    """The `Network` with weights that torch can train. Of its submodules only the linkers can be called."""

    linker: Any
    plants: Any

    def __init__(self, spec: ModelSpec, dropout: float = 0.0) -> None:
        super().__init__()
        self.definition = Network(TorchOps(self, dropout), spec)
        self.linker.forward = self.definition.linker
        if self.definition.plants:
            self.plants.linker.forward = self.definition.plants.linker
        else:
            self.plants = None

    @classmethod
    def of(cls, package: ModelPackage) -> Self:
        """A package's network, on the CPU and ready for inference."""
        numpy_network(package)  # Names the first tensor that does not fit.
        with torch.random.fork_rng(devices=[]):
            network = cls(package.spec)
        weights = {name: torch.tensor(package.tensors[NETWORK + name]) for name in network.state_dict()}
        network.load_state_dict(weights)
        return network.eval().requires_grad_(False)

    def forward(self, pyramid: Hierarchy, colours: Tensor | None = None) -> Outputs:
        """`colours` are (N, 3) red, green and blue from 0 to 1. Black stands for no colour."""
        return self.definition(pyramid, colours)
