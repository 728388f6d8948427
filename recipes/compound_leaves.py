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
from petiole.simulation.parts import Organ
from petiole.traits.compounds import describe_pairs
from petiole.traits.plant import Plant

Example = tuple[np.ndarray, np.ndarray]


def spoiled(
    rng: np.random.Generator, xyz: np.ndarray, stem: np.ndarray, ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A plant thinned, with the borders between stalk and blade moved, and some small blades lost."""
    cell = thin(xyz, int(rng.integers(2000, 8000)))[1]
    order = rng.permutation(len(xyz))
    kept = order[np.unique(cell[order], return_index=True)[1]]
    xyz, stem, ids = xyz[kept], stem[kept], ids[kept]
    blades = np.flatnonzero(ids)
    if len(blades) > 20:
        gaps, near = KDTree(xyz[blades]).query(xyz)
        spacing = np.median(KDTree(xyz).query(xyz[blades], [5])[0])
        reach = spacing * rng.exponential(0.8, ids.max() + 1)
        ids = np.where(stem & (gaps < reach[ids[blades[near]]]), ids[blades[near]], ids)
    ids = ids * (np.bincount(ids) > rng.uniform(3, 25, ids.max() + 1))[ids]
    return xyz, stem & (ids == 0), ids


def examples(
    rng: np.random.Generator, xyz: np.ndarray, fields: Mapping[str, np.ndarray], whole_of: Mapping[int, int]
) -> Iterator[Example]:
    """For each plant, twice: the (P, F) features of its pairs, and (P,) whether they share a leaf."""
    for rows in groups(fields["true_plant"]).values():
        either = [
            kind
            for kind in (Organ.STEM_OR_LEAF, Organ.STEM_OR_FRUIT, Organ.SOIL_OR_STEM)
            if rng.random() < 0.6
        ]
        scanned = (
            xyz[rows],
            np.isin(fields["true_class"][rows], [Organ.STEM, *either]),
            fields["true_instance"][rows],
        )
        for points, stem, ids in (scanned, spoiled(rng, *scanned)):
            plant = Plant(points, points[stem], points[:0], {i: points[at] for i, at in groups(ids).items()})
            if len(plant.blades) > 1 and (skeleton := plant.skeleton()):
                blades, wholes = list(plant.blades.values()), np.array([whole_of[i] for i in plant.blades])
                pairs, features = describe_pairs(skeleton, blades, *skeleton.seats(blades))
                yield features, np.equal(*wholes[pairs])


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
