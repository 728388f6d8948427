"""Labels in a cloud's fields, and the layouts of the public data sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import PurePath
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, UsageError
from petiole.io.fields import field_name, find_field

ClassSet = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda names: (names,) if isinstance(names, str) else names),
    Field(min_length=1),
]


class Correction(BaseModel):
    """Known errors in one file's labels, in the file's own codes and ids.

    Attributes:
        recode: The right code for each wrong one; None for unlabelled.
        drop_instances: Ids whose points become unlabelled.
        merge_instances: For each id, the id of the instance that it is part of.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    recode: dict[int, int | None] = {}
    drop_instances: tuple[int, ...] = ()
    merge_instances: dict[int, int] = {}


class Layout(BaseModel):
    """Where a cloud keeps its labels and what they mean. The defaults are Petiole's own layout.

    A preset's name validates as that preset, and ``{"preset": NAME, ...}`` as the preset with changes.

    Attributes:
        classes: The classes that each code may mean. Several make a partial label, as in "stem or leaf".
        open_ended: Codes above the highest listed one mean the same as it.
        instance_field: None if there are no instances. Petiole's own field may also be absent from a file.
        first_instance: The lowest id of an instance; lower ones mean none.
        minimum: Points with less than this in a field are dropped.
        corrections: By file name, or by the end of a path where names repeat.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    label_field: str = "true_class"
    classes: dict[int, ClassSet] = {
        1: ("soil",),
        2: ("stem",),
        3: ("leaf",),
        4: ("fruit",),
        5: ("stem", "leaf"),
        6: ("stem", "fruit"),
        7: ("soil", "stem"),
    }
    open_ended: bool = False
    instance_field: str | None = "true_instance"
    first_instance: int = 1
    minimum: dict[str, float] = {}
    corrections: dict[str, Correction] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, given: Any) -> Any:
        given = {"preset": given} if isinstance(given, str) else given
        if not isinstance(given, Mapping) or "preset" not in given:
            return given
        changes = dict(given)
        name = str(changes.pop("preset"))
        if name not in PRESETS:
            raise ValueError(f"there is no layout {name!r}; the presets are {', '.join(PRESETS)}")
        return PRESETS[name].model_dump() | changes


_SOIL, _STEM, _LEAF = ("soil",), ("stem",), ("leaf",)


def _pheno4d(column: str, classes: dict[int, tuple[str, ...]]) -> Layout:
    """One column of a file without a header holds both labels: every code from the last on is a leaf."""
    return Layout(
        label_field=column,
        classes=classes,
        open_ended=True,
        instance_field=column,
        first_instance=max(classes),
    )


PRESETS: dict[str, Layout] = {
    "petiole": Layout(),
    "trees": Layout(
        classes={1: ("wood",), 2: _LEAF, 3: ("ground",), 5: ("wood", "leaf")}, instance_field=None
    ),
    "pheno4d-tomato": _pheno4d("column_4", {0: _SOIL, 1: _STEM, 2: _LEAF}),
    "pheno4d-maize-collar": _pheno4d("column_4", {0: _SOIL, 1: _STEM, 2: _LEAF}),
    # By tip there is no stem class: the stem is shared out among the leaves.
    "pheno4d-maize-tip": _pheno4d("column_5", {0: _SOIL, 1: _STEM + _LEAF}),
    "planest3d": Layout(
        label_field="semanticLabel",
        classes={1: _STEM, 2: _LEAF},
        instance_field="instanceLabel",
        first_instance=2,
        minimum={"confidence": 6},
    ),
    "crops3d": Layout(label_field="sf", classes={}, instance_field=None),
    "sugar4d": Layout(
        label_field="label_semantic",
        classes={0: _SOIL + _STEM, 1: _STEM + _LEAF, 2: _STEM + _LEAF},
        instance_field="label_instance",
        first_instance=0,
    ),
    "last-straw": Layout(label_field="class", classes={}, instance_field="instance"),
}


def named_layout(
    preset: str,
    label_field: str | None = None,
    instance_field: str | None = None,
    classes: Mapping[int, object] | None = None,
) -> Layout:
    """A preset, with whatever else the user gave in place of its own."""
    if preset not in PRESETS:
        raise UsageError(f"--layout must be one of {', '.join(PRESETS)}, not {preset!r}")
    given = {
        "preset": preset,
        "label_field": label_field,
        "instance_field": instance_field,
        "classes": classes,
    }
    layout = Layout.model_validate({key: value for key, value in given.items() if value})
    if not layout.classes:
        raise UsageError(f"the codes of {preset} vary, so give --classes too, as in 1=stem,2=leaf")
    return layout


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels of every point of a cloud.

    Attributes:
        codes: (N,) int32 index into `sets`; -1 is unlabelled.
        sets: The distinct sets of class names in the layout, in its order.
        instances: (N,) int32; 0 is none. Ids are the file's, shifted so that `first_instance` is 1.
        keep: (N,) bool, false where the layout drops a point. Those are also unlabelled.
    """

    codes: np.ndarray
    sets: tuple[tuple[str, ...], ...]
    instances: np.ndarray
    keep: np.ndarray

    def may_be(self, name: str) -> np.ndarray:
        """(N,) bool: the points whose label allows this class."""
        return np.isin(self.codes, [index for index, names in enumerate(self.sets) if name in names])


