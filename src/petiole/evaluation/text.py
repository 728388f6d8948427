"""Scores as lines of text for people."""

from collections.abc import Iterator, Mapping, Sequence

from petiole.evaluation.metrics import LeafScores
from petiole.evaluation.scoring import Classes, CloudScores, Summary


def cloud_table(clouds: Mapping[str, CloudScores]) -> Iterator[str]:
    """A line for each cloud, by name, under a line of titles."""
    names = list(dict.fromkeys(name for one in clouds.values() if one.classes for name in one.classes.iou))
    has_plants = any(one.plants for one in clouds.values())
    titles = ["cloud", *(f"IoU {name}" for name in names), "mIoU", "accuracy", "leaf F1", "leaves", "true"]
    rows = [titles + ["plant F1", "plants", "true"] * has_plants]
    for file, one in clouds.items():
        plants = _instance_cells(one.plants) * has_plants
        rows.append([file, *_class_cells(one.classes, names), *_instance_cells(one.leaves), *plants])
    return _aligned(rows)


def summary_lines(summary: Summary) -> Iterator[str]:
    """The summary of all clouds."""
    yield f"Means over {summary.clouds} cloud{'s' if summary.clouds != 1 else ''}"
    if summary.classes:
        names = list(summary.classes.iou)
        yield from _aligned(
            [
                ["", *(f"IoU {name}" for name in names), "mIoU", "accuracy"],
                ["All points", *_class_cells(summary.classes, names)],
                ["Off boundaries", *_class_cells(summary.off_boundary, names)],
            ]
        )
    yield ""
    if summary.leaves and (counts := summary.counts):
        yield (
            "Leaves: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}, "
            "coverage {coverage:.3f}, AP50 {ap50:.3f}, AP75 {ap75:.3f}"
        ).format(**summary.leaves)
        yield (
            f"Leaf counts: R2 {_number(counts.r2)}, MAPE {_number(counts.mape, '.1%')}, "
            f"RMSE {counts.rmse:.2f}, exact {counts.exact:.0%}, within one {counts.within_one:.0%}"
        )
    else:
        yield "Leaves: not scored, since no cloud numbers its leaves (see --instance-field)"
    if summary.plants:
        line = "Plants: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}, coverage {coverage:.3f}"
        yield line.format(**summary.plants)
    yield f"Calibration error: {_number(summary.calibration_error)}"
    yield f"Points called a class that their cloud lacks: {_number(summary.absent_class_share, '.1%')}"


def _class_cells(classes: Classes | None, names: Sequence[str]) -> list[str]:
    if classes is None:
        return ["-"] * (len(names) + 2)
    return [_number(value) for value in (*map(classes.iou.get, names), classes.miou, classes.accuracy)]


def _instance_cells(found: LeafScores | None) -> list[str]:
    return [_number(found.f1), str(found.predicted_count), str(found.true_count)] if found else ["-"] * 3


def _number(value: float | None, form: str = ".3f") -> str:
    return "-" if value is None else format(value, form)


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
