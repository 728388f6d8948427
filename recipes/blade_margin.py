"""Fit the weights that tell how far a blade's true edge lies outside its outermost points.

    PYTHONPATH=tests python recipes/blade_margin.py SIMULATED_FOLDER...

Each folder is one that `petiole simulate` wrote. What is printed goes into traits/blade.py.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares
from traits.analytic import scanned_leaves

from petiole.io import read
from petiole.simulation.folder import read_truths
from petiole.traits.blade import MARGIN_WEIGHTS, measure_blade

FIRST_SEED = 5000  # The benchmark's leaves have others.
LEAVES_PER_SCAN = 14  # Or a few bushy plants would decide the fit.
USUAL_ERROR = 0.03  # Much larger ones come from hidden parts, which no margin restores.


def simulated_blades(folder: Path) -> Iterator[tuple[np.ndarray, float]]:
    """The (N, 3) points and the true area of some blades of each scan."""
    for name, truth in read_truths(folder).items():
        cloud = read(next(folder.glob(f"{name}.*")))
        for leaf in truth.leaves[:: max(1, len(truth.leaves) // LEAVES_PER_SCAN)]:
            yield cloud.xyz[cloud.fields["true_instance"] == leaf.leaflet_id], leaf.area


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    analytic = [(xyz, truth["area"]) for _, truth, xyz in scanned_leaves(FIRST_SEED)]
    simulated = [blade for folder in parser.parse_args().folders for blade in simulated_blades(folder)]
    terms, missing = [], []
    for examples in (analytic, simulated):
        repeats = max(1, round(len(simulated) / len(examples)))  # The two kinds count alike.
        for xyz, area in examples:
            if blade := measure_blade(xyz):
                terms += [blade.margin_areas / area] * repeats
                missing += [1 - (blade.area - blade.margin_areas @ MARGIN_WEIGHTS) / area] * repeats
    design, target = np.array(terms), np.array(missing)
    start = np.linalg.lstsq(design, target)[0]
    fit = least_squares(lambda weights: design @ weights - target, start, loss="cauchy", f_scale=USUAL_ERROR)
    print(f"MARGIN_WEIGHTS = np.array({fit.x.round(2).tolist()})")


if __name__ == "__main__":
    main()