def read_labels(cloud: Cloud, layout: Layout, path: str | PathLike[str] | None = None) -> Labels:
    """A cloud's labels, with the layout's corrections for the file at `path`. The cloud is not changed.

    Values that are NaN, fractional or not in the layout are unlabelled.
    """
    if not layout.classes:
        raise UsageError(
            f"this layout does not say what the codes in {layout.label_field!r} mean; "
            "give its classes, as in --classes 1=stem,2=leaf"
        )
    values, ids = _numbers(cloud, layout.label_field), _instance_ids(cloud, layout)
    for pattern, correction in layout.corrections.items():
        if path is not None and _ends_with(PurePath(path), PurePath(pattern)):
            values, ids = _corrected(values, ids, correction, layout.instance_field == layout.label_field)
    keep = np.ones(len(cloud), bool)
    for name, lowest in layout.minimum.items():
        keep &= _numbers(cloud, name) >= lowest

    sets = tuple(dict.fromkeys(layout.classes.values()))
    if layout.open_ended:
        values = np.where(_is_whole(values), np.minimum(values, max(layout.classes)), np.nan)
    codes = np.full(len(cloud), -1, np.int32)
    for value, names in layout.classes.items():
        codes[keep & (values == value)] = sets.index(names)
    return Labels(codes, sets, _numbered(np.where(keep, ids - layout.first_instance + 1, 0)), keep)


def read_plant_ids(cloud: Cloud, name: str) -> np.ndarray:
    """(N,) int32 true plants; 0 is none, and -1 is unknown, where the value is negative or missing."""
    values = _numbers(cloud, name)
    return np.where(_is_whole(values) & (values >= 0), _numbered(values), -1)


def _numbers(cloud: Cloud, name: str) -> np.ndarray:
    values = find_field(cloud, name)
    if values.ndim != 1 or values.dtype.kind not in "biuf":
        raise CloudError(f"the field {name!r} must hold one number for each point")
    return values.astype(np.float64)


def _instance_ids(cloud: Cloud, layout: Layout) -> np.ndarray:
    name = layout.instance_field
    if name is None or (name == PRESETS["petiole"].instance_field and field_name(cloud, name) is None):
        return np.full(len(cloud), np.nan)
    return _numbers(cloud, name)


def _ends_with(path: PurePath, end: PurePath) -> bool:
    return path.parts[-len(end.parts) :] == end.parts


def _corrected(
    values: np.ndarray, ids: np.ndarray, correction: Correction, one_field: bool
) -> tuple[np.ndarray, np.ndarray]:
    dropped = np.isin(ids, correction.drop_instances)
    values = _replaced(values, correction.recode)
    ids = _replaced(values if one_field else ids, correction.merge_instances)
    return np.where(dropped, np.nan, ids if one_field else values), np.where(dropped, np.nan, ids)


def _replaced(values: np.ndarray, changes: Mapping[int, int | None]) -> np.ndarray:
    """All changes are made at once, so two codes can swap."""
    result = values.copy()
    for old, new in changes.items():
        result[values == old] = np.nan if new is None else new
    return result


def _is_whole(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) & (values == np.rint(values))


def _numbered(ids: np.ndarray) -> np.ndarray:
    """Positive whole ids as int32, renumbered in order if they are too large for it."""
    ids = np.where(_is_whole(ids) & (ids > 0), ids, 0)
    if ids.max(initial=0) > np.iinfo(np.int32).max:
        ids = np.searchsorted(np.union1d(ids, [0]), ids)
    return ids.astype(np.int32)
