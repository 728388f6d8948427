"""A segmentation from labels that were made or corrected elsewhere."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.spatial import KDTree

from petiole.core.classes import (
    FRUIT_ID,
    LEAF_ID,
    ORGAN_CLASSES,
    PLANT_ID,
    TREE_CLASSES,
    LabelClass,
    make_classes,
)
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, UsageError
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.io.fields import field_name
from petiole.segmentation.plants import split_plants
from petiole.traits.fruits import split_fruits

MAX_CLASS_VALUE = np.iinfo(np.uint8).max
MAX_ID = np.iinfo(np.int32).max


def from_labels(
    cloud: Cloud,
    *,
    label_field: str | None = None,
    instance_field: str = "leaflet_id",
    classes: Mapping[int, str] | None = None,
    up: str | None = None,
) -> Segmentation:
    """Read a cloud's labels as they stand. Leaves, plants and fruits keep the ids that the file gives them.

    Where a class and an id disagree, the class is believed: a point that is no leaf belongs to no leaf.

    Args:
        label_field: In any letter case, with or without ``scalar_``; and so is `instance_field`.
            By default ``plant_organ`` or ``wood_class``, whichever the cloud has.
        instance_field: Only the default may be absent; the leaves are then not numbered.
        classes: Names by value in ``label_field``; by default those that the cloud states, or else 1 soil,
            2 stem, 3 leaf, 4 fruit.
        up: A signed axis; by default the bundled network finds it, or for `tree_labels` it is z.
    """
    label_field = _label_field(cloud, label_field)
    if trees := tree_labels(cloud, label_field, instance_field, classes, up):
        _refuse_unlabelled(trees.labels, label_field, classes or _names(trees.classes))
        return trees
    instance_field = field_name(cloud, instance_field) or instance_field
    classes = classes or cloud.classes.get(label_field)
    labels, known = _read_classes(cloud, label_field, classes or _names(ORGAN_CLASSES))
    _refuse_unlabelled(labels, label_field, classes or _names(ORGAN_CLASSES))
    soil, stem, leaf, fruit = (
        np.isin(labels, [c.value for c in known if c.name == name])
        for name in ("soil", "stem", "leaf", "fruit")
    )
    instances = np.zeros(len(cloud), np.int32)
    if instance_field in cloud.fields or instance_field != "leaflet_id":
        ids = _read_ids(cloud, instance_field)
        instances = ids * leaf
        if ids[cloud.measured].any() and not classes and not instances.any():
            raise CloudError(
                f"none of the leaves in {instance_field!r} is 3=leaf in {label_field!r}, so its values must "
                "mean something else; say what with --classes, as in 1=stem,2=leaf"
            )
    direction = Up.given(up) if up else _find_up(cloud)

    def find_plants(_: np.ndarray) -> np.ndarray:
        at = labels > 0
        return split_plants(cloud.xyz[at], soil[at], stem[at], instances[at], direction)[~soil[at]]

    return Segmentation(
        cloud,
        labels,
        confidence=_read_confidence(cloud, label_field),
        ids={
            LEAF_ID: instances,
            PLANT_ID: _kept_or_found(cloud, PLANT_ID, (labels > 0) & ~soil, find_plants),
            FRUIT_ID: _kept_or_found(cloud, FRUIT_ID, fruit, split_fruits),
        },
        up=direction,
        classes=known,
    )


def tree_labels(
    cloud: Cloud,
    label_field: str | None,
    instance_field: str,
    classes: Mapping[int, str] | None,
    up: str | None,
) -> Segmentation | None:
    """The labels of trees, if they are ``wood_class``, or have a class ``wood`` and no numbered leaves."""
    name = _label_field(cloud, label_field)
    classes = classes or cloud.classes.get(name)
    is_wood_class = name == field_name(cloud, "wood_class")
    if not is_wood_class and ("wood" not in (classes or {}).values() or field_name(cloud, instance_field)):
        return None
    labels, known = _read_classes(cloud, name, classes or _names(TREE_CLASSES))
    trees = (labels > 0) & ~np.isin(labels, [c.value for c in known if c.name == "ground"])
    return Segmentation(
        cloud,
        labels,
        confidence=_read_confidence(cloud, name),
        ids={PLANT_ID: _kept_or_found(cloud, PLANT_ID, trees, lambda xyz: np.ones(len(xyz)))},
        up=Up.given(up or "z"),
        classes=known,
        field="wood_class",
    )


def _label_field(cloud: Cloud, name: str | None) -> str:
    """The cloud's spelling of the field or, if none is named, of the one that a model wrote."""
    if name:
        return field_name(cloud, name) or name
    organs, wood = field_name(cloud, "plant_organ"), field_name(cloud, "wood_class")
    if organs and wood:
        raise CloudError(f"it has labels in both {organs} and {wood}; choose one with --label-field")
    return organs or wood or "plant_organ"


