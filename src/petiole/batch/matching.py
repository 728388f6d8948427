"""Which earlier record belongs to which input, also after scans were renamed, moved or changed."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from petiole.batch.records import Record
from petiole.core.errors import PetioleError
from petiole.io.inputs import Input
from petiole.runtime.threads import in_threads


class Digests:
    """The digests of files, each computed once. That of a file which cannot be read is None."""

    def __init__(self, digest: Callable[[Path], str]) -> None:
        self._digest = digest
        self._known: dict[Path, str | None] = {}

    def __call__(self, path: Path) -> str | None:
        if path not in self._known:
            try:
                self._known[path] = self._digest(path) if path.is_file() or path.is_dir() else None
            except (OSError, PetioleError):
                self._known[path] = None
        return self._known[path]


def earlier_records(
    inputs: Sequence[Input], earlier: Sequence[Record], digests: Digests
) -> list[Record | None]:
    """The record of each input, if it has one. Content counts before the path, as names may be swapped."""
    if not earlier:
        return [None] * len(inputs)
    list(in_threads(digests, [item.path for item in inputs]))  # Several at once; they are remembered.
    by_path: dict[str | None, list[Record]] = defaultdict(list)
    by_content: dict[str | None, list[Record]] = defaultdict(list)
    for record in earlier:
        by_path[os.path.realpath(record.source)].append(record)
        by_content[record.scan_sha256].append(record)
    by_content.pop(None, None)

    def same_path(item: Input) -> list[Record]:
        return by_path[os.path.realpath(item.path)]

    def untouched(item: Input) -> list[Record]:
        return [record for record in same_path(item) if record.scan_sha256 == digests(item.path)]

    def moved(item: Input) -> list[Record]:
        return [one for one in by_content[digests(item.path)] if one.file == item.relative.as_posix()]

    def renamed(item: Input) -> list[Record]:
        """While its scan is still in the old place, a record is not that of a copy."""
        content = digests(item.path)
        return [record for record in by_content[content] if digests(Path(record.source)) != content]

    matches: list[Record | None] = [None] * len(inputs)
    taken: set[str] = set()
    for candidates in (untouched, moved, renamed, same_path):
        for index, item in enumerate(inputs):
            free = [] if matches[index] else [one for one in candidates(item) if one.file not in taken]
            if free:
                matches[index] = free[0]
                taken.add(free[0].file)
    return matches
