"""Adding scans: uploads, and simulated plants."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

from fastapi import APIRouter, File, Form, Query, Request, Response, UploadFile
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from petiole.core.errors import FileError, UsageError
from petiole.io import READABLE, format_suffix
from petiole.server.routes.context import Served, Server, save_upload
from petiole.workspace.errors import NoScanError
from petiole.workspace.jobs import Job
from petiole.workspace.names import portable
from petiole.workspace.scan import Scan
from petiole.workspace.sorting import COMPANION_SUFFIXES, Run, by_products, is_scan
from petiole.workspace.status import ScanState, scan_state
from petiole.workspace.tasks.results import get_ready, write_example

router = APIRouter(prefix="/api", tags=["Scans"])

_BYTES = {"schema": {"type": "string", "format": "binary"}}
_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": _BYTES}}}
_MENDABLE = ("--intrinsics", "--columns")  # An error that asks for one of these is mended in the settings.


class Listing(BaseModel):
    files: list[str] = Field(description="The paths of all files in a folder.")
    scans: list[str] = Field(description="Those that are to be added.")
    runs: dict[str, Run] = Field(description="The content of each `run.json` among them, by its path.")


@router.post("/scans", status_code=201, openapi_extra=_FILE_BODY)
async def upload_scan(
    request: Request,
    response: Response,
    server: Served,
    name: Annotated[str, Query(max_length=1000, description="With its suffix, as in `plant.ply`.")],
    check: Annotated[bool, Query(description="Read it first, and refuse it if that fails.")] = True,
) -> ScanState:
    """Add a point cloud. The body is the file itself, as from `curl --data-binary @plant.ply`.

    A file that is there already is answered with status 200 and its scan, and a table or note with 415.
    """
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise UsageError("send the file itself as the body, and not in a form")
    with _draft(server, name) as draft:
        server.jobs.forget(server.jobs.submit(Job("open", "Getting ready"), get_ready))
        with draft.copy.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        return await _admit(request, response, server, draft, check)


@router.post("/meshes", status_code=201)
async def upload_mesh(
    request: Request,
    response: Response,
    server: Served,
    name: Annotated[str, Form(max_length=1000)],
    file: UploadFile,
    companions: Annotated[list[UploadFile], File(description="Its materials, textures and buffers.")],
) -> ScanState:
    """Add a mesh together with the files that it refers to."""
    with _draft(server, name) as draft:
        await save_upload(file, draft.copy)
        for upload in companions:
            own_name = portable(upload.filename or "")
            if own_name.suffix.lower() in COMPANION_SUFFIXES:
                await save_upload(upload, draft.home / own_name.name)
        return await _admit(request, response, server, draft, check=True)


@router.post("/outputs")
def find_outputs(listing: Listing, server: Served) -> list[str]:
    """Those of a folder's scans that are by-products, such as labelled copies, and are not to be added."""
    known = [scan.name for scan in server.workspace.scans()] if listing.runs else []
    return sorted(by_products({*listing.scans, *known}, listing.files, listing.runs) & {*listing.scans})


@router.post("/scans/example", status_code=201)
async def add_example(request: Request, server: Served) -> ScanState:
    """Add a simulated plant to try things on. Each is another."""
    seed = len(server.workspace.scans())
    draft = server.workspace.draft(f"simulated_{seed + 1}.ply")
    await server.outcome(request, Job("open", "Simulating a plant"), partial(write_example, draft, seed))
    return scan_state(server.workspace.add(draft), server.workspace)


@contextmanager
def _draft(server: Server, name: str) -> Iterator[Scan]:
    draft = server.workspace.draft(name)
    try:
        if format_suffix(draft.copy) not in READABLE:
            endings = ", ".join(sorted(READABLE))
            raise FileError(f"{draft.name}: not a point cloud; the name must end in {endings}")
        yield draft
    finally:
        shutil.rmtree(draft.home, ignore_errors=True)


async def _admit(request: Request, response: Response, server: Server, draft: Scan, check: bool) -> ScanState:
    workspace = server.workspace
    if not await run_in_threadpool(_is_scan, draft):
        raise NoScanError(f"{draft.name}: it is a table, a note or a photo, and no scan")
    if check:
        try:
            await server.open(request, draft)
        except FileError as error:
            if not any(option in str(error) for option in _MENDABLE):
                raise
    scan = await run_in_threadpool(workspace.add_once, draft)
    response.status_code = 200 if draft.home.exists() else 201  # A new scan takes the draft's folder.
    return scan_state(scan, workspace)


def _is_scan(draft: Scan) -> bool:
    """Petiole's own tables are known by their names too, so the file is judged under its own."""
    named = draft.copy.rename(draft.home / portable(draft.name).name.lstrip("."))
    try:
        return is_scan(named)
    finally:
        named.rename(draft.copy)
