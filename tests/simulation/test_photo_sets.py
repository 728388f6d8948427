import numpy as np
import pytest
from PIL import Image

import petiole
from petiole.core.errors import UsageError
from petiole.photos.colmap import Poses
from petiole.photos.workspace import Workspace
from petiole.simulation.photo_sets import read_truth, simulate_photo_sets
from petiole.simulation.scans import Choices

SMALL = {"choices": Choices(["tobacco"]), "views": 4, "size": 320}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    assert simulate_photo_sets(folder, 1, 3, **SMALL) == 1
    return folder / "tobacco_00000"


def test_poses_depth_labels_and_colours_agree_with_the_cloud(photos):
    cloud, poses = petiole.read(photos / "fused.ply"), Poses.of(Workspace.at(photos).read_model())
    seen = np.zeros(len(cloud), bool)
    for name, camera in zip(poses.names, poses.cameras(), strict=True):
        truth = np.load((photos / "truth" / name).with_suffix(".npz"))
        rows, v, u, depth = camera.pixels(cloud.xyz)
        shown = abs(truth["depth"][v, u] - depth) < 0.002 * depth
        seen[rows[shown]] = True
        for field in ("true_class", "true_instance"):
            assert np.mean(truth[field][v, u][shown] == cloud.fields[field][rows[shown]]) > 0.98
        image = np.asarray(Image.open(photos / "images" / name))
        assert np.mean(image[truth["true_class"] == 3].argmax(axis=1) == 1) > 0.95
    assert seen.all()
    truth = read_truth(photos)
    assert len(truth.leaves) == cloud.fields["true_instance"].max() > 1
    table = cloud.xyz[cloud.fields["true_class"] == 1]
    assert np.ptp(table[:, 0]) == pytest.approx(truth.turntable_diameter, rel=0.02)


def test_the_background_stays_still_while_the_plant_turns(photos):
    first, second = (np.asarray(Image.open(photos / f"images/view_00{i}.jpg"), float) for i in (0, 1))
    empty = np.all([np.load(photos / f"truth/view_00{i}.npz")["depth"] == 0 for i in (0, 1)], axis=0)
    assert abs(first - second)[empty].mean() < 3 < 10 < abs(first - second)[~empty].mean()


def test_a_second_run_keeps_finished_sets_and_overwrites_no_others(photos, tmp_path):
    assert simulate_photo_sets(photos.parent, 1, 3, **SMALL) == 0
    with pytest.raises(UsageError, match="not from this simulation"):
        simulate_photo_sets(photos.parent, 1, 4, **SMALL)
    (tmp_path / photos.name).mkdir()
    with pytest.raises(UsageError, match="not from this simulation"):
        simulate_photo_sets(tmp_path, 1, 3, **SMALL)
    with pytest.raises(UsageError, match="one potted plant"):
        simulate_photo_sets(tmp_path, 1, choices=Choices(plants=2))
