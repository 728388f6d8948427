"""Gaussian splats (Kerbl et al. 2023): their PLY fields, and the packed ``.splat`` format."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from petiole.core.cloud import COLOURS, Cloud
from petiole.core.errors import FileError
from petiole.io.limits import check_size
from petiole.io.reading import Reading

LEAST_OPACITY = 0.1  # Fainter splats are haze and floaters. Real leaves are built of many that are under 0.3.

_BASE_COLOURS = ("f_dc_0", "f_dc_1", "f_dc_2")
_SCALES = ("scale_0", "scale_1", "scale_2")
_ROTATION = ("rot_0", "rot_1", "rot_2", "rot_3")
_FIELD = re.compile(r"(f_dc|f_rest|scale|rot)_\d+|opacity")
_FIRST_HARMONIC = 0.5 / np.sqrt(np.pi)
_PACKED = np.dtype([("xyz", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("rotation", "u1", 4)])


def splat_fields(fields: Mapping[str, np.ndarray]) -> set[str]:
    """The fields that a viewer of splats looks up by name; none if these are not splats."""
    needed = (*_BASE_COLOURS, "opacity")
    if not all(
        name in fields and fields[name].ndim == 1 and fields[name].dtype.kind == "f" for name in needed
    ):
        return set()
    return set(filter(_FIELD.fullmatch, fields))


def as_seen(cloud: Cloud) -> Cloud:
    """Splats with their colours, and the faint ones excluded. Any other cloud is unchanged."""
    if not splat_fields(cloud.fields):
        return cloud
    if not cloud.fields.keys() >= set(COLOURS):
        shades = (0.5 + _FIRST_HARMONIC * np.nan_to_num(cloud.fields[name]) for name in _BASE_COLOURS)
        colours = (np.rint(255 * shade.clip(0, 1)).astype(np.uint8) for shade in shades)
        cloud = cloud.with_fields(dict(zip(COLOURS, colours, strict=True)))
    return cloud.excluding(~(cloud.fields["opacity"] >= _logit(np.array(LEAST_OPACITY))))


def read(path: Path, reading: Reading) -> Cloud:
    """Packed splats, with the fields that they would have in a PLY file."""
    count, rest = divmod(path.stat().st_size, _PACKED.itemsize)
    if rest:
        raise FileError(
            f"the file is truncated, or not a .splat file: those have {_PACKED.itemsize} bytes a splat"
        )
    check_size(points=count)
    rows = np.fromfile(path, _PACKED)
    rotation = (rows["rotation"] - 128.0) / 128
    if np.median(np.abs(np.linalg.norm(rotation, axis=1) - 1)) > 0.05 or (rows["scale"] < 0).mean() > 0.01:
        raise FileError("not a .splat file: its sizes and rotations are not those of splats")
    *rgb, alpha = rows["rgba"].T / 255
    fields = dict(zip(_BASE_COLOURS, (np.array(rgb) - 0.5) / _FIRST_HARMONIC, strict=True))
    fields["opacity"] = _logit(alpha.clip(1e-3, 1 - 1e-3))
    fields |= zip(_SCALES, np.log(rows["scale"].T.clip(np.finfo(np.float32).tiny)), strict=True)
    fields |= zip(_ROTATION, rotation.T, strict=True)
    return Cloud(rows["xyz"], {name: values.astype(np.float32) for name, values in fields.items()})


def _logit(share: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(share / (1 - share)))
