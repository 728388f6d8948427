"""Figures of an experiment: each group's mean and standard error over time, and each leaf's curve."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from math import ceil
from pathlib import Path
from textwrap import fill
from typing import Any

import polars as pl
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from petiole.io.atomic import atomic_path
from petiole.tracking.growth import PLANT, Growth, present
from petiole.tracking.names import natural

OVERVIEW = "growth.png"
FIGURES = "figures"
MOST_NAMED = 20  # Leaves or groups in a legend.
MOST_TICKS = 9  # With more days than this, the ticks are round numbers and not the days themselves.
PANELS_A_PAGE = 12  # They fill a journal's page,
PANELS_A_ROW = 3  # and this many its width.
TITLE_LETTERS = 32  # That fit over a panel.
COLUMN, PAGE = 3.5, 7.2  # In inches, a journal's widths: 89 and 183 mm.

# The colours of Okabe and Ito, which the colour-blind can tell apart. The markers serve in grey.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^DvPX<>h"
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "text.parse_math": False,  # The user's names are text.
    "svg.fonttype": "none",  # Text can be edited.
    "svg.hashsalt": "petiole",  # The same figure is the same file.
}


@dataclass(frozen=True)
class Trait:
    """How a column is titled. Its unit is a length to this `power`, and perhaps per day."""

    title: str
    power: int = 0
    per_day: bool = False

    def factor(self, unit: str) -> int:
        return int(100**self.power) if unit == "m" else 1

    def label(self, unit: str) -> str:
        length = ("cm" if unit == "m" else "file units") + ("", "", "²", "³")[self.power]
        symbol = " ".join([length] * bool(self.power) + ["d⁻¹"] * self.per_day)
        return f"{self.title} ({symbol})" if symbol else self.title


TRAITS = {
    "leaf_area": Trait("Total leaf area", 2),
    "height": Trait("Plant height", 1),
    "blade_count": Trait("Leaf blades"),
    "relative_leaf_area_rate": Trait("Relative growth in leaf area", per_day=True),
    "leaf_area_rate": Trait("Growth in leaf area", 2, per_day=True),
    "projected_area": Trait("Projected area", 2),
}
LEAF_TRAITS = {"area": Trait("Leaf area", 2), "length": Trait("Leaf length", 1)}


def plan_figures(growth: Growth) -> dict[str, Callable[[], Figure]]:
    """What draws each figure, by its file's name. Each holds only the rows that it shows."""
    summary = partial(Means, group_by=growth.group_by, time=growth.time)
    shown = {name: summary(growth.summary.filter(trait=name), name) for name in TRAITS}
    shown = {name: means for name, means in shown.items() if len(means.rows)}
    figures = {f"{FIGURES}/{name}.svg": partial(draw_means, [means]) for name, means in shown.items()}

    columns = [*PLANT, *(name for name in growth.group_by if name not in PLANT)]
    leaves = growth.leaves.select(*columns, growth.time, "track_id", "doubtful", "unit", *LEAF_TRAITS)
    plants = leaves.partition_by(PLANT)
    trays = set(leaves.group_by("plant").agg(pl.n_unique("plant_id")).filter(pl.col("plant_id") > 1)["plant"])
    for page, start in enumerate(range(0, len(plants), PANELS_A_PAGE), 1):
        name = f"{FIGURES}/leaves.svg" if page == 1 else f"{FIGURES}/leaves_{page}.svg"
        figures[name] = partial(draw_leaves, plants[start : start + PANELS_A_PAGE], growth.time, trays)
    if len(present(growth.plants).select(PLANT).unique()) == 1:
        whole = [shown[name] for name in ("leaf_area", "height") if name in shown]
        figures[OVERVIEW] = partial(draw_plant, leaves, whole, growth.time)
    elif shown:
        figures[OVERVIEW] = partial(draw_means, list(shown.values())[:4])
    return dict(figures)


def save_figure(draw: Callable[[], Figure], path: Path) -> None:
    """Draw a figure and write it atomically, in the format that the suffix names."""
    with rc_context(_STYLE), atomic_path(path) as temporary:
        draw().savefig(temporary, dpi=180, metadata={"Date": None} if path.suffix == ".svg" else None)


