"""Downloads. A job makes the file, since a large one takes longer than a browser waits."""

import shutil
from functools import partial

from fastapi import APIRouter
from fastapi.responses import FileResponse
from pydantic import Field

from petiole.core.errors import UsageError
from petiole.models.spec import Settings
from petiole.server.routes.context import Served, Server
from petiole.server.routes.jobs import JobState
from petiole.workspace.errors import ConflictError, NotFoundError
from petiole.workspace.jobs import Job, Run
from petiole.workspace.labelling import has_labelling, load_labelling
from petiole.workspace.status import scan_state
from petiole.workspace.tasks.downloads import Format, What, pack_results, write_cloud, write_results
from petiole.workspace.tracking import is_current
from petiole.workspace.wording import in_words
from petiole.workspace.worker import Task

router = APIRouter(prefix="/api/downloads", tags=["Downloads"])

_KEPT = 20


class Download(Settings):
    what: What = Field(description="`results.zip` has the labelled clouds and all the rest.")
    scans: list[str] | None = Field(None, min_length=1, description="By default, all labelled or failed.")
    format: Format | None = Field(None, description="Of clouds. By default each scan's own, or else PLY.")


@router.post("", status_code=202)
def prepare_download(download: Download, server: Served) -> JobState:
    """Write results with their corrections. The job's result has the file's `url`, and `warnings`."""
    workspace = server.workspace
    named = [workspace.scan(key) for key in dict.fromkeys(download.scans or ())]
    scans = named or [
        scan for scan in workspace.scans() if has_labelling(scan) or scan_state(scan, workspace).failure
    ]
    if not scans:
        raise ConflictError("there are no results yet; segment a scan first")
    if len(named) == 1:
        load_labelling(named[0])
    what, format, folder = download.what, download.format, workspace.new_temporary()
    if what != "cloud":
        return _prepare(
            server, what, partial(write_results, what, scans, format, server.workspace.experiment, folder)
        )
    if len(scans) > 1:
        raise UsageError("name one scan for a cloud, or ask for results.zip")
    return _prepare(server, scans[0].name, partial(write_cloud, scans[0], format, folder))


@router.post("/experiment", status_code=202)
def prepare_experiment(server: Served) -> JobState:
    """Pack all that tracking wrote, as `petiole track` leaves it. The job's result has the file's `url`."""
    if not is_current(server.workspace) or server.jobs.active("track"):
        raise ConflictError("the experiment is not tracked as it stands; track it first")
    task = partial(pack_results, server.workspace.experiment.results, server.workspace.new_temporary())
    return _prepare(server, "experiment.zip", task)


def _prepare(server: Server, title: str, task: Task) -> JobState:
    def work(run: Run) -> dict[str, object]:
        path, warnings = run(task)
        server.downloads[job.id] = path
        for old in list(server.downloads)[:-_KEPT]:
            shutil.rmtree(server.downloads.pop(old).parent, ignore_errors=True)
        return {
            "url": f"{router.prefix}/{job.id}",
            "name": path.name,
            "warnings": list(map(in_words, warnings)),
        }

    job = Job("download", f"Preparing {title}")
    return JobState.of(server.jobs.start(job, work))


@router.get("/{job_id}", response_class=FileResponse)
def fetch_download(job_id: str, server: Served) -> FileResponse:
    if job_id not in server.downloads:
        raise NotFoundError("this download is not ready, or has expired")
    path = server.downloads[job_id]
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")
