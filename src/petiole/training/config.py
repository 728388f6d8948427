"""The settings of a training run, as read from its YAML file."""

import os
from pathlib import Path
from re import Pattern
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, model_validator

from petiole.core.classes import make_classes
from petiole.core.errors import UsageError
from petiole.io.labels import Layout
from petiole.models.spec import (
    NAME_PATTERN,
    Architecture,
    Geometry,
    ModelSpec,
    Settings,
    Trees,
    first_problem,
)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path(os.path.normpath((info.context or Path()) / path.expanduser()))


Location = Annotated[Path, AfterValidator(_beside_config)]
Share = Annotated[float, Field(ge=0, le=1)]


class Simulated(Settings):
    """Scans that a run makes for itself, as ``petiole simulate`` would with these options."""

    kind: Literal["plants", "scenes", "trees"] = "plants"
    count: int = Field(ge=2)
    seed: int = Field(0, ge=0)
    species: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()
    surroundings: tuple[str, ...] = ()
    plants: int | None = None


class Augmentation(Settings):
    """The share of samples that each change is made to. All are turned at random, and vary in granularity."""

    warp: Share = 0.8
    prune: Share = 0.2
    surroundings: Share = 0.25
    tray: Share = 0.1
    thin: Share = 0.35
    holes: Share = 0.25
    one_side: Share = 0.1
    noise: Share = 0.5
    swell: Share = 0.08
    strays: Share = 0.2
    props: Share = 0.0
    cut: Share = 0.0
    bare: Share = 0.0
    overhead: Share = 0.0
    lines: Share = 0.0
    detach: Share = 0.0
    skin: Share = 0.0
    overhang: Share = 0.0
    floor: Share = 0.0


class Source(Settings):
    """Labelled clouds of one kind.

    Attributes:
        train: A folder, a file, or a pattern such as ``scans/*_a.txt``.
        simulate: In place of `train`.
        val: Likewise. Without it, `val_share` of the plants are held out.
        plant: Finds the physical plant in a file's name, so that all its scans fall on one side of the split.
            By default each file is its own plant.
        weight: How often the source is drawn, relative to the others.
        up: The axis that points up in these files, if one does.
        fruit_field: The field of each point's fruit number, where files have one.
        plant_field: Likewise of its plant. A file without it holds one plant.
        are_trees: Whether the clouds show a model of herbs what trees are, so that it can refuse them.
        augmentation: In place of the run's.
    """

    name: str
    train: Location | None = None
    simulate: Simulated | None = None
    val: Location | None = None
    val_share: float = Field(0.15, ge=0, lt=1)
    plant: Pattern[str] | None = None
    weight: float = Field(1.0, gt=0)
    up: Literal["z", "-z", "y", "-y", "x", "-x"] | None = None
    layout: Layout = Layout()
    fruit_field: str = "true_fruit"
    plant_field: str = "true_plant"
    are_trees: bool = False
    augmentation: Augmentation | None = None
    credit: str = ""
    terms: str = ""

    @model_validator(mode="after")
    def _has_clouds(self) -> Self:
        if (self.train is None) == (self.simulate is None):
            raise ValueError("train: give it, or simulate, but not both")
        return self

    @property
    def are_scenes(self) -> bool:
        return self.simulate is not None and self.simulate.kind == "scenes"


# Settings that are no part of a run's identity while at their defaults, as stored checkpoints lack them.
_OPTIONAL = (
    "averaged",
    "odds",
    "retained",
    "trees",
    "colour",
    "plants",
    "props",
    "cut",
    "bare",
    "overhead",
    "lines",
    "detach",
    "skin",
    "overhang",
    "floor",
    "augmentation",
    "simulate",
    "plant_field",
    "are_trees",
)


