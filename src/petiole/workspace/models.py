"""Models as the app knows them: by their names in the registry, and never by a path."""

from petiole.models.package import load_spec
from petiole.models.registry import Entry, list_models
from petiole.workspace.errors import ConflictError, NotFoundError


def find_entry(name: str) -> Entry:
    entries = {entry.name: entry for entry in list_models()}
    if name not in entries:
        raise NotFoundError(f"there is no model named {name!r}; the models are {', '.join(entries)}")
    return entries[name]


def output_field(name: str) -> str:
    """The field of a model's labels, which tells one for trees from one for herbs."""
    return load_spec(find_entry(name).path).output_field


def check_free(name: str) -> None:
    if any(entry.name.casefold() == name.casefold() for entry in list_models()):
        raise ConflictError(f"there is a model named {name!r} already; choose another name")
