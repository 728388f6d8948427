"""A segmentation from labels that were made or corrected elsewhere."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from petiole.core.arguments import PathLike
from petiole.core.classes import (
    FRUIT_ID,
    LEAF_ID,
    ORGAN_CLASSES,
    PLANT_ID,
    TREE_CLASSES,
    LabelClass,
    Role,
    make_classes,
    parse_classes,
    role_of,
)
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, UsageError, as_arguments
from petiole.core.field_names import CONFIDENCE, LABEL_FIELDS, is_confidence, plain_name
from petiole.core.result import Segmentation
from petiole.core.rounding import refuse_rounded
from petiole.core.surface import surface_points
from petiole.core.up import Up
from petiole.io import as_cloud
from petiole.io.fields import field_name, listed_values
from petiole.io.labels import Layout, named_layout, read_labels
from petiole.io.misses import NOISE_CLASSES, with_noise_classes
from petiole.segmentation.pipeline import find_up
from petiole.segmentation.plants import split_plants
from petiole.segmentation.tree_shapes import USUAL_UP
from petiole.traits.fruits import split_fruits
from petiole.traits.trees import with_trees

MAX_CLASS_VALUE = np.iinfo(np.uint8).max
MAX_ID = np.iinfo(np.int32).max
WOOD = TREE_CLASSES[0].name  # It has the role of a stem, so only its name tells trees from herbs.

Direction = str | Sequence[float]

log = logging.getLogger(__name__)


def _log_warning(message: str) -> None:
    log.warning(as_arguments(message))


def from_labels(
    cloud: Cloud | PathLike,
    *,
    label_field: str | None = None,
    instance_field: str = LEAF_ID,
    classes: Mapping[int, str] | str | None = None,
    up: Direction | None = None,
    layout: str | None = None,
    on_unlisted: Callable[[str], None] = _log_warning,
) -> Segmentation:
    """Read a cloud's labels as they stand. Leaves, plants and fruits keep the ids that the file gives them.

    Where a class and an id disagree, the class is believed: a point that is no leaf belongs to no leaf.

    Args:
        label_field: In any letter case, with or without ``scalar_``; and so is `instance_field`.
            By default ``plant_organ`` or ``wood_class``, whichever the cloud has.
        instance_field: Only the default may be absent; the leaves are then not numbered.
        classes: Names by value in ``label_field``; by default those that the cloud states, or else 1 soil,
            2 stem, 3 leaf, 4 fruit.
        up: A signed axis or a vector; by default it is found.
        layout: A preset such as ``pheno4d-tomato``, which gives whichever of the first three are left out.
        on_unlisted: Is given a message if some points have a value that is no class.
    """
    cloud = as_cloud(cloud)
    classes = parse_classes(classes) if isinstance(classes, str) else classes
    refuse_rounded(cloud)
    if layout:
        leaves = None if instance_field == LEAF_ID else instance_field
        return _by_layout(cloud, named_layout(layout, label_field, leaves, classes), up, on_unlisted)
    label_field = _label_field(cloud, label_field)
    if plain_name(instance_field) == "classification":
        cloud = with_noise_classes(cloud, NOISE_CLASSES)
    elif plain_name(label_field) == "classification":
        cloud = with_noise_classes(cloud, classes or ())
    result = tree_labels(cloud, label_field, instance_field, classes, up)
    names = classes or cloud.classes.get(label_field) or _names(TREE_CLASSES if result else ORGAN_CLASSES)
    labels, known = (result.labels, result.classes) if result else _read_classes(cloud, label_field, names)
    if not labels.any():
        listed = ",".join(f"{value}={label}" for value, label in names.items())
        raise CloudError(
            f"no point of {label_field!r} is one of {listed}; say what its values mean with --classes"
        )
    _tell_unlisted(cloud, label_field, labels == 0, on_unlisted)
    if result:
        return with_trees(result)

    direction = find_up(cloud) if up is None else Up.given(up)
    result = Segmentation(cloud, labels, _read_confidence(cloud, label_field), {}, direction, known)
    are_named = bool(classes or cloud.classes.get(label_field))
    result = result.with_ids(**{LEAF_ID: _leaf_ids(result, instance_field, label_field, are_named)})
    return result.with_ids(**{PLANT_ID: _plant_ids(result)}, **_organ_ids(result))


def tree_labels(
    cloud: Cloud,
    label_field: str | None,
    instance_field: str,
    classes: Mapping[int, str] | None,
    up: Direction | None,
) -> Segmentation | None:
    """The labels of trees, if they are ``wood_class``, or have a class ``wood`` and no numbered leaves.

    Where the cloud gives the trees ids, a point without one is in no tree.
    """
    name = _label_field(cloud, label_field)
    classes = classes or cloud.classes.get(name)
    is_wood_class = name == field_name(cloud, "wood_class")
    if not is_wood_class and (WOOD not in (classes or {}).values() or field_name(cloud, instance_field)):
        return None
    labels, known = _read_classes(cloud, name, classes or _names(TREE_CLASSES))
    direction = (cloud.up or USUAL_UP) if up is None else Up.given(up)
    result = Segmentation(cloud, labels, _read_confidence(cloud, name), {}, direction, known, "wood_class")
    trees = (labels > 0) & ~result.has_role(Role.GROUND)
    ids = _stated_ids(cloud, PLANT_ID, trees)
    return result if ids is None else result.with_ids(**{PLANT_ID: ids})


def _by_layout(
    cloud: Cloud, layout: Layout, up: Direction | None, on_unlisted: Callable[[str], None]
) -> Segmentation:
    """A partial label such as "stem or leaf" is a leaf if it has a leaf's id, and else its first class."""
    found = read_labels(cloud, layout)
    names = list(dict.fromkeys(name for own in found.sets for name in own))
    usual = _names(TREE_CLASSES if WOOD in names else ORGAN_CLASSES)
    values = {name: value for value, name in usual.items() if name in names}
    values |= {name: len(usual) + 1 + index for index, name in enumerate(names) if name not in values}
    labels = np.array([values[own[0]] for own in found.sets] + [0])[found.codes]
    for leaf in (name for name in names if role_of(name) is Role.LEAF):
        labels[found.may_be(leaf) & (found.instances > 0)] = values[leaf]
    if labels.any():
        _tell_unlisted(
            cloud, field_name(cloud, layout.label_field) or "", (labels == 0) & found.keep, on_unlisted
        )
    fields = {layout.label_field: np.where(labels > 0, labels, np.nan)}
    fields |= {LEAF_ID: found.instances} if layout.instance_field else {}
    fields |= {PLANT_ID: cloud.fields[own]} if (own := field_name(cloud, PLANT_ID)) else {}
    classes = {value: name for name, value in values.items()}
    relabelled = from_labels(
        replace(cloud, fields=fields), label_field=layout.label_field, classes=classes, up=up
    )
    return replace(relabelled, cloud=cloud)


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


