"""What one pass over the parts of a segmentation keeps of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.result import Segmentation
from petiole.geometry.picker import Picker


@dataclass(frozen=True, eq=False)
class Tally:
    """A random sample of all points, the (256,) count of each label, and the mean confidence in the trees."""

    sample: Segmentation
    counts: np.ndarray
    confidence: float | None

    @classmethod
    def of(cls, parts: Iterable[Segmentation], count: int) -> "Tally":
        picker, picked, counts, sure, known = Picker(count), [], np.zeros(256, np.int64), 0.0, 0
        for part in parts:
            picked.append(take(part, picker.next_rows(len(part.labels))))
            counts += np.bincount(part.labels, minlength=256)
            confidence = part.confidence[(part.plant_ids > 0) & np.isfinite(part.confidence)]
            sure, known = sure + confidence.sum(dtype=float), known + len(confidence)
        return cls(_joined(picked), counts, sure / known if known else None)

    def points(self, name: str) -> int:
        return int(sum(self.counts[label.value] for label in self.sample.classes if label.name == name))


def take(result: Segmentation, rows: np.ndarray) -> Segmentation:
    """These rows of a result, without the cloud's fields."""
    return result.take(rows)


def _joined(parts: list[Segmentation]) -> Segmentation:
    return replace(
        parts[0],
        cloud=Cloud(np.concatenate([part.cloud.xyz for part in parts])),
        labels=np.concatenate([part.labels for part in parts]),
        confidence=np.concatenate([part.confidence for part in parts]),
        ids={name: np.concatenate([part.ids[name] for part in parts]) for name in parts[0].ids},
    )
