"""Utonia (Zhang et al. 2026), an encoder-only Point Transformer V3, for inference in plain torch.

Modules are named and nested as the tensors of the released checkpoint are.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
import torch
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional

from petiole.nets import utonia_grid as grid

Sizes = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]


class UtoniaConfig(BaseModel):
    """The keys of a checkpoint's ``config`` that matter in inference."""

    in_channels: Literal[9]
    order: tuple[grid.Curve, ...] = Field(min_length=1)
    stride: tuple[PositiveInt, ...]
    enc_depths: Sizes
    enc_channels: Sizes
    enc_num_head: Sizes
    enc_patch_size: Sizes
    mlp_ratio: PositiveFloat
    rope_base: PositiveFloat
    qkv_bias: bool = True
    qk_scale: PositiveFloat | None = None
    pre_norm: Literal[True] = True
    enable_rpe: Literal[False] = False

    @model_validator(mode="after")
    def _stages_agree(self) -> Self:
        sizes = (self.enc_depths, self.enc_channels, self.enc_num_head, self.enc_patch_size)
        if {len(size) for size in sizes} != {len(self.stride) + 1}:
            raise ValueError("its lists give different numbers of stages")
        if any(
            width % (6 * heads) for width, heads in zip(self.enc_channels, self.enc_num_head, strict=True)
        ):
            raise ValueError("a head's channels must be a multiple of six")
        return self


@dataclass(frozen=True, eq=False)
class Level:
    """The geometry that the blocks of a stage share: (M, 3) positions, and ``neighbour_pairs``."""

    position: Tensor
    pairs: list[tuple[Tensor, ...]]
    patch_size: int


class SparseConvolution(nn.Module):
    """A submanifold 3x3x3 convolution: one matrix product for each offset, over the pairs that exist."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(width, 3, 3, 3, width) / (27 * width) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor, level: Level) -> Tensor:
        out = functional.linear(x, self.weight[:, 1, 1, 1], self.bias)
        for (i, j, k), (targets, sources) in zip(grid.OFFSETS, level.pairs, strict=True):
            if (i or j or k) and len(targets):
                kernel = self.weight[:, i + 1, j + 1, k + 1]
                out.index_add_(0, targets, functional.linear(x.index_select(0, sources), kernel))
        return out

    @torch.no_grad()
    def absorb(self, linear: nn.Linear) -> None:
        """Become this convolution followed by ``linear``, with each offset's matrix contiguous."""
        kernels = linear.weight @ self.weight.permute(1, 2, 3, 0, 4)
        self.weight = nn.Parameter(kernels.permute(3, 0, 1, 2, 4))
        self.bias = nn.Parameter(linear(self.bias))


