from pathlib import Path

from petiole.models.registry import find_model
from petiole.training.config import load_config


def test_the_recipe_is_the_one_that_made_the_bundled_model():
    config = load_config(Path(__file__).parents[2] / "recipes" / "organs.yaml")
    assert config.recipe() == find_model("organs").spec.provenance.recipe
