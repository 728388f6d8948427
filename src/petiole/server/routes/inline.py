"""Segmenting points that come in the request."""

from functools import partial
from typing import Literal

from fastapi import APIRouter, Request, Response

from petiole.server.jobs import Job
from petiole.server.routes.context import Served, Server
from petiole.server.tasks.inline import OrganAnswer, Points, WoodAnswer, segment_points

router = APIRouter(prefix="/api/segment", tags=["Inline points"])

_BODY = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": Points.model_json_schema()}}}
}


@router.post("/organs", response_model=OrganAnswer, openapi_extra=_BODY)
async def segment_organs(request: Request, server: Served) -> Response:
    """Label soil, stems, leaves and fruit, and number the leaves. The points wait their turn among jobs."""
    return await _answer("organs", request, server)


@router.post("/wood", response_model=WoodAnswer, openapi_extra=_BODY)
async def segment_wood(request: Request, server: Served) -> Response:
    """Label the wood, leaves and ground of trees. The points wait their turn among jobs."""
    return await _answer("wood", request, server)


async def _answer(kind: Literal["organs", "wood"], request: Request, server: Server) -> Response:
    task = partial(segment_points, kind, await request.body())
    answer = await server.outcome(request, Job("segment", "Segmenting points sent to the API"), task)
    return Response(answer, media_type="application/json")
