"""From a few labelled plants to a model package."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError

from petiole import __version__
from petiole.core.classes import ORGAN_CLASSES, LabelClass, parse_classes
from petiole.core.cloud import Cloud
from petiole.core.errors import ModelError, UsageError
from petiole.core.result import Segmentation
from petiole.core.up import Up
from petiole.engine.fitted import open_encoder
from petiole.engine.fitted.classifier import Classifier
from petiole.engine.predictor import Predictor
from petiole.fewshot.forests import learn_trees
from petiole.fewshot.labelled import LabelledPlant, Source, output_classes, read_plants
from petiole.fewshot.learning import Example, learn
from petiole.fewshot.priors import lacks_ground
from petiole.io import Reading
from petiole.io.colours import unit_colours
from petiole.models.few_shot_spec import PROTOTYPES, FewShotSpec, Method, UtoniaReference
from petiole.models.package import NETWORK, SPEC_FILE, WEIGHTS_FILE, ModelPackage, load_spec, save_package
from petiole.models.registry import ModelLike, find_model
from petiole.models.spec import GROUND, DataCredit, ModelSpec, Provenance
from petiole.runtime.threads import in_threads, without_blas_threads
from petiole.segmentation.pipeline import find_up

_AT_START = Method(search="none")
_UTONIA_LICENCE = "CC-BY-NC-4.0"


@without_blas_threads()
def fit(
    inputs: Source | Iterable[Source],
    classes: str | Mapping[int, str],
    output: str | os.PathLike[str] | None = None,
    *,
    label_field: str | None = None,
    encoder: ModelLike = "organs",
    search: Literal["quick", "full", "none"] | None = None,
    fixed_scale: float | None = None,
    method: Method | None = None,
    up: str | Sequence[float] | None = None,
    columns: Sequence[str | int] | None = None,
    crop: Sequence[float] | str | None = None,
    device: str = "auto",
    advance: Callable[[], None] = lambda: None,
) -> ModelPackage:
    """Learn a species, or a forest or classes of your own, from one to three labelled plants.

    Args:
        inputs: Clouds, results, files or folders. They may be labelled only in part.
        classes: Names by label value, or text such as ``"2=stem,3=leaf"``. Other values are unlabelled.
        output: A folder to save the model in, which gives it its name.
        label_field: By default ``true_class`` or, failing that, the field that ``segment`` writes.
        encoder: A model's name, folder or package; ``utonia``; or the file of a Utonia checkpoint.
        search: Try a few granularities (``quick``, the default), the paper's whole sweep, or only the first.
        fixed_scale: Use one voxel, 0.01 / S of each plant's radius, and no search.
        method: Those two settings with the paper's ablation switches.
        up: A signed axis or a vector, for trees (by default z) and for Utonia (by default found).
        columns: Those of x, y and z in a text file, by title or by number from 1.
        crop: Two opposite corners of a box, in the files' coordinates. Points outside it are left out.
        device: ``auto``, ``cpu``, ``cuda`` or ``mps``.
        advance: Is called as each plant is done. Training the head follows the last.

    Returns:
        A package for ``segment(cloud, model=...)``. It holds its own copy of the network.
    """
    names = parse_classes(classes)
    outputs, given_up = output_classes(names), None if up is None else Up.given(up)
    method = _with_choices(method or Method(), search=search, fixed_scale=fixed_scale)
    if output is not None:
        _check_output(Path(output))
    sources = [inputs] if isinstance(inputs, Cloud | Segmentation | str | os.PathLike) else inputs
    base, utonia = find_encoder(encoder)
    if base.spec.trees:
        outputs, method = _tree_classes(outputs), _tree_method(method)
        names = {value: name for value, name in names.items() if name.lower() != GROUND.name}
    plants = read_plants(sources, names, label_field, Reading(columns=columns, crop=crop))
    predictor, learnt = Predictor(base, device), list(dict.fromkeys(names.values()))
    coloured = all(unit_colours(plant.cloud) is not None for plant in plants)
    if utonia:
        utonia = utonia.model_copy(update={"colour": coloured})
    if base.spec.trees:
        head = learn_trees(predictor, plants, learnt, given_up or Up.given("z"), advance)
        dictionary, adds_ground = np.zeros((0, *head.prior.T.shape), np.float32), False
    else:
        classifier = _learn_plants(predictor, utonia, plants, learnt, method, given_up, coloured, advance)
        head, dictionary = classifier.head, classifier.dictionary
        # Utonia knows no classes, so the package's own network says what it takes them for.
        own = _learn_plants(predictor, None, plants, learnt, _AT_START) if utonia else classifier
        adds_ground = lacks_ground(base.spec.network_classes, learnt, own.dictionary)
    fitted = FewShotSpec(
        method=method,
        utonia=utonia,
        features=len(head.prior),
        hidden=len(head.output.weight),
        entries=len(dictionary),
        colour=coloured and "rgb" in base.spec.channels and not (utonia or base.spec.trees),
        adds_ground=adds_ground,
    )
    outputs = _with_ground(outputs, ORGAN_CLASSES[0]) if adds_ground else outputs
    spec = _spec(base.spec, fitted, outputs, _name(output), len(plants))
    tensors = {key: tensor for key, tensor in base.tensors.items() if key.startswith(NETWORK)}
    package = ModelPackage(spec, tensors | head.tensors() | {PROTOTYPES: dictionary})
    return package if output is None else save_package(package, output)


def _with_choices(method: Method, **choices: object) -> Method:
    given = {name: value for name, value in choices.items() if value is not None}
    try:
        return Method.model_validate(dict(method) | given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"--{str(problem['loc'][0]).replace('_', '-')}: {problem['msg'].lower()}") from error


def _learn_plants(
    predictor: Predictor,
    utonia: UtoniaReference | None,
    plants: Sequence[LabelledPlant],
    names: Sequence[str],
    method: Method,
    up: Up | None = None,
    coloured: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> Classifier:
    encoder = open_encoder(predictor, utonia)

    def example(plant: LabelledPlant) -> Example:
        upward = (up or find_up(plant.cloud, predictor.device)) if utonia else None
        return plant.example(plant.scan(predictor, encoder, coloured, upward))

    return learn(encoder, list(in_threads(example, plants)), names, method, advance)


def _tree_classes(classes: tuple[LabelClass, ...]) -> tuple[LabelClass, ...]:
    """The classes to learn, then the ground, with the user's value for it if there is one."""
    learnt = tuple(label for label in classes if label.name.lower() != GROUND.name)
    if len(learnt) < 2:
        raise UsageError("--classes must name two classes beside the ground, as in 1=wood,2=leaf")
    given = next((label for label in classes if label not in learnt), GROUND)
    return _with_ground(learnt, replace(GROUND, value=given.value))


