"""The branches of the main stem."""

import numpy as np

from petiole.traits.stem import CLEAR_STEPS, Stem

SHORTEST_BARE = 0.15  # Of the main stem. On a leafless plant, shorter side shoots are pods and petioles.


def branch_angles(stem: Stem) -> list[float]:
    """The angle between each branch's first quarter and the stem's way on, from the lowest branch up.

    A branch bears two or more whole leaves, once it is clear of the stem. Petioles that leave side by side
    only seem to share their base. On a leafless plant, any long side shoot is a branch.
    """
    skeleton = stem.skeleton
    on_trunk = np.zeros(len(skeleton.xyz), bool)
    on_trunk[stem.trunk] = True
    roots = np.flatnonzero(on_trunk[skeleton.parent] & ~on_trunk)
    if stem.borne.any():
        roots, heirs = roots[stem.borne[roots] > 1], skeleton.heirs(stem.borne)
    else:
        roots = roots[skeleton.beyond[roots] > SHORTEST_BARE * stem.length]
        heirs = skeleton.heirs(skeleton.beyond)
    clear = np.median(stem.radii) + 2 * CLEAR_STEPS * skeleton.step
    found = []
    for root in roots:
        fork = skeleton.parent[root]
        path = skeleton.onward(int(root), heirs)
        out = skeleton.way[path] - skeleton.way[fork]
        if stem.borne.any() and out[stem.borne[path] > 1].max() < clear:
            continue
        found.append(stem.leaving(skeleton.xyz[np.append(fork, path)], stalked=True))
    return [angle for _, angle in sorted(found) if np.isfinite(angle)]
