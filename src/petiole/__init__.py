"""3D plant phenotyping: every point labelled, every leaf numbered and measured."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Names resolve on first use, so that importing the package loads neither torch nor NumPy.
_HOMES = {
    "Cloud": "petiole.core.cloud",
    "PetioleError": "petiole.core.errors",
    "Segmentation": "petiole.core.result",
    "read": "petiole.io",
    "write": "petiole.io",
    "segment": "petiole.segmentation.pipeline",
    "from_photos": "petiole.photos.workflow",
    "measure": "petiole.traits",
    "track": "petiole.tracking.series",
    "fit": "petiole.fewshot.fitting",
    "train": "petiole.training.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'petiole' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
