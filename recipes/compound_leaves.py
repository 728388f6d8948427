"""Fit the small network that tells which blades share a compound leaf.

    python recipes/compound_leaves.py SIMULATED_FOLDER -o src/petiole/traits/compounds.v1.safetensors

The folder is one that `petiole simulate` wrote. Every plant is shown as it was scanned, and once more thinned
and with the kinds of mistakes that a segmentation makes.
"""

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy.spatial import KDTree
from sklearn.neural_network import MLPClassifier

from petiole.geometry.graphs import groups, thin
from petiole.io import read
from petiole.simulation.folder import read_truths
from petiole.simulation.parts import Organ, between
from petiole.traits.compounds import describe_pairs
from petiole.traits.plant import Plant

MAYBE_STEM = (Organ.STEM_OR_LEAF, Organ.STEM_OR_FRUIT, Organ.SOIL_OR_STEM)
Example = tuple[np.ndarray, np.ndarray]


def spoiled(rng: np.random.Generator, plant: Plant, wholes: list[int]) -> tuple[Plant, list[int]]:
    """A plant thinned, with blades that are lost, merged, cut in two, or spread over their stalks."""
    xyz = np.vstack([plant.stem, *plant.blades.values()])
    ids = np.repeat(np.arange(len(wholes) + 1), [len(plant.stem), *map(len, plant.blades.values())])
    cell = thin(xyz, max(1000, round(len(wholes) * between(rng, (40, 500)))))[1]
    order = rng.permutation(len(xyz))
    kept = order[np.unique(cell[order], return_index=True)[1]]
    xyz, ids = xyz[kept], ids[kept]
    if np.count_nonzero(ids) > 20:
        tree = KDTree(xyz[ids > 0])
        gaps, near = tree.query(xyz)
        spacing = np.median(tree.query(tree.data, [5])[0])
        reach, nearest = spacing * rng.exponential(rng.uniform(0.3, 1.5), len(wholes) + 1), ids[ids > 0][near]
        ids = np.where(gaps <= reach[nearest], nearest, 0)

    blades, owners, (merging, cutting) = list[np.ndarray](), list[int](), rng.uniform(0, (0.4, 0.15))
    for leaflet, at in groups(ids).items():
        blade, whole = xyz[at], wholes[leaflet - 1]
        if len(blade) < rng.uniform(3, 20):
            continue
        if owners[-1:] == [whole] and rng.random() < merging:
            blades[-1] = np.vstack([blades[-1], blade])
            continue
        blade = blade[np.argsort(blade @ rng.normal(size=3))]
        pieces = np.split(blade, [rng.integers(1, len(blade))]) if rng.random() < cutting else [blade]
        blades += pieces
        owners += [whole] * len(pieces)
    return Plant(xyz, xyz[ids == 0], dict(enumerate(blades))), owners


def examples(
    rng: np.random.Generator, xyz: np.ndarray, fields: Mapping[str, np.ndarray], whole_of: Mapping[int, int]
) -> Iterator[Example]:
    """For each plant, twice: the (P, F) features of its pairs, and (P,) whether they share a leaf."""
    for rows in groups(fields["true_plant"]).values():
        kinds = [Organ.STEM, *(kind for kind in MAYBE_STEM if rng.random() < 0.6)]
        stem = xyz[rows[np.isin(fields["true_class"][rows], kinds)]]
        clouds = {leaflet: xyz[rows[at]] for leaflet, at in groups(fields["true_instance"][rows]).items()}
        if len(clouds) < 2:
            continue
        scanned = Plant(xyz[rows], stem, clouds), [whole_of[leaflet] for leaflet in clouds]
        for plant, wholes in (scanned, spoiled(rng, *scanned)):
            if len(wholes) > 1 and (skeleton := plant.skeleton()):
                blades = list(plant.blades.values())
                pairs, features = describe_pairs(skeleton, blades, *skeleton.seats(blades))
                yield features, np.equal(*np.take(wholes, pairs))


def fit(plants: list[Example]) -> dict[str, np.ndarray]:
    """The network's weights, with the scaling of its inputs folded into the first layer."""
    features, same = (np.concatenate(column) for column in zip(*plants, strict=True))
    emphasis = np.concatenate([np.full(len(labels), len(labels) ** -0.5) for _, labels in plants])
    mean, spread = features.mean(axis=0), features.std(axis=0)
    network = MLPClassifier((64, 32), alpha=0.1, batch_size=512, max_iter=25, random_state=0)
    network.fit(((features - mean) / spread).astype(np.float32), same, emphasis / emphasis.mean())
    weights, biases = list(network.coefs_), list(network.intercepts_)
    weights[0] = weights[0] / spread[:, None]
    biases[0] = biases[0] - mean @ weights[0]
    named = {"weight": weights, "bias": biases}
    return {
        f"{name}{i}": np.ascontiguousarray(a, np.float32) for name in named for i, a in enumerate(named[name])
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    rng, plants = np.random.default_rng(0), list[Example]()
    for scan, truth in read_truths(arguments.folder).items():
        cloud = read(arguments.folder / f"{scan}.laz")
        plants += examples(
            rng, cloud.xyz, cloud.fields, {leaf.leaflet_id: leaf.leaf_id for leaf in truth.leaves}
        )
    save_file(fit(plants), arguments.output)


if __name__ == "__main__":
    main()