def _read_whole_numbers(cloud: Cloud, name: str) -> np.ndarray:
    """(N,) float64 whole numbers, or NaN where an editor left a point without a value."""
    if name not in cloud.fields:
        present = ", ".join(cloud.fields) or "none"
        raise CloudError(
            f"the cloud has no field {name!r} (its fields: {present}); "
            "name the right one with --label-field or --instance-field, or give a --layout"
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


def _tell_unlisted(cloud: Cloud, name: str, unlabelled: np.ndarray, tell: Callable[[str], None]) -> None:
    values = cloud.fields[name][unlabelled & cloud.measured]
    values = values[np.isfinite(values)]
    if plain_name(name) in LABEL_FIELDS:  # There, 0 is how a model says "no class".
        values = values[values != 0]
    if not len(values):
        return
    tell(
        f"{len(values):,} of {len(cloud):,} points are not measured, as no class has their value in "
        f"{name!r}: {listed_values(values)}; see --classes and --layout"
    )


def _read_ids(cloud: Cloud, name: str) -> np.ndarray:
    """(N,) int32 ids; zero, negative and missing values are none."""
    values = _read_whole_numbers(cloud, name)
    if (values > MAX_ID).any():
        raise CloudError(f"the field {name!r} holds ids above {MAX_ID}")
    return np.where(values > 0, values, 0).astype(np.int32)


def _read_confidence(cloud: Cloud, label_field: str) -> np.ndarray:
    """(N,) float32. A model's confidence speaks of its own labels only, and lies from 0 to 1."""
    name = field_name(cloud, CONFIDENCE)
    if name and plain_name(label_field) in LABEL_FIELDS and is_confidence(cloud.fields[name]):
        return np.asarray(cloud.fields[name], np.float32)
    return np.full(len(cloud), np.nan, np.float32)


def _leaf_ids(result: Segmentation, instance_field: str, label_field: str, are_named: bool) -> np.ndarray:
    """(N,) int32. `are_named` is whether the classes were stated, and not just assumed."""
    cloud = result.cloud
    name = field_name(cloud, instance_field)
    if name is None and instance_field == LEAF_ID:
        return np.zeros(len(cloud), np.int32)
    ids = _read_ids(cloud, name or instance_field)
    leaves = ids * result.has_role(Role.LEAF)
    if ids[cloud.measured].any() and not are_named and not leaves.any():
        raise CloudError(
            f"none of the leaves in {name!r} is 3=leaf in {label_field!r}, so its values must "
            "mean something else; say what with --classes, as in 1=stem,2=leaf"
        )
    return np.asarray(leaves)


def _plant_ids(result: Segmentation) -> np.ndarray:
    def find(xyz: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return split_plants(xyz, result.has_role(Role.STEM)[rows], result.instances[rows], result.up)

    members = (result.labels > 0) & ~result.has_role(Role.GROUND)
    ids = _stated_ids(result.cloud, PLANT_ID, members)
    if ids is None or not ids.any():
        ids = _found_ids(result.cloud, members, find)
    return _spread(result.cloud, ids, members)


def _organ_ids(result: Segmentation) -> dict[str, np.ndarray]:
    """The ids of each countable class but leaves that the cloud gives. Fruits without any are found."""
    found = {}
    for label in result.classes:
        if label.role is not Role.ORGAN or not label.id_field:
            continue
        members = result.mask(label.name)
        ids = _stated_ids(result.cloud, label.id_field, members)
        if ids is not None and ids.any():
            found[label.id_field] = _spread(result.cloud, ids, members)
        elif label.id_field == FRUIT_ID:
            found[FRUIT_ID] = _found_ids(result.cloud, members, lambda xyz, _: split_fruits(xyz))
    return found


def _stated_ids(cloud: Cloud, name: str, members: np.ndarray) -> np.ndarray | None:
    """(N,) int32 ids of the members; None if the cloud has none. Text names a pot, not points."""
    own = field_name(cloud, name)
    if own is None or cloud.fields[own].dtype.kind not in "biuf":
        return None
    return np.asarray(_read_ids(cloud, own) * members)


def _found_ids(
    cloud: Cloud, among: np.ndarray, find: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """(N,) int32 ids that `find` gives to the coordinates and rows of some points, or of a mesh's surface."""
    ids = np.zeros(len(cloud), np.int32)
    if among.any():
        points, vertices = surface_points(replace(cloud, fields={}, texture=None))
        chosen = among[vertices]
        rows = np.arange(len(cloud))[vertices][chosen]
        ids[rows] = find(points.true_xyz[chosen], rows)
    return ids


def _spread(cloud: Cloud, ids: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The ids, with each member that lacks one given that of the nearest that has one."""
    numbered, lacking = ids > 0, members & (ids == 0)
    if numbered.any() and lacking.any():
        xyz = cloud.true_xyz
        ids[lacking] = ids[numbered][KDTree(xyz[numbered]).query(xyz[lacking])[1]]
    return ids
