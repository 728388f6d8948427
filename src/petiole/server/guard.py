"""What every request must pass, so that no other account or web page can drive the server or read from it."""

import re
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from petiole.server.access import Access

MEGABYTE = 10**6
BODY_LIMITS = {
    "/api/ml/models/import": 1000 * MEGABYTE,
    **dict.fromkeys(("/api/segment/", "/api/outputs", "/api/experiment/"), 100 * MEGABYTE),
}
SMALL_BODY = 2 * MEGABYTE
_UPLOADS = ("/api/scans", "/api/meshes", "/api/photos")
_PUBLIC = re.compile(r"/|/docs|/openapi\.json|/(page|web)/.*")  # The program, with nothing of the user's.
_NO_TOKEN = "Petiole needs its token: open the address that it printed, or send Authorization: Bearer TOKEN"

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Guard:
    """ASGI middleware that checks who is asking and how much they send. `upload_limit` is in bytes."""

    app: ASGIApp
    access: Access
    upload_limit: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        headers, limit, received = Headers(scope=scope), self._limit(scope["path"]), 0
        too_large = HTTPException(413, f"the request is larger than the limit of {limit / MEGABYTE:g} MB")

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self.app
        if reason := _foreign(headers, scope["path"]):
            app = JSONResponse({"detail": reason}, 403)
        elif not (_PUBLIC.fullmatch(scope["path"]) or self.access.admits(_token(headers, scope))):
            app = JSONResponse({"detail": _NO_TOKEN}, 401, {"WWW-Authenticate": "Bearer"})
        elif int(headers.get("content-length", 0)) > limit:
            app = JSONResponse({"detail": too_large.detail}, 413)
        await app(scope, limited, protected)

    def _limit(self, path: str) -> int:
        if path in _UPLOADS:
            return self.upload_limit
        return next((limit for start, limit in BODY_LIMITS.items() if path.startswith(start)), SMALL_BODY)


def _token(headers: Headers, scope: Scope) -> str:
    """The token in a request's header or, as for a link, in its address."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else QueryParams(scope["query_string"]).get("token", "")


def _foreign(headers: Headers, path: str) -> str | None:
    """Why a request cannot be from the app's own page, nor from a program on this computer."""
    host = headers.get("host", "").lower()
    if not _LOOPBACK.fullmatch(host):
        return "Petiole answers only as 127.0.0.1 or localhost"
    other_origin = headers.get("origin", f"http://{host}") != f"http://{host}"
    other_site = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    link = path in ("/", "/docs") and headers.get("sec-fetch-dest") == "document"
    return "other web pages may not use Petiole" if other_origin or (other_site and not link) else None
