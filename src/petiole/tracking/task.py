"""What is done to each scan of a series: label it if need be, and link its leaves to those seen before."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from petiole.batch import Segment, Traits
from petiole.cloud import Cloud
from petiole.errors import CloudError, UsageError
from petiole.io import write
from petiole.io.fields import field_name
from petiole.result import Segmentation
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

    def label(self, cloud: Cloud) -> Segmentation:
        """The scan's own labels if it has any, or if the settings name some; else the model's. Linked."""
        given = Traits(self.label_field, self.instance_field, self.classes)
        if given == Traits() and not field_name(cloud, self.label_field):
            return self.link(super().label(cloud))
        segmentation = replace(given, up=self.up).label(cloud)
        if not field_name(cloud, self.instance_field):
            raise CloudError(
                f"the cloud has classes but no field {self.instance_field!r} of leaf numbers; "
                "name it with --instance-field, or run `petiole segment` first"
            )
        return self.link(segmentation)

    def link(self, segmentation: Segmentation) -> Segmentation:
        """The segmentation, with each point's lasting id among its cloud's fields."""
        ids = self.tracker.add(describe(segmentation, self.units)).relabel(segmentation.instances)
        return replace(segmentation, cloud=segmentation.cloud.with_fields({TRACK_FIELD: ids}))

    def save(self, segmentation: Segmentation, path: Path) -> None:
        write(tracked_cloud(segmentation), path)


def tracked_cloud(segmentation: Segmentation) -> Cloud:
    """The cloud of a linked segmentation. Labels that came with the cloud stay as they were."""
    return segmentation.to_cloud() if segmentation.model else segmentation.cloud
