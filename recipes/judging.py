"""What the recipes of the small judges share."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

from petiole.training.config import TrainingConfig, load_config

STEPS = 3000


def arguments(description: str) -> tuple[TrainingConfig, Path]:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("config", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    given = parser.parse_args()
    return load_config(given.config), given.output


def fit(cues: int, loss: Callable[[nn.Module], torch.Tensor]) -> dict[str, np.ndarray]:
    """The weights of a judge of this many cues. `loss` scores it on a new batch at each call."""
    torch.manual_seed(0)
    first, second, last = nn.Linear(cues, 48), nn.Linear(48, 32), nn.Linear(32, 1, bias=False)
    network = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        loss(network).backward()
        optimiser.step()
        schedule.step()
    tensors = {"first": first.weight.T, "second": second.weight.T, "last": last.weight[0]}
    tensors |= {"first_bias": first.bias, "second_bias": second.bias}
    return {name: tensor.detach().contiguous().numpy() for name, tensor in tensors.items()}
