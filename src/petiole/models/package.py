"""Model packages: a folder with ``model.json`` and ``weights.safetensors``. Loading one never runs code."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy
from pydantic import ValidationError
from safetensors import SafetensorError

from petiole.core.errors import ModelError
from petiole.io.atomic import atomic_path
from petiole.models.few_shot_spec import HEAD
from petiole.models.spec import FORMAT_VERSION, ModelSpec, first_problem

if TYPE_CHECKING:
    from petiole.nets.heads import FewShotHead
    from petiole.nets.pointnext import PointNeXt

SPEC_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
NETWORK = "network."


@dataclass(frozen=True, eq=False)
class ModelPackage:
    """A model's description and tensors. The network's names start with ``network.``."""

    spec: ModelSpec
    tensors: dict[str, np.ndarray]
    path: Path | None = None

    def network(self) -> "PointNeXt":
        """The network with its weights, on the CPU and ready for inference. Imports torch."""
        import torch

        from petiole.nets.pointnext import PointNeXt

        with torch.random.fork_rng(devices=[]):
            network = PointNeXt(self.spec)
        shapes = {NETWORK + name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
        self.check_tensors(shapes)
        if extra := [name for name in self.tensors if name.startswith(NETWORK) and name not in shapes]:
            raise ModelError(f"{self._weights}: the architecture has no place for the tensor {extra[0]!r}")
        network.load_state_dict(
            {name.removeprefix(NETWORK): torch.tensor(self.tensors[name]) for name in shapes}
        )
        return network.eval().requires_grad_(False)

    def head(self) -> "FewShotHead | None":
        """The head of a model made by ``fit``, on the CPU and ready for inference. Imports torch."""
        import torch

        from petiole.nets.heads import LEVELS, FewShotHead

        spec, fitted = self.spec, self.spec.few_shot
        if fitted is None:
            return None
        features = sum(spec.architecture.widths[:LEVELS]) + len(spec.network_classes)
        if not fitted.utonia and features != fitted.features:
            raise ModelError(f"the head of {spec.name} takes {fitted.features} features, not {features}")
        with torch.device("meta"):
            head = FewShotHead(fitted.features, len(spec.learnt_classes), fitted.hidden)
        weights = {key: torch.tensor(self.tensors[HEAD + key]).float() for key in head.state_dict()}
        head.load_state_dict(weights, assign=True)
        return head.eval().requires_grad_(False)

    def check_tensors(self, shapes: dict[str, tuple[int, ...]]) -> None:
        """Raise a `ModelError` for the first of these tensors to be missing, misshapen or not finite."""
        for name, shape in shapes.items():
            if name not in self.tensors:
                raise ModelError(f"{self._weights}: the tensor {name!r} is missing")
            if (found := self.tensors[name].shape) != shape:
                raise ModelError(f"{self._weights}: the tensor {name!r} has the shape {found}, not {shape}")
            if not np.isfinite(self.tensors[name]).all():
                raise ModelError(f"{self._weights}: the tensor {name!r} holds values that are not finite")

    @property
    def _weights(self) -> Path:
        return (self.path or Path(self.spec.name)) / WEIGHTS_FILE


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
    """Read a package. The network's own tensors are checked when it is built, as that needs torch."""
    folder = Path(folder)
    spec = load_spec(folder)
    try:
        tensors = safetensors.numpy.load_file(folder / WEIGHTS_FILE)
    except (OSError, SafetensorError, TypeError) as error:
        raise ModelError(f"{folder / WEIGHTS_FILE} cannot be read: {error}") from error
    package = ModelPackage(spec, tensors, folder)
    if spec.few_shot:
        package.check_tensors(spec.few_shot.tensor_shapes(len(spec.learnt_classes)))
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
