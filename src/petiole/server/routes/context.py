"""What routes share: the server's state, and waiting for a worker."""

import asyncio
import shutil
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request, UploadFile
from starlette.concurrency import run_in_threadpool

from petiole.workspace.errors import NotFoundError
from petiole.workspace.folder import Folder
from petiole.workspace.index import Workspace
from petiole.workspace.jobs import Job, Jobs
from petiole.workspace.scan import Scan
from petiole.workspace.tasks.results import prepare_view
from petiole.workspace.worker import Task


@dataclass
class Server:
    """The state of one running server.

    Attributes:
        upload_limit: In bytes.
        device: The probe's answer, once there is one.
        downloads: The latest files that were made for download, by job.
    """

    workspace: Workspace
    upload_limit: int
    jobs: Jobs = field(default_factory=Jobs)
    device: dict[str, str] | None = None
    downloads: dict[str, Path] = field(default_factory=dict)

    @property
    def folder(self) -> Folder:
        if self.workspace.folder is None:
            raise NotFoundError("no folder is served; upload the files, or start with `petiole serve PATH`")
        return self.workspace.folder

    async def outcome(self, request: Request, job: Job, task: Task) -> Any:
        """What a task returns. It is cancelled if whoever asked goes away."""
        self.jobs.submit(job, task)
        try:
            while not job.over.is_set():
                if await request.is_disconnected():
                    await run_in_threadpool(self.jobs.cancel, [job])
                await asyncio.sleep(0.02)
        finally:
            self.jobs.forget(job)
        if job.error:
            raise job.error
        return job.result

    async def open(self, request: Request, scan: Scan) -> Scan:
        """The scan, once it has a view."""
        if not scan.has_view:
            job = Job("open", f"Opening {scan.name}", scan.id)
            await self.outcome(request, job, partial(prepare_view, scan))
        return scan


async def _server(request: Request) -> Any:
    return request.app.state.server


Served = Annotated[Server, Depends(_server)]


def _scan(scan_id: str, server: Served) -> Scan:
    return server.workspace.scan(scan_id)


Named = Annotated[Scan, Depends(_scan)]


async def _opened(request: Request, scan: Named, server: Served) -> Scan:
    return await server.open(request, scan)


Opened = Annotated[Scan, Depends(_opened)]


async def save_upload(upload: UploadFile, path: Path) -> None:
    with path.open("wb") as file:
        await run_in_threadpool(shutil.copyfileobj, upload.file, file, 1 << 20)
