"""3D plant phenotyping: every point labelled, every leaf numbered and measured."""

from importlib import import_module
from typing import TYPE_CHECKING

from petiole.core.errors import PetioleError, naming_arguments

__version__ = "0.4.0.dev0"

__all__ = [
    "Cloud",
    "Measurements",
    "PetioleError",
    "Reading",
    "Segmentation",
    "fit",
    "from_photos",
    "measure",
    "process",
    "process_labelled",
    "read",
    "segment",
    "track",
    "train",
    "write",
    "write_examples",
]

# Names resolve on first use, so that importing the package loads no library.
_HOMES = {
    "Cloud": "petiole.core.cloud",
    "Measurements": "petiole.traits",
    "Reading": "petiole.io",
    "Segmentation": "petiole.core.result",
    "read": "petiole.io",
    "write": "petiole.io",
    "segment": "petiole.segmentation.pipeline",
    "process": "petiole.batch.api",
    "process_labelled": "petiole.batch.api",
    "from_photos": "petiole.photos.workflow",
    "measure": "petiole.traits",
    "track": "petiole.batch.series.api",
    "fit": "petiole.fewshot.fitting",
    "train": "petiole.training.run",
    "write_examples": "petiole.simulation.examples",
}

if TYPE_CHECKING:
    from petiole.batch.api import process, process_labelled
    from petiole.batch.series.api import track
    from petiole.core.cloud import Cloud
    from petiole.core.result import Segmentation
    from petiole.fewshot.fitting import fit
    from petiole.io import Reading, read, write
    from petiole.photos.workflow import from_photos
    from petiole.segmentation.pipeline import segment
    from petiole.simulation.examples import write_examples
    from petiole.training.run import train
    from petiole.traits import Measurements, measure
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'petiole' has no attribute {name!r}")
        found = getattr(import_module(_HOMES[name]), name)
        if not isinstance(found, type):
            found = naming_arguments(found)
            found.__module__ = __name__  # Where pickle looks for it.
        globals()[name] = found
        return found


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
