"""A name in the tables and a place in the results folder for each input, so that nothing collides."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from petiole.batch.earlier import EarlierLabels
from petiole.batch.folder import ResultsFolder
from petiole.batch.matching import Digests, earlier_records
from petiole.batch.records import Record
from petiole.core.cloud import ClassNames
from petiole.io.fields import distinct_names
from petiole.io.inputs import Input

# From an input's name and path to its output's names, best first.
Namer = Callable[[str, Path], Iterator[str]]


@dataclass(frozen=True)
class Job:
    """One input's work. `file`, `source` and `output` are as in its `Record`.

    Attributes:
        path: The file to read.
        replaces: The name under which an earlier run kept the results of this input.
        supersedes: Its earlier output, if that stays where it is while the new one has another name.
        names: The names of its classes, if it is the output of a run that recorded them.
        writes: Whether the job makes its `output`.
        is_copy: Whether `path` is a corrected copy of `output`, and is to take its place.
        settings: Those that this input has in place of the task's.
        frame: That of its scan, if it is an earlier output.
        gis_stem: What the names of its rasters and layers begin with.
        earlier: The labels that its model gave in an earlier run, if it would give the same again.
    """

    path: Path
    file: str
    source: str
    output: str | None
    replaces: str | None
    supersedes: str | None = None
    names: ClassNames = field(default_factory=dict)
    writes: bool = False
    is_copy: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    frame: dict[str, Any] = field(default_factory=dict)
    gis_stem: str = ""
    earlier: EarlierLabels | None = None


def identity(path: Path | str) -> object:
    """Equal for any two paths to one file, through links or in another letter case."""
    try:
        status = Path(path).stat()
    except OSError:
        return _place(path)
    return status.st_dev, status.st_ino


def writing_jobs(
    inputs: Sequence[Input],
    folder: ResultsFolder,
    earlier: Sequence[Record],
    digests: Digests,
    namer: Namer,
    tables: Collection[Path],
    reserved: Collection[str],
) -> list[Job]:
    """Jobs that each write a cloud to a place of its own, the first free one that the `namer` offers.

    No output is an input of this run or an earlier one, one of the user's `tables`, or a `reserved` name.
    """
    before = earlier_records(inputs, earlier, digests)
    others = _others(earlier, before)
    files = _table_names(inputs, before, {record.file for record in others})
    sources = [*(item.path for item in inputs), *(Path(record.source) for record in earlier), *tables]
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
        record = before[index]
        return not (record and record.file == files[index]), best.casefold() != files[index].casefold()

    def choices(index: int) -> Iterator[str]:
        names, record = namer(files[index], inputs[index].path), before[index]
        best = next(names)
        old = record.output if record and record.file == files[index] else None
        if old and PurePosixPath(old).suffix == PurePosixPath(best).suffix:
            yield old
        yield best
        yield from names

    def job(index: int) -> Job:
        path, record, output = inputs[index].path, before[index], outputs[index]
        old = record.output if record and record.output != output else None
        # The output of a renamed scan is renamed too, unless it has another format or is itself an input.
        stays = old and (Path(old).suffix != Path(output).suffix or identity(folder.path / old) in protected)
        replaces = record.file if record else None
        return Job(path, files[index], _absolute(path), output, replaces, old if stays else None, writes=True)

    outputs = {index: claim(choices(index)) for index in sorted(range(len(inputs)), key=priority)}
    return [job(index) for index in range(len(inputs))]


def reading_jobs(
    inputs: Sequence[Input],
    folder: ResultsFolder,
    earlier: Sequence[Record],
    digests: Digests,
    copies: Mapping[Path, Record],
) -> list[Job]:
    """Jobs that write no cloud. An earlier output, or one of its `copies`, takes over its scan's rows."""
    outputs = {os.path.realpath(folder.path / record.output): record for record in earlier if record.output}
    versions: dict[str, list[Job]] = defaultdict(list)
    rest = []
    for item in inputs:
        if old := outputs.get(os.path.realpath(item.path)) or copies.get(item.path):
            is_copy = os.path.realpath(item.path) not in outputs
            versions[old.file].append(
                Job(item.path, old.file, old.source, old.output, old.file, is_copy=is_copy)
            )
        else:
            rest.append(item)
    corrections = [max(jobs, key=partial(_precedence, folder)) for jobs in versions.values()]
    scans = {os.path.realpath(job.source) for job in corrections}
    rest = [item for item in rest if os.path.realpath(item.path) not in scans]

    before = earlier_records(rest, [record for record in earlier if record.file not in versions], digests)
    files = _table_names(rest, before, {record.file for record in _others(earlier, before)})
    return corrections + [
        Job(item.path, file, _absolute(item.path), *((old.output, old.file) if old else (None, None)))
        for item, file, old in zip(rest, files, before, strict=True)
    ]


def with_gis_stems(jobs: Sequence[Job], earlier: Sequence[Record]) -> list[Job]:
    """The jobs with stems of their own: ``a`` for ``a.laz``, or ``a_laz`` if there is an ``a.ply`` too."""
    replaced = {job.replaces for job in jobs}
    everything: list[Job | Record] = [*jobs, *(record for record in earlier if record.file not in replaced)]
    names = {one.file: PurePosixPath(one.output or one.file) for one in everything}
    uses = Counter(str(name.with_suffix("")).casefold() for name in names.values())

    def stem(name: PurePosixPath) -> str:
        short = str(name.with_suffix(""))
        return short if uses[short.casefold()] == 1 else short + name.suffix.replace(".", "_")

    return [replace(job, gis_stem=stem(names[job.file])) for job in jobs]


def _precedence(folder: ResultsFolder, job: Job) -> tuple[bool, float]:
    """Of several versions of one output, that counts which was edited last."""
    if not job.path.is_file():
        return False, 0
    return not folder.is_as_written(job.path), job.path.stat().st_mtime


def _others(earlier: Sequence[Record], matched: Sequence[Record | None]) -> list[Record]:
    files = {record.file for record in matched if record}
    return [record for record in earlier if record.file not in files]


def _table_names(inputs: Sequence[Input], before: Sequence[Record | None], taken: set[str]) -> list[str]:
    """Each input's place below the folder that was named, with more of its folders where names repeat."""
    parts = [Path(_as_text(_absolute(item.path))).parts[1:] for item in inputs]
    depths = [len(item.relative.parts) for item in inputs]
    for index, record in enumerate(before):
        if record and "/".join(["", *parts[index]]).endswith(f"/{record.file}"):  # It keeps a longer name.
            depths[index] = max(depths[index], record.file.count("/") + 1)
    while True:
        names = ["/".join(path[-depth:]) for path, depth in zip(parts, depths, strict=True)]
        uses = Counter([*names, *taken])
        repeated = [i for i, name in enumerate(names) if uses[name] > 1 and depths[i] < len(parts[i])]
        if not repeated:
            break
        for index in repeated:
            depths[index] += 1
    return distinct_names([*taken, *names])[len(taken) :]


def _place(path: Path | str) -> str:
    """A path as a file system that ignores letter case sees it. Results may be copied to one."""
    return unicodedata.normalize("NFC", os.path.realpath(path)).casefold()


def _absolute(path: Path) -> str:
    return os.path.normpath(path.absolute())


def _as_text(path: str) -> str:
    """A path that can be written as UTF-8, whatever bytes its names have."""
    return os.fsencode(path).decode(errors="replace")