class TrainingConfig(Settings):
    """A whole run. Paths are relative to the file that states them.

    Attributes:
        output: Receives the cache, the checkpoint, the learning curve and, in ``model``, the package.
        start_from: A model of the same architecture, whose weights are the starting point.
        colour, plants: Whether the network takes colour, and parts plants. It does if `start_from` does.
        trees: Makes a model of trees. Its `classes` leave out the ground, which gets the next value.
        batch_voxels: Crops are added to a batch until it has this many voxels.
        echoes: Steps taken on each batch, turned anew each time. Above 1, it helps a GPU that waits for data.
        precision: ``bfloat16`` is quicker on recent GPUs and processors, and far slower on older ones.
        averaged: The model is the mean of the weights over this many last steps, which steadies it.
        odds: Factors on the odds of classes in the finished model. A rare class scores best if favoured.
        retained: The share of the starting weights in the finished model, which so forgets less.
        workers: Processes that prepare batches.
    """

    name: str = Field(pattern=NAME_PATTERN)
    description: str = ""
    licence: str = ""
    output: Location
    sources: tuple[Source, ...] = Field(min_length=1)
    classes: dict[int, str] = Field(default={1: "soil", 2: "stem", 3: "leaf", 4: "fruit"})
    start_from: str | None = None
    architecture: Architecture = Architecture()
    geometry: Geometry = Geometry()
    colour: bool = False
    plants: bool = False
    trees: Trees | None = None
    augmentation: Augmentation = Augmentation()
    steps: int = Field(5000, ge=1)
    batch_voxels: int = Field(12_000, ge=1)
    echoes: int = Field(1, ge=1)
    learning_rate: float = Field(2e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    dropout: float = Field(0.0, ge=0, lt=1)
    validate_every: int = Field(250, ge=1)
    precision: Literal["float32", "bfloat16"] = "float32"
    averaged: int = Field(1, ge=1)
    odds: dict[str, Annotated[float, Field(gt=0)]] = Field(default={})
    retained: float = Field(0.0, ge=0, lt=1)
    seed: int = Field(0, ge=0)
    workers: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _makes_a_valid_model(self) -> Self:
        if len(set(self.classes.values())) < len(self.classes):
            raise ValueError("classes: two values have the same name")
        if unknown := self.odds.keys() - self.classes.values():
            raise ValueError(f"odds: there is no class {min(unknown)!r}")
        if self.retained and not self.start_from:
            raise ValueError("retained: there is no start_from to retain")
        if self.trees and "ground" in self.classes.values():
            raise ValueError("classes: leave out the ground, which a filter finds")
        try:
            self.model_spec()
        except ValidationError as error:
            raise ValueError(first_problem(error)) from error
        return self

    def model_spec(self) -> ModelSpec:
        """The description of the model that this run makes, before anything is measured."""
        ground = {max(self.classes, default=0) + 1: "ground"} if self.trees else {}
        return ModelSpec(
            name=self.name,
            description=self.description,
            architecture=self.architecture,
            geometry=self.geometry,
            classes=make_classes(self.classes | ground),
            network_classes=tuple(self.classes.values()),
            output_field="wood_class" if self.trees else "plant_organ",
            trees=self.trees,
            channels=("xyz", "rgb") if self.colour else ("xyz",),
            taught=("instances", "up", "plants") if self.plants else ("instances", "up"),
        )

    def recipe(self) -> dict[str, Any]:
        """The settings that decide the weights, without the paths of this computer."""
        recipe = _deciding(self, "name", "description", "licence", "output", "workers")
        return recipe | {
            "sources": [_deciding(source, "train", "val", "credit", "terms") for source in self.sources],
            "augmentation": _deciding(self.augmentation),
            "start_from": self.start_from and Path(self.start_from).name,
        }


def _deciding(settings: Settings, *left_out: str) -> dict[str, Any]:
    fields = type(settings).model_fields
    unused = {
        name for name in _OPTIONAL if name in fields and getattr(settings, name) == fields[name].default
    }
    return settings.model_dump(mode="json", exclude={*left_out, *unused})


def load_config(path: str | os.PathLike[str]) -> TrainingConfig:
    """Read and check a configuration file."""
    path = Path(path)
    try:
        config = TrainingConfig.model_validate(yaml.safe_load(path.read_bytes()), context=path.parent)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise UsageError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        raise UsageError(f"{path}: {first_problem(error)}") from error
    if config.start_from and (folder := path.parent / config.start_from).joinpath("model.json").is_file():
        return config.model_copy(update={"start_from": str(folder)})
    return config