@dataclass(frozen=True)
class Means:
    """The rows of ``summary.csv`` for one trait."""

    rows: pl.DataFrame
    trait: str
    group_by: tuple[str, ...]
    time: str

    def draw(self, axes: Axes) -> dict[str, Line2D]:
        """A line with error bars for each group, by its name in the legend."""
        unit, trait = self.rows["unit"][0], TRAITS[self.trait]
        groups = self.rows.partition_by(self.group_by, as_dict=True) if self.group_by else {(): self.rows}
        names = {key: ", ".join("(none)" if value is None else str(value) for value in key) for key in groups}
        lines = {}
        for key, colour, marker in zip(
            sorted(groups, key=lambda key: natural(names[key])), cycle(_COLOURS), cycle(_MARKERS)
        ):
            rows = groups[key]
            mean, error = (
                rows[name].cast(pl.Float64).to_numpy() * trait.factor(unit) for name in ("mean", "se")
            )
            bars = axes.errorbar(
                rows[self.time], mean, error, color=colour, marker=marker, capsize=2, elinewidth=0.7
            )
            counts = dict.fromkeys([rows["n"].min(), rows["n"].max()])
            plants = "\N{EN DASH}".join(map(str, counts))
            lines[f"{names[key] or 'All plants'} (n = {plants})"] = bars.lines[0]
        axes.set_ylabel(trait.label(unit))
        _finish(axes, self.rows[self.time])
        return lines


def draw_means(panels: list[Means]) -> Figure:
    """Mean and standard error of each group over time, in a panel for each trait."""
    figure, grid = _panels(len(panels), 2, COLUMN, 2.5)
    lines, *_ = [means.draw(axes) for means, axes in zip(panels, grid, strict=True)]
    columns = 1 if max(map(len, lines)) > 26 else 2
    columns *= min(len(panels), 2)
    shown = list(lines)[:MOST_NAMED]
    title = "Mean ± SE" + (f"; the first {MOST_NAMED} groups" if len(lines) > MOST_NAMED else "")
    figure.set_figheight(figure.get_figheight() + 0.16 * (1 + ceil(len(shown) / columns)))
    figure.legend(
        [lines[name] for name in shown],
        shown,
        title=title,
        title_fontsize=7,
        ncols=columns,
        loc="outside upper center",
    )
    return figure


def draw_leaves(plants: list[pl.DataFrame], time: str, trays: set[str]) -> Figure:
    """Each leaf's area over time, in a panel for each plant. A hollow mark is a doubtful link."""
    across = 2 if len(plants) == 4 else PANELS_A_ROW
    figure, grid = _panels(len(plants), across, COLUMN if len(plants) == 1 else PAGE / across, 2.0)
    for rows, axes in zip(plants, grid, strict=True):
        name, plant_id, *group = rows.row(0)[: rows.columns.index(time)]
        name = f"{name}, plant {plant_id}" if name in trays else name
        title = name + (f" ({', '.join(filter(None, group))})" if any(group) else "")
        axes.set_title(fill(title, TITLE_LETTERS))
        _draw_curves(axes, rows, time, "area")
    return figure


def draw_plant(leaves: pl.DataFrame, whole: list[Means], time: str) -> Figure:
    """One plant: each leaf's area and length, and its total leaf area and height."""
    figure, grid = _panels(len(LEAF_TRAITS) + len(whole), 2, COLUMN, 2.5)
    for trait, axes in zip(LEAF_TRAITS, grid, strict=False):
        _draw_curves(axes, leaves, time, trait)
    for means, axes in zip(whole, grid[len(LEAF_TRAITS) :], strict=True):
        means.draw(axes)
    return figure


def _panels(count: int, across: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    columns, rows = min(count, across), ceil(count / across)
    figure = Figure(figsize=(columns * width, rows * height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _draw_curves(axes: Axes, leaves: pl.DataFrame, time: str, name: str) -> None:
    """A line for each leaf, with its ``track_id`` at the end where there is room."""
    trait, unit = LEAF_TRAITS[name], leaves["unit"].max()
    measured = leaves.drop_nulls(name).with_columns(pl.col(name) * trait.factor(str(unit)))
    tracks = measured.partition_by("track_id")
    labelled: list[tuple[float, float]] = []
    for place, rows in enumerate(tracks):
        shade, hue = divmod(place % 20, 10)
        colour = colormaps["tab20"](2 * hue + shade)  # The ten dark colours, then the ten light ones.
        axes.plot(rows[time], rows[name], "o-", color=colour, markersize=2.5, label=str(rows["track_id"][0]))
        if len(doubtful := rows.filter("doubtful")):
            axes.plot(doubtful[time], doubtful[name], "o", color=colour, mfc="white")
        when, size = rows[time][-1], rows[name][-1]
        room = 0.06 * measured[name].to_numpy().max()
        if len(labelled) < MOST_NAMED and all(when != x or abs(size - y) > room for x, y in labelled):
            labelled.append((when, size))
            axes.annotate(
                str(rows["track_id"][0]),
                (when, size),
                (4, 0),
                textcoords="offset points",
                va="center",
                color=colour,
                size=6,
            )
    axes.set_ylabel(trait.label(str(unit)))
    _finish(axes, leaves[time])


def _finish(axes: Axes, times: pl.Series) -> None:
    axes.set_xlabel(times.name.capitalize())
    if axes.dataLim.ymin >= 0:
        axes.set_ylim(bottom=0)
    days = times.unique().sort()
    if len(days) <= MOST_TICKS and (days == days.floor()).all():
        axes.set_xticks(days)
    else:
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
