"""A random sample of points that come in parts. It is the same however they are parted."""

import numpy as np

from petiole.geometry.graphs import subsample

SAMPLE_POINTS = 300_000  # Enough for the height, spacing and ground of a plot, and quick to search.


class Picker:
    """Picks at most `SAMPLE_POINTS` of `count` points."""

    def __init__(self, count: int) -> None:
        self._rows, self._passed = subsample(count, SAMPLE_POINTS), 0

    def next_rows(self, length: int) -> np.ndarray:
        """The picked rows of the next part, which has this many points."""
        start, self._passed = self._passed, self._passed + length
        first, last = np.searchsorted(self._rows, [start, self._passed])
        return self._rows[first:last] - start
