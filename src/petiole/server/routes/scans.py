"""The workspace and its scans: listing, viewing and removing them, and their settings."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from petiole import __version__
from petiole.io import READABLE
from petiole.photos.settings import VIDEO_SUFFIXES
from petiole.server.routes.context import Named, Served, Server
from petiole.workspace.choices import Choices
from petiole.workspace.errors import ConflictError
from petiole.workspace.folder import PHOTO_SUFFIXES
from petiole.workspace.glimpse import glimpse_of, is_slow, save_glimpse
from petiole.workspace.jobs import Job
from petiole.workspace.models import find_entry
from petiole.workspace.names import tidy_name
from petiole.workspace.scan import Scan
from petiole.workspace.sharing import share
from petiole.workspace.sorting import COMPANION_SUFFIXES, MESH_SUFFIXES
from petiole.workspace.status import ScanState, scan_state
from petiole.workspace.view import View, load_view

router = APIRouter(prefix="/api", tags=["Scans"])


class WorkspaceState(BaseModel):
    version: str
    workspace: str
    path: str | None
    upload_limit: int = Field(description="The most bytes in one upload.")
    settings: Choices = Field(description="Those for all scans.")
    scan_suffixes: list[str]
    photo_suffixes: list[str]
    video_suffixes: list[str]
    mesh_suffixes: list[str] = Field(description="Of the scans that may have companions.")
    companion_suffixes: list[str]
    videos: list[str] = Field(description="Those below PATH.")
    passed_over: list[str] = Field(description="The files below PATH that only look like scans.")
    photo_folders: dict[str, int] = Field(description="The number of photos in each folder below PATH.")
    links_outside: list[str] = Field(description="Links in PATH that are not followed, as they leave it.")


class Sharing(Choices):
    scans: list[str] = Field([], description="Those whose own settings give way, but for scale and crop.")
    overrule: bool = Field(False, description="They take the model even if corrected or of another kind.")


def with_settings(scan: Scan, settings: Choices, server: Server) -> Scan:
    """The scan, with the settings that a request states as its own."""
    stated = settings.model_dump(mode="json", exclude_unset=True)
    if "model" in stated:
        find_entry(settings.model)
    if settings.scale or settings.crop:  # Picked by hand in these points, as corrections are.
        scan.keep_copy()
    return server.workspace.change(scan.id, stated)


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
        settings=workspace.choices,
        photo_suffixes=list(PHOTO_SUFFIXES),
        video_suffixes=list(VIDEO_SUFFIXES),
        mesh_suffixes=list(MESH_SUFFIXES),
        companion_suffixes=list(COMPANION_SUFFIXES),
        videos=sorted(map(_as_text, workspace.contents.videos)),
        passed_over=sorted(map(tidy_name, set(workspace.contents.others) - set(workspace.contents.clouds))),
        photo_folders={_as_text(name): count for name, count in sorted(workspace.contents.photos.items())},
        links_outside=list(map(tidy_name, workspace.contents.outside)),
    )


@router.patch("/settings")
def change_settings(request: Sharing, server: Served) -> Choices:
    """Change the settings for all scans. Units and scale hold only for files that state no units."""
    workspace = server.workspace
    stated = request.model_dump(include=set(Choices.model_fields), exclude_unset=True)
    share(workspace, workspace.choices.model_copy(update=stated), set(request.scans), request.overrule)
    return workspace.choices


@router.post("/settings/undo")
def undo_settings(server: Served) -> Choices:
    """Take back the last change of the settings for all scans, with what it did to their own."""
    server.workspace.undo_choices()
    return server.workspace.choices


@router.get("/scans")
def list_scans(server: Served) -> list[ScanState]:
    """The uploads, and the clouds that were in PATH at the start or at the last `GET /api/workspace`."""
    return [scan_state(scan, server.workspace) for scan in server.workspace.scans()]


@router.get("/scans/{scan_id}")
def show_scan(scan: Named, server: Served) -> ScanState:
    return scan_state(scan, server.workspace)


@router.patch("/scans/{scan_id}")
def change_scan(scan: Named, settings: Choices, server: Served) -> ScanState:
    """Give a scan settings of its own. Those that are left out stay, and null is "not known".

    The model and up apply when the scan is next segmented, and the others at once.
    """
    return scan_state(with_settings(scan, settings, server), server.workspace)


@router.delete("/scans/{scan_id}", status_code=204)
def remove_scan(scan: Named, server: Served) -> None:
    """Delete an upload, or the labels and corrections of a file in PATH. That file stays."""
    jobs = [job for job in server.jobs.all() if job.scan == scan.id and not job.over.is_set()]
    if any(job.total > 1 for job in jobs):
        raise ConflictError(f"{scan.name} is being segmented; wait for it, or cancel the batch")
    server.jobs.cancel(jobs)
    server.workspace.remove(scan.id)


Glimpse = Annotated[bool, Query(description="Of a part that is quick to read; 204 if none helps.")]


async def _viewed(request: Request, scan: Named, server: Served, glimpse: Glimpse = False) -> Scan:
    if not glimpse:
        return await server.open(request, scan)
    part = glimpse_of(scan)
    if not (scan.has_view or part.has_view) and is_slow(scan.source()):
        job = Job("glimpse", f"Opening {scan.name}", scan.id)
        await server.outcome(request, job, partial(save_glimpse, scan))
    if not part.has_view:
        raise HTTPException(204)
    return part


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
