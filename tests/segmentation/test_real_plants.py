"""Gates on the bundled model's accuracy, about 0.03 under what it scores on these held-out clouds.

Where the clouds have a dozen leaves in all, one may be wrong.
"""

import numpy as np
import pytest

import petiole
from petiole.evaluation.scoring import score, summarise
from petiole.io.labels import Layout, read_labels


@pytest.mark.parametrize(
    ("pattern", "miou", "f1"),
    [
        ("plantnet_tomato_*", 0.95, 0.93),
        ("trackplant_tobacco_*", 0.93, 0.95),
        ("trackplant_sorghum_*", 0.90, 0.93),
        ("soybeanmvs_*", 0.85, 0.85),
        ("pottedmaize_*", 0.89, 0.94),
    ],
)
def test_accuracy_on_real_plants(shared, pattern, miou, f1):
    clouds = [petiole.read(path) for path in sorted((shared / "data/plants/val").glob(pattern))[::3]]
    summary = summarise([score(petiole.segment(cloud), read_labels(cloud, Layout())) for cloud in clouds])
    assert summary.classes.miou > miou
    assert summary.leaves["f1"] > f1
    assert summary.absent_class_share < 0.01


def test_a_tenth_of_a_dense_scan_gets_the_same_classes(shared):
    xyz = petiole.read(shared / "data/formats/tomato_cloudcompare.ply").xyz
    tenth = np.random.default_rng(0).choice(len(xyz), len(xyz) // 10, replace=False)
    dense, sparse = petiole.segment(xyz), petiole.segment(xyz[tenth])
    assert np.mean(sparse.labels == dense.labels[tenth]) >= 0.97
    assert abs(sparse.instances.max() - dense.instances.max()) <= 1
