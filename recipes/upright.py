"""Fit the small network that judges which way is up, on the upright sources of a training configuration.

    python recipes/upright.py recipes/organs.yaml -o src/petiole/segmentation/upright.v1.safetensors

Each plant is shown leaning a little, with patches of wrong labels, among wrong directions.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn

from petiole.segmentation.upright import describe
from petiole.training.augmentation import warp
from petiole.training.config import load_config
from petiole.training.corpus import load_corpus
from petiole.training.specimen import Specimen
from petiole.training.staging import defoliate

PLANTS = 2500
STEPS = 3000
BARE = 0.08  # The share of plants that are stripped of their leaves.


def example(specimen: Specimen, classes: list[str], rng: np.random.Generator) -> np.ndarray:
    """(32, F) features of the true direction, its opposite, and random ones at least 30 degrees from it."""
    if rng.random() < BARE:
        specimen = defoliate(specimen, np.array(classes) == "leaf", rng)
    rows = rng.permutation(np.flatnonzero(specimen.allowed.any(axis=1)))[:5000]
    specimen = warp(specimen.take(rows), rng) if rng.random() < 0.5 else specimen.take(rows)
    soil, stem = (specimen.allowed[:, classes.index(name)] for name in ("soil", "stem"))
    for _ in range(rng.integers(4)):
        distance = np.linalg.norm(specimen.xyz - rng.choice(specimen.xyz[~soil]), axis=1)
        stem = np.where(distance < rng.uniform(0.3, 2), rng.random() < 0.3, stem)
    wrong = rng.normal(size=(100, 3))
    wrong /= np.linalg.norm(wrong, axis=1, keepdims=True)
    directions = np.concatenate([[(0, 0, 1), (0, 0, -1)], wrong[wrong[:, 2] < np.cos(np.pi / 6)][:30]])
    return describe(specimen.xyz, soil, stem & ~soil, directions)


def fit(features: torch.Tensor) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    first, second, last = nn.Linear(features.shape[2], 48), nn.Linear(48, 32), nn.Linear(32, 1, bias=False)
    network = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=STEPS)
    for _ in range(STEPS):
        batch = features[torch.randint(len(features), (64,))]
        scores = network(batch + 0.08 * torch.randn_like(batch))[..., 0]
        optimiser.zero_grad()
        (-scores.log_softmax(dim=1)[:, 0].mean()).backward()
        optimiser.step()
        schedule.step()
    tensors = {"first": first.weight.T, "second": second.weight.T, "last": last.weight[0]}
    tensors |= {"first_bias": first.bias, "second_bias": second.bias}
    return {name: tensor.detach().contiguous().numpy() for name, tensor in tensors.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("config", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    config, rng = load_config(arguments.config), np.random.default_rng(0)
    upright = [source for source in config.sources if source.up and not source.are_trees]
    lone_plants = [s for s in upright if not (s.simulate and s.are_scenes) or s.simulate.plants == 1]
    holdings = load_corpus(config.model_copy(update={"sources": tuple(lone_plants)}))
    shares = np.array([holding.source.weight for holding in holdings])
    pools = [holdings[i].train for i in rng.choice(len(holdings), PLANTS, p=shares / shares.sum())]
    examples = [example(pool[rng.integers(len(pool))], list(config.classes.values()), rng) for pool in pools]
    save_file(fit(torch.from_numpy(np.stack(examples))), arguments.output)


if __name__ == "__main__":
    main()
