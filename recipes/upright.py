"""Fit the small network that judges which way is up, on the upright sources of a training configuration.

    python recipes/upright.py recipes/organs.yaml -o src/petiole/segmentation/upright.v1.safetensors

Each plant is shown leaning a little, with patches of wrong labels, among wrong directions.
"""

import numpy as np
import torch
from judging import arguments, fit
from safetensors.numpy import save_file

from petiole.segmentation.upright import describe
from petiole.training.corpus import load_corpus
from petiole.training.distortions import lean, warp
from petiole.training.specimen import Specimen
from petiole.training.staging import defoliate

PLANTS = 2500
LEANING = 0.25  # The share of plants that are bent over.
BARE = 0.08  # The share of plants that are stripped of their leaves.


def example(specimen: Specimen, classes: list[str], rng: np.random.Generator) -> np.ndarray:
    """(32, F) features of the true direction, its opposite, and random ones at least 30 degrees from it."""
    if rng.random() < BARE:
        specimen = defoliate(specimen, np.array(classes) == "leaf", rng)
    rows = rng.permutation(np.flatnonzero(specimen.allowed.any(axis=1)))[:5000]
    specimen = warp(specimen.take(rows), rng) if rng.random() < 0.5 else specimen.take(rows)
    specimen = lean(specimen, rng) if rng.random() < LEANING else specimen
    soil, stem = (specimen.allowed[:, classes.index(name)] for name in ("soil", "stem"))
    for _ in range(rng.integers(4)):
        distance = np.linalg.norm(specimen.xyz - rng.choice(specimen.xyz[~soil]), axis=1)
        stem = np.where(distance < rng.uniform(0.3, 2), rng.random() < 0.3, stem)
    wrong = rng.normal(size=(100, 3))
    wrong /= np.linalg.norm(wrong, axis=1, keepdims=True)
    directions = np.concatenate([[(0, 0, 1), (0, 0, -1)], wrong[wrong[:, 2] < np.cos(np.pi / 6)][:30]])
    return describe(specimen.xyz, soil, stem & ~soil, directions)


def fit_to(features: torch.Tensor) -> dict[str, np.ndarray]:
    def loss(network: torch.nn.Module) -> torch.Tensor:
        batch = features[torch.randint(len(features), (64,))]
        scores = network(batch + 0.08 * torch.randn_like(batch))[..., 0]
        return -scores.log_softmax(dim=1)[:, 0].mean()

    return fit(features.shape[2], loss)


def main() -> None:
    config, output = arguments(__doc__)
    rng = np.random.default_rng(0)
    upright = [source for source in config.sources if source.up and not source.are_trees]
    lone_plants = [s for s in upright if not (s.simulate and s.are_scenes) or s.simulate.plants == 1]
    holdings = load_corpus(config.model_copy(update={"sources": tuple(lone_plants)}))
    shares = np.array([holding.source.weight for holding in holdings])
    pools = [holdings[i].train for i in rng.choice(len(holdings), PLANTS, p=shares / shares.sum())]
    examples = [example(pool[rng.integers(len(pool))], list(config.classes.values()), rng) for pool in pools]
    save_file(fit_to(torch.from_numpy(np.stack(examples))), output)


if __name__ == "__main__":
    main()
