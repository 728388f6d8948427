import numpy as np
import pytest
import yaml
from woods import wood

import petiole
from petiole.core.errors import UsageError
from petiole.training.batches import TrainingBatches
from petiole.training.config import load_config
from petiole.training.corpus import load_corpus


@pytest.fixture
def configure(tmp_path):
    for seed in range(3):
        petiole.write(wood(trees=1, points=2500, seed=seed), tmp_path / f"tree{seed}.laz")

    def write(**changes):
        settings = {
            "name": "forest",
            "output": "run",
            "classes": {1: "wood", 2: "leaf"},
            "trees": {},
            "architecture": {"widths": [16, 24, 32], "blocks": [1, 1, 1], "decoder_blocks": [1, 0]},
            "sources": [{"name": "mine", "train": "tree*.laz", "layout": "trees"}],
            "batch_voxels": 1000,
        }
        (tmp_path / "forest.yaml").write_text(yaml.safe_dump(settings | changes))
        return load_config(tmp_path / "forest.yaml")

    return write


def test_a_model_of_trees_learns_wood_from_leaf_and_leaves_the_ground_to_the_filter(configure):
    model = petiole.train(configure(steps=80, learning_rate=0.01), device="cpu")
    cloud = wood(trees=1, points=2500, seed=9)
    result = petiole.segment(cloud, model)
    assert result.field == "wood_class"
    for value in (1, 2, 3):
        assert np.mean(result.labels[cloud.fields["true_class"] == value] == value) > 0.7


def test_samples_of_trees_stay_upright(configure):
    config = configure()
    batches = TrainingBatches(
        load_corpus(config), config.model_copy(update={"batch_voxels": 1}), config.model_spec()
    )
    for batch in (batches[number] for number in range(10)):
        trunk = batch.pyramid.xyz[0][batch.targets.allowed[:, 0]].numpy()
        assert abs(np.linalg.eigh(np.cov(trunk.T))[1][2, -1]) > 0.9


def test_the_ground_is_not_a_class_to_learn(configure):
    with pytest.raises(UsageError, match="leave out the ground"):
        configure(classes={1: "wood", 2: "leaf", 3: "ground"})
