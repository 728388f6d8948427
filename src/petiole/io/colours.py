"""Colours, which files store as 0-1, 0-255 or 0-65535. A cloud keeps the file's values."""

from collections.abc import Mapping

import numpy as np

from petiole.core.cloud import COLOURS, Cloud
from petiole.core.field_names import is_numeric

_EXACT = ("exact_r", "exact_g", "exact_b")


def unit_colours(cloud: Cloud) -> np.ndarray | None:
    """(N, 3) float32 red, green and blue from 0 to 1, or None if the cloud has no colour."""
    channels = _channels(cloud.fields, COLOURS)
    return _as_fractions(channels) if channels else None


def are_fractions(fields: Mapping[str, np.ndarray]) -> bool:
    """Whether there are colours, and they run from 0 to 1."""
    channels = _channels(fields, COLOURS)
    return bool(channels) and _full_scale(channels) == 1


def with_byte_colours(fields: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The fields with colours that viewers show: bytes or fractions. Others are kept beside their bytes."""
    channels = _channels(fields, COLOURS)
    are_shown = all(values.dtype == np.uint8 for values in channels) or are_fractions(fields)
    if are_shown or fields.keys() & set(_EXACT):
        return dict(fields)
    shown = dict(zip(COLOURS, _as_bytes(channels).T, strict=True))
    return {**fields, **shown, **dict(zip(_EXACT, channels, strict=True))}


def with_exact_colours(fields: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The reverse of `with_byte_colours`, unless the points have been painted since."""
    shown, exact = _channels(fields, COLOURS), _channels(fields, _EXACT)
    if not shown or not exact or not np.array_equal(np.stack(shown, axis=1), _as_bytes(exact)):
        return dict(fields)
    others = {name: values for name, values in fields.items() if name not in _EXACT}
    return others | dict(zip(COLOURS, exact, strict=True))


def _channels(fields: Mapping[str, np.ndarray], names: tuple[str, ...]) -> list[np.ndarray]:
    """The three fields, or none unless all are numbers."""
    channels = [fields[name] for name in names if name in fields]
    return channels if len(channels) == 3 and all(map(is_numeric, channels)) else []


def _full_scale(channels: list[np.ndarray]) -> int:
    brightest = max(np.nan_to_num(values, posinf=0, neginf=0).max(initial=0) for values in channels)
    if channels[0].dtype.kind == "f" and brightest < 2:
        return 1
    return 255 if brightest <= 255 else 65535


def _as_fractions(channels: list[np.ndarray]) -> np.ndarray:
    rgb = np.nan_to_num(np.stack(channels, axis=1).astype(np.float32), posinf=0, neginf=0)
    return np.clip(rgb / _full_scale(channels), 0, 1)


def _as_bytes(channels: list[np.ndarray]) -> np.ndarray:
    return np.rint(_as_fractions(channels) * 255).astype(np.uint8)
