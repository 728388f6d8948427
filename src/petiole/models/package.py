"""Model packages: a folder with ``model.json`` and ``weights.safetensors``. Loading one never runs code."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import ValidationError
from safetensors import SafetensorError

from petiole.core.errors import ModelError
from petiole.io.atomic import atomic_path
from petiole.models.spec import FORMAT_VERSION, ModelSpec, first_problem

SPEC_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
NETWORK = "network."


@dataclass(frozen=True, eq=False)
class ModelPackage:
    """A model's description and tensors. The network's names start with ``network.``."""

    spec: ModelSpec
    tensors: dict[str, np.ndarray]
    path: Path | None = None

    def __repr__(self) -> str:
        classes = ", ".join(label.name for label in self.spec.classes)
        return f"<ModelPackage {self.spec.name} for {classes}{f', in {self.path}' if self.path else ''}>"

    @property
    def weights_file(self) -> Path:
        return (self.path or Path(self.spec.name)) / WEIGHTS_FILE

    def digest(self, prefix: str = "") -> str:
        """The SHA-256 of the tensors whose names start so."""
        weights = hashlib.sha256()
        for name in sorted(self.tensors):
            if name.startswith(prefix):
                weights.update(self.tensors[name].tobytes())
        return weights.hexdigest()

    def tensor(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        """A tensor in float32. A `ModelError` says if it is missing, misshapen or not finite."""
        about = f"{self.weights_file}: the tensor {name!r}"
        if name not in self.tensors:
            raise ModelError(f"{about} is missing")
        values = self.tensors[name].astype(np.float32)
        if values.shape != shape:
            raise ModelError(f"{about} has the shape {values.shape}, not {shape}")
        if not np.isfinite(values).all():
            raise ModelError(f"{about} holds values that are not finite")
        return values


def load_spec(folder: Path) -> ModelSpec:
    """A package's validated description, without its weights."""
    path = folder / SPEC_FILE
    if not path.is_file():
        raise ModelError(f"{folder} is not a model package: it has no {SPEC_FILE}")
    try:
        stated = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{path} cannot be read as JSON: {error}") from error
    version = stated.get("format_version") if isinstance(stated, dict) else None
    if not isinstance(version, int):
        raise ModelError(f"{path}: format_version: a whole number is required")
    if version > FORMAT_VERSION:
        raise ModelError(f"{path} has format version {version}, which needs a newer Petiole")
    try:
        return ModelSpec.model_validate(stated)
    except ValidationError as error:
        raise ModelError(f"{path}: {first_problem(error)}") from error


def load_package(folder: str | os.PathLike[str]) -> ModelPackage:
    """Read a package. The network's own tensors are checked when it is built."""
    folder = Path(folder)
    spec = load_spec(folder)
    try:
        tensors = safetensors.numpy.load_file(folder / WEIGHTS_FILE)
    except (OSError, SafetensorError, TypeError) as error:
        raise ModelError(f"{folder / WEIGHTS_FILE} cannot be read: {error}") from error
    package = ModelPackage(spec, tensors, folder)
    if spec.few_shot:
        for name, shape in spec.few_shot.tensor_shapes(len(spec.learnt_classes)).items():
            package.tensor(name, shape)
    return package


def save_package(package: ModelPackage, folder: str | os.PathLike[str]) -> ModelPackage:
    """Write a package into a folder, and return it with that path."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in package.tensors.items()}
    with atomic_path(folder / SPEC_FILE) as spec, atomic_path(folder / WEIGHTS_FILE) as weights:
        weights.write_bytes(safetensors.numpy.save(tensors))
        spec.write_text(package.spec.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return ModelPackage(package.spec, package.tensors, folder)
