"""Whether the results in a folder can be compared: one model, one unit, and metadata for all."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any

from petiole.batch.records import Record
from petiole.core.errors import UsageError
from petiole.runtime.store import digest_of

_MOST_NAMED = 5


def model_names(records: Sequence[Record]) -> list[str | None]:
    """The model that labelled each record's scan; None for labels from elsewhere, and for a failure.

    Where different models have one name, as after an upgrade, the start of a digest follows it.
    """
    models = [
        _model(record.maker) if record.plants and not record.given_labels else None for record in records
    ]
    versions = Counter(name for name, _ in filter(None, set(models)))
    return [model and (model[0] if versions[model[0]] == 1 else " ".join(model)) for model in models]


def inconsistencies(records: Sequence[Record], run: dict[str, Any]) -> Iterator[str]:
    """Warnings about results that do not go together, after this run."""
    names = model_names(records)
    labelled = [
        (one, name) for one, name in zip(records, names, strict=True) if name and not one.is_correction
    ]
    if len({name for _, name in labelled}) > 1:
        latest = _model(run) or _model(max(labelled, key=lambda pair: pair[0].maker["started"])[0].maker)
        others = [record.file for record, _ in labelled if _model(record.maker) != latest]
        yield (
            f"the tables mix models, as their column 'model' shows: another one labelled {listed(others)}. "
            "To redo them, run `petiole segment` again with all the scans and one model, into the same folder"
        )
    unknown = [record.file for record in records if record.plants and not record.is_metric]
    if unknown and any(record.is_metric for record in records):
        yield (
            f"the units of {listed(unknown)} are unknown, so their rows cannot be compared with those in "
            "metres. To convert them, run again on these files alone, with --units and the same -o"
        )
    if overruled := [one.file for one in records if one.run["started"] == run["started"] and _overrules(one)]:
        yield (
            f"--units overrules the units that are stated in {listed(overruled)}. "
            "If those are right, run again on these files alone, without --units"
        )
    if unmapped := [name for record in records for name in _without_a_row(record)]:
        yield f"the metadata has no row for {listed(unmapped)}"


def refuse_another_unit(kept: Sequence[Record], coming: Iterable[tuple[str, bool | None]]) -> None:
    """Stop a run that would put sizes in one unit beside the rows that it keeps, which are in another.

    Args:
        coming: Each input's name, and whether its sizes will be in metres. It is read only as far as needed.
    """
    measured = [record for record in kept if record.plants]
    in_metres = {record.is_metric for record in measured}
    if len(in_metres) != 1:
        return
    others = listed([record.file for record in measured])
    for file, is_metric in coming:
        if is_metric is None or is_metric in in_metres:
            continue
        if is_metric:
            raise UsageError(
                f"{file} would be in metres, but the results folder holds {others} in unknown units; "
                "run those again with --units first or in the same command, or choose another folder with -o"
            )
        raise UsageError(
            f"the units of {file} are unknown, but the results folder holds {others} in metres; "
            "give --units, or choose another folder with -o"
        )


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _overrules(record: Record) -> bool:
    """Whether a scan was measured in other units than it states, though no scale was given for it."""
    settings, stated = record.own_run["settings"], record.frame.get("unit")
    is_scaled = settings.get("scale") or settings.get("circle")
    return bool(stated) and settings.get("units") not in (None, stated) and not is_scaled


def _without_a_row(record: Record) -> list[str]:
    """The plants of a record that the map of its tray leaves out."""
    ids = [plant["plant_id"] for plant in record.plants if record.plant_metadata and plant.get("points")]
    return [f"plant {number} of {record.file}" for number in ids if str(number) not in record.plant_metadata]


def _model(run: dict[str, Any]) -> tuple[str, str] | None:
    """The name of a run's model, and a short digest of what it holds."""
    if not (model := run.get("model")):
        return None
    content = model.get("weights_sha256") or digest_of(model)
    return PurePath(model["name"]).name, content[:8]
