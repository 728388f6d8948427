"""Sylva's trees of a cloud, for forest.py. Sylva is under the GPL, so this runs in an environment of its own.

python sylva_trees.py POINTS.npy RESULT.npz ground|level
"""

import sys
import time

import numpy as np
from sylva import PointCloud, ground, trees


def main() -> None:
    source, target, floor = sys.argv[1:]
    xyz = np.load(source)
    started = time.process_time()
    if floor == "ground":
        cloud = ground.classify_ground_csf(PointCloud(xyz))
        cloud = ground.normalize_height(cloud, ground.make_dtm(cloud, resolution=0.5))
    else:
        cloud = PointCloud(xyz, {"height": xyz[:, 2] - xyz[:, 2].min()})
    stems, ids = trees.detect_stems(cloud), np.zeros(len(xyz), int)
    if stems:
        stems, _ = trees.merge_branches(cloud, stems)
        ids = trees.segment_trees(cloud, stems)
        stems, ids = trees.prune_trees(trees.tree_heights(cloud, ids, stems), ids)
        ids = np.unique(np.append(-1, ids), return_inverse=True)[1][1:]
    dbh = max(stems, key=lambda stem: stem.n_points).dbh if stems else np.nan
    np.savez(target, ids=ids, dbh=dbh, seconds=time.process_time() - started)


if __name__ == "__main__":
    main()
