from dataclasses import replace

import pytest

from petiole.batch import Segment, Traits


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def labelled(monkeypatch):
    """The clouds that were segmented. Their true labels stand in for the network's."""
    clouds = []

    def label(task, cloud):
        clouds.append(cloud)
        return replace(Traits("true_class", "true_instance", up=task.up or "z").label(cloud), model="true")

    monkeypatch.setattr(Segment, "label", label)
    return clouds
