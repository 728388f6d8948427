"""The organ model that drafts the default method's leaves."""

from petiole.batch.tasks import describe_model
from petiole.models.package import ModelPackage
from petiole.models.registry import find_model


def organ_model() -> ModelPackage:
    return find_model("organs")


def organ_digests() -> dict[str, str]:
    """What changes if the model does, so that leaves which another one drafted are found again."""
    return {key: value for key, value in describe_model(organ_model()).items() if key.endswith("sha256")}
