"""The mIoU of twenty labelled plants alone, and laid out as one tray.

    python benchmarks/tray.py data/plants/test/plantnet_* data/plants/test/trackplant_* --up y

The plants must share their units and up axis. They stand on a 5 x 4 grid, first as wide as the widest
plant, and then as wide as the median one, so that the larger half grow into their neighbours.
"""

import argparse

import numpy as np

import petiole
from petiole.core.up import AXES, Up
from petiole.evaluation.metrics import class_scores


def mean_miou(truths: list[np.ndarray], predictions: list[np.ndarray]) -> float:
    pairs = zip(truths, predictions, strict=True)
    return float(np.mean([class_scores(truth[truth > 0], labels[truth > 0]).miou for truth, labels in pairs]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", help="twenty are drawn from these")
    parser.add_argument("--up", choices=AXES, default="z")
    parser.add_argument("--model", default="organs")
    arguments = parser.parse_args()
    clouds = [petiole.read(path) for path in np.random.default_rng(0).choice(arguments.files, 20, False)]
    truths = [cloud.fields["true_class"] for cloud in clouds]
    plants = [cloud.xyz @ Up.given(arguments.up).frame.T for cloud in clouds]
    plants = [xyz - [*(xyz.min(axis=0) + xyz.max(axis=0))[:2] / 2, xyz[:, 2].min()] for xyz in plants]
    widths = [np.ptp(xyz[:, :2], axis=0).max() for xyz in plants]
    print(f"Alone: {mean_miou(truths, [petiole.segment(xyz, arguments.model).labels for xyz in plants]):.3f}")
    for name, pitch in (("apart", 1.1 * max(widths)), ("crowded", np.median(widths))):
        tray = np.concatenate([xyz + pitch * np.array([i % 5, i // 5, 0]) for i, xyz in enumerate(plants)])
        labels = petiole.segment(tray, arguments.model).labels
        print(
            f"Tray, {name}: {mean_miou(truths, np.split(labels, np.cumsum(list(map(len, plants)))[:-1])):.3f}"
        )


if __name__ == "__main__":
    main()
