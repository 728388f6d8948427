"""Downloads. A job makes the file, since a large one takes longer than a browser waits."""

import shutil
from functools import partial
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse
from pydantic import Field

from petiole.core.errors import UsageError
from petiole.models.spec import Settings
from petiole.server.errors import ConflictError, NotFoundError
from petiole.server.jobs import Job
from petiole.server.labelling import has_labelling, load_labelling
from petiole.server.routes.context import Served
from petiole.server.routes.jobs import JobState
from petiole.server.tasks.downloads import Format, What, make_download

router = APIRouter(prefix="/api/downloads", tags=["Downloads"])

_KEPT = 20


class Download(Settings):
    what: What = Field(description="`results.zip` has the labelled clouds and all the rest.")
    scans: list[str] | None = Field(None, min_length=1, description="By default, all that have labels.")
    format: Format | None = Field(None, description="Of clouds. By default each scan's own, or else PLY.")


@router.post("", status_code=202)
def prepare_download(download: Download, server: Served) -> JobState:
    """Write results with their corrections. The job's result has the file's `url`."""
    workspace = server.workspace
    named = [workspace.scan(key) for key in dict.fromkeys(download.scans or ())]
    scans = named or list(filter(has_labelling, workspace.scans()))
    if not list(map(load_labelling, scans)):
        raise ConflictError("there are no results yet; segment a scan first")
    if download.what == "cloud" and len(scans) > 1:
        raise UsageError("name one scan for a cloud, or ask for results.zip")

    def offer(path: Path) -> dict[str, str]:
        server.downloads[job.id] = path
        for old in list(server.downloads)[:-_KEPT]:
            shutil.rmtree(server.downloads.pop(old).parent, ignore_errors=True)
        return {"url": f"{router.prefix}/{job.id}", "name": path.name}

    job = Job("download", f"Preparing {scans[0].name if download.what == 'cloud' else download.what}")
    task = partial(make_download, download.what, scans, download.format, workspace.new_temporary())
    return JobState.of(server.jobs.submit(job, task, offer))


@router.get("/{job_id}", response_class=FileResponse)
def fetch_download(job_id: str, server: Served) -> FileResponse:
    if job_id not in server.downloads:
        raise NotFoundError("this download is not ready, or has expired")
    path = server.downloads[job_id]
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")
