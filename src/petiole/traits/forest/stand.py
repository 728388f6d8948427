"""The stand: the land that a plot covers, which trees count on it, and their sums by the hectare."""

from dataclasses import dataclass

import numpy as np
import shapely

from petiole.core.errors import CloudError
from petiole.geometry.surfaces import Surfaces
from petiole.traits.columns import Row
from petiole.traits.forest.site import Site
from petiole.traits.inventory import Inventory

HECTARE = 10_000.0
DOMINANT_PER_HECTARE = 100  # Foresters' usual definition of dominant height.
_CIRCLE_CORNERS = 720  # They give a circle's area within 0.002%.
_WHOLLY_SCANNED = 0.95  # Of the plot's area. The outline of a full scan cuts its corners a little.


@dataclass(frozen=True, eq=False)
class Land:
    """The upright outlines of all that was `scanned`, and of the `plot`; and whether the user `gave` that."""

    scanned: shapely.Geometry
    plot: shapely.Geometry
    gave: bool

    @classmethod
    def of(cls, surfaces: Surfaces, site: Site, inventory: Inventory) -> "Land":
        """Without a boundary the plot is the convex hull of the ground, or of the crowns if there is none."""
        scanned = surfaces.outline()
        corners = np.array(inventory.corners)
        if inventory.circle:
            angles = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)
            x, y, radius = inventory.circle
            corners = np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])
        if not len(corners):
            return cls(scanned, surfaces.outline(with_canopy=False), False)
        plot = shapely.Polygon(site.from_map(corners))
        if not plot.intersects(scanned):
            x, y = site.origin[site.level_axes]
            raise CloudError(f"--boundary lies outside this cloud, whose middle is at {x:.1f},{y:.1f}")
        return cls(scanned, plot, True)

    def holds(self, places: np.ndarray) -> np.ndarray:
        """(P,) bool: which (P, 2) places are in the plot. All are, unless the user gave its boundary."""
        return np.asarray(shapely.intersects_xy(self.plot, *places.T) | (not self.gave))


def place_trees(rows: list[Row], land: Land, surfaces: Surfaces, min_dbh: float | None) -> None:
    """Set ``in_stand`` in the trees' rows, and flag those that are `outside` the plot or at its `edge`."""
    inside = land.holds(np.array([row["base"][:2] for row in rows]))
    diameters, heights = column(rows, "dbh"), column(rows, "height")
    thick = np.ones(len(rows), bool)
    if min_dbh and np.isfinite(diameters).any():
        thick = diameters >= min_dbh
        thick |= np.isnan(diameters) & (heights >= heights[thick].min(initial=np.inf))
    interior = land.scanned.buffer(-surfaces.pixel)
    interior = interior.intersection(land.plot) if land.gave else interior
    shapely.prepare(interior)
    for row, is_inside, is_thick in zip(rows, inside, thick, strict=True):
        row["in_stand"] = bool(is_inside and is_thick)
        outline = row.get("outline", row["base"][None, :2])
        if not is_inside:
            row["flags"].add("outside")
        elif (land.gave or len(rows) > 1) and not shapely.contains_xy(interior, *outline.T).all():
            row["flags"].add("edge")


def stand_row(rows: list[Row], land: Land, unit: str) -> Row:
    """The plot's row, from those of its trees."""
    counted = [row for row in rows if row["in_stand"]]
    diameters, heights, area = column(counted, "dbh"), column(counted, "height"), land.plot.area
    row: Row = {"unit": unit, "plants": len(counted), "ground_area": area, "flags": set()}
    if not land.gave:
        row["flags"].add("no_boundary")
    elif land.plot.intersection(land.scanned).area < _WHOLLY_SCANNED * area:
        row["flags"].add("partly_scanned")
    if counted:
        row |= {"height": heights.mean(), "max_height": heights.max()}
    if not area:
        return row
    crowns = shapely.union_all([shapely.Polygon(tree["outline"]) for tree in rows if "outline" in tree])
    row |= {"density": len(counted) / area, "cover": crowns.intersection(land.plot).area / area}
    if unit != "m":
        row["flags"].add("no_units")
        return row

    measured = diameters[np.isfinite(diameters)]
    row |= {"stems_per_ha": len(counted) / area * HECTARE, "stems_measured": len(measured)}
    if len(measured) < len(counted):
        row["flags"].add("unmeasured_stems")
    mostly_measured = 2 * len(measured) > len(counted)
    if mostly_measured:
        row["basal_area_per_ha"] = np.pi / 4 * (measured**2).sum() / area * HECTARE
        row["quadratic_mean_dbh"] = np.sqrt(np.mean(measured**2))
    if counted:
        by_size = np.argsort(-(diameters if mostly_measured else heights))
        dominant = by_size[: max(1, round(DOMINANT_PER_HECTARE * area / HECTARE))]
        row["dominant_height"] = heights[dominant].mean()
    return row


def column(rows: list[Row], name: str) -> np.ndarray:
    """(T,) a trait of each row; NaN where it has none."""
    return np.array([row.get(name, np.nan) for row in rows], float)
