"""Errors of leaf areas against measured ones, from true labels and end to end.

    python benchmarks/leaf_areas.py STRANGERS [--true-labels]

STRANGERS holds leaf_areas.csv and the maize scans that it names, with z up. End to end, a leaf counts if it
is found at an IoU over a half, and a plant's area is the sum of all that is found.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from traits_simulated import matches

import petiole
from petiole.traits import from_labels, measure

UNITS = {"meshmaize": "cm", "phonemaize": "m"}
CM2 = 1e4


def compare(result: petiole.Segmentation, unit: str, measured: dict[int, float]) -> tuple[list[float], float]:
    """The ratio to the measured area of each leaf that is found, and of the plant."""
    leaves = measure(result, unit).leaves.drop_nulls("area")
    areas = dict(leaves["leaflet_id", "area"].iter_rows())
    found = matches(result.cloud.fields["true_instance"], result.instances)
    ratios = [CM2 * areas[found[leaf]] / area for leaf, area in measured.items() if found.get(leaf) in areas]
    return ratios, CM2 * leaves["area"].sum() / sum(measured.values())


def errors(ratios: list[float]) -> str:
    percent = 100 * (np.array(ratios) - 1)
    median, worst_tenth = np.quantile(np.abs(percent), [0.5, 0.9])
    return (
        f"{len(ratios):3}: {median:4.1f}% (signed {np.median(percent):+5.1f}%, 90% within {worst_tenth:.0f}%)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--true-labels", action="store_true", help="Leave out the end-to-end figures.")
    arguments = parser.parse_args()
    table = pl.read_csv(arguments.folder / "leaf_areas.csv")
    true_fields = {"label_field": "true_class", "instance_field": "true_instance"}
    labellers = {"true labels": lambda cloud: from_labels(cloud, up="z", **true_fields)}
    if not arguments.true_labels:
        labellers["end to end"] = lambda cloud: petiole.segment(cloud, up="z")
    for kind, unit in UNITS.items():
        files = table.filter(pl.col("file").str.starts_with(kind)).partition_by("file")
        for name, label in labellers.items():
            leaves, plants = [], []
            for rows in files:
                result = label(petiole.read(arguments.folder / rows["file"][0]))
                found, whole = compare(result, unit, dict(rows["true_instance", "area_cm2"].iter_rows()))
                leaves += found
                plants.append(whole)
            print(f"{kind:10} {name:11}  leaves {errors(leaves)}  plants {errors(plants)}", flush=True)


if __name__ == "__main__":
    main()
