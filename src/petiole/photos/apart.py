"""Reconstructing in a process of its own.

pycolmap and torch each ship an OpenMP library, and on macOS a process that loads both is aborted.
"""

import pickle
from collections.abc import Callable
from functools import partial

from petiole.core.errors import CloudError
from petiole.photos.scene import Scene
from petiole.photos.settings import Settings
from petiole.photos.work import Progress, silent
from petiole.photos.workspace import Workspace
from petiole.runtime.store import Cache
from petiole.runtime.workers.base import WorkerDied
from petiole.runtime.workers.child import Child, tell_parent


def reconstruct_apart(
    workspace: Workspace,
    settings: Settings,
    cache: Cache,
    progress: Progress = silent,
    warn: Callable[[str], None] = silent,
) -> tuple[Scene, Cache]:
    """`reconstruct`, without loading pycolmap here. The device of the `settings` must be chosen already."""
    listeners: dict[str, Callable[..., None]] = {"progress": progress, "warning": warn}
    work, item = pickle.dumps(_reconstruct), pickle.dumps((workspace, settings, cache))
    child = Child()
    try:
        outcome = child.call(work, item, lambda kind, *message: listeners[kind](*message))
    finally:
        child.end()
    if isinstance(outcome, WorkerDied):
        raise CloudError(f"the reconstruction {child.cause_of_death}")
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _reconstruct(given: tuple[Workspace, Settings, Cache]) -> tuple[Scene, Cache]:
    from petiole.photos.reconstruction import reconstruct

    return reconstruct(*given, partial(tell_parent, "progress"), partial(tell_parent, "warning"))