class Rotary(nn.Module):
    """Rotary embedding: a third of each head's channels turns with each of x, y and z."""

    inv_freq: Tensor

    def __init__(self, head_width: int, base: float) -> None:
        super().__init__()
        chunk = head_width // 3
        self.register_buffer("inv_freq", base ** -(torch.arange(0, chunk, 2) / chunk))

    def forward(self, x: Tensor, position: Tensor) -> Tensor:
        """Turn (heads, M, head width) by (M, 3) positions."""
        angles = position[:, :, None] * self.inv_freq
        cos, sin = angles.cos(), angles.sin()
        cos, sin = torch.cat([cos, cos], 2).flatten(1), torch.cat([-sin, sin], 2).flatten(1)
        swap_halves = torch.eye(x.shape[2], device=x.device).view(3, 2, -1).flip(1).view(x.shape[2], -1)
        return (x @ swap_halves).mul_(sin).addcmul_(x, cos)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, config: UtoniaConfig) -> None:
        super().__init__()
        self.heads, self.scale = heads, config.qk_scale
        self.qkv = nn.Linear(width, 3 * width, bias=config.qkv_bias)
        self.proj = nn.Linear(width, width)
        self.rope = Rotary(width // heads, config.rope_base)

    def forward(self, x: Tensor, position: Tensor, own: int) -> Tensor:
        """(own, C): the last ``own`` voxels of a (P, C) patch attend to all of it."""
        qkv = self.qkv(x).view(len(x), 3 * self.heads, -1).transpose(0, 1).contiguous()
        q, k = self.rope(qkv[: 2 * self.heads], position)[None].chunk(2, dim=1)
        v = qkv[None, 2 * self.heads :]
        mixed = functional.scaled_dot_product_attention(q[:, :, -own:], k, v, scale=self.scale)
        return self.proj(mixed[0].transpose(0, 1).flatten(1))


class Mlp(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(width, hidden), nn.Linear(hidden, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.fc2(functional.gelu(self.fc1(x)))


class Block(nn.Module):
    def __init__(self, width: int, heads: int, config: UtoniaConfig) -> None:
        super().__init__()
        self.cpe = nn.ModuleList([SparseConvolution(width), nn.Linear(width, width), nn.LayerNorm(width)])
        self.norm1 = nn.Sequential(nn.LayerNorm(width))
        self.attn = Attention(width, heads, config)
        self.norm2 = nn.Sequential(nn.LayerNorm(width))
        self.mlp = nn.Sequential(Mlp(width, int(width * config.mlp_ratio)))

    def forward(self, x: Tensor, level: Level, order: Tensor) -> Tensor:
        """Work patch by patch along ``order``, so that the temporaries stay in the processor's cache.

        A short last patch is filled with the voxels before it, as context only.
        """
        convolution, linear, norm = self.cpe
        x = norm(linear(convolution(x, level))).add_(x)
        out = torch.empty_like(x)
        for start in range(0, len(x), level.patch_size):
            stop = min(start + level.patch_size, len(x))
            rows, own = order[max(stop - level.patch_size, 0) : stop], stop - start
            patch = x.index_select(0, rows)
            patch = patch[-own:] + self.attn(self.norm1(patch), level.position[rows], own)
            out.index_copy_(0, rows[-own:], patch + self.mlp(self.norm2(patch)))
        return out

    def fold(self) -> None:
        """Merge the position encoding's Linear into its convolution."""
        convolution, linear, _ = self.cpe
        assert isinstance(convolution, SparseConvolution) and isinstance(linear, nn.Linear)
        convolution.absorb(linear)
        self.cpe[1] = nn.Identity()


class Pooling(nn.Module):
    def __init__(self, narrow: int, wide: int) -> None:
        super().__init__()
        self.proj = nn.Linear(narrow, wide)
        self.norm = nn.Sequential(nn.LayerNorm(wide))

    def forward(self, x: Tensor, parent: Tensor, parents: int) -> Tensor:
        x = self.proj(x)
        pooled = x.new_full((parents, x.shape[1]), -torch.inf)
        return functional.gelu(self.norm(pooled.scatter_reduce_(0, parent[:, None].expand_as(x), x, "amax")))


class Embedding(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.stem = nn.ModuleDict({"linear": nn.Linear(inputs, width), "norm": nn.LayerNorm(width)})

    def forward(self, x: Tensor) -> Tensor:
        return functional.gelu(self.stem["norm"](self.stem["linear"](x)))


class Utonia(nn.Module):
    """The encoder. It has ``sum(config.enc_channels)`` features a voxel."""

    def __init__(self, config: UtoniaConfig) -> None:
        super().__init__()
        self.config = config
        widths = config.enc_channels
        self.embedding = Embedding(config.in_channels, widths[0])
        self.enc = nn.ModuleDict()
        for stage, (width, heads) in enumerate(zip(widths, config.enc_num_head, strict=True)):
            parts = nn.ModuleDict({"down": Pooling(widths[stage - 1], width)} if stage else {})
            for block in range(config.enc_depths[stage]):
                parts[f"block{block}"] = Block(width, heads, config)
            self.enc[f"enc{stage}"] = parts

    def fold(self) -> Self:
        """Make it quicker, once the weights are loaded. The answers stay the same."""
        for block in [module for module in self.modules() if isinstance(module, Block)]:
            block.fold()
        return self

    @torch.inference_mode()
    def forward(self, cells: np.ndarray, inputs: np.ndarray) -> Tensor:
        """(M, C) for a ``Prepared``: each voxel's features, then those of its ancestors."""
        position, widths = inputs[:, :3], self.config.enc_channels
        x = self.embedding(self._tensor(inputs))
        out = x.new_empty(len(x), sum(widths))
        ancestor = torch.arange(len(x), device=x.device)
        for stage, columns in enumerate(out.split(list(widths), dim=1)):
            if stage:
                cells, position, parents = grid.pool(cells, position, self.config.stride[stage - 1])
                parent = self._tensor(parents)
                x = self.enc.get_submodule(f"enc{stage}.down")(x, parent, len(cells))
                ancestor = parent[ancestor]
            x = self._blocks(x, cells, position, stage)
            torch.index_select(x, 0, ancestor, out=columns)
        return out

    def _blocks(self, x: Tensor, cells: np.ndarray, position: np.ndarray, stage: int) -> Tensor:
        depth = self.config.enc_depths[stage]
        pairs = [tuple(map(self._tensor, pair)) for pair in grid.neighbour_pairs(cells)]
        level = Level(self._tensor(position), pairs, self.config.enc_patch_size[stage])
        orders = [np.argsort(grid.curve_codes(cells, curve)) for curve in self.config.order[:depth]]
        for block in range(depth):
            order = self._tensor(orders[block % len(orders)])
            x = self.enc.get_submodule(f"enc{stage}.block{block}")(x, level, order)
        return x

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=next(self.parameters()).device)
