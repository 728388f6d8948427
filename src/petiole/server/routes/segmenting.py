"""The jobs that give labels: segmenting scans or inline points, teaching, and reconstructing from photos."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, File, Form, Request, Response, UploadFile
from pydantic import Field

from petiole.core.cloud import Unit
from petiole.core.errors import UsageError
from petiole.models.spec import NAME_PATTERN, Settings
from petiole.photos.settings import VIDEO_SUFFIXES, Method, RoundThing
from petiole.photos.settings import Settings as PhotoSettings
from petiole.server.routes.context import Named, Served, Server, save_upload
from petiole.server.routes.jobs import JobState
from petiole.server.routes.scans import with_settings
from petiole.workspace.batches import segment_many, start_batch, start_photos, start_teaching
from petiole.workspace.choices import Choices
from petiole.workspace.jobs import Job
from petiole.workspace.names import file_names, portable
from petiole.workspace.tasks.inline import OrganAnswer, Points, WoodAnswer, segment_points

router = APIRouter(prefix="/api", tags=["Segmenting"])

Size = Annotated[float | None, Form(gt=0, allow_inf_nan=False, description="In `units`. It gives the scale.")]
_POINTS = {"content": {"application/json": {"schema": Points.model_json_schema()}}, "required": True}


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
    return JobState.of(segment_many(server.jobs, server.workspace, batch.scans if batch else None))


@router.post("/scans/{scan_id}/adopt", status_code=202)
def adopt_labels(scan: Named, server: Served) -> JobState:
    """Take the labels that the file has from an earlier run, as `petiole traits` does."""
    return JobState.of(start_batch(server.jobs, server.workspace, [scan], "file"))


@router.post("/teach", status_code=202)
def teach(lesson: Lesson, server: Served) -> JobState:
    """Fit a model on corrected scans, as `petiole fit` does, and save it in the registry.

    The job's result names the `model`, and in `jobs` the batch that applies it.
    """
    return JobState.of(start_teaching(server.jobs, server.workspace, lesson.name, lesson.scans, lesson.apply))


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
    if len(names) == 1 and names[0].lower().endswith(VIDEO_SUFFIXES):
        photos /= names[0]
    title = name or (photos.name if folder or photos.is_file() else "plant")
    return JobState.of(start_photos(server.jobs, workspace, photos, title, chosen))


@router.post("/segment/organs", response_model=OrganAnswer, openapi_extra={"requestBody": _POINTS})
async def segment_organs(request: Request, server: Served) -> Response:
    """Label soil, stems, leaves and fruit, and number the leaves. The points wait their turn among jobs."""
    return await _answer("organs", request, server)


@router.post("/segment/wood", response_model=WoodAnswer, openapi_extra={"requestBody": _POINTS})
async def segment_wood(request: Request, server: Served) -> Response:
    """Label the wood, leaves and ground of trees. The points wait their turn among jobs."""
    return await _answer("wood", request, server)


async def _answer(kind: Literal["organs", "wood"], request: Request, server: Server) -> Response:
    task = partial(segment_points, kind, await request.body())
    answer = await server.outcome(request, Job("segment", "Segmenting points sent to the API"), task)
    return Response(answer, media_type="application/json")
