"""Matrix products in bfloat16, on processors that have instructions for it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from petiole.nets.pointnext import Linker, PointNeXt

_FEWEST_ROWS = 64
_MOST_ROWS = 2048


def has_bfloat16(device: torch.device) -> bool:
    """Whether this is a CPU that multiplies bfloat16 itself. Others emulate it, slowly."""
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and native()


def use_bfloat16(network: PointNeXt) -> None:
    """Convert a network's layers for inference. Positions, norms and the sums of residuals stay float32."""

    def convert(parent: nn.Module) -> None:
        for name, child in parent.named_children():
            if isinstance(child, Linker):  # Too narrow to gain.
                continue
            if isinstance(child, nn.Linear | nn.Sequential):
                setattr(parent, name, _InBfloat16(child))
            else:
                convert(child)

    convert(network)


class _InBfloat16(nn.Module):
    """Layers that take and give (N, C) float32.

    Rows go through in blocks that stay in the processor's cache. A kernel is compiled for each new number
    of rows, which takes longer than running it, so the last block is padded to one of a few sizes.
    """

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers.to(torch.bfloat16)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self._padded(block) for block in x.split(_MOST_ROWS)]).float()

    def _padded(self, x: Tensor) -> Tensor:
        rows, step = len(x), max(_FEWEST_ROWS, (1 << len(x).bit_length()) // 4)
        x = x.to(torch.bfloat16, memory_format=torch.contiguous_format)
        return self.layers(functional.pad(x, (0, 0, 0, -rows % step)) if rows % step else x)[:rows]
