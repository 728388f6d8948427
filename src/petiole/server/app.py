"""The ASGI application: the API, the page, and the guard around both."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from petiole import __version__
from petiole.core.errors import PetioleError
from petiole.server.access import Access
from petiole.server.guard import Guard
from petiole.server.routes import adding, downloads, experiment, jobs, labels, models, scans, segmenting
from petiole.server.routes.context import Server
from petiole.workspace.errors import ConflictError, NoScanError, NotFoundError, OutsideError, WorkerError
from petiole.workspace.wording import field_problem, in_words

PAGE = Path(__file__).parent / "page"
WEB = Path(__file__).parents[1] / "web"
_STATUS = {OutsideError: 403, NotFoundError: 404, ConflictError: 409, NoScanError: 415, WorkerError: 500}

_DESCRIPTION = """What Petiole's page does, for scripts on this computer.

Send `Authorization: Bearer TOKEN`, with the token of the address that the server printed.

Long work is answered with 202 and a job: ask `/api/jobs/{job_id}` until its `state` is `done`, `failed` or
`cancelled`. An error is answered with `{"detail": "the reason"}`."""


def create_app(server: Server, access: Access) -> FastAPI:
    app = FastAPI(
        title="Petiole", version=__version__, description=_DESCRIPTION, docs_url=None, redoc_url=None
    )
    app.state.server = server
    app.add_middleware(Guard, access=access, upload_limit=server.upload_limit)
    for module in (models, adding, scans, segmenting, labels, experiment, downloads, jobs):
        app.include_router(module.router)
    for kind in (PetioleError, OSError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _explain)

    @app.get("/docs", include_in_schema=False)
    def api_docs() -> FileResponse:
        return FileResponse(PAGE / "docs.html")

    @app.get("/", include_in_schema=False)
    async def page(ticket: str = "") -> Response:
        return RedirectResponse(access.page) if access.redeem(ticket) else FileResponse(PAGE / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # The registry of Windows may say otherwise.
    app.mount("/page", StaticFiles(directory=PAGE))
    app.mount("/web", StaticFiles(directory=WEB))
    return app


def _explain(request: Request, error: Exception) -> JSONResponse:
    reason = field_problem(error.errors()[0]) if isinstance(error, RequestValidationError) else str(error)
    status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 422)
    return JSONResponse({"detail": in_words(reason)}, 500 if isinstance(error, OSError) else status)
