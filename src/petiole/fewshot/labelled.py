"""The labelled plants that ``fit`` is given, and the classes that it is asked to learn."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.spatial import KDTree

from petiole.core.classes import LabelClass, make_classes
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, UsageError
from petiole.core.result import Segmentation
from petiole.core.surface import surface_points
from petiole.core.up import Up
from petiole.engine.fitted.boundaries import UNLABELLED
from petiole.engine.fitted.encoders import Encoder
from petiole.engine.fitted.scans import Scan
from petiole.engine.predictor import Predictor
from petiole.fewshot.learning import Example
from petiole.geometry.cleaning import Frame
from petiole.io import Reading, read
from petiole.io.colours import unit_colours
from petiole.io.fields import field_name, find_field, listed_values
from petiole.io.inputs import find_inputs
from petiole.io.labels import Layout, read_labels
from petiole.segmentation.granularity import choose_voxel
from petiole.segmentation.subject import Subject

Source = Cloud | Segmentation | str | os.PathLike[str]

USUAL_FIELDS = ("true_class", "plant_organ", "wood_class")
FEWEST_LABELS = 5  # Of a class, so that a fifth of them can be held out.
_CONTEXT = 48  # Voxels around a label that the network needs to see.

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LabelledPlant:
    """Distinct, usable points and the (N,) class of each, from 0; `UNLABELLED` where it has none."""

    cloud: Cloud
    labels: np.ndarray

    @classmethod
    def of(cls, cloud: Cloud, labels: np.ndarray) -> "LabelledPlant":
        """The points that ``segment`` would classify. A point that is repeated takes any copy's label."""
        cloud, vertices = surface_points(cloud)
        labels, subject = labels[vertices], Subject.of(cloud)
        known = (labels != UNLABELLED) & (subject.inverse >= 0)
        merged = np.full(len(subject.rows), UNLABELLED)
        merged[subject.inverse[known]] = labels[known]
        fields = {name: values[subject.rows] for name, values in cloud.fields.items()}
        return cls(Cloud(cloud.true_xyz[subject.rows], fields), merged)

    def scan(
        self, predictor: Predictor, encoder: Encoder, coloured: bool = False, up: Up | None = None
    ) -> Scan:
        """The whole plant as the encoder wants it, starting from the voxel that the network chooses."""
        xyz, frame = self.cloud.xyz, Frame.of(self.cloud.xyz)
        voxel = frame.scale * choose_voxel(predictor, frame.apply(xyz))
        return encoder.scan(xyz, voxel, unit_colours(self.cloud) if coloured else None, up)

    def example(self, scan: Scan) -> Example:
        """The plant's `scan` with its labels. Of a large scene, only what lies around the labels is kept."""
        if scan.plants <= 1:
            return Example(scan, self.labels)
        tree = KDTree(scan.xyz[self.labels != UNLABELLED], balanced_tree=False)
        distance = tree.query(scan.xyz, eps=0.5, distance_upper_bound=_CONTEXT * scan.start)[0]
        rows = np.flatnonzero(np.isfinite(distance))
        return Example(scan.take(rows), self.labels[rows])


def output_classes(names: Mapping[int, str]) -> tuple[LabelClass, ...]:
    """One class for each name. It keeps its first value from 1 to 255, or else takes the lowest free one."""
    distinct = list(dict.fromkeys(names.values()))
    if not 2 <= len(distinct) <= 255:
        raise UsageError("--classes must name from 2 to 255 classes, as in 2=stem,3=leaf")
    values = {name: value for value, name in reversed(list(names.items())) if 1 <= value <= 255}
    for name in distinct:
        if name not in values:
            values[name] = next(value for value in count(1) if value not in values.values())
            log.warning(
                "%r will be written as %d: outputs use 1 to 255, and 0 for no class", name, values[name]
            )
    return make_classes({values[name]: name for name in distinct})


def read_plants(
    sources: Iterable[Source], names: Mapping[int, str], field: str | None, reading: Reading
) -> list[LabelledPlant]:
    """The plants in clouds, files and folders. Each must have some labels, and each class must be in one."""
    plants, values = [], []
    for title, cloud in _clouds(sources, reading, organ_folders=field is None):
        try:
            own = field or next((name for name in USUAL_FIELDS if field_name(cloud, name)), None)
            plant = _labelled(cloud, names, own)
        except CloudError as error:
            raise CloudError(f"{title}: {error}") from error
        plants.append(plant)
        values.append(np.unique(find_field(cloud, str(own))))
    if not plants:
        raise UsageError("there is nothing to fit: give at least one labelled cloud")
    _check_classes(plants, names, np.concatenate(values))
    return plants


def _clouds(sources: Iterable[Source], reading: Reading, organ_folders: bool) -> Iterator[tuple[str, Cloud]]:
    paths = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, Segmentation):  # Its labels are meant, whatever others its cloud has.
            own = source.to_cloud().with_fields({USUAL_FIELDS[0]: source.labels})
            yield f"cloud {number}", reading.apply(own)
        elif isinstance(source, Cloud):
            yield f"cloud {number}", reading.apply(source)
        else:
            paths.append(source)
    for item in find_inputs(paths, organ_folders=organ_folders):
        yield str(item.path), read(item.path, reading)


def _labelled(cloud: Cloud, names: Mapping[int, str], field: str | None) -> LabelledPlant:
    if field is None:
        present = f"its fields are {', '.join(cloud.fields)}" if cloud.fields else "it has only coordinates"
        raise CloudError(
            f"there is no field {USUAL_FIELDS[0]!r}, so name the labels with --label-field; {present}"
        )
    classes: dict[int, tuple[str, ...]] = {value: (name,) for value, name in names.items()}
    labels = read_labels(cloud, Layout(label_field=field, classes=classes, instance_field=None))
    plant = LabelledPlant.of(cloud, labels.codes)
    if (plant.labels == UNLABELLED).all():
        raise CloudError(
            f"no point has a value from --classes; {field!r} holds {listed_values(find_field(cloud, field))}"
        )
    return plant


def _check_classes(plants: Sequence[LabelledPlant], names: Mapping[int, str], values: np.ndarray) -> None:
    for label, name in enumerate(dict.fromkeys(names.values())):
        points = sum(np.count_nonzero(plant.labels == label) for plant in plants)
        codes = ", ".join(str(value) for value in names if names[value] == name)
        if not points:
            raise CloudError(
                f"the class {name!r} ({codes}) has no points; the labels are {listed_values(values)}"
            )
        if points < FEWEST_LABELS:
            raise CloudError(f"the class {name!r} ({codes}) needs {FEWEST_LABELS} points, and has {points}")
