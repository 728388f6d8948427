"""The workspace and its scans: adding, listing, viewing and removing them."""

import shutil
import time
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from petiole import __version__
from petiole.core.cloud import Unit
from petiole.core.errors import FileError, UsageError
from petiole.io import READABLE, format_suffix
from petiole.models.spec import Settings
from petiole.server.folder import PHOTO_SUFFIXES
from petiole.server.glimpse import glimpse_of, is_slow, save_glimpse
from petiole.server.history import History, revision
from petiole.server.jobs import Job, Jobs
from petiole.server.labelling import has_labelling, load_labelling
from petiole.server.names import tidy_name
from petiole.server.routes.context import Named, Served
from petiole.server.scan import Scan
from petiole.server.tasks.inline import Axis
from petiole.server.tasks.results import get_ready, write_example
from petiole.server.traits import load_measured
from petiole.server.view import View, has_view, load_view

router = APIRouter(prefix="/api", tags=["Scans"])


_BYTES = {"schema": {"type": "string", "format": "binary"}}
_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": _BYTES}}}


class WorkspaceState(BaseModel):
    version: str
    workspace: str
    path: str | None
    upload_limit: int = Field(description="The most bytes in one upload.")
    scan_suffixes: list[str]
    photo_suffixes: list[str]
    photo_folders: dict[str, int] = Field(description="The number of photos in each folder below PATH.")
    links_outside: list[str] = Field(description="Links in PATH that are not followed, as they leave it.")


class ScanSettings(Settings):
    """Settings that are left out stay as they were; null is "not known"."""

    units: Unit | None = None
    up: Axis | None = None

    def stated(self) -> dict[str, str | None]:
        return self.model_dump(include={"units", "up"}, exclude_unset=True)


class ScanState(BaseModel):
    id: str
    name: str
    units: Unit | None
    up: str | None
    in_folder: bool = Field(description="Whether it is a file in PATH.")
    labelling: str | None = Field(default=None, description="Null until it is segmented, and new each time.")
    model: str | None = Field(
        default=None, description="Null if the labels are from photos or from its file."
    )
    field: str | None = None
    corrections: int = 0
    revision: str | None = Field(default=None, description="Changes whenever its labels do.")
    blades: int | None = Field(default=None, description="Known if it was measured as it stands.")
    error: str | None = Field(default=None, description="Why its stored results cannot be read.")


def scan_state(scan: Scan, server: Served) -> ScanState:
    in_folder = server.workspace.contents.clouds.get(scan.file or "", []) == scan.stamp
    state = ScanState(id=scan.id, name=scan.name, units=scan.units, up=scan.up, in_folder=in_folder)
    try:
        if has_labelling(scan):
            labelling, traits = load_labelling(scan)[0], load_measured(scan, "traits")
            state.labelling, state.field = labelling.id, labelling.field
            state.model = labelling.model if labelling.repeatable else None
            history = History(scan)
            state.corrections, state.revision = len(history.done), revision(labelling, history)
            state.blades = len(traits["tables"]["leaves"]) if traits else None
    except FileError as error:
        state.error = str(error)
    return state


@router.get("/workspace")
def show_workspace(server: Served) -> WorkspaceState:
    """What is served, and the limits. PATH is searched again."""
    workspace = server.workspace
    workspace.look()
    return WorkspaceState(
        version=__version__,
        workspace=_as_text(workspace.root),
        path=_as_text(workspace.folder.path) if workspace.folder else None,
        upload_limit=server.upload_limit,
        scan_suffixes=sorted({*READABLE, ".gz"} - {*PHOTO_SUFFIXES}),
        photo_suffixes=list(PHOTO_SUFFIXES),
        photo_folders={_as_text(name): count for name, count in sorted(workspace.contents.photos.items())},
        links_outside=list(map(tidy_name, workspace.contents.outside)),
    )


@router.get("/scans")
def list_scans(server: Served) -> list[ScanState]:
    """The uploads, and the clouds that were in PATH at the start or at the last `GET /api/workspace`."""
    return [scan_state(scan, server) for scan in server.workspace.scans()]


