"""Models by name: those bundled with Petiole, and the user's own."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import platformdirs

from petiole.core.errors import ModelError
from petiole.models.package import SPEC_FILE, WEIGHTS_FILE, ModelPackage, load_package, save_package
from petiole.models.spec import NAME_PATTERN

BUNDLED_ROOT = Path(__file__).parent / "bundled"

ModelLike = str | os.PathLike[str] | ModelPackage


@dataclass(frozen=True)
class Entry:
    """A model that can be called by its name."""

    name: str
    path: Path
    bundled: bool


def user_root() -> Path:
    """The folder of the user's models: ``PETIOLE_MODELS_DIR``, or one in the user's data directory."""
    return Path(
        os.environ.get("PETIOLE_MODELS_DIR") or platformdirs.user_data_path("petiole", False) / "models"
    )


def list_models() -> list[Entry]:
    """The bundled models, then the user's."""
    return [
        Entry(spec.parent.name, spec.parent, bundled=root == BUNDLED_ROOT)
        for root in (BUNDLED_ROOT, user_root())
        for spec in sorted(root.glob(f"[!.]*/{SPEC_FILE}"))
    ]


def find_model(model: ModelLike) -> ModelPackage:
    """The model with this name or, if there is none, in this folder."""
    if isinstance(model, ModelPackage):
        return model
    if isinstance(model, str) and (entry := _entry(model)):
        return _bundled(entry.path) if entry.bundled else load_package(entry.path)
    path = Path(model)
    if not path.exists():
        names = ", ".join(entry.name for entry in list_models())
        raise ModelError(f"{str(model)!r} is neither a model's name ({names}) nor a folder")
    return load_package(path.parent if path.name == SPEC_FILE else path)


def add_model(package: ModelPackage, name: str | None = None) -> Entry:
    """Copy a package to the user's models, under its own name or another."""
    name = name or package.spec.name
    if not re.fullmatch(NAME_PATTERN, name):
        raise ModelError(f"{name!r} cannot name a model: use up to 64 letters, digits, '_', '-' and '.'")
    target = user_root() / name
    if _entry(name) or target.exists():
        raise ModelError(f"there is a model named {name!r} already; give another name with --name")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as staging:
        renamed = replace(package, spec=package.spec.model_copy(update={"name": name}))
        save_package(renamed, Path(staging) / name)
        shutil.move(Path(staging) / name, target)
    return Entry(name, target, bundled=False)


def remove_model(name: str) -> None:
    """Delete one of the user's models, and nothing else that its folder may hold."""
    entry = _entry(name)
    if entry is None:
        raise ModelError(f"there is no model named {name!r}")
    if entry.bundled:
        raise ModelError(f"{name!r} is bundled with Petiole and cannot be removed")
    if entry.path.is_symlink():
        entry.path.unlink()
        return
    for file in (SPEC_FILE, WEIGHTS_FILE):
        (entry.path / file).unlink(missing_ok=True)
    if not any(entry.path.iterdir()):
        entry.path.rmdir()


@cache
def _bundled(path: Path) -> ModelPackage:
    """A package that all callers share, so none may change its tensors."""
    package = load_package(path)
    for tensor in package.tensors.values():
        tensor.flags.writeable = False
    return package


def _entry(name: str) -> Entry | None:
    """A user's model keeps its name even if a later release bundles another of that name."""
    return {entry.name: entry for entry in list_models()}.get(name)
