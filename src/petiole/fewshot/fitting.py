"""From a few labelled plants to a model package."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from petiole import __version__
from petiole.classes import LabelClass, parse_classes
from petiole.cloud import Cloud
from petiole.errors import ModelError, UsageError
from petiole.fewshot.classifier import Classifier
from petiole.fewshot.encoders import open_encoder, utonia_file
from petiole.fewshot.labelled import Source, output_classes, read_plants
from petiole.io.colours import unit_colours
from petiole.models.few_shot_spec import HEAD, PROTOTYPES, FewShotSpec, Method, UtoniaReference
from petiole.models.package import NETWORK, SPEC_FILE, WEIGHTS_FILE, ModelPackage, load_spec, save_package
from petiole.models.registry import ModelLike, find_model
from petiole.models.spec import DataCredit, ModelSpec, Provenance
from petiole.nets import utonia_checkpoint
from petiole.segmentation.pipeline import find_up
from petiole.up import Up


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
    """Learn a species, or classes of your own, from one to three labelled plants.

    Args:
        inputs: Clouds, files or folders. They may be labelled only in part.
        classes: Names by label value, or text such as ``"2=stem,3=leaf"``. Other values are unlabelled.
        output: A folder to save the model in, which gives it its name.
        label_field: By default ``true_class`` or, failing that, the field that ``segment`` writes.
        encoder: A model's name, folder or package; ``utonia``; or the file of a Utonia checkpoint.
        method: How granularities are chosen and combined.
        up: The signed axis that points up, which only Utonia needs. By default it is found.
        device: ``auto``, ``cpu``, ``cuda`` or ``mps``.
        advance: Is called as each plant is done. Training the head follows the last.

    Returns:
        A package for ``segment(cloud, model=...)``. It holds its own copy of the network.
    """
    names = parse_classes(classes) if isinstance(classes, str) else dict(classes)
    outputs, given_up = output_classes(names), Up.given(up) if up else None
    if output is not None:
        _check_output(Path(output))
    sources = [inputs] if isinstance(inputs, Cloud | str | os.PathLike) else inputs
    plants = read_plants(sources, names, label_field)
    base, utonia = find_encoder(encoder, all(unit_colours(plant.cloud) is not None for plant in plants))
    frozen = open_encoder(base, utonia, device)
    examples = [
        plant.example(frozen, (given_up or find_up(plant.cloud, device)) if utonia else None)
        for plant in plants
    ]
    classifier = Classifier.learn(frozen, examples, [c.name for c in outputs], method or Method(), advance)
    package = _package(classifier, base, utonia, outputs, _name(output), len(plants))
    return package if output is None else save_package(package, output)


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


def _package(
    classifier: Classifier,
    base: ModelPackage,
    utonia: UtoniaReference | None,
    classes: tuple[LabelClass, ...],
    name: str,
    plants: int,
) -> ModelPackage:
    entries, _, features = classifier.dictionary.shape
    hidden = classifier.head.hidden.out_features
    data = (*base.spec.provenance.data, DataCredit(name="labelled plants given to fit", clouds=plants))
    licence = utonia_checkpoint.LICENCE if utonia else base.spec.provenance.licence
    changes = {
        "name": name,
        "description": f"Fitted on the {'Utonia' if utonia else base.spec.name} encoder.",
        "classes": classes,
        "few_shot": FewShotSpec(
            method=classifier.method, utonia=utonia, features=features, hidden=hidden, entries=entries
        ),
        "provenance": Provenance(petiole_version=__version__, licence=licence, data=data),
        "metrics": {},
    }
    tensors = {key: tensor for key, tensor in base.tensors.items() if key.startswith(NETWORK)}
    tensors |= {HEAD + key: tensor.cpu().numpy() for key, tensor in classifier.head.state_dict().items()}
    tensors[PROTOTYPES] = classifier.dictionary
    return ModelPackage(ModelSpec.model_validate(dict(base.spec) | changes), tensors)
