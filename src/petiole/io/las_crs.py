"""The unit of length that a LAS file's coordinate system states."""

from math import isclose

import laspy

from petiole.core.cloud import METRES_PER_UNIT, Unit

_MODEL_TYPE_KEY, _GEOGRAPHIC = 1024, 2
_HORIZONTAL_UNIT_KEY, _VERTICAL_UNIT_KEY = 3076, 4099
_METRES_BY_EPSG_UNIT = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937, 1033: 0.01, 1025: 0.001}


def stated_unit(header: laspy.LasHeader) -> Unit | None:
    """The unit of all three axes. None if there is no coordinate system, it is in degrees, or axes differ."""
    records = [vlr for vlr in (*header.vlrs, *(header.evlrs or ())) if vlr.user_id == "LASF_Projection"]
    if not records:
        return None
    keys = {key.id: key.value_offset for vlr in records for key in getattr(vlr, "geo_keys", ())}
    if keys.get(_MODEL_TYPE_KEY) == _GEOGRAPHIC:
        return None
    horizontal, vertical = (
        _METRES_BY_EPSG_UNIT.get(keys.get(k, 0)) for k in (_HORIZONTAL_UNIT_KEY, _VERTICAL_UNIT_KEY)
    )
    lengths = _axis_lengths(header)
    if not lengths and horizontal is None:
        return None
    units = {_unit(metres) for metres in (*lengths, horizontal, vertical) if metres is not None}
    return units.pop() if len(units) == 1 else None


def _axis_lengths(header: laspy.LasHeader) -> list[float]:
    """Metres in one unit of each axis; NaN for angles."""
    try:
        crs = header.parse_crs()
    except (RuntimeError, ImportError):  # pyproj does not know the system, or is not there.
        return []
    if crs is None:
        return []
    return [float("nan")] if crs.is_geographic else [axis.unit_conversion_factor for axis in crs.axis_info]


def _unit(metres: float) -> Unit | None:
    """The tolerance takes in the US survey foot, which is two millionths longer than the foot."""
    return next((unit for unit, size in METRES_PER_UNIT.items() if isclose(metres, size, rel_tol=1e-5)), None)
