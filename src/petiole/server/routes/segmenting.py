"""The jobs that give labels: segmenting, teaching, and reconstructing from photos."""

import shutil
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, File, Form, UploadFile
from pydantic import Field

from petiole.core.cloud import Unit
from petiole.core.errors import UsageError
from petiole.models.spec import NAME_PATTERN, Settings
from petiole.photos.settings import VIDEO_SUFFIXES, Method, RoundThing
from petiole.photos.settings import Settings as PhotoSettings
from petiole.runtime.store import digest_of
from petiole.server.batches import start_batch
from petiole.server.choices import Choices
from petiole.server.jobs import Job
from petiole.server.labelling import load_labelling
from petiole.server.models import check_free, output_field
from petiole.server.names import file_names, portable
from petiole.server.routes.context import Named, Served, save_upload
from petiole.server.routes.jobs import JobState
from petiole.server.routes.scans import with_settings
from petiole.server.scan import Scan
from petiole.server.sharing import share
from petiole.server.status import scan_state
from petiole.server.tasks import models, segmenting
from petiole.server.wording import in_words

router = APIRouter(prefix="/api", tags=["Segmenting"])

Size = Annotated[float | None, Form(gt=0, allow_inf_nan=False, description="In `units`. It gives the scale.")]


class Batch(Settings):
    scans: list[str] | None = Field(
        None, description="These are done in any case. By default, all that are unsegmented or outdated."
    )


class Lesson(Settings):
    name: str = Field(pattern=NAME_PATTERN, description="The new model's.")
    scans: list[str] | None = Field(None, min_length=1, description="By default, all corrected scans.")
    apply: bool = Field(True, description="Then segment every other scan that has no corrections.")


@router.post("/scans/{scan_id}/segment", status_code=202)
def segment_scan(scan: Named, server: Served, settings: Choices | None = None) -> JobState:
    """Label and measure a scan, as `petiole segment` does. Its corrections are laid over the new labels.

    The scan keeps any settings that are given as its own.
    """
    scan = with_settings(scan, settings or Choices(), server)
    return JobState.of(start_batch(server.jobs, server.workspace, [scan], "model"))


@router.post("/batches", status_code=202)
def segment_batch(server: Served, batch: Batch | None = None) -> JobState:
    """Segment many scans in one job, each with its settings. The job's result says how many `failed`.

    If it is cancelled or the server stops, the scans that it did not reach stay unsegmented or `outdated`.
    """
    workspace, named = server.workspace, batch.scans if batch else None
    scans = workspace.scans() if named is None else list(map(workspace.scan, dict.fromkeys(named)))
    states = [scan_state(scan, workspace) for scan in scans]
    if named is None:
        scans = [scan for scan, state in zip(scans, states, strict=True) if state.remains]
    with workspace.lock:
        job = start_batch(server.jobs, workspace, scans, "as before")
        if named:
            workspace.set_to_redo({state.id: state.labelling for state in states if state.labelling})
    return JobState.of(job)


@router.post("/scans/{scan_id}/adopt", status_code=202)
def adopt_labels(scan: Named, server: Served) -> JobState:
    """Take the labels that the file has from an earlier run, as `petiole traits` does."""
    return JobState.of(start_batch(server.jobs, server.workspace, [scan], "file"))


@router.post("/teach", status_code=202)
def teach(lesson: Lesson, server: Served) -> JobState:
    """Fit a model on corrected scans, as `petiole fit` does, and save it in the registry.

    The job's result names the `model`, and in `jobs` the batch that applies it.
    """
    check_free(lesson.name)
    workspace = server.workspace
    corrected = [scan for scan in workspace.scans() if scan_state(scan, workspace).corrections]
    scans = [workspace.scan(key) for key in dict.fromkeys(lesson.scans)] if lesson.scans else corrected
    fields = {load_labelling(scan)[0].field for scan in scans}
    if len(fields) != 1:
        raise UsageError("teach on trees or on other plants, not both" if scans else "correct a scan first")

    def is_rest(scan: Scan) -> bool:
        state = scan_state(scan, workspace)
        if state.error or state.corrections or any(scan.id == example.id for example in scans):
            return False
        if state.labelling:
            return state.model is not None and state.field in fields
        return "model" not in scan.own or output_field(scan.own["model"]) in fields

    def apply(model: str) -> dict[str, object]:
        rest = list(filter(is_rest, workspace.scans() if lesson.apply else ()))
        if not rest:
            return {"model": model, "jobs": []}
        share(workspace, workspace.choices.model_copy(update={"model": model}))
        rest = [workspace.change(scan.id, {"model": model}) for scan in rest]
        return {"model": model, "jobs": [start_batch(server.jobs, workspace, rest, "model").id]}

    task = partial(models.teach, scans, lesson.name, "wood" if "wood_class" in fields else "organs")
    return JobState.of(server.jobs.submit(Job("teach", f"Teaching {lesson.name}"), task, apply))


@router.post("/photos", status_code=202)
async def from_photos(
    server: Served,
    files: Annotated[list[UploadFile] | None, File(description="Photos of one plant, or one video.")] = None,
    folder: Annotated[str | None, Form(description="Instead, their folder or the video below PATH.")] = None,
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
    names = file_names(portable(upload.filename or "").name for upload in files or ())
    for upload, file in zip(files or (), names, strict=True):
        await save_upload(upload, photos / file)
    uploads = None if folder else photos
    if len(names) == 1 and names[0].lower().endswith(VIDEO_SUFFIXES):
        photos /= names[0]
    title = name or (photos.name if folder or photos.is_file() else "plant")
    draft = replace(workspace.draft(f"{_less_video_suffix(title)}.ply"), from_photos=True)
    cache = workspace.root / "photo-stages" / digest_of(draft.name)[:12]

    def keep(warnings: list[str]) -> dict[str, object]:
        scan = workspace.add(draft)
        for spent in filter(None, [cache, uploads]):
            shutil.rmtree(spent, ignore_errors=True)
        return {"scan": scan.id, "warnings": list(map(in_words, warnings))}

    job = Job("photos", f"Reconstructing {draft.name.removesuffix('.ply')}")
    task = partial(segmenting.reconstruct, draft, photos, cache, chosen)
    return JobState.of(server.jobs.submit(job, task, keep))


def _less_video_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(VIDEO_SUFFIXES) else name
