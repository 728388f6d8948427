"""Fit the judge that merges pieces of plants, to the bundled `organs` model and a configuration's sources.

    python recipes/merging.py recipes/organs.yaml -o src/petiole/segmentation/merging.v1.safetensors

The judge first watches the true plants being put together, and then is corrected on its own attempts.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from judging import STEPS, arguments, fit
from safetensors.numpy import save_file
from torch.nn import functional

from petiole.engine.predictor import Predictor
from petiole.geometry.numbering import commonest
from petiole.geometry.points import Points
from petiole.geometry.rotations import random_rotation
from petiole.geometry.voxels import FINEST
from petiole.models.registry import find_model
from petiole.segmentation.instances import Graph
from petiole.segmentation.judges import Weights, judge
from petiole.segmentation.merging import merged
from petiole.segmentation.plants import first_view, plant_graph, sure_pieces
from petiole.training.augmentation import augment
from petiole.training.config import TrainingConfig
from petiole.training.corpus import load_corpus

SCENES = 850
TRAYS = 0.5  # The share of lone plants that are set out in a tray.
OVERHEAD = 0.22  # The share that is seen from above, where parting is hardest.
MISLED = 0.1  # The share of lone plants whose up is wrong.
FEWEST_POINTS = 500
ATTEMPTS = 2
BOLDNESS = 1.0  # Log odds added in those, so that it learns not to go on from a wrong merge.


@dataclass(frozen=True, eq=False)
class Scene:
    """A graph of M nodes, with their (M,) true labels and the pieces that merging starts from."""

    graph: Graph
    stem: np.ndarray
    leaves: np.ndarray
    plants: np.ndarray
    pieces: np.ndarray


def scenes(config: TrainingConfig, predictor: Predictor, rng: np.random.Generator) -> list[Scene]:
    sources = tuple(source for source in config.sources if source.up and not source.are_trees)
    holdings = load_corpus(config.model_copy(update={"sources": sources}))
    shares = np.array([holding.source.weight for holding in holdings])
    chances = config.augmentation.model_copy(update={"tray": TRAYS, "overhead": OVERHEAD})
    classes = predictor.spec.network_classes
    found: list[Scene] = []
    while len(found) < SCENES:
        pool = holdings[rng.choice(len(holdings), p=shares / shares.sum())].train
        specimen = augment(partial(rng.choice, pool), chances, classes, rng)
        specimen = specimen.take(specimen.plants > 0)
        if len(specimen) < FEWEST_POINTS or not specimen.upright:
            continue
        voxel = max(1 / predictor.spec.geometry.leaf_size, FINEST * specimen.spacing)
        sites, site_of = Points(specimen.xyz.astype(float) / voxel).thinned(0.5)
        is_misled = specimen.plants.max() == 1 and rng.random() < MISLED
        up = (random_rotation(rng) if is_misled else np.eye(3))[2]
        graph, node_of = plant_graph(first_view(predictor, sites), up)
        labels = specimen.allowed[:, classes.index("stem")].astype(int), specimen.organs, specimen.plants
        stem, leaves, plants = (commonest(node_of[site_of], values) for values in labels)
        found.append(Scene(graph, stem > 0, leaves, plants, sure_pieces(graph)))
    return found


def examples(scene: Scene, weights: Weights | None, rng: np.random.Generator) -> list[np.ndarray]:
    """Rows of cues, right answer and importance, met while merging by these weights or else by the truth."""
    rows, plant_sizes = [], np.bincount(scene.plants)

    def score(piece: np.ndarray, ends: np.ndarray, cues: np.ndarray) -> np.ndarray:
        owners, smaller = commonest(piece, scene.plants)[ends], np.bincount(piece)[ends[:, 0]]
        same = owners[:, 0] == owners[:, 1]
        # A scrap matters little, and one of many plants a little less than a lone one.
        importance = (smaller / plant_sizes[owners[:, 0]]).clip(max=0.3) / (len(plant_sizes) - 1) ** 0.25
        rows.append(np.column_stack([cues, same, importance]))
        if weights:
            return judge(cues, weights) + BOLDNESS
        return same * np.exp(cues[:, 0] + rng.normal(0, 0.5, len(same)))

    merged(scene.graph, scene.stem, scene.leaves, scene.pieces, score)
    return rows


def fit_to(rows: np.ndarray) -> Weights:
    importance, table = rows[:, -1] / rows[:, -1].sum(), torch.from_numpy(rows[:, :-1].astype(np.float32))
    batches = iter(np.random.default_rng(0).choice(len(rows), (STEPS, 256), p=importance))

    def loss(network: torch.nn.Module) -> torch.Tensor:
        batch = table[next(batches)]
        cues = batch[:, :-1] + 0.1 * torch.randn_like(batch[:, :-1])
        return functional.binary_cross_entropy_with_logits(network(cues)[:, 0], batch[:, -1])

    return fit(table.shape[1] - 1, loss)


def fit_on(found: list[Scene], rng: np.random.Generator) -> Weights:
    rows, weights = [], None
    for _ in range(1 + ATTEMPTS):
        rows += [block for scene in found for block in examples(scene, weights, rng)]
        weights = fit_to(np.vstack(rows))
    return weights


if __name__ == "__main__":
    config, output = arguments(__doc__)
    rng = np.random.default_rng(0)
    save_file(fit_on(scenes(config, Predictor(find_model("organs")), rng), rng), output)
