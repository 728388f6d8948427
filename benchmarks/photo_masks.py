"""The paper's 2D masks on top views with a colour for each leaf, such as the rosettes of Minervini et al.

    python benchmarks/photo_masks.py data/photos/rosettes [--grid 16]

The folder holds NAME_rgb.png and NAME_label.png, in which 0 is the background.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from petiole.evaluation.metrics import instance_ious, leaf_scores
from petiole.photos.masks import GRID, leaf_masks
from petiole.photos.sam import Sam


def scores(truth: np.ndarray, found: np.ndarray) -> dict[str, float]:
    ious, leaves = instance_ious(truth, found), leaf_scores(truth, found)
    dice = 2 * ious / (1 + ious)
    return {
        "symmetric best Dice": min(dice.max(axis=axis).mean() for axis in (0, 1)) if dice.size else 0.0,
        "mIoU": leaves.coverage,
        "precision": leaves.precision,
        "recall": leaves.recall,
        "true leaves": leaves.true_count,
        "count error": abs(leaves.predicted_count - leaves.true_count),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--grid", type=int, default=GRID, help="prompts along each side")
    parser.add_argument("--sam")
    arguments = parser.parse_args()
    sam, rows = Sam(arguments.sam), []
    for path in sorted(arguments.folder.glob("*_rgb.png")):
        truth = np.asarray(Image.open(path.with_name(path.name.replace("_rgb", "_label"))))
        found = leaf_masks(sam, np.asarray(Image.open(path).convert("RGB")), arguments.grid)
        rows.append(scores(truth.ravel(), found.ravel()))
    print(len(rows), "pictures", pl.DataFrame(rows).mean())


if __name__ == "__main__":
    main()
