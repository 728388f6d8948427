import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from fewshot.plants import lollipop

import petiole
from petiole.cli import main
from petiole.cli.options import load_model
from petiole.core.errors import ModelError
from petiole.engine.predictor import Predictor
from petiole.models.package import load_package
from petiole.models.registry import BUNDLED_ROOT, find_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(BUNDLED_ROOT / "organs", tmp_path / "copy")


@pytest.mark.parametrize("name", ["organs", "wood"])
def test_a_bundled_package_is_under_ten_megabytes(name):
    assert sum(file.stat().st_size for file in (BUNDLED_ROOT / name).iterdir()) < 10_000_000


def test_a_package_of_version_1_opens_whole(folder):
    stated = json.loads((folder / "model.json").read_text()) | {"format_version": 1}
    stated.pop("trees", None)
    (folder / "model.json").write_text(json.dumps(stated))
    assert load_package(folder).spec.model_dump(mode="json") == stated | {"format_version": 3, "trees": None}


def test_a_model_that_a_user_called_wood_before_one_was_bundled_is_still_theirs(folder, user_models):
    shutil.copytree(folder, user_models / "wood")
    assert find_model("wood").path == user_models / "wood"
    assert main(["models", "remove", "wood"]) == 0
    assert find_model("wood").path == BUNDLED_ROOT / "wood"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 4}, "needs a newer Petiole"),
        ({"format_version": None}, "format_version"),
        ({"temprature": 1}, "temprature"),
        ({"geometry": {"neighbours": 0}}, r"geometry\.neighbours"),
        ({"name": "../elsewhere"}, "name"),
        ({"network_classes": ["a", "b"]}, "network_classes"),
        ({"architecture": {"widths": [8, 8], "blocks": [1, 1], "decoder_blocks": [1]}}, "has the shape"),
    ],
)
def test_validation_names_the_first_problem(folder, change, message):
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(ModelError, match=message):
        Predictor(load_package(folder))


def test_truncated_weights_are_refused(folder):
    weights = folder / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:100_000])
    with pytest.raises(ModelError, match=r"weights\.safetensors cannot be read"):
        load_package(folder)


def test_weights_that_are_not_finite_are_not_imported(folder, user_models, capsys):
    tensors = load_package(folder).tensors
    tensors["network.head.2.bias"] = np.full_like(tensors["network.head.2.bias"], np.nan)
    safetensors.numpy.save_file(tensors, folder / "weights.safetensors")
    assert main(["models", "import", str(folder), "--name", "broken"]) == 1
    assert "not finite" in capsys.readouterr().err
    assert not (user_models / "broken").exists()


def test_a_model_is_imported_listed_shown_and_removed(folder, user_models, capsys):
    assert main(["models", "import", str(folder), "--name", "mine"]) == 0
    shutil.rmtree(folder)
    assert find_model("mine").path == user_models / "mine"
    capsys.readouterr()
    assert main(["models", "list"]) == 0
    assert [line.split()[:2] for line in capsys.readouterr().out.splitlines()][-1] == ["mine", "yours"]
    assert main(["models", "show", "mine"]) == 0
    assert "3 leaf" in capsys.readouterr().out
    assert main(["models", "remove", "mine"]) == 0
    with pytest.raises(ModelError, match=r"neither a model's name \(organs, wood\)"):
        find_model("mine")


def test_an_import_never_replaces_a_model(folder, capsys):
    assert main(["models", "import", str(folder)]) == 1
    assert "--name" in capsys.readouterr().err


def test_a_bundled_model_cannot_be_removed(capsys):
    assert main(["models", "remove", "organs"]) == 1
    assert "bundled" in capsys.readouterr().err


def test_removing_a_model_keeps_other_files_in_its_folder(folder, user_models):
    main(["models", "import", str(folder), "--name", "mine"])
    (user_models / "mine" / "notes.txt").write_text("kept")
    main(["models", "remove", "mine"])
    assert [file.name for file in (user_models / "mine").iterdir()] == ["notes.txt"]


def test_a_name_that_hides_a_model_in_the_current_folder_gets_a_warning(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder.parent)
    folder.rename("organs")
    load_model("./organs")
    assert not capsys.readouterr().err
    assert load_model("organs").path == BUNDLED_ROOT / "organs"
    assert "write ./organs" in capsys.readouterr().err


@pytest.mark.parametrize("release", ["0.1.0", "0.3.0"])  # 0.2.0 wrote the format of 0.3.0.
def test_a_model_fitted_by_a_release_gives_the_labels_that_it_gave_then(release):
    """It has an architecture of its own. ``labels.txt`` has a digit for each point."""
    folder = Path(__file__).with_name(f"fitted-{release}")
    then = np.array(list((folder / "labels.txt").read_text().strip()), int)
    result = petiole.segment(lollipop(9), folder)
    assert [label.name for label in result.classes] == ["stem", "leaf", "boll"]
    assert (result.labels == then).mean() > 0.99


def test_a_tensor_that_the_architecture_has_no_place_for_is_refused(folder):
    package = load_package(folder)
    package.tensors["network.extra.weight"] = np.zeros(3, np.float32)
    with pytest.raises(ModelError, match=r"no place for the tensor 'network\.extra\.weight'"):
        Predictor(package)
