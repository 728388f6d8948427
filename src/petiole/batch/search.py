"""The scans among the files and folders that a user names, which may also hold tables and earlier results."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from petiole.batch.consistency import listed
from petiole.batch.folder import ResultsFolder
from petiole.batch.jobs import identity
from petiole.batch.records import Record
from petiole.batch.tasks import Task, Traits
from petiole.core.errors import UsageError
from petiole.io.inputs import Input, find_inputs


@dataclass(frozen=True)
class Search:
    """The inputs of a run.

    Attributes:
        paths: Where they were looked for.
        outputs: The records of all results folders that hold some of them, by the real path of their output.
    """

    inputs: list[Input]
    paths: Sequence[Path] = ()
    outputs: dict[str, Record] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def search(paths: Sequence[Path], folder: ResultsFolder, task: Task, table: Path | None) -> Search:
    """Find a task's inputs. Within folders, neither the user's table nor a scan's labelled copy is one."""
    excluded: list[Path] = []
    passed_over: list[Path] = []
    takes_organs = isinstance(task, Traits) and not (task.label_field or task.layout)
    found = find_inputs(paths, folder.path, excluded.append, passed_over.append, takes_organs)
    outputs = _earlier_outputs(found)
    named = {os.path.realpath(path) for path in paths}
    sources = {os.path.realpath(item.path) for item in found}
    output_stems = {Path(output).with_suffix("") for output in sources & outputs.keys()}

    def is_table(path: Path) -> bool:
        return table is not None and identity(path) == identity(table)

    def is_labelled_copy(real: str) -> bool:
        has_its_scan = real in outputs and os.path.realpath(outputs[real].source) in sources
        return has_its_scan or folder.has_written(Path(real))

    def is_in_earlier_format(real: Path) -> bool:
        has_twin = str(real) not in outputs and real.parent / real.stem in output_stems and real.is_file()
        return has_twin and any(ResultsFolder(above).is_as_written(real) for above in real.parents)

    def is_scan(path: Path) -> bool:
        real = os.path.realpath(path)
        is_result = (task.writes and is_labelled_copy(real)) or is_in_earlier_format(Path(real))
        return real in named or not is_result

    inputs = [item for item in found if not is_table(item.path) and is_scan(item.path)]
    if not inputs:
        raise UsageError(
            f"there are no scans in {', '.join(map(str, paths))}, only tables or earlier results"
        )
    others = [str(path) for path in passed_over if not (is_table(path) or _is_a_result(path))]
    unread = [item.path for item in find_inputs(excluded[:1]) if os.path.realpath(item.path) not in sources]
    return Search(inputs, paths, outputs, list(_tell_of_left_out(others, unread, folder)))


def _earlier_outputs(inputs: Sequence[Input]) -> dict[str, Record]:
    places = {Path(os.path.realpath(item.path.parent)) for item in inputs}
    made: dict[str, Record] = {}
    for folder in map(ResultsFolder, sorted({up for place in places for up in (place, *place.parents)})):
        with suppress(UsageError, OSError):  # Records that cannot be read must not stop a run elsewhere.
            made |= {os.path.realpath(folder.path / r.output): r for r in folder.records() if r.output}
    return made


def _is_a_result(path: Path) -> bool:
    written = path.with_suffix("") if path.suffix.startswith(".bak") else path
    return any(ResultsFolder(above).has_written(written) for above in path.absolute().parents)


def _tell_of_left_out(others: Sequence[str], unread: Sequence[Path], folder: ResultsFolder) -> Iterator[str]:
    """Warn of files that are no clouds, and of the user's own clouds that lie in the results folder."""
    if len(others) == 1:
        yield f"1 file that is no point cloud was passed over: {others[0]}"
    elif others:
        yield f"{len(others)} files that are no point clouds were passed over: {listed(others)}"
    if own := [str(path) for path in unread if path.is_file() and not folder.has_written(path)]:
        yield f"clouds in {folder.path} are left out unless that folder is named too: {listed(own)}"
