"""What is done to each scan of an experiment by itself: it is labelled, unless it has labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from petiole.batch.jobs import Job
from petiole.batch.tasks import Segment, Traits
from petiole.core.classes import LEAF_ID, PLANT_ID
from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, UsageError
from petiole.core.result import Segmentation
from petiole.io import write
from petiole.io.fields import field_name
from petiole.tracking.survey import TRACK_FIELD, with_field

LABEL_FIELD = "plant_organ"


@dataclass(frozen=True, kw_only=True)
class Track(Segment):
    """The settings of ``petiole track`` that decide a scan's labels and traits."""

    label_field: str = LABEL_FIELD
    instance_field: str = LEAF_ID
    classes: Mapping[int, str] | None = None

    def __post_init__(self) -> None:
        if "instances" not in self.model.spec.taught:
            raise UsageError(
                f"the model {self.model.spec.name} does not tell leaves apart, so it cannot track"
            )

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"command": "track"}

    def load(self, job: Job, cache: Path, warn: Callable[[str], None]) -> Segmentation:
        result = super().load(job, cache, warn)
        return _untracked(result) if job.earlier else result

    def label(self, cloud: Cloud) -> Segmentation:
        """The scan's own labels if it has any, or if the settings name some; else the model's."""
        by_default = (self.label_field, self.instance_field, self.classes) == (LABEL_FIELD, LEAF_ID, None)
        if by_default and not field_name(cloud, LABEL_FIELD):
            return _untracked(super().label(cloud))
        result = self.for_corrections().label(cloud)
        if not field_name(cloud, self.instance_field):
            raise CloudError(
                f"the cloud has classes but no field {self.instance_field!r} of leaf numbers; "
                "name it with --instance-field, or run `petiole segment` first"
            )
        return result

    def for_corrections(self) -> Traits:
        labels = {name: getattr(self, name) for name in ("label_field", "instance_field", "classes")}
        return replace(super().for_corrections(), **labels)

    def cloud_of(self, result: Segmentation) -> Cloud:
        """The labelled cloud. Labels that came with it stay, but a tray's plants get their numbers."""
        if result.model:
            cloud = result.to_cloud()
        elif self.grid or field_name(result.cloud, PLANT_ID) or result.plant_ids.max(initial=0) > 1:
            cloud = with_field(result.cloud, PLANT_ID, result.plant_ids)
        else:
            cloud = result.cloud
        return replace(cloud, unit=self.units or cloud.unit)

    def save(self, segmentation: Segmentation, path: Path) -> None:
        write(self.cloud_of(segmentation), path)


def _untracked(result: Segmentation) -> Segmentation:
    """A model's result without any ``track_id`` of its scan, which numbers other leaves."""
    stale = field_name(result.cloud, TRACK_FIELD)
    fields = {name: values for name, values in result.cloud.fields.items() if name != stale}
    return replace(result, cloud=replace(result.cloud, fields=fields))
