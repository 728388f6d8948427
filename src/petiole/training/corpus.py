"""The clouds of a run: found or simulated, split by plant, and prepared once."""

import glob
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, UsageError
from petiole.io import read
from petiole.io.atomic import atomic_path
from petiole.io.inputs import find_inputs
from petiole.models.spec import ModelSpec
from petiole.runtime.store import digest, digest_of
from petiole.runtime.workers import open_workers
from petiole.simulation.folder import simulate_any
from petiole.simulation.scans import Choices
from petiole.simulation.trees.scans import TreeChoices
from petiole.simulation.whole_scenes import SceneChoices
from petiole.training.config import Simulated, Source, TrainingConfig
from petiole.training.preparing import prepare
from petiole.training.specimen import Specimen

_CACHE_VERSION = 2
_TREE_POINTS = 40_000  # A model of herbs sees trees only from afar.


@dataclass(frozen=True, eq=False)
class Holding:
    """A source's prepared clouds, and the files of those held out."""

    source: Source
    train: list[Specimen]
    val: list[Specimen]
    val_paths: list[Path]


@dataclass(frozen=True)
class _Entry:
    """A cloud of a source, how to get it, and where its specimen is kept."""

    source: Source
    path: Path
    make: Callable[[], Cloud]
    cached: Path


def load_corpus(config: TrainingConfig) -> list[Holding]:
    """Every source's clouds, from the cache where a cloud and its settings are unchanged."""
    splits = [_entries(source, config) for source in config.sources]
    missing = [entry for train, val in splits for entry in train + val if not entry.cached.exists()]
    with open_workers(config.workers + 1) as workers:
        for _ in workers.map(partial(_prepare_entry, spec=config.model_spec()), missing):
            pass
    return [
        Holding(source, [*map(_load, train)], [*map(_load, val)], [e.path for e in val if source.train])
        for source, (train, val) in zip(config.sources, splits, strict=True)
    ]


def split(source: Source, seed: int, output: Path | None = None) -> tuple[list[Path], list[Path]]:
    """A source's files to train on and to validate on. No plant is in both; `output` is passed over."""
    files = _find(source.train, output) if source.train else []
    if source.val is None:
        plants = sorted({_plant(path, source) for path in files})
        count = min(int(np.ceil(source.val_share * len(plants))), max(len(plants) - 1, 0))
        held = set(np.random.default_rng(seed).permutation(plants)[:count].tolist())
        val = [path for path in files if _plant(path, source) in held]
        return [path for path in files if path not in val], val
    val = _find(source.val, output)
    if both := {_plant(path, source) for path in files} & {_plant(path, source) for path in val}:
        raise UsageError(f"source {source.name}: {min(both)} is in both train and val")
    return files, val


def _find(location: Path, output: Path | None) -> list[Path]:
    matches = [location] if location.exists() else sorted(map(Path, glob.glob(str(location))))  # noqa: PTH207
    files = [item.path for item in find_inputs(matches, output) if item.path.is_file()]
    if not files:
        raise UsageError(f"there are no clouds at {location}")
    return files


def _plant(path: Path, source: Source) -> str:
    if source.plant is None:
        return os.path.realpath(path)
    if match := source.plant.search(path.stem):
        return match[1 if match.re.groups else 0]
    raise UsageError(f"source {source.name}: the plant pattern {source.plant.pattern} is not in {path.name}")


def _entries(source: Source, config: TrainingConfig) -> tuple[list[_Entry], list[_Entry]]:
    """A source's clouds to train on and to validate on."""
    spec = config.model_spec()
    reading = source.model_dump_json(include={"layout", "up", "fruit_field", "plant_field", "are_trees"})
    settings = repr((_CACHE_VERSION, reading, spec.network_classes, spec.geometry, spec.trees))

    def entry(path: Path, content: str, make: Callable[[], Cloud]) -> _Entry:
        key = digest_of(settings, path.name, content)
        return _Entry(source, path, make, config.output / "cache" / f"{key[:32]}.npz")

    def of_file(path: Path) -> _Entry:
        return entry(path, digest(path), partial(read, path))

    if wanted := source.simulate:
        content = wanted.model_dump_json(exclude={"count"})
        scans = [
            entry(Path(f"scan_{i}"), content, partial(_simulated, wanted, i, spec))
            for i in range(wanted.count)
        ]
        held = int(np.ceil(source.val_share * wanted.count))
        return scans[held:], scans[:held]
    train, val = split(source, config.seed, config.output)
    return [*map(of_file, train)], [*map(of_file, val)]


def _simulated(wanted: Simulated, index: int, spec: ModelSpec) -> Cloud:
    kind = {"plants": Choices, "scenes": SceneChoices, "trees": TreeChoices}[wanted.kind]
    points = _TREE_POINTS if wanted.kind == "trees" and not spec.trees else None
    choices = kind(points=points, **wanted.model_dump(exclude={"kind", "count", "seed"}))
    return simulate_any(wanted.seed, index, choices).cloud


def _prepare_entry(entry: _Entry, spec: ModelSpec) -> None:
    try:
        specimen = prepare(entry.make(), entry.source, spec, entry.path)
    except CloudError as error:
        raise CloudError(f"{entry.path}: {error}") from error
    with atomic_path(entry.cached) as unfinished:
        np.savez(unfinished, **vars(specimen))


def _load(entry: _Entry) -> Specimen:
    with np.load(entry.cached) as kept:
        return Specimen(**{name: array if array.ndim else array.item() for name, array in kept.items()})
