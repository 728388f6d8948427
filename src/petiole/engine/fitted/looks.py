"""One pass of an encoder over a scan, keeping only what is asked for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from petiole.engine.crops import Blend
from petiole.engine.fitted.encoders import Encoder
from petiole.engine.fitted.scans import Scan
from petiole.geometry.hierarchy import blend, quick_tree
from petiole.nets.numpy_ops import softmax

Head = Callable[[np.ndarray], np.ndarray]
"""From (M, C) features to (M, K) logits."""

NO_ROWS = np.zeros(0, int)


@dataclass(frozen=True, eq=False)
class Look:
    """A scan at one granularity and in one orientation.

    Attributes:
        tree: The M voxel centres, in voxels.
        features: (Q, C) at the rows that were asked for.
        probabilities: (M, K) from the head, if there was one.
    """

    voxel: float
    tree: KDTree
    features: np.ndarray
    probabilities: np.ndarray

    def at(self, xyz: np.ndarray) -> np.ndarray:
        """(N, K) probabilities at (N, 3) places of the scan."""
        return blend(self.tree, self.probabilities, xyz / self.voxel)


def look(
    encoder: Encoder,
    scan: Scan,
    scale: float,
    turn: int,
    rows: np.ndarray = NO_ROWS,
    head: Head | None = None,
) -> Look:
    """Encode a scan. Every scale and turn has an orientation of its own, so that their errors differ."""
    voxel = scan.voxel(scale)
    encoding = encoder.encode(scan, voxel, 100 * turn + round(2 * scale))
    tree = quick_tree(encoding.centres / voxel)
    features, probabilities = Blend(tree.n, tree.query(scan.xyz[rows] / voxel)[1]), Blend(tree.n)
    for crop, piece in encoding.pieces:
        features.add(crop, piece)
        if head:
            probabilities.add(crop, softmax(head(piece)))
    return Look(voxel, tree, features.means(), probabilities.means())
