"""All that linking needs of one scan. It holds no points, so an experiment may be of any size."""

from dataclasses import dataclass, replace

import numpy as np

from petiole.core.cloud import Cloud, Unit
from petiole.core.result import Segmentation
from petiole.core.surface import over_surface
from petiole.geometry.graphs import groups
from petiole.io.fields import field_name
from petiole.tracking.places import Stand, find_stand
from petiole.tracking.shoot import Shoot, describe

TRACK_FIELD = "track_id"

Leaf = tuple[int, int]  # Its plant_id and its leaflet_id.


@dataclass(frozen=True)
class Blade:
    """A leaf's centre and radius in the file's coordinates, and the ``track_id`` of most of its points."""

    centre: tuple[float, ...]
    radius: float
    track_id: int


@dataclass(frozen=True, eq=False)
class Survey:
    """Where a scan's plants stand, the shoot of each by its ``plant_id``, and its leaves.

    Attributes:
        is_tracked: Whether the scan has the field ``track_id``, with one value for each leaf and 0 elsewhere.
    """

    stand: Stand
    shoots: dict[int, Shoot]
    blades: dict[Leaf, Blade]
    is_tracked: bool

    def holds(self, tracks: dict[Leaf, int]) -> bool:
        """Whether the scan's field has just these ids already."""
        stated = {leaf: blade.track_id for leaf, blade in self.blades.items()}
        return self.is_tracked and stated == tracks


def survey(result: Segmentation, units: Unit | None = None) -> Survey:
    """The survey of a labelled scan."""
    surface = over_surface(result)
    plants = groups(surface.plant_ids * surface.cloud.measured)
    shoots = {plant: describe(surface.take(rows), units) for plant, rows in plants.items()}
    name = field_name(result.cloud, TRACK_FIELD)
    stated = result.cloud.fields[name] if name else np.zeros(len(result.labels))
    blades = {leaf: _blade(result.cloud.xyz[rows], stated[rows]) for leaf, rows in _leaves(result).items()}
    tidy = with_track_ids(result, {leaf: blade.track_id for leaf, blade in blades.items()})
    is_tracked = bool(name) and np.array_equal(tidy.cloud.fields[TRACK_FIELD], stated)
    return Survey(find_stand(surface), shoots, blades, is_tracked)


def with_track_ids(result: Segmentation, tracks: dict[Leaf, int]) -> Segmentation:
    """The result, with each point's lasting id among its cloud's fields; 0 is none."""
    ids = np.zeros(len(result.labels), np.int32)
    for leaf, rows in _leaves(result).items():
        ids[rows] = tracks.get(leaf, 0)
    return replace(result, cloud=with_field(result.cloud, TRACK_FIELD, ids))


def with_field(cloud: Cloud, name: str, values: np.ndarray) -> Cloud:
    """The cloud with this field, in place of one whose name an editor has changed, as to ``scalar_NAME``."""
    old_name = field_name(cloud, name)
    fields = {name if own == old_name else own: kept for own, kept in cloud.fields.items()}
    return replace(cloud, fields=fields | {name: values})


def _leaves(result: Segmentation) -> dict[Leaf, np.ndarray]:
    plants = groups(result.plant_ids * (result.cloud.measured & (result.instances > 0)))
    return {
        (plant, leaflet): rows[own]
        for plant, rows in plants.items()
        for leaflet, own in groups(result.instances[rows]).items()
    }


def _blade(xyz: np.ndarray, stated: np.ndarray) -> Blade:
    ids, counts = np.unique(np.nan_to_num(stated), return_counts=True)
    track_id = ids[counts.argmax()] if ids.dtype.kind in "iuf" else 0
    is_id = 0 < track_id <= np.iinfo(np.int32).max
    return Blade(
        tuple(xyz.mean(axis=0).tolist()), float(np.sqrt(xyz.var(axis=0).sum())), int(track_id) * is_id
    )
