"""Points that are no part of the scene: a scanner's misses, and what a survey has withheld."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.field_names import is_numeric
from petiole.io.fields import field_name

MISS_FIELD = "scanner_miss"
NOISE_CLASSES = (7, 18)  # Low and high noise in LAS.


def exclude_withheld(cloud: Cloud) -> Cloud:
    """The cloud with withheld points and noise excluded, if it has the two fields of LAS that mark them."""
    names = [field_name(cloud, name) for name in ("withheld", "classification")]
    marks = [cloud.fields[name] for name in names if name]
    if len(marks) < 2 or any(values.ndim > 1 or values.dtype.kind not in "biuf" for values in marks):
        return cloud
    withheld, classes = marks
    return cloud.excluding((withheld > 0) | np.isin(classes, NOISE_CLASSES))


def with_noise_classes(cloud: Cloud, values: Collection[int]) -> Cloud:
    """The cloud with these values of ``classification`` taken back in, as a user's labels and not noise."""
    name = field_name(cloud, "classification")
    if cloud.excluded is None or name is None:
        return cloud
    labelled = np.isin(cloud.fields[name], [value for value in NOISE_CLASSES if value in values])
    return replace(cloud, excluded=cloud.excluded & ~labelled)


def mark_misses(cloud: Cloud) -> Cloud:
    """The cloud with `missed` from the field that `record_misses` wrote, or else from rows of zeros."""
    marks = cloud.fields.get(MISS_FIELD)
    if marks is not None and is_numeric(marks):
        fields = {name: values for name, values in cloud.fields.items() if name != MISS_FIELD}
        return replace(cloud, fields=fields, missed=marks > 0)
    zeros = _placeholder_zeros(cloud)
    if not zeros.any():
        return cloud
    return replace(cloud, missed=zeros if cloud.missed is None else zeros | cloud.missed)


def record_misses(cloud: Cloud) -> Cloud:
    """The cloud with a field for its misses, unless their coordinates give them away."""
    if cloud.missed is None:
        return cloud
    no_position = ~np.isfinite(cloud.xyz).all(axis=1)
    if np.array_equal(_placeholder_zeros(cloud) | no_position, cloud.missed | no_position):
        return cloud
    return cloud.with_fields({MISS_FIELD: cloud.missed.astype(np.uint8)})


def _placeholder_zeros(cloud: Cloud) -> np.ndarray:
    """(N,) bool: the rows of 0 0 0 in no face, if that position occurs over twice as often as any other."""
    xyz = cloud.xyz
    x, y, z = (xyz == 0).T
    zeros = np.asarray(x & y & z)
    if cloud.faces is not None:
        zeros[cloud.faces] = False
    if zeros.sum() > 2:
        fingerprints = xyz[~zeros] @ np.array([1, np.sqrt(2), np.pi])
        repeats = np.unique(fingerprints[np.isfinite(fingerprints)], return_counts=True)[1]
        if zeros.sum() > 2 * repeats.max(initial=0):
            return zeros
    return np.zeros_like(zeros)
