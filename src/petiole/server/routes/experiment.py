"""The experiment: its design, tracking it, correcting its links, and its figures."""

import shutil
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from petiole.core.errors import UsageError
from petiole.models.spec import Settings
from petiole.server.batches import label_waiting
from petiole.server.errors import ConflictError, NotFoundError
from petiole.server.experiment import Design, Visit, inputs_of
from petiole.server.jobs import Job, Run
from petiole.server.names import portable
from petiole.server.routes.context import Served, Server
from petiole.server.routes.jobs import JobState
from petiole.server.scan import Scan
from petiole.server.status import scan_state
from petiole.server.tasks.design import read_design
from petiole.server.tasks.experiment import correct_link, track_scans
from petiole.server.workspace import Workspace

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
    design, outcome = server.experiment.design(), server.experiment.outcome()
    states = (scan_state(scan, server.workspace) for scan in server.workspace.scans())
    failures = [
        f"{one.name} failed: {one.error or one.failure}" for one in states if one.error or one.failure
    ]
    warnings = [*failures, *outcome.warnings]
    return ExperimentState(
        design=design, current=is_current(server), figures=outcome.figures, warnings=warnings
    )


@router.put("/design")
def change_design(design: Design, server: Served) -> Design:
    server.experiment.save_design(design)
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
    groups = [title for title in server.experiment.design().group_by if title in design.titles]
    return change_design(design.model_copy(update={"group_by": groups}), server)


@router.post("/track", status_code=202)
def track(server: Served) -> JobState:
    """Label the scans that need it, and follow their plants and leaves as `petiole track` does."""
    workspace = server.workspace
    with workspace.lock:
        if queued := [job for job in server.jobs.active("track") if job.state == "queued"]:
            return JobState.of(queued[0])
        job = Job("track", "Tracking the experiment")

        def work(run: Run) -> None:
            job.waiting = [scan.id for scan in workspace.scans() if scan_state(scan, workspace).remains]
            job.total = len(job.waiting)
            label_waiting(workspace, job, "file if any", run)
            job.scan, job.total = None, 0
            _track(server, run)

        return JobState.of(server.jobs.start(job, work))


@router.post("/links", status_code=202)
def change_link(link: Link, server: Served) -> JobState:
    """Correct which leaf a leaf is, and track again. If another has that track in the scan, they swap."""
    visits = show_series(link.scan, server)
    visit = next((visit for visit in visits if visit.scan == link.scan), None)
    if visit is None:
        raise ConflictError("this scan is not tracked as it stands; track the experiment first")
    named = [
        one for one in visit.leaves if one.leaflet_id == link.leaf and link.plant in (None, one.plant_id)
    ]
    if len(named) != 1:
        raise UsageError(f"this scan has {len(named)} leaves numbered {link.leaf}")
    tracks = {leaf.track_id for one in visits for leaf in one.leaves if leaf.plant_id == named[0].plant_id}
    if link.track not in (None, *tracks):
        raise UsageError("a leaf can be linked only to another of the same plant")

    def work(run: Run) -> None:
        run(partial(correct_link, server.experiment, visit.file, named[0], link.track))
        _track(server, run)

    return JobState.of(server.jobs.start(Job("track", "Correcting a link"), work))


@router.get("/series/{scan_id}")
def show_series(scan_id: str, server: Served) -> list[Visit]:
    """The scans of the same plant or tray in time order, but for any that changed since tracking."""
    outcome = server.experiment.outcome()
    series = next((visit.series for visit in outcome.visits if visit.scan == scan_id), None)
    members = {visit.scan for visit in outcome.visits if visit.series == series}
    visits = (outcome.visit(scan) for scan in server.workspace.scans() if scan.id in members)
    return sorted(filter(None, visits), key=lambda visit: visit.place)


@router.get("/figures/{name:path}", response_class=FileResponse)
def fetch_figure(name: str, server: Served) -> FileResponse:
    if name not in server.experiment.outcome().figures:
        raise NotFoundError("there is no such figure")
    return FileResponse(server.experiment.results / name, filename=name.rpartition("/")[2])


def is_current(server: Server) -> bool:
    outcome, workspace = server.experiment.outcome(), server.workspace
    if not outcome.visits or any(scan_state(scan, workspace).remains for scan in workspace.scans()):
        return False
    return outcome.inputs == inputs_of(server.experiment.design(), _herbs(workspace))


def _herbs(workspace: Workspace) -> list[Scan]:
    """The scans that can be tracked: those with sound labels that number leaves."""
    states = ((scan, scan_state(scan, workspace)) for scan in workspace.scans())
    return [scan for scan, state in states if state.field == "plant_organ" and not state.error]


def _track(server: Server, run: Run) -> None:
    scans = _herbs(server.workspace)
    if len(scans) < 2:
        raise UsageError("tracking needs two or more scans with numbered leaves")
    run(partial(track_scans, server.experiment, scans))
