from pathlib import Path

import pytest

from petiole.models.registry import find_model
from petiole.training.config import load_config


@pytest.mark.parametrize("name", ["organs", "wood"])
def test_the_recipe_is_the_one_that_made_the_bundled_model(name):
    config = load_config(Path(__file__).parents[2] / "recipes" / f"{name}.yaml")
    assert config.recipe() == find_model(name).spec.provenance.recipe
