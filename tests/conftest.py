import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"
SLOWEST = ("server", "photos", "docs", "cli", "tiling", "training", "segmentation")


def pytest_collection_modifyitems(items):
    """The slowest folders go first, so that no core waits at the end for a long file on another."""
    rank = {folder: place for place, folder in enumerate(SLOWEST)}
    items.sort(key=lambda item: rank.get(item.path.parent.name, len(rank)))


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture(autouse=True)
def user_models(tmp_path, monkeypatch):
    """An empty per-user model root, so that no test touches the real one."""
    root = tmp_path / "user-models"
    monkeypatch.setenv("PETIOLE_MODELS_DIR", str(root))
    return root


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A working folder as Petiole 0.1.0 left it, moved here from elsewhere.

    ``out`` holds the results of ``scans`` (a.ply, day2/b.ply and bad.ply), with genotypes, from a model whose
    classes are 1=stem,2=soil,3=leaf,4=fruit. ``run`` holds the checkpoint after one step of ``tiny.yaml``.
    """
    shutil.unpack_archive(Path(__file__).with_name("released-0.1.0.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
