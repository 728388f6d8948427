"""The jobs that give labels: segmenting, teaching, and reconstructing from photos."""

import shutil
from functools import partial
from typing import Annotated

from fastapi import APIRouter, File, Form, UploadFile
from pydantic import Field

from petiole.core.cloud import Unit
from petiole.core.errors import UsageError
from petiole.models.spec import NAME_PATTERN, Settings
from petiole.photos.settings import Method, RoundThing
from petiole.photos.settings import Settings as PhotoSettings
from petiole.runtime.store import digest_of
from petiole.server.jobs import Job
from petiole.server.labelling import load_labelling
from petiole.server.models import check_free, find_entry
from petiole.server.names import portable, unused
from petiole.server.routes.context import Named, Served, Server, save_upload
from petiole.server.routes.jobs import JobState
from petiole.server.routes.scans import ScanSettings, scan_state
from petiole.server.scan import Scan
from petiole.server.tasks import models, segmenting

router = APIRouter(prefix="/api", tags=["Segmenting"])

Size = Annotated[float | None, Form(gt=0, allow_inf_nan=False, description="In `units`. It gives the scale.")]


class Segmenting(ScanSettings):
    model: str = "organs"
    default_units: Unit | None = Field(default=None, description="If neither the scan nor its file has any.")


class Lesson(Settings):
    name: str = Field(pattern=NAME_PATTERN, description="The new model's.")
    scans: list[str] | None = Field(None, min_length=1, description="By default, all corrected scans.")
    apply: bool = Field(True, description="Then segment every other scan that has no corrections.")


@router.post("/scans/{scan_id}/segment", status_code=202)
def segment_scan(scan: Named, server: Served, request: Segmenting | None = None) -> JobState:
    """Label and measure a scan, as `petiole segment` does. Its corrections are laid over the new labels."""
    request = request or Segmenting()
    find_entry(request.model)
    scan = server.workspace.change(scan.id, **request.stated())
    return JobState.of(_segment(server, scan, request.model, request.default_units))


@router.post("/scans/{scan_id}/adopt", status_code=202)
def adopt_labels(scan: Named, server: Served) -> JobState:
    """Take the labels that the file has from an earlier run, as `petiole traits` does."""
    job = Job("segment", f"Taking the labels of {scan.name}", scan.id)
    return JobState.of(server.jobs.submit(job, partial(segmenting.adopt_labels, scan)))


@router.post("/teach", status_code=202)
def teach(lesson: Lesson, server: Served) -> JobState:
    """Fit a model on corrected scans, as `petiole fit` does, and save it in the registry.

    The job's result names the `model`, and the `jobs` that apply it.
    """
    check_free(lesson.name)
    workspace = server.workspace
    corrected = [scan for scan in workspace.scans() if scan_state(scan, server).corrections]
    scans = [workspace.scan(key) for key in dict.fromkeys(lesson.scans)] if lesson.scans else corrected
    fields = {load_labelling(scan)[0].field for scan in scans}
    if len(fields) != 1:
        raise UsageError("teach on trees or on other plants, not both" if scans else "correct a scan first")

    def is_rest(scan: Scan) -> bool:
        state = scan_state(scan, server)
        if state.error or state.corrections or any(scan.id == example.id for example in scans):
            return False
        return not state.labelling or (state.model is not None and state.field in fields)

    def apply(model: str) -> dict[str, object]:
        rest = filter(is_rest, workspace.scans() if lesson.apply else ())
        return {"model": model, "jobs": [_segment(server, scan, model).id for scan in rest]}

    task = partial(models.teach, scans, lesson.name, "wood" if "wood_class" in fields else "organs")
    return JobState.of(server.jobs.submit(Job("teach", f"Teaching {lesson.name}"), task, apply))


@router.post("/photos", status_code=202)
async def from_photos(
    server: Served,
    files: Annotated[list[UploadFile] | None, File(description="Photos of one plant from all sides.")] = None,
    folder: Annotated[str | None, Form(description="Instead, their folder below PATH.")] = None,
    name: Annotated[str | None, Form(max_length=1000, description="The plant's.")] = None,
    method: Annotated[Method, Form()] = "default",
    circle_diameter: Size = None,
    circle: Annotated[RoundThing | None, Form(description="What has that diameter: give both.")] = None,
    marker_size: Size = None,
    units: Annotated[Unit | None, Form()] = None,
) -> JobState:
    """Make a labelled scan from photos, as `petiole photos` does. The job's result names the `scan`."""
    workspace, chosen = server.workspace, PhotoSettings(method, circle_diameter, circle, marker_size, units)
    if bool(files) == bool(folder):
        raise UsageError("give either photos or a folder of them")
    photos = server.folder.find_tree(folder) if folder else workspace.new_temporary()
    for upload in files or ():
        file = unused(portable(upload.filename or "").name, lambda file: (photos / file).exists())
        await save_upload(upload, photos / file)
    title = name or (photos.name if folder else "plant")
    draft = workspace.draft(f"{title}.ply")
    cache = workspace.root / "photo-stages" / digest_of(draft.name)[:12]

    def keep(warnings: list[str]) -> dict[str, object]:
        scan = workspace.add(draft)
        for spent in [cache] if folder else [cache, photos]:
            shutil.rmtree(spent, ignore_errors=True)
        return {"scan": scan.id, "warnings": warnings}

    job = Job("photos", f"Reconstructing {draft.name.removesuffix('.ply')}")
    task = partial(segmenting.reconstruct, draft, photos, cache, chosen)
    return JobState.of(server.jobs.submit(job, task, keep))


def _segment(server: Server, scan: Scan, model: str, default_units: Unit | None = None) -> Job:
    def keep(units: Unit | None) -> None:
        with server.workspace.lock:
            if units != scan.units and server.workspace.scan(scan.id).units is None:
                server.workspace.change(scan.id, units=units)

    task = partial(segmenting.segment_scan, scan, find_entry(model).path, default_units)
    return server.jobs.submit(Job("segment", f"Segmenting {scan.name}", scan.id), task, keep)
