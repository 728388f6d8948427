"""Models: listing, importing and removing them, and the device that they run on."""

import shutil
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, File, Form, Request, UploadFile
from pydantic import BaseModel, Field

from petiole.core.classes import LabelClass
from petiole.core.errors import ModelError, UsageError
from petiole.models.package import SPEC_FILE, WEIGHTS_FILE, load_spec
from petiole.models.registry import Entry, list_models, remove_model
from petiole.server.routes.context import Served, save_upload
from petiole.workspace.jobs import Job
from petiole.workspace.models import find_entry
from petiole.workspace.names import portable
from petiole.workspace.tasks.models import import_package, probe_device

router = APIRouter(prefix="/api/ml", tags=["Models"])


class Model(BaseModel):
    name: str
    bundled: bool
    description: str = ""
    output_field: str | None = None
    classes: tuple[LabelClass, ...] = ()
    licence: str = ""
    metrics: dict[str, float] = {}
    error: str | None = Field(None, description="Why the model cannot be read.")

    @classmethod
    def of(cls, entry: Entry) -> "Model":
        try:
            spec = load_spec(entry.path)
        except ModelError as error:
            return cls(name=entry.name, bundled=entry.bundled, error=str(error))
        stated = {name: getattr(spec, name) for name in ("description", "output_field", "classes", "metrics")}
        return cls(name=entry.name, bundled=entry.bundled, licence=spec.provenance.licence, **stated)


class Device(BaseModel):
    device: str = Field(description="`cuda`, `mps` or `cpu`.")
    name: str
    torch: str | None = None


@router.get("/models")
def models() -> list[Model]:
    """The bundled models, then the user's."""
    return list(map(Model.of, list_models()))


@router.post("/models/import", status_code=201)
async def import_model(
    request: Request,
    server: Served,
    files: Annotated[list[UploadFile] | None, File(description=f"{SPEC_FILE} and {WEIGHTS_FILE}.")] = None,
    folder: Annotated[str | None, Form(description="Instead, the model's folder below PATH.")] = None,
    name: Annotated[str | None, Form(description="By default, its own.")] = None,
) -> Model:
    """Check a model in a worker, and copy it to the user's models. The error names the first problem."""

    async def imported(path: Path) -> Model:
        job, task = Job("check", "Checking a model"), partial(import_package, path, name)
        return Model.of(find_entry(await server.outcome(request, job, task)))

    if folder:
        return await imported(server.folder.find_tree(folder))
    uploads = {portable(upload.filename or "").name: upload for upload in files or ()}
    if not uploads.keys() >= {SPEC_FILE, WEIGHTS_FILE}:
        raise UsageError(f"a model is two files, {SPEC_FILE} and {WEIGHTS_FILE}; choose both")
    staging = server.workspace.new_temporary()
    try:
        for file in (SPEC_FILE, WEIGHTS_FILE):
            await save_upload(uploads[file], staging / file)
        return await imported(staging)
    finally:
        shutil.rmtree(staging)


@router.delete("/models/{name}", status_code=204)
def delete_model(name: str) -> None:
    """Delete one of the user's models. Labels that it made stay."""
    remove_model(find_entry(name).name)


@router.get("/device")
async def device(request: Request, server: Served) -> Device:
    """Where models run: the device that ``--device auto`` takes."""
    job = Job("check", "Finding a device")
    server.device = server.device or await server.outcome(request, job, probe_device)
    return Device.model_validate(server.device)
