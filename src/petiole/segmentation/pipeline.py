"""From a cloud to its segmentation."""

from dataclasses import dataclass

import numpy as np

from petiole.cloud import Cloud
from petiole.errors import UsageError
from petiole.io import CloudLike, as_cloud
from petiole.models.package import ModelPackage
from petiole.models.registry import ModelLike, find_model
from petiole.result import Segmentation
from petiole.segmentation.confidence import calibrated
from petiole.segmentation.instances import find_organs
from petiole.segmentation.parts import Part, divide
from petiole.segmentation.plants import split_plants
from petiole.segmentation.predictor import Predictor
from petiole.segmentation.subject import Subject
from petiole.segmentation.upright import choose_up, up_evidence
from petiole.segmentation.views import Views
from petiole.up import Up


@dataclass(frozen=True, eq=False)
class _Labelled:
    """(M,) answers for a part's points. Classes are indices; organs count from 1, and 0 is none."""

    classes: np.ndarray
    confidence: np.ndarray
    leaves: np.ndarray
    fruits: np.ndarray
    voxel: float
    up_evidence: np.ndarray


def segment(
    cloud: CloudLike,
    model: ModelLike = "organs",
    *,
    up: str | None = None,
    voxel: float | None = None,
    device: str = "auto",
) -> Segmentation:
    """Label every point of a cloud, and number its leaves, fruits and plants.

    Args:
        cloud: A `Cloud`, a file, or an (N, 3) array, in any units and orientation.
        model: A model's name, its folder, or a loaded package.
        up: The signed axis that points up, such as ``"z"`` or ``"-y"``, which orders the leaves.
            By default it is found.
        voxel: The granularity, in the cloud's units. By default it is chosen from the data.
        device: ``auto``, ``cpu``, ``cuda`` or ``mps``.
    """
    if voxel is not None and not 0 < voxel < np.inf:
        raise UsageError(f"the voxel must be a positive size in the file's units, not {voxel}")
    upward = Up.given(up) if up else None
    package = find_model(model)
    predictor, spec = Predictor(package, device), package.spec
    cloud = as_cloud(cloud)
    subject = Subject.of(cloud)

    parts = divide(predictor, subject.xyz, voxel)
    answers = [
        _label(package, predictor, part, cloud, subject.rows[part.rows], upward, voxel) for part in parts
    ]
    whole = _joined(parts, answers)
    upward = upward or choose_up(whole.up_evidence)
    heights = (subject.xyz - subject.xyz[0]) @ upward.vector
    leaves, fruits = _numbered(whole.leaves, heights), _numbered(whole.fruits, heights)
    names = np.array([label.name for label in spec.classes])
    soil, stem = ((names == name)[whole.classes] for name in ("soil", "stem"))
    return Segmentation(
        cloud=cloud,
        labels=subject.spread(np.array([label.value for label in spec.classes], np.uint8)[whole.classes]),
        instances=subject.spread(leaves),
        confidence=subject.spread(whole.confidence.astype(np.float32)),
        plant_ids=subject.spread(split_plants(subject.xyz, soil, stem, leaves, upward)),
        fruit_ids=subject.spread(fruits),
        up=upward,
        classes=spec.classes,
        field=spec.output_field,
        voxel=whole.voxel,
        model=spec.name,
    )


def find_up(cloud: Cloud, device: str = "auto") -> Up:
    """The up direction of a cloud, as the bundled organ model sees it."""
    predictor = Predictor(find_model("organs"), device)
    parts = divide(predictor, Subject.of(cloud).xyz, None)
    return choose_up(np.mean([_up_evidence(Views(predictor, p.xyz / p.voxel), p) for p in parts], axis=0))


def _label(
    package: ModelPackage,
    predictor: Predictor,
    part: Part,
    cloud: Cloud,
    rows: np.ndarray,
    up: Up | None,
    voxel: float | None,
) -> _Labelled:
    """Label a part, which is these `rows` of the cloud. `up` and `voxel` are None unless they were given."""
    spec, views = package.spec, Views(predictor, part.xyz / part.voxel)
    chosen, evidence = part.voxel * part.frame.scale, _up_evidence(views, part)
    if spec.few_shot:
        from petiole.fewshot.inference import classify

        fields = {name: values[rows] for name, values in cloud.fields.items()}
        xyz, up = cloud.xyz[rows] - part.frame.origin, up or choose_up(evidence)
        probabilities, voxel = classify(
            package, xyz, predictor.device, voxel, up=up, fields=fields, start=chosen
        )
        classes, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    else:
        probabilities, voxel = views.probabilities, chosen
        classes = probabilities.argmax(axis=1)[views.sites.inverse]
        confidence = calibrated(probabilities.max(axis=1), spec.temperature)[views.sites.inverse]
    names = np.array([label.name for label in spec.classes])
    leaves, fruits = (
        find_organs(views, (names == name)[classes] & ("instances" in spec.taught))
        for name in ("leaf", "fruit")
    )
    return _Labelled(classes, confidence, leaves, fruits, voxel, evidence)


def _up_evidence(views: Views, part: Part) -> np.ndarray:
    """The evidence for each direction of the cloud's own frame."""
    to_cloud = part.frame.axes.T
    return up_evidence(
        views.sites.centres @ to_cloud, views.mask("soil"), views.mask("stem"), views.up() @ to_cloud
    )


def _joined(parts: list[Part], answers: list[_Labelled]) -> _Labelled:
    """The answers for all parts as one, with the voxel of the median part."""
    total = sum(len(part.rows) for part in parts)
    classes, leaves, fruits = np.zeros((3, total), np.int32)
    confidence = np.zeros(total)
    for part, answer in zip(parts, answers, strict=True):
        classes[part.rows], confidence[part.rows] = answer.classes, answer.confidence
        for organs, own in ((leaves, answer.leaves), (fruits, answer.fruits)):
            organs[part.rows] = np.where(own > 0, own + organs.max(), 0)
    voxel = float(np.median([answer.voxel for answer in answers]))
    return _Labelled(
        classes, confidence, leaves, fruits, voxel, np.mean([a.up_evidence for a in answers], axis=0)
    )


def _numbered(organs: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(D,) organs renumbered 1..N from the lowest centroid up; 0 stays none."""
    counts = np.bincount(organs)
    present = np.flatnonzero(counts[1:]) + 1
    centroids = np.bincount(organs, heights)[present] / counts[present]
    numbers = np.zeros(len(counts), np.int32)
    numbers[present[np.argsort(centroids)]] = np.arange(1, len(present) + 1)
    return numbers[organs]
