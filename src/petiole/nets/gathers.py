"""Maxima and blends over neighbours: the steps that other point networks need compiled kernels for."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor


def neighbour_max(x: Tensor, neighbours: Tensor) -> Tensor:
    """(M, C) maxima of (N, C) float32 features over (M, K) neighbours, without an (M, K, C) copy."""
    if x.requires_grad:
        return _WinnerTakesAll.apply(x, neighbours)
    return torch.cat([block.amax(dim=1) for block in _gathered(x, neighbours)])


def interpolate(x: Tensor, parents: Tensor, weights: Tensor) -> Tensor:
    """(M, C) blends of (N, C) features by (M, K) indices and weights."""
    return (_gather(x, parents) * weights[..., None]).sum(dim=1)


class _WinnerTakesAll(torch.autograd.Function):
    """A maximum whose gradient touches only the winners.

    Torch's argmax is ten times slower than its maximum. So each neighbour's rank replaces the last bits of
    its features, and the maximum carries the winner's rank with it.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, neighbours: Tensor) -> Tensor:
        count = neighbours.shape[1]
        mask = (1 << (count - 1).bit_length()) - 1
        ranks = torch.arange(count, dtype=torch.int32, device=x.device)[:, None].repeat(1, x.shape[1])
        blocks = _gathered(x.view(torch.int32) & ~mask, neighbours)
        best = torch.cat([block.bitwise_or_(ranks).view(torch.float32).amax(dim=1) for block in blocks])
        ctx.save_for_backward(
            neighbours.long().gather(1, (best.view(torch.int32) & mask).long().clamp_(max=count - 1))
        )
        ctx.shape = x.shape
        return best

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return gradients[0].new_zeros(ctx.shape).scatter_add_(0, ctx.saved_tensors[0], gradients[0]), None


def _gathered(x: Tensor, neighbours: Tensor) -> Iterator[Tensor]:
    """(B, K, C) features of the neighbours, in blocks that on a CPU are small enough to stay in its cache."""
    rows = max(1, 8192 // x.shape[1]) if x.device.type == "cpu" else 131_072
    return (_gather(x, block) for block in neighbours.split(rows))


def _gather(x: Tensor, index: Tensor) -> Tensor:
    return x.index_select(0, index.flatten()).unflatten(0, index.shape)
