"""Growth curves: each leaf's area and length, and the plant's leaf area and height."""

from pathlib import Path

import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from petiole.io.atomic import atomic_path
from petiole.tracking.growth import Growth

MOST_NAMED = 20  # Leaves in the legend, and colours.


def draw_curves(growth: Growth) -> Figure:
    """Four panels over the days if they are known, else over the scans. A hollow mark is a doubtful link."""
    time = "day" if growth.plants["day"].count() else "scan"
    unit, scale = ("cm", 100) if "m" in growth.plants["unit"] else ("file units", 1)
    leaves = growth.leaves.with_columns(pl.col("area") * scale**2, pl.col("length") * scale)
    plants = growth.plants.with_columns(pl.col("leaf_area") * scale**2, pl.col("height") * scale)
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    (area, length), (total, height) = panels = figure.subplots(2, 2, sharex=True)

    lines = _draw_leaves(area, leaves, time, "area")
    _draw_leaves(length, leaves, time, "length")
    if lines:
        title = "Leaf" if len(lines) <= MOST_NAMED else f"First {MOST_NAMED} leaves"
        doubt = Line2D([], [], color="grey", marker="o", mfc="white", linestyle="", label="doubtful")
        figure.legend(
            handles=[*lines[:MOST_NAMED], doubt], title=title, loc="outside right upper", frameon=False
        )

    leaf_area = pl.when(pl.col("leaf_area").count() > 0).then(pl.sum("leaf_area"))
    whole = plants.group_by(time, maintain_order=True).agg(pl.max("height"), leaf_area=leaf_area)
    total.plot(whole[time], whole["leaf_area"], "o-", color="black", markersize=4)
    height.plot(whole[time], whole["height"], "o-", color="black", markersize=4)

    titles = [
        f"Leaf area ({unit}²)",
        f"Leaf length ({unit})",
        f"Total leaf area ({unit}²)",
        f"Plant height ({unit})",
    ]
    for axes, title in zip(panels.flat, titles, strict=True):
        axes.set_title(title, loc="left")
        axes.set_ylim(bottom=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    for axes in (total, height):
        axes.set_xlabel(time.capitalize())
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def save_curves(growth: Growth, path: Path) -> None:
    """Write the curves atomically, in the format that the suffix names."""
    with atomic_path(path) as temporary:
        draw_curves(growth).savefig(temporary, dpi=130)


def _draw_leaves(axes: Axes, leaves: pl.DataFrame, time: str, trait: str) -> list[Line2D]:
    lines = []
    for (track,), rows in leaves.group_by("track_id", maintain_order=True):
        shade, hue = divmod((track - 1) % MOST_NAMED, 10)
        colour = colormaps["tab20"](2 * hue + shade)  # The ten dark colours, then the ten light ones.
        measured = rows.drop_nulls(trait)
        doubtful = measured.filter("doubtful")
        lines += axes.plot(
            measured[time], measured[trait], "o-", color=colour, markersize=4, label=str(track)
        )
        axes.plot(doubtful[time], doubtful[trait], "o", color=colour, mfc="white")
    return lines
