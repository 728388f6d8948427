"""The learning curve, as a table and a picture."""

import csv
from pathlib import Path

from matplotlib.figure import Figure

from petiole.io.atomic import atomic_path

TABLE = "learning_curve.csv"
PICTURE = "learning_curve.png"


def write_curve(history: list[dict[str, float]], folder: Path) -> None:
    """Write a run's history, which has a row for each validation and at least one."""
    with atomic_path(folder / TABLE) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list(history[-1]))
        table.writeheader()
        table.writerows(history)
    figure = Figure((9, 3.5), layout="constrained")
    loss, miou = figure.subplots(1, 2)
    lines = (
        (loss, "loss", "training, augmented"),
        (loss, "val_loss", "held out"),
        (miou, "val_miou", "held out"),
    )
    for axes, column, label in lines:
        rows = [row for row in history if column in row]
        axes.plot([row["step"] for row in rows], [row[column] for row in rows], ".-", label=label)
        axes.legend()
    loss.set(xlabel="step", ylabel="loss")
    miou.set(xlabel="step", ylabel="mIoU of voxels")
    with atomic_path(folder / PICTURE) as partial:
        figure.savefig(partial, format="png", dpi=110)
