"""What a LAS file's coordinate system says about lengths."""

from functools import lru_cache
from math import isclose
from typing import TYPE_CHECKING

import laspy
import numpy as np

from petiole.core.cloud import METRES_PER_UNIT, Unit
from petiole.core.errors import FileError

if TYPE_CHECKING:
    from pyproj import CRS

Stretch = tuple[float, float, float]

_MODEL_TYPE_KEY, _GEOGRAPHIC = 1024, 2
_HORIZONTAL_UNIT_KEY, _VERTICAL_SYSTEM_KEY, _VERTICAL_UNIT_KEY = 3076, 4096, 4099
_METRES_BY_EPSG_UNIT = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937, 1033: 0.01, 1025: 0.001}
_SURVEY_GRID_ERROR = 0.002  # UTM and its like are this true, and every program takes their metre as it is.
_MOST_SKEW = 0.09  # The cosine of 85 degrees; a length is then up to 4% off.
_LOCAL_METRES = 10_000  # So near a projection's origin lie only local coordinates with a false label.


def stated_crs(header: laspy.LasHeader) -> "CRS | None":
    """The file's coordinate system; None if it has none, or one that pyproj does not know."""
    try:
        return header.parse_crs() if _records(header) else None
    except RuntimeError:
        return None


def stated_lengths(header: laspy.LasHeader) -> tuple[Unit | None, Stretch]:
    """A unit, and the true length in it of a step along each axis at the middle of the file."""
    found = _metres_per_step(header)
    if found is None:
        return None, (1.0, 1.0, 1.0)
    nominal, *metres = found
    unit: Unit = next((unit for unit, size in METRES_PER_UNIT.items() if _near(nominal, size)), "m")
    x, y, z = (1.0 if _near(step, METRES_PER_UNIT[unit]) else step / METRES_PER_UNIT[unit] for step in metres)
    return unit, (x, y, z)


def _near(metres: float, unit: float) -> bool:
    return isclose(metres, unit, rel_tol=_SURVEY_GRID_ERROR)


def _records(header: laspy.LasHeader) -> list[laspy.VLR]:
    return [vlr for vlr in (*header.vlrs, *(header.evlrs or ())) if vlr.user_id == "LASF_Projection"]


def _metres_per_step(header: laspy.LasHeader) -> tuple[float, float, float, float] | None:
    """The nominal length of a level step, then the true lengths along x, y and z.

    GeoTIFF's keys for units overrule the code of a system, which is often that of its metric twin.
    """
    keys = {key.id: key.value_offset for vlr in _records(header) for key in getattr(vlr, "geo_keys", ())}
    level = _METRES_BY_EPSG_UNIT.get(keys.get(_HORIZONTAL_UNIT_KEY, 0))
    height = _METRES_BY_EPSG_UNIT.get(keys.get(_VERTICAL_UNIT_KEY, 0))
    height = height or _height_unit(keys.get(_VERTICAL_SYSTEM_KEY, 0))
    crs = stated_crs(header)
    if crs is not None and crs.is_geographic and level and keys.get(_MODEL_TYPE_KEY) != _GEOGRAPHIC:
        crs = None  # Only the datum of a projection that the keys spell out.
    if crs is None or len(crs.axis_info) < 2:
        known = level and keys.get(_MODEL_TYPE_KEY) != _GEOGRAPHIC
        return (level, level, level, height or level) if level and known else None

    own_level, _, *own_height = (axis.unit_conversion_factor for axis in crs.axis_info)
    height = height or next(iter(own_height), None)
    middle = (header.mins[:2] + header.maxs[:2]) / 2
    if crs.is_geographic:
        steps = _ground_steps(crs, *middle, step=1e-5)
        return None if steps is None else (1.0, *steps, height or 1.0)
    level = level or own_level
    is_placed = crs.is_projected and np.abs(middle * level).max() > _LOCAL_METRES
    steps = _ground_steps(crs, *(middle * level / own_level), step=1.0) if is_placed else None
    x, y = (level, level) if steps is None else (step * level / own_level for step in steps)
    return level, x, y, height or level


def _height_unit(code: int) -> float | None:
    """Metres in the unit of the vertical system with this EPSG code."""
    if not code:
        return None
    from pyproj import CRS

    try:
        crs = CRS.from_epsg(code)
    except RuntimeError:
        return None
    return crs.axis_info[0].unit_conversion_factor if crs.is_vertical else None


@lru_cache(16)  # A streamed file asks once for each part.
def _ground_steps(crs: "CRS", x: float, y: float, step: float) -> tuple[float, float] | None:
    """Metres on the ellipsoid for one unit of x and of y at a place; None if that is not on the map."""
    from pyproj import Transformer

    geod, flat = crs.get_geod(), crs.to_2d()
    if geod is None or flat.geodetic_crs is None:
        return None
    try:
        to_angles = Transformer.from_crs(flat, flat.geodetic_crs, always_xy=True)
    except RuntimeError:
        return None
    angles = to_angles.transform([x, x + step, x], [y, y, y + step])
    longitude, latitude = np.degrees(
        np.multiply(angles, flat.geodetic_crs.axis_info[0].unit_conversion_factor)
    )
    bearings, _, metres = geod.inv(longitude[[0, 0]], latitude[[0, 0]], longitude[1:], latitude[1:])
    if not (np.isfinite(metres).all() and metres.all()):
        return None
    if abs(np.cos(np.radians(bearings[0] - bearings[1]))) > _MOST_SKEW:
        raise FileError(f"{crs.name} shears shapes at this place; export it in a local system such as UTM")
    return float(metres[0] / step), float(metres[1] / step)
