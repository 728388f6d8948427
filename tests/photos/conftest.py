import pytest

from petiole.photos.sam import Sam
from petiole.simulation.photo_sets import Recipe, photograph


@pytest.fixture(scope="session")
def turntable(tmp_path_factory):
    """A small simulated set, not to be changed: images/, sparse/0, fused.ply and truth/."""
    folder = tmp_path_factory.mktemp("photos") / "seedling"
    photograph(folder, Recipe(seed=5, index=0, species="maizeseedling", views=20, size=480))
    return folder


@pytest.fixture(scope="session")
def sam():
    """SAM 2.1 tiny with its real weights."""
    return Sam()
