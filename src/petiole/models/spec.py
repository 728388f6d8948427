"""The schema of ``model.json``."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from petiole.core.classes import TREE_CLASSES, LabelClass
from petiole.models.few_shot_spec import FewShotSpec

FORMAT_VERSION = 3
GROUND = TREE_CLASSES[-1]  # The last class of a model of trees, which a filter finds.
NAME_PATTERN = r"^\w[\w.-]{0,63}$"

Width = Annotated[int, Field(ge=4, le=1024)]
Depth = Annotated[int, Field(ge=0, le=16)]


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys, so that a misspelt one is noticed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def first_problem(error: ValidationError) -> str:
    """One line with the first key that is wrong, and why."""
    problem = error.errors()[0]
    key, reason = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    return f"{key}: {reason}" if key else reason


class Architecture(Settings):
    """Feature width and InvResMLP blocks at each level, from the stem to the coarsest stage."""

    kind: Literal["pointnext"] = "pointnext"
    widths: tuple[Width, ...] = Field(default=(48, 96, 128, 160, 192), min_length=2, max_length=8)
    blocks: tuple[Depth, ...] = (1, 2, 3, 2, 2)
    decoder_blocks: tuple[Depth, ...] = (1, 1, 1, 1)

    @model_validator(mode="after")
    def _one_entry_per_level(self) -> Self:
        if not len(self.widths) == len(self.blocks) == len(self.decoder_blocks) + 1:
            raise ValueError("blocks needs as many entries as widths, and decoder_blocks one fewer")
        return self


class Geometry(Settings):
    """How a cloud becomes the network's input.

    Attributes:
        neighbours: Neighbours of each point, at every level.
        radius: Their greatest distance, in cells of that level.
        crop: Voxels in a crop.
        leaf_size: The voxel is chosen so that a typical leaf's size is this many voxels.
        leafless_voxels: For a model that was not taught single leaves, the voxels that a cloud fills.
    """

    neighbours: int = Field(default=16, ge=4, le=64)
    radius: float = Field(default=8.0, ge=1)
    crop: int = Field(default=8000, ge=256, le=200_000)
    leaf_size: float = Field(default=6.5, ge=1, le=50)
    leafless_voxels: int = Field(default=8000, ge=100)


class Trees(Settings):
    """Marks a model of trees, which sees them upright and without their ground.

    Attributes:
        height_voxels: The voxel is chosen so that the trees are this many voxels tall.
    """

    height_voxels: int = Field(default=600, ge=50, le=5000)


class DataCredit(Settings):
    """A source that a model learned from."""

    name: str
    clouds: int = 0
    credit: str = ""
    terms: str = ""


class Provenance(Settings):
    """Where a model came from. `recipe` holds the settings that made it."""

    petiole_version: str = ""
    licence: str = ""
    data: tuple[DataCredit, ...] = ()
    recipe: dict[str, Any] = {}


class ModelSpec(Settings):
    """Everything about a model but its weights.

    Attributes:
        network_classes: Names of the network's outputs. They are those of `classes`, unless a few-shot
            head does the classifying, or a filter finds the ground under trees.
        channels: What the network can take. Colour is always optional.
        taught: The heads, beside the classes, that the training data had labels for. ``trees`` is for a model
            of herbs that knows a tree when it sees one.
        temperature: Divides the log odds of the confidence, to calibrate it.
    """

    format_version: Literal[3] = 3
    name: str = Field(pattern=NAME_PATTERN)
    description: str = ""
    architecture: Architecture = Architecture()
    geometry: Geometry = Geometry()
    channels: tuple[Literal["xyz"]] | tuple[Literal["xyz"], Literal["rgb"]] = ("xyz",)
    classes: tuple[LabelClass, ...] = Field(min_length=2)
    network_classes: tuple[str, ...] = Field(min_length=2, max_length=255)
    output_field: Literal["plant_organ", "wood_class"] = "plant_organ"
    taught: tuple[Literal["instances", "up", "plants", "trees"], ...] = ("instances", "up")
    temperature: float = Field(default=1.0, gt=0)
    trees: Trees | None = None
    few_shot: FewShotSpec | None = None
    provenance: Provenance = Provenance()
    metrics: dict[str, float] = {}

    @property
    def learnt_classes(self) -> tuple[LabelClass, ...]:
        """The classes that the network or the fitted head tells apart: all but ground found otherwise."""
        adds_ground = self.trees or (self.few_shot and self.few_shot.adds_ground)
        return self.classes[:-1] if adds_ground else self.classes

    @property
    def organ_fields(self) -> list[str]:
        """The names of the fields in which the model numbers leaves and other organs."""
        fields = dict.fromkeys(label.id_field for label in self.classes if label.id_field)
        return list(fields) if "instances" in self.taught else []

    @field_validator("format_version", mode="before")
    @classmethod
    def _migrated(cls, version: Any) -> Any:
        return FORMAT_VERSION if version in (1, 2) else version  # Later versions only added to these.

    @field_validator("classes")
    @classmethod
    def _usable_classes(cls, classes: tuple[LabelClass, ...]) -> tuple[LabelClass, ...]:
        for label in classes:
            if not 1 <= label.value <= 255:
                raise ValueError(f"the value of {label.name!r} must be from 1 to 255")
            if not re.fullmatch("#[0-9a-fA-F]{6}", label.colour):
                raise ValueError(f"the colour of {label.name!r} must have the form #rrggbb")
        if len({label.value for label in classes}) < len(classes):
            raise ValueError("two classes have the same value")
        return classes

    @model_validator(mode="after")
    def _network_gives_the_classes(self) -> Self:
        names = tuple(label.name for label in self.classes)
        if self.few_shot is None and names != self.network_classes + ((GROUND.name,) if self.trees else ()):
            raise ValueError("network_classes must be the names of the classes, in their order")
        if self.trees and names[-1] != GROUND.name:
            raise ValueError("the last class of a model of trees must be ground")
        return self
