"""From a few labelled plants to a model package."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, count
from pathlib import Path

import numpy as np

from petiole import __version__
from petiole.core.classes import TREE_CLASSES, LabelClass, make_classes, parse_classes
from petiole.core.cloud import Cloud
from petiole.core.errors import ModelError, UsageError
from petiole.core.up import Up
from petiole.engine.predictor import Predictor
from petiole.fewshot.classifier import Classifier
from petiole.fewshot.encoders import open_encoder, utonia_file
from petiole.fewshot.forests import learn_trees
from petiole.fewshot.labelled import Source, output_classes, read_plants
from petiole.io.colours import unit_colours
from petiole.models.few_shot_spec import HEAD, PROTOTYPES, FewShotSpec, Method, UtoniaReference
from petiole.models.package import NETWORK, SPEC_FILE, WEIGHTS_FILE, ModelPackage, load_spec, save_package
from petiole.models.registry import ModelLike, find_model
from petiole.models.spec import DataCredit, ModelSpec, Provenance
from petiole.nets import utonia_checkpoint
from petiole.segmentation.pipeline import find_up


def fit(
    inputs: Source | Iterable[Source],
    classes: str | Mapping[int, str],
    output: str | os.PathLike[str] | None = None,
    *,
    label_field: str | None = None,
    encoder: ModelLike = "organs",
    method: Method | None = None,
    up: str | None = None,
    device: str = "auto",
    advance: Callable[[], None] = lambda: None,
) -> ModelPackage:
    """Learn a species, or a forest or classes of your own, from one to three labelled plants.

    Args:
        inputs: Clouds, files or folders. They may be labelled only in part.
        classes: Names by label value, or text such as ``"2=stem,3=leaf"``. Other values are unlabelled.
        output: A folder to save the model in, which gives it its name.
        label_field: By default ``true_class`` or, failing that, the field that ``segment`` writes.
        encoder: A model's name, folder or package; ``utonia``; or the file of a Utonia checkpoint.
        method: How granularities are chosen and combined.
        up: The signed axis that points up, for trees (by default z) and for Utonia (by default found).
        device: ``auto``, ``cpu``, ``cuda`` or ``mps``.
        advance: Is called as each plant is done. Training the head follows the last.

    Returns:
        A package for ``segment(cloud, model=...)``. It holds its own copy of the network.
    """
    names = parse_classes(classes) if isinstance(classes, str) else dict(classes)
    outputs, given_up, method = output_classes(names), Up.given(up) if up else None, method or Method()
    if output is not None:
        _check_output(Path(output))
    sources = [inputs] if isinstance(inputs, Cloud | str | os.PathLike) else inputs
    base, utonia = find_encoder(encoder)
    if base.spec.trees:
        outputs, method = _tree_classes(outputs), _tree_method(method)
        names = {value: name for value, name in names.items() if name.lower() != "ground"}
    plants = read_plants(sources, names, label_field)
    predictor, learnt = Predictor(base, device), list(dict.fromkeys(names.values()))
    if base.spec.trees:
        head = learn_trees(predictor, plants, learnt, given_up or Up.given("z"), advance)
        dictionary = np.zeros((0, *head.prior.T.shape), np.float32)
    else:
        if utonia and all(unit_colours(plant.cloud) is not None for plant in plants):
            utonia = utonia.model_copy(update={"colour": True})
        frozen = open_encoder(predictor, utonia)
        examples = [
            plant.example(frozen, (given_up or find_up(plant.cloud, device)) if utonia else None)
            for plant in plants
        ]
        classifier = Classifier.learn(frozen, examples, learnt, method, advance)
        head, dictionary = classifier.head, classifier.dictionary
    fitted = FewShotSpec(
        method=method,
        utonia=utonia,
        features=head.hidden.in_features,
        hidden=head.hidden.out_features,
        entries=len(dictionary),
    )
    spec = _spec(base.spec, fitted, outputs, _name(output), len(plants))
    tensors = {key: tensor for key, tensor in base.tensors.items() if key.startswith(NETWORK)}
    tensors |= {HEAD + key: tensor.cpu().numpy() for key, tensor in head.state_dict().items()}
    package = ModelPackage(spec, tensors | {PROTOTYPES: dictionary})
    return package if output is None else save_package(package, output)


def _tree_classes(classes: tuple[LabelClass, ...]) -> tuple[LabelClass, ...]:
    """The classes to learn, then the ground. If the user gave that no value, it takes a free one."""
    names = {label.value: label.name for label in classes if label.name.lower() != "ground"}
    if len(names) < 2:
        raise UsageError("--classes must name two classes beside the ground, as in 1=wood,2=leaf")
    given = [label.value for label in classes if label.value not in names]
    ground = next(value for value in chain(given, count(TREE_CLASSES[-1].value)) if value not in names)
    return make_classes(names | {ground: "ground"})


def _tree_method(method: Method) -> Method:
    if method.search == "full" or method.fixed_scale:
        raise UsageError("--search and --fixed-scale are for plants: the height of trees sets their voxel")
    return Method(search="none")


def find_encoder(encoder: ModelLike, colour: bool = False) -> tuple[ModelPackage, UtoniaReference | None]:
    """The package whose network numbers the leaves, and the Utonia that gives the features if it does not."""
    if isinstance(encoder, ModelPackage):
        return encoder, None
    if encoder == "utonia":
        path, checkpoint = None, utonia_file(None)
    elif Path(encoder).is_file() and Path(encoder).name != SPEC_FILE:
        checkpoint = Path(encoder).resolve()
        path = str(checkpoint)
    else:
        try:
            return find_model(encoder), None
        except ModelError as error:
            raise UsageError(f"--encoder takes a model, utonia, or a Utonia checkpoint: {error}") from error
    reference = UtoniaReference(sha256=utonia_checkpoint.checksum(checkpoint), path=path, colour=colour)
    return find_model("organs"), reference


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
    licence = utonia_checkpoint.LICENCE if fitted.utonia else base.provenance.licence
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