@router.post("/scans", status_code=201, openapi_extra=_FILE_BODY)
async def upload_scan(
    request: Request,
    server: Served,
    name: Annotated[str, Query(max_length=1000, description="With its suffix, as in `plant.ply`.")],
    check: Annotated[bool, Query(description="Read it first, and refuse it if that fails.")] = True,
) -> ScanState:
    """Add a point cloud. The body is the file itself, as from `curl --data-binary @plant.ply`."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise UsageError("send the file itself as the body, and not in a form")
    draft = server.workspace.draft(name)
    try:
        if format_suffix(draft.copy) not in READABLE:
            endings = ", ".join(sorted(READABLE))
            raise FileError(f"{draft.name}: not a point cloud; the name must end in {endings}")
        await _receive(request, draft.copy, server.jobs)
        return scan_state(server.workspace.add(await server.open(request, draft) if check else draft), server)
    finally:
        shutil.rmtree(draft.home, ignore_errors=True)


async def _receive(request: Request, path: Path, jobs: Jobs) -> None:
    """Save a request's body. Meanwhile, the worker that will read it is started and kept waiting."""
    woken = 0.0
    with path.open("wb") as file:
        async for chunk in request.stream():
            file.write(chunk)
            if time.monotonic() > woken + 1:
                jobs.forget(jobs.submit(Job("open", "Getting ready"), get_ready))
                woken = time.monotonic()


@router.post("/scans/example", status_code=201)
async def add_example(request: Request, server: Served) -> ScanState:
    """Add a simulated plant to try things on. Each is another."""
    seed = len(server.workspace.scans())
    draft = server.workspace.draft(f"simulated_{seed + 1}.ply")
    await server.outcome(request, Job("open", "Simulating a plant"), partial(write_example, draft, seed))
    return scan_state(server.workspace.add(draft), server)


@router.get("/scans/{scan_id}")
def show_scan(scan: Named, server: Served) -> ScanState:
    return scan_state(scan, server)


@router.patch("/scans/{scan_id}")
def change_scan(scan: Named, settings: ScanSettings, server: Served) -> ScanState:
    """Units apply at once. Up applies when the scan is next segmented."""
    return scan_state(server.workspace.change(scan.id, **settings.stated()), server)


@router.delete("/scans/{scan_id}", status_code=204)
def remove_scan(scan: Named, server: Served) -> None:
    """Delete an upload, or the labels and corrections of a file in PATH. That file stays."""
    server.jobs.cancel([job for job in server.jobs.all() if job.scan == scan.id])
    server.workspace.remove(scan.id)


async def _viewed(
    request: Request,
    scan: Named,
    server: Served,
    glimpse: Annotated[
        bool, Query(description="Of a part that is quick to read; 204 if none helps.")
    ] = False,
) -> Scan:
    if not glimpse:
        return await server.open(request, scan)
    if not (has_view(scan) or has_view(glimpse_of(scan))) and is_slow(scan.source()):
        await server.outcome(
            request, Job("glimpse", f"Opening {scan.name}", scan.id), partial(save_glimpse, scan)
        )
    if not has_view(glimpse_of(scan)):
        raise HTTPException(204)
    return glimpse_of(scan)


Viewed = Annotated[Scan, Depends(_viewed)]


@router.get("/scans/{scan_id}/view")
def show_view(scan: Viewed) -> View:
    """How the scan is drawn."""
    return load_view(scan)[0]


@router.get("/scans/{scan_id}/points", response_class=Response)
def drawn_points(scan: Viewed) -> Response:
    """The drawn points' x, y and z as float32 view coordinates; then their red, green and blue bytes."""
    _, (xyz, rgb) = load_view(scan, "xyz", "rgb")
    return Response(xyz.astype("<f4").tobytes() + rgb.tobytes(), media_type="application/octet-stream")


def _as_text(path: object) -> str:
    return str(path).encode(errors="replace").decode()
