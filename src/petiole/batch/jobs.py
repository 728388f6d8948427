"""A name in the tables and a place in the results folder for each input, so that nothing collides."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from petiole.batch.folder import ResultsFolder
from petiole.batch.records import Record
from petiole.core.cloud import ClassNames
from petiole.core.errors import PetioleError
from petiole.io.fields import unused_name
from petiole.io.inputs import Input

Digest = Callable[[Path], str]
Namer = Callable[
    [str, Path], Iterator[str]
]  # From an input's name and path to its output's names, best first.

_FOLDER_CLOUD = "plant.ply"


@dataclass(frozen=True)
class Job:
    """One input's work. `file`, `source` and `output` are as in its `Record`.

    Attributes:
        path: The file to read.
        replaces: The name under which an earlier run kept the results of this input.
        supersedes: Its earlier output, if the new one has another name.
        names: The names of its classes, if it is the output of a run that recorded them.
    """

    path: Path
    file: str
    source: str
    output: str | None
    replaces: str | None
    supersedes: str | None = None
    names: ClassNames = field(default_factory=dict)


def identity(path: Path | str) -> object:
    """Equal for any two paths to one file, through links or in another letter case."""
    try:
        status = Path(path).stat()
    except OSError:
        return _place(path)
    return status.st_dev, status.st_ino


def digest_if_readable(digest: Digest, path: Path) -> str | None:
    """None for an input that the run itself will report as bad."""
    try:
        return digest(path) if path.is_file() or path.is_dir() else None
    except (OSError, PetioleError):
        return None


def writing_jobs(
    inputs: Sequence[Input],
    folder: ResultsFolder,
    earlier: Sequence[Record],
    digest: Digest,
    namer: Namer,
    tables: Collection[Path],
    reserved: Collection[str],
) -> list[Job]:
    """Jobs that each write a cloud to a place of its own, the first free one that the `namer` offers.

    No output is an input of this run or an earlier one, one of the user's `tables`, or a `reserved` name.
    """
    before = _earlier_records(inputs, earlier, digest)
    others = _others(earlier, before)
    files = _table_names(inputs, before, {record.file for record in others})
    sources: list[Path | str] = [
        *(item.path for item in inputs),
        *(record.source for record in earlier),
        *tables,
    ]
    protected = set(map(identity, sources))
    kept = [record.output for record in others if record.output]
    taken = {_place(folder.path / name) for name in [*kept, *reserved]}

    def claim(names: Iterator[str]) -> str:
        free = (name for name in names if _place(folder.path / name) not in taken)
        name = next(name for name in free if identity(folder.path / name) not in protected)
        taken.add(_place(folder.path / name))
        return name

    def priority(index: int) -> tuple[bool, bool]:
        """An input keeps its earlier output. Then a.ply comes before a.xyz for the name a.ply."""
        best = next(namer(files[index], inputs[index].path))
        return before[index] is None, best.casefold() != files[index].casefold()

    def choices(index: int) -> Iterator[str]:
        names, record = namer(files[index], inputs[index].path), before[index]
        best = next(names)
        old = record.output if record and record.file == files[index] else None
        if old and PurePosixPath(old).suffix == PurePosixPath(best).suffix:
            yield old
        yield best
        yield from names

    def superseded(record: Record | None) -> str | None:
        old = record.output if record else None
        in_use = old and (_place(folder.path / old) in taken or identity(folder.path / old) in protected)
        return None if in_use else old

    outputs = {index: claim(choices(index)) for index in sorted(range(len(inputs)), key=priority)}
    return [
        Job(item.path, file, _absolute(item.path), outputs[index], old.file if old else None, superseded(old))
        for index, (item, file, old) in enumerate(zip(inputs, files, before, strict=True))
    ]


def reading_jobs(
    inputs: Sequence[Input], folder: ResultsFolder, earlier: Sequence[Record], digest: Digest
) -> list[Job]:
    """Jobs that write no cloud. An earlier output, corrected in place, takes over the rows of its scan."""
    outputs = {os.path.realpath(folder.path / record.output): record for record in earlier if record.output}
    corrected = [(item, outputs[key]) for item in inputs if (key := os.path.realpath(item.path)) in outputs]
    scans = {os.path.realpath(record.source) for _, record in corrected}
    rest = [item for item in inputs if os.path.realpath(item.path) not in scans | outputs.keys()]

    before = _earlier_records(rest, _others(earlier, [record for _, record in corrected]), digest)
    files = _table_names(rest, before, {record.file for record in _others(earlier, before)})
    return [Job(item.path, old.file, old.source, old.output, old.file) for item, old in corrected] + [
        Job(
            item.path, file, _absolute(item.path), *((record.output, record.file) if record else (None, None))
        )
        for item, file, record in zip(rest, files, before, strict=True)
    ]


def _earlier_records(
    inputs: Sequence[Input], earlier: Sequence[Record], digest: Digest
) -> list[Record | None]:
    """The earlier record of each input: of the same path or, if it has moved, the same name and content."""
    by_source = {os.path.realpath(record.source): record for record in earlier}
    same_path = [by_source.pop(os.path.realpath(item.path), None) for item in inputs]
    by_name = {record.file: record for record in by_source.values()}

    def moved(item: Input) -> Record | None:
        record = by_name.get(item.relative.as_posix())
        same = record and record.sha256 and record.sha256 == digest_if_readable(digest, item.path)
        return by_name.pop(record.file) if record and same else None

    return [record or moved(item) for item, record in zip(inputs, same_path, strict=True)]


def _others(earlier: Sequence[Record], matched: Sequence[Record | None]) -> list[Record]:
    files = {record.file for record in matched if record}
    return [record for record in earlier if record.file not in files]


def _table_names(inputs: Sequence[Input], before: Sequence[Record | None], taken: set[str]) -> list[str]:
    """Each input's place below the folder that was named, with more of its folders where names repeat."""
    parts = [Path(_as_text(_absolute(item.path))).parts[1:] for item in inputs]
    depths = [
        max(len(item.relative.parts), record.file.count("/") + 1 if record else 1)
        for item, record in zip(inputs, before, strict=True)
    ]
    while True:
        names = ["/".join(path[-depth:]) for path, depth in zip(parts, depths, strict=True)]
        uses = Counter([*names, *taken])
        repeated = [i for i, name in enumerate(names) if uses[name] > 1 and depths[i] < len(parts[i])]
        if not repeated:
            break
        for index in repeated:
            depths[index] += 1
    used = set(taken)
    for index, name in enumerate(names):
        names[index] = unused_name(name, used)
        used.add(names[index])
    return names


def names_for_folder(file: str, alone: bool) -> Iterator[str]:
    """The names that the cloud of a folder of photos may have."""
    if alone:
        yield _FOLDER_CLOUD
    yield f"{file}/{_FOLDER_CLOUD}"
    yield from (f"{file}_{number}/{_FOLDER_CLOUD}" for number in count(2))


def names_for_scan(file: str, suffix: str) -> Iterator[str]:
    """The names that a scan's output may have."""
    own_suffix = PurePosixPath(file).suffix
    stem = file.removesuffix(own_suffix)
    yield stem + suffix
    stem += "_segmented" if own_suffix.lower() == suffix else own_suffix.replace(".", "_")
    yield stem + suffix
    yield from (f"{stem}_{number}{suffix}" for number in count(2))


def _place(path: Path | str) -> str:
    """A path as a file system that ignores letter case sees it. Results may be copied to one."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()


def _absolute(path: Path) -> str:
    return os.path.normpath(path.absolute())


def _as_text(path: str) -> str:
    """A path that can be written as UTF-8, whatever bytes its names have."""
    return os.fsencode(path).decode(errors="replace")
