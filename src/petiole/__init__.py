"""3D plant phenotyping: every point labelled, every leaf numbered and measured."""

from importlib import import_module
from typing import TYPE_CHECKING

from petiole.core.arguments import naming_arguments
from petiole.core.errors import PetioleError
from petiole.core.extras import refusing
from petiole.core.notebook import Pictured

__version__ = "0.4.0"

__all__ = [
    "Cloud",
    "CloudOptions",
    "Evaluation",
    "Growth",
    "Listener",
    "Measurements",
    "PetioleError",
    "Segmentation",
    "evaluate",
    "find_model",
    "fit",
    "from_labels",
    "from_photos",
    "import_model",
    "list_models",
    "measure",
    "picture",
    "process",
    "process_labelled",
    "process_photos",
    "read",
    "remove_model",
    "segment",
    "serve",
    "simulate",
    "track",
    "train",
    "write",
    "write_examples",
]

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
    "io": ("read", "write"),
    "models.registry": ("find_model", "list_models", "remove_model"),
    "photos.workflow": ("from_photos", "process_photos"),
    "report.notebook": ("picture",),
    "segmentation.pipeline": ("segment",),
    "server.listening": ("serve",),
    "simulation.api": ("simulate",),
    "simulation.examples": ("write_examples",),
    "tracking.growth": ("Growth",),
    "training.run": ("train",),
    "traits": ("Measurements", "from_labels", "measure"),
}
_EXTRAS = {"serve": "app", "train": "torch"}  # The other functions load without theirs.

if TYPE_CHECKING:
    from petiole.batch.api import Listener, process, process_labelled
    from petiole.batch.options import CloudOptions
    from petiole.batch.series.api import track
    from petiole.core.cloud import Cloud
    from petiole.core.result import Segmentation
    from petiole.engine.predictor import import_model
    from petiole.evaluation.api import Evaluation, evaluate
    from petiole.fewshot.fitting import fit
    from petiole.io import read, write
    from petiole.models.registry import find_model, list_models, remove_model
    from petiole.photos.workflow import from_photos, process_photos
    from petiole.report.notebook import picture
    from petiole.segmentation.pipeline import segment
    from petiole.server.listening import serve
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
        try:
            found = getattr(import_module(f"petiole.{home}"), name)
        except ModuleNotFoundError:
            if name not in _EXTRAS:
                raise
            return refusing(f"petiole.{name}", _EXTRAS[name])
        if not isinstance(found, type):
            found = naming_arguments(found)
            found.__module__ = __name__  # Where pickle looks for it.
        globals()[name] = found
        return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


Pictured.as_page = lambda source: import_module(__name__).picture(source)
