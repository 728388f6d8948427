"""The network's input as tensors."""

from typing import Self

import torch

from petiole.geometry.hierarchy import Hierarchy
from petiole.nets.network import Inputs, crop_hierarchy

__all__ = ["Pyramid", "crop_hierarchy"]


class Pyramid(Inputs):
    """`Inputs` for torch."""

    @classmethod
    def of(cls, hierarchy: Hierarchy) -> Self:
        return super().of(hierarchy).map(torch.from_numpy)
