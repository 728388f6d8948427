"""Muon (Jordan et al. 2024) for the hidden matrices, AdamW for the rest, and their schedule."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_ENDS = ("head.2", "linker", "colour", "plants.output", "plants.linker")  # Layers that are not hidden.


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised.

    Torch's own Muon takes the matrices one by one and always in bfloat16, which leaves a GPU idle between
    small kernels and is slow on most processors. Here all of one shape go through together, in `dtype`.
    """

    def __init__(
        self, matrices: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        self.dtype = dtype
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[tuple(sorted(matrix.shape))].append(matrix)
        super().__init__(
            [{"params": group} for group in by_shape.values()], {"lr": lr, "decay": weight_decay}
        )

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            matrices = [_wide(matrix) for matrix in group["params"]]
            gradient = torch.stack([_wide(matrix.grad) for matrix in group["params"]])
            state = self.state[group["params"][0]]
            momentum = state.setdefault("momentum", torch.zeros_like(gradient)).lerp_(gradient, 0.05)
            update = _orthogonalised(gradient.lerp_(momentum, 0.95), self.dtype).float()
            # Scaled to the size of an AdamW step, so that both share one learning rate.
            update *= 0.2 * gradient.shape[2] ** 0.5
            weights = torch.stack(matrices)
            weights.mul_(1 - group["lr"] * group["decay"]).sub_(update, alpha=group["lr"])
            torch._foreach_copy_(matrices, weights.unbind())


def make_optimisers(
    network: nn.Module, lr: float, weight_decay: float, dtype: torch.dtype
) -> list[torch.optim.Optimizer]:
    """The optimisers that between them hold every parameter."""
    hidden: list[torch.nn.Parameter] = []
    others: list[torch.nn.Parameter] = []
    for name, parameter in network.named_parameters():
        inside = parameter.ndim == 2 and min(parameter.shape) > 3 and not name.startswith(_ENDS)
        (hidden if inside else others).append(parameter)
    return [
        Muon(hidden, lr, weight_decay, dtype),
        torch.optim.AdamW(others, lr, (0.9, 0.98), weight_decay=0, fused=True),
    ]


def schedule(step: int, steps: int) -> float:
    """The learning rate's factor: a short rise, a plateau, then a straight fall to zero."""
    return min((step + 1) / min(200, steps / 10 + 1), 1.0, (steps - step) / (0.7 * steps))


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


def _orthogonalised(x: Tensor, dtype: torch.dtype) -> Tensor:
    """(B, M, N) wide matrices with their singular values pushed near 1, by five Newton-Schulz steps."""
    x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-9)).to(dtype)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
