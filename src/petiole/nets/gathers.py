"""Maxima and blends over neighbours: the steps that other point networks need compiled kernels for."""

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_ROWS_AT_ONCE = 131_072  # It bounds the copies of their neighbours on a GPU.
_ROW_BITS = (1 << 28) - 1


def take(x: Tensor, rows: Tensor) -> Tensor:
    """``x[rows]``, with a gradient that a GPU finds without sorting."""
    return x.index_select(0, rows.flatten()).unflatten(0, rows.shape)


def neighbour_max(x: Tensor, neighbours: Tensor) -> Tensor:
    """(M, C) maxima of (N, C) float32 features over (M, K) neighbours."""
    if x.device.type != "cpu":
        return torch.cat([take(x, block).max(dim=1).values for block in neighbours.split(_ROWS_AT_ONCE)])
    return _WinnerTakesAll.apply(x, neighbours) if x.requires_grad else _sparse_max(x, neighbours)


def interpolate(x: Tensor, parents: Tensor, weights: Tensor) -> Tensor:
    """(M, C) blends of (N, C) features by (M, K) indices and weights."""
    if x.device.type != "cpu":
        return (take(x, parents) * weights[..., None]).sum(dim=1)
    return functional.embedding_bag(parents, x, mode="sum", per_sample_weights=weights)


class _WinnerTakesAll(torch.autograd.Function):
    """A maximum whose gradient touches only the winners.

    Torch's argmax is ten times slower than its maximum on a CPU. So the features are widened to float64,
    each row's number fills the bits that this adds, and the maximum carries the winner's row with it.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, neighbours: Tensor) -> Tensor:
        marked = x.double()
        marked.view(torch.int64).bitwise_or_(torch.arange(len(x))[:, None])
        marked = _sparse_max(marked, neighbours)
        best = marked.float()
        ctx.save_for_backward(marked.view(torch.int64).bitwise_and_(_ROW_BITS))
        ctx.shape = x.shape
        return best

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return gradients[0].new_zeros(ctx.shape).scatter_add_(0, ctx.saved_tensors[0], gradients[0]), None


def _sparse_max(x: Tensor, neighbours: Tensor) -> Tensor:
    """The maxima as a sparse matrix product, whose CPU kernel makes no (M, K, C) copy."""
    (rows, count), columns = neighbours.shape, neighbours.flatten()
    starts = torch.arange(0, len(columns) + 1, count, dtype=columns.dtype)
    graph = torch.sparse_csr_tensor(
        starts, columns, x.new_ones(len(columns)), (rows, len(x)), check_invariants=False
    )
    return torch.sparse.mm(graph, x, "amax")


with warnings.catch_warnings(action="ignore"):  # Torch calls its first sparse matrix a beta feature.
    _sparse_max(torch.zeros(1, 1), torch.zeros(1, 1, dtype=torch.int32))
