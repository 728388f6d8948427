"""What is done to each scan of a series: label it if need be, and link its leaves to those seen before."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from petiole.batch import Job, Segment, Traits
from petiole.batch.tasks import describe_model
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, UsageError
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.io import write
from petiole.io.fields import field_name
from petiole.runtime.store import Arrays, Cache
from petiole.tracking.shoot import describe
from petiole.tracking.tracker import Tracker

TRACK_FIELD = "track_id"


@dataclass(frozen=True)
class Track(Segment):
    """The settings of ``petiole track``. It remembers the leaves: give it one series, in time order."""

    independent: ClassVar[bool] = False

    label_field: str = "plant_organ"
    instance_field: str = "leaflet_id"
    classes: Mapping[int, str] | None = None
    tracker: Tracker = field(default_factory=Tracker, init=False)

    def __post_init__(self) -> None:
        if "instances" not in self.model.spec.taught:
            raise UsageError(
                f"the model {self.model.spec.name} does not tell leaves apart, so it cannot track"
            )

    def describe(self) -> dict[str, Any]:
        run = super().describe()
        del run["settings"]["tracker"]
        return run | {"command": "track"}

    def load(self, job: Job, cache: Path, warn: Callable[[str], None]) -> Segmentation:
        """Every scan is linked anew, but the model's labels for it are kept, and made only once."""
        cloud, spec = self.read(job), self.model.spec
        if not self._is_raw(cloud):
            return self.label(cloud)

        def segment() -> Arrays:
            shutil.rmtree(cache, ignore_errors=True)
            found = Segment.label(self, cloud)
            others = {"up": found.up.vector, "up_source": found.up.source, "voxel": found.voxel or 0}
            arrays = {"labels": found.labels, "confidence": found.confidence, **found.ids}
            return arrays | {name: np.array(value) for name, value in others.items()}

        model = describe_model(self.model) | {"path": None}
        kept = Cache(cache).given(self.digest(job.path), model, self.up, self.voxel).keep("ids", segment)
        labelled = Segmentation(
            cloud,
            kept["labels"],
            kept["confidence"],
            {name: values for name, values in kept.items() if name.endswith("_id")},
            up=Up(tuple(kept["up"].tolist()), kept["up_source"].item()),
            classes=spec.classes,
            field=spec.output_field,
            voxel=kept["voxel"].item() or None,
            model=spec.name,
        )
        return self.link(labelled)

    def label(self, cloud: Cloud) -> Segmentation:
        """The scan's own labels if it has any, or if the settings name some; else the model's. Linked."""
        if self._is_raw(cloud):
            return self.link(super().label(cloud))
        segmentation = Traits(self.label_field, self.instance_field, self.classes, up=self.up).label(cloud)
        if not field_name(cloud, self.instance_field):
            raise CloudError(
                f"the cloud has classes but no field {self.instance_field!r} of leaf numbers; "
                "name it with --instance-field, or run `petiole segment` first"
            )
        return self.link(segmentation)

    def _is_raw(self, cloud: Cloud) -> bool:
        by_default = Traits(self.label_field, self.instance_field, self.classes) == Traits("plant_organ")
        return by_default and not field_name(cloud, self.label_field)

    def link(self, segmentation: Segmentation) -> Segmentation:
        """The segmentation, with each point's lasting id among its cloud's fields."""
        ids = self.tracker.add(describe(segmentation, self.units)).relabel(segmentation.instances)
        return replace(segmentation, cloud=segmentation.cloud.with_fields({TRACK_FIELD: ids}))

    def save(self, segmentation: Segmentation, path: Path) -> None:
        write(tracked_cloud(segmentation), path)


def tracked_cloud(segmentation: Segmentation) -> Cloud:
    """The cloud of a linked segmentation. Labels that came with the cloud stay as they were."""
    return segmentation.to_cloud() if segmentation.model else segmentation.cloud
