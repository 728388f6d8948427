"""Errors of leaf angles, petioles and fruit against the simulator's own meshes, sampled all round.

python benchmarks/traits_meshes.py [--plants 3] [SPECIES...]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from petiole import Cloud
from petiole.simulation.labels import label_fields
from petiole.simulation.parts import Organ, Part, Surface
from petiole.simulation.scenes import scene
from petiole.traits import from_labels, measure
from petiole.traits.blade import tilt

POINTS = 40_000
CLASSES = {2: "stem", 3: "leaf", 4: "fruit", 5: "stem", 6: "stem", 7: "stem"}


def hull_and_length(parts: list[Part]) -> tuple[float, float]:
    hull = ConvexHull(np.concatenate([part.triangles for part in parts]).reshape(-1, 3))
    return hull.volume, pdist(hull.points[hull.vertices]).max()


def errors(parts: list[Part], rng: np.random.Generator) -> Iterator[tuple[str, float]]:
    surface = Surface(parts)
    xyz, faces = surface.sample(rng, POINTS)
    owner = surface.owner[faces]
    truth = label_fields(parts, owner)
    fields = {"plant_organ": truth["true_class"], "plant_id": truth["true_plant"]}
    fields |= {"leaflet_id": truth["true_instance"], "fruit_id": truth["true_fruit"]}
    tables = measure(from_labels(Cloud(xyz, fields), classes=CLASSES, up="z"))
    plant = tables.plants.row(0, named=True)

    of_leaves = np.array([part.organ == Organ.LEAF for part in parts])[surface.owner]
    tilts, areas = tilt(surface.normals[of_leaves].T), surface.areas[of_leaves]
    shares = np.histogram(tilts, 9, (0, 90), weights=areas / areas.sum())[0]
    yield "leaf_angle_mean, degrees", plant["leaf_angle_mean"] - np.average(tilts, weights=areas)
    found = np.array(plant["leaf_angle_shares"].split(";"), float)
    yield "leaf_angle_shares, % of the area in another class", 50 * np.abs(found - shares).sum()
    height = np.ptp(surface.triangles[..., 2])
    true_area = sum(part.size.area for part in parts if part.size)
    yield "digital_biomass, %", 100 * (plant["digital_biomass"] / (true_area * height) - 1)

    for organ in tables.organs.to_dicts():
        volume, length = hull_and_length([parts[owner[truth["true_fruit"] == organ["organ_id"]][0]]])
        yield "fruit volume, %", 100 * (organ["volume"] / volume - 1)
        yield "fruit length, %", 100 * (organ["length"] / length - 1)
    for leaf in tables.leaves.drop_nulls(["petiole_length", "length"]).to_dicts():
        blade = parts[owner[truth["true_instance"] == leaf["leaflet_id"]][0]]
        others = [part for part in parts if part.compound == blade.compound and part is not blade]
        if others and not any(part.size for part in others):
            chord = hull_and_length(others)[1]
            if chord > blade.size.length / 4:
                yield "petiole_length against its chord, %", 100 * (leaf["petiole_length"] / chord - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "species", nargs="*", default=["tomato", "capsicum", "eggplant", "cheeseweed", "maize"]
    )
    parser.add_argument("--plants", type=int, default=3)
    arguments = parser.parse_args()
    found = defaultdict(list)
    for species in arguments.species:
        for seed in range(arguments.plants):
            rng = np.random.default_rng(seed)
            for name, error in errors(scene(rng, species, "none", 1), rng):
                found[name].append(error)
    for name, values in found.items():
        print(
            f"{name:52} {len(values):4}: {np.median(np.abs(values)):5.1f} (signed {np.median(values):+.1f})"
        )


if __name__ == "__main__":
    main()
