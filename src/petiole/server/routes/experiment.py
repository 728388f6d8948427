"""The experiment: its design, tracking it, correcting its links, and its figures."""

import shutil
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from petiole.models.spec import Settings
from petiole.server.routes.context import Served
from petiole.server.routes.jobs import JobState
from petiole.workspace.errors import NotFoundError
from petiole.workspace.experiment import Design, Visit
from petiole.workspace.jobs import Job
from petiole.workspace.names import portable
from petiole.workspace.status import scan_state
from petiole.workspace.tasks.design import read_design
from petiole.workspace.tracking import is_current, series_of, start_linking, start_tracking

router = APIRouter(prefix="/api/experiment", tags=["Experiment"])


class ExperimentState(BaseModel):
    design: Design
    current: bool = Field(description="Whether it was tracked with this design, and the scans as they stand.")
    figures: list[str]
    warnings: list[str]


class Link(Settings):
    scan: str
    leaf: int = Field(description="Its `leaflet_id` in that scan.")
    plant: int | None = Field(None, description="Its lasting `plant_id`, if plants share leaf numbers.")
    track: int | None = Field(description="The `track_id` of the same leaf on other days; null if it is new.")


@router.get("")
def show_experiment(server: Served) -> ExperimentState:
    workspace = server.workspace
    design, outcome = workspace.experiment.design(), workspace.experiment.outcome()
    states = (scan_state(scan, workspace) for scan in workspace.scans())
    warnings = [f"{one.name} failed: {why}" for one in states if (why := one.error or one.failure)]
    found = {"figures": outcome.figures, "warnings": warnings + outcome.warnings}
    return ExperimentState(design=design, current=is_current(workspace), **found)


@router.put("/design")
def change_design(design: Design, server: Served) -> Design:
    server.workspace.experiment.save_design(design)
    return design


@router.post("/table")
async def give_table(
    request: Request,
    server: Served,
    name: Annotated[str, Query(max_length=1000, description="With its suffix.")],
) -> Design:
    """Take the CSV file or workbook in the body as the design."""
    path = server.workspace.new_temporary() / portable(name).name
    try:
        path.write_bytes(await request.body())
        task = partial(read_design, path, [scan.name for scan in server.workspace.scans()])
        design: Design = await server.outcome(request, Job("check", "Reading a table"), task)
    finally:
        shutil.rmtree(path.parent)
    groups = [title for title in server.workspace.experiment.design().group_by if title in design.titles]
    return change_design(design.model_copy(update={"group_by": groups}), server)


@router.post("/track", status_code=202)
def track(server: Served) -> JobState:
    """Label the scans that need it, and follow their plants and leaves as `petiole track` does."""
    return JobState.of(start_tracking(server.jobs, server.workspace))


@router.post("/links", status_code=202)
def change_link(link: Link, server: Served) -> JobState:
    """Correct which leaf a leaf is, and track again. If another has that track in the scan, they swap."""
    scan = server.workspace.scan(link.scan)
    return JobState.of(start_linking(server.jobs, server.workspace, scan, link.leaf, link.plant, link.track))


@router.get("/series/{scan_id}")
def show_series(scan_id: str, server: Served) -> list[Visit]:
    """The scans of the same plant or tray in time order, but for any that changed since tracking."""
    return series_of(server.workspace, scan_id)


@router.get("/figures/{name:path}", response_class=FileResponse)
def fetch_figure(name: str, server: Served) -> FileResponse:
    if name not in server.workspace.experiment.outcome().figures:
        raise NotFoundError("there is no such figure")
    return FileResponse(server.workspace.experiment.results / name, filename=name.rpartition("/")[2])
