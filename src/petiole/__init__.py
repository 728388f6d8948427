"""3D plant phenotyping: every point labelled, every leaf numbered and measured."""

from importlib import import_module
from typing import TYPE_CHECKING

from petiole.core.arguments import naming_arguments
from petiole.core.errors import PetioleError

__version__ = "0.4.0.dev0"

# In the order of the manual's reference.
__all__ = [
    "Cloud",
    "CloudOptions",
    "Evaluation",
    "Growth",
    "Listener",
    "Measurements",
    "PetioleError",
    "Reading",
    "Segmentation",
    "evaluate",
    "find_model",
    "fit",
    "from_labels",
    "from_photos",
    "import_model",
    "list_models",
    "measure",
    "process",
    "process_labelled",
    "read",
    "remove_model",
    "segment",
    "simulate",
    "track",
    "train",
    "write",
    "write_examples",
]  # fmt: skip

# Names resolve on first use, so that importing the package loads no library.
_HOMES = {
    "batch.api": ("Listener", "process", "process_labelled"),
    "batch.options": ("CloudOptions",),
    "batch.series.api": ("track",),
    "core.cloud": ("Cloud",),
    "core.result": ("Segmentation",),
    "engine.predictor": ("import_model",),
    "evaluation.api": ("Evaluation", "evaluate"),
    "fewshot.fitting": ("fit",),
    "io": ("Reading", "read", "write"),
    "models.registry": ("find_model", "list_models", "remove_model"),
    "photos.workflow": ("from_photos",),
    "segmentation.pipeline": ("segment",),
    "simulation.api": ("simulate",),
    "simulation.examples": ("write_examples",),
    "tracking.growth": ("Growth",),
    "training.run": ("train",),
    "traits": ("Measurements", "from_labels", "measure"),
}

if TYPE_CHECKING:
    from petiole.batch.api import Listener, process, process_labelled
    from petiole.batch.options import CloudOptions
    from petiole.batch.series.api import track
    from petiole.core.cloud import Cloud
    from petiole.core.result import Segmentation
    from petiole.engine.predictor import import_model
    from petiole.evaluation.api import Evaluation, evaluate
    from petiole.fewshot.fitting import fit
    from petiole.io import Reading, read, write
    from petiole.models.registry import find_model, list_models, remove_model
    from petiole.photos.workflow import from_photos
    from petiole.segmentation.pipeline import segment
    from petiole.simulation.api import simulate
    from petiole.simulation.examples import write_examples
    from petiole.tracking.growth import Growth
    from petiole.training.run import train
    from petiole.traits import Measurements, from_labels, measure
else:

    def __getattr__(name: str) -> object:
        home = next((home for home, names in _HOMES.items() if name in names), None)
        if home is None:
            raise AttributeError(f"module 'petiole' has no attribute {name!r}")
        found = getattr(import_module(f"petiole.{home}"), name)
        if not isinstance(found, type):
            found = naming_arguments(found)
            found.__module__ = __name__  # Where pickle looks for it.
        globals()[name] = found
        return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