def _with_ground(classes: tuple[LabelClass, ...], ground: LabelClass) -> tuple[LabelClass, ...]:
    """The classes, then the ground at the first free value from its own up."""
    taken = {label.value for label in classes}
    return *classes, replace(ground, value=next(value for value in count(ground.value) if value not in taken))


def _tree_method(method: Method) -> Method:
    if method.search == "full" or method.fixed_scale:
        raise UsageError("--search and --fixed-scale are for plants: the height of trees sets their voxel")
    return _AT_START


def find_encoder(encoder: ModelLike) -> tuple[ModelPackage, UtoniaReference | None]:
    """The package whose network numbers the leaves, and the Utonia that gives the features if it does not."""
    if isinstance(encoder, ModelPackage):
        return encoder, None
    if encoder == "utonia" or (Path(encoder).is_file() and Path(encoder).name != SPEC_FILE):
        from petiole.engine.fitted.utonia import reference_to  # Imports torch.

        return find_model("organs"), reference_to(
            None if encoder == "utonia" else str(Path(encoder).resolve())
        )
    try:
        return find_model(encoder), None
    except ModelError as error:
        raise UsageError(f"--encoder takes a model, utonia, or a Utonia checkpoint: {error}") from error


def _check_output(folder: Path) -> None:
    """A fitted model may be fitted again, but a trained one is never replaced."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file; a model needs a folder")
    if (folder / WEIGHTS_FILE).exists() and not (folder / SPEC_FILE).exists():
        raise UsageError(f"{folder} holds another program's {WEIGHTS_FILE}; give another folder")
    if (folder / SPEC_FILE).exists() and load_spec(folder).few_shot is None:
        raise UsageError(f"{folder} holds a trained model, which would be lost; give another folder")


def _name(output: str | os.PathLike[str] | None) -> str:
    folder = Path(output).resolve().name if output is not None else ""
    return re.sub(r"[^\w.-]+", "-", folder).strip(".-")[:64] or "fitted"


def _spec(
    base: ModelSpec, fitted: FewShotSpec, classes: tuple[LabelClass, ...], name: str, plants: int
) -> ModelSpec:
    data = (*base.provenance.data, DataCredit(name="labelled plants given to fit", clouds=plants))
    licence = _UTONIA_LICENCE if fitted.utonia else base.provenance.licence
    changes = {
        "name": name,
        "description": f"Fitted on the {'Utonia' if fitted.utonia else base.name} encoder.",
        "classes": classes,
        "temperature": 1.0,
        "few_shot": fitted,
        "provenance": Provenance(petiole_version=__version__, licence=licence, data=data),
        "metrics": {},
    }
    return ModelSpec.model_validate(dict(base) | changes)
