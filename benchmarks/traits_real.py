"""What can be checked on real plants, for which no measurements exist.

    python benchmarks/traits_real.py DATA --splits test unseen [--segmented FOLDER]

DATA holds manifest.csv and plants/<split>. FOLDER holds what `petiole segment` made of each, in <split>;
without it the true labels are measured, and doubt is not scored.
"""

import argparse
from pathlib import Path

import polars as pl

from petiole.evaluation.metrics import class_scores
from petiole.io import read
from petiole.traits import from_labels, measure

SIMPLE_LEAVED = ["maize", "sorghum", "tobacco"]


def describe(path: Path, up: str, segmented: bool) -> dict:
    """One file's totals, and the doubt of its most doubtful plant."""
    cloud = read(path)
    labels = {} if segmented else {"label_field": "true_class", "instance_field": "true_instance"}
    result = from_labels(cloud, up=None if up == "unknown" else up, **labels)
    plants, truth = measure(result).plants, cloud.fields["true_class"]
    totals = plants.select(pl.col("leaf_area", "blade_count", "whole_leaf_count").sum(), pl.max("doubt"))
    miou = class_scores(truth[truth > 0], result.labels[truth > 0]).miou
    return totals.row(0, named=True) | {"plants": len(plants), "miou": miou}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", nargs="+", default=["val"])
    parser.add_argument("--segmented", type=Path)
    arguments = parser.parse_args()
    rows = []
    for row in pl.read_csv(arguments.data / "manifest.csv").to_dicts():
        file = Path(row["file"])
        if file.parts[0] == "plants" and file.parts[1] in arguments.splits:
            path = (
                arguments.segmented / file.relative_to("plants")
                if arguments.segmented
                else arguments.data / file
            )
            rows.append(row | describe(path, row["up"], bool(arguments.segmented)))
    table = pl.DataFrame(rows)
    print(f"Split into several plants: {(table['plants'] > 1).sum()} of {len(table)} single plants")

    sparse, dense = (table.filter(source=source) for source in ("plantnet", "trackplant"))
    pairs = sparse.join(dense, on=["plant", "day"])
    gaps = 100 * (pairs["leaf_area"] / pairs["leaf_area_right"] - 1)
    print(
        f"Leaf area at two densities, {len(pairs)} pairs: median difference {gaps.abs().median():.1f}%",
        end="",
    )
    print(f" (signed, sparse less dense: {gaps.median():+.1f}%)")

    simple, soybean = table.filter(pl.col("species").is_in(SIMPLE_LEAVED)), table.filter(species="soybean")
    close = ((simple["whole_leaf_count"] - simple["leaves"]).abs() <= 1).mean()
    print(
        f"Simple-leaved plants, {len(simple)}: whole leaves within one of the labelled count for {close:.0%}"
    )
    ratio = (soybean["blade_count"] / soybean["whole_leaf_count"]).median()
    print(f"Soybeans, {len(soybean)}: {ratio:.2f} blades to a whole leaf (most true ones have three)")

    if arguments.segmented:
        fifth = round(len(table) / 5)
        caught = set(table.top_k(fifth, by="doubt")["file"]) & set(table.bottom_k(fifth, by="miou")["file"])
        print(f"The most doubtful fifth holds {len(caught)} of the {fifth} worst by mIoU")


if __name__ == "__main__":
    main()
