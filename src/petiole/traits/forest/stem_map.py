"""Matching the trees of a scan with those measured in the field. Lengths are in metres."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree

from petiole.core.errors import CloudError
from petiole.traits.columns import Row
from petiole.traits.forest.site import Site
from petiole.traits.forest.stand import Land, column
from petiole.traits.inventory import FieldTree

# How far apart two tops may be: an error of position, and a share of the height for lean and for the
# error in the height itself. These are the defaults of `tree_matching` in the R package lidaRtRee.
REACH, REACH_PER_HEIGHT = 2.1, 0.14


def match_trees(rows: list[Row], field: Sequence[FieldTree], land: Land, site: Site) -> tuple[list[Row], Row]:
    """A row for each field tree, with its match among the scan's `rows`; and the errors of the plot."""
    places = site.from_map(np.array([(tree.x, tree.y) for tree in field]))
    near_scan = shapely.intersects_xy(land.scanned.buffer(REACH), *places.T)
    if not near_scan.any():
        x, y = site.origin[site.level_axes]
        raise CloudError(f"no tree of --stem-map lies in this cloud, whose middle is at {x:.1f},{y:.1f}")
    kept = near_scan & land.holds(places)
    field, places = [tree for tree, keep in zip(field, kept, strict=True) if keep], places[kept]
    feet = np.array([row["base"][:2] for row in rows])
    table: list[Row] = [
        {"tree": tree.name, "x": tree.x, "y": tree.y, "field_dbh": tree.dbh, "field_height": tree.height}
        for tree in field
    ]
    pairs = _pairs(rows, feet, field, places)
    for at, found in pairs.items():
        dbh, height = rows[found].get("dbh", np.nan), rows[found]["height"]
        table[at] |= {"plant_id": rows[found]["plant_id"], "distance": np.hypot(*(feet[found] - places[at]))}
        table[at] |= {"dbh": dbh, "dbh_error": dbh - field[at].dbh}
        table[at] |= {"height": height, "height_error": height - field[at].height}

    mapped = land.plot if land.gave else shapely.convex_hull(shapely.multipoints(places))
    extra = shapely.intersects_xy(mapped, *feet.T) & np.array([row["in_stand"] for row in rows])
    extra[list(pairs.values())] = False
    errors: Row = {"field_trees": len(field), "field_matched": len(pairs), "field_extra": extra.sum()}
    for trait in ("dbh", "height"):
        differences = column(table, f"{trait}_error")
        if len(known := differences[np.isfinite(differences)]):
            errors |= {f"{trait}_bias": known.mean(), f"{trait}_rmse": np.sqrt(np.mean(known**2))}
    return table, errors


def _pairs(
    rows: list[Row], feet: np.ndarray, field: Sequence[FieldTree], places: np.ndarray
) -> dict[int, int]:
    """The row of each field tree that has a match. The best pairs are taken first."""
    heights, diameters = column(rows, "height"), column(rows, "dbh")
    near, candidates = KDTree(feet), []
    for at, (tree, place) in enumerate(zip(field, places, strict=True)):
        reach = REACH + REACH_PER_HEIGHT * np.nan_to_num(tree.height)
        for found in near.query_ball_point(place, reach):
            apart = np.hypot(np.hypot(*(feet[found] - place)), np.nan_to_num(heights[found] - tree.height))
            unlike = np.nan_to_num(abs(diameters[found] - tree.dbh) / (diameters[found] + tree.dbh))
            if apart < reach:
                candidates.append((apart / reach + unlike, at, found))
    pairs: dict[int, int] = {}
    taken = set()
    for _, at, found in sorted(candidates):
        if at not in pairs and found not in taken:
            pairs[at] = found
            taken.add(found)
    return pairs