def _names(classes: tuple[LabelClass, ...]) -> dict[int, str]:
    return {label.value: label.name for label in classes}


def _find_up(cloud: Cloud) -> Up:
    from petiole.segmentation.pipeline import find_up  # Loads torch.

    return find_up(cloud)


def _read_whole_numbers(cloud: Cloud, name: str) -> np.ndarray:
    """(N,) float64 whole numbers, or NaN where an editor left a point without a value."""
    if name not in cloud.fields:
        present = ", ".join(cloud.fields) or "none"
        raise CloudError(
            f"the cloud has no field {name!r} (its fields: {present}); "
            "name the right one with --label-field or --instance-field"
        )
    values = np.asarray(cloud.fields[name])
    if values.ndim != 1 or values.dtype.kind not in "biuf" or (np.abs(values - np.rint(values)) > 0).any():
        raise CloudError(f"the field {name!r} holds no labels: its values are not whole numbers")
    return values.astype(np.float64)


def _read_classes(
    cloud: Cloud, name: str, names: Mapping[int, str]
) -> tuple[np.ndarray, tuple[LabelClass, ...]]:
    """(N,) uint8 labels and their classes. Values outside 1..255, such as 0 for soil, move to free ones."""
    if len(names) > MAX_CLASS_VALUE:
        raise UsageError(f"--classes names {len(names)} values; the limit is {MAX_CLASS_VALUE}")
    values = np.where(cloud.measured, _read_whole_numbers(cloud, name), np.nan)
    free = (value for value in range(1, MAX_CLASS_VALUE + 1) if value not in names)
    codes = {value: value if 0 < value <= MAX_CLASS_VALUE else next(free) for value in names}
    labels = np.zeros(len(cloud), np.uint8)
    for value, code in codes.items():
        labels[values == value] = code
    return labels, make_classes({codes[value]: label for value, label in names.items()})


def _refuse_unlabelled(labels: np.ndarray, name: str, names: Mapping[int, str]) -> None:
    if not labels.any():
        listed = ",".join(f"{value}={label}" for value, label in names.items())
        raise CloudError(f"no point of {name!r} is one of {listed}; say what its values mean with --classes")


def _read_ids(cloud: Cloud, name: str) -> np.ndarray:
    """(N,) int32 ids; zero, negative and missing values are none."""
    values = _read_whole_numbers(cloud, name)
    if (values > MAX_ID).any():
        raise CloudError(f"the field {name!r} holds ids above {MAX_ID}")
    return np.where(values > 0, values, 0).astype(np.int32)


def _read_confidence(cloud: Cloud, label_field: str) -> np.ndarray:
    """(N,) float32. A model's confidence speaks of its own labels only."""
    if label_field in ("plant_organ", "wood_class") and "label_confidence" in cloud.fields:
        return np.asarray(cloud.fields["label_confidence"], np.float32)
    return np.full(len(cloud), np.nan, np.float32)


def _kept_or_found(
    cloud: Cloud, name: str, members: np.ndarray, find: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """(N,) int32 ids of the members: the file's own, spread to the nearest that lack one, or else found."""
    stated = name in cloud.fields and cloud.fields[name].dtype.kind in "biuf"  # Text names a pot, not points.
    ids = _read_ids(cloud, name) * members if stated else np.zeros(len(cloud), np.int32)
    numbered, lacking = ids > 0, members & (ids == 0)
    if not numbered.any():
        ids[members] = find(cloud.xyz[members])
    elif lacking.any():
        ids[lacking] = ids[numbered][KDTree(cloud.xyz[numbered]).query(cloud.xyz[lacking])[1]]
    return ids
