import numpy as np
import pytest
import torch
import yaml

import petiole
from petiole.cli import main
from petiole.core.errors import UsageError
from petiole.models.package import NETWORK, load_package
from petiole.simulation import simple_plant
from petiole.training.batches import TrainingBatches
from petiole.training.config import Source, load_config
from petiole.training.corpus import load_corpus, split
from petiole.training.losses import set_loss

TINY = {"widths": [16, 24, 32], "blocks": [1, 1, 1], "decoder_blocks": [1, 0]}
PLAIN = {name: 0 for name in ("surroundings", "tray", "noise", "swell")}


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    for number in range(8):
        petiole.write(simple_plant(number, 1500), folder / f"plant{number // 2}_day{number % 2}.ply")
    return folder


@pytest.fixture
def configure(scans, tmp_path):
    def write(output="run", **changes):
        source = {"name": "mine", "train": str(scans), "plant": r"plant\d+", "up": "z"}
        settings = {"name": "tiny", "output": output, "sources": [source], "architecture": TINY}
        settings |= {"steps": 6, "batch_voxels": 1000, "validate_every": 3, "augmentation": PLAIN}
        path = tmp_path / f"{output}.yaml"
        path.write_text(yaml.safe_dump(settings | changes))
        return path

    return write


def test_a_model_learns_from_a_folder_and_can_be_used(configure, tmp_path, capsys):
    assert main(["train", str(configure(steps=150, validate_every=50, learning_rate=0.01))]) == 0
    assert "Step 100 of 150" in capsys.readouterr().out
    curve = np.genfromtxt(tmp_path / "run" / "learning_curve.csv", delimiter=",", names=True)
    assert curve["val_loss"][-1] < curve["val_loss"][0]
    assert (tmp_path / "run" / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    plant = simple_plant(99, 1500)
    truth = plant.fields["true_class"]
    accuracy = np.mean(petiole.segment(plant, tmp_path / "run" / "model").labels == truth)
    assert accuracy > np.bincount(truth).max() / len(truth) + 0.1


def test_a_model_retains_a_share_of_the_weights_that_it_starts_from(configure, tmp_path):
    start = petiole.train(configure("start"), device="cpu")
    settings = {"start_from": str(tmp_path / "start/model"), "learning_rate": 0.05}
    moved = petiole.train(configure("moved", **settings), device="cpu")
    between = petiole.train(configure("between", retained=0.25, **settings), device="cpu")
    for name, tensor in between.tensors.items():
        assert np.allclose(tensor, 0.25 * start.tensors[name] + 0.75 * moved.tensors[name], atol=2e-3)
    assert not all(np.allclose(between.tensors[n], moved.tensors[n], atol=2e-3) for n in moved.tensors)
    with pytest.raises(UsageError, match="no start_from"):
        load_config(configure(retained=0.25))


def test_a_class_gets_its_whole_odds_whatever_is_retained(configure, tmp_path):
    petiole.train(configure("start"), device="cpu")
    settings = {"start_from": str(tmp_path / "start/model"), "retained": 0.5}
    even = petiole.train(configure("even", **settings), device="cpu")
    favoured = petiole.train(configure("favoured", odds={"stem": 3}, **settings), device="cpu")
    bias = NETWORK + "head.2.bias"
    expected = [3 if name == "stem" else 1 for name in even.spec.network_classes]
    factors = np.exp(favoured.tensors[bias] - even.tensors[bias])
    assert factors[: len(expected)] == pytest.approx(expected, rel=0.01)


def test_a_sources_own_augmentation_replaces_that_of_the_run(configure, scans):
    def first_batch(of_run, **of_source):
        source = {"name": "mine", "train": str(scans), "up": "z", **of_source}
        config = load_config(configure(sources=[source], augmentation=of_run))
        return TrainingBatches(load_corpus(config), config, config.model_spec())[0].pyramid.xyz[0]

    in_trays = PLAIN | {"tray": 1}
    assert torch.equal(first_batch(PLAIN, augmentation=in_trays), first_batch(in_trays))
    assert not torch.equal(first_batch(PLAIN), first_batch(in_trays))


@pytest.mark.parametrize(("echoes", "averaged"), [(1, 1), (2, 1), (2, 13)])
def test_a_resumed_run_ends_with_the_same_weights(configure, echoes, averaged):
    settings = {"steps": 14, "echoes": echoes, "averaged": averaged}
    whole = petiole.train(configure("whole", **settings), device="cpu")
    for _ in range(2):
        assert petiole.train(configure("broken", **settings), device="cpu", minutes=0) is None
    resumed = petiole.train(configure("broken", **settings), device="cpu")
    assert all(np.array_equal(resumed.tensors[name], tensor) for name, tensor in whole.tensors.items())


def test_the_model_is_the_mean_of_the_last_steps(configure):
    name, steps = "head.2.weight", []
    model = petiole.train(
        configure(averaged=4, learning_rate=0.05),
        on_step=lambda trainer: steps.append(trainer.network.state_dict()[name].cpu().numpy().copy()),
    )
    assert model.tensors[f"network.{name}"] == pytest.approx(np.mean(steps[-4:], axis=0), abs=1e-3)
    assert model.tensors[f"network.{name}"] != pytest.approx(steps[-1], abs=1e-3)


def test_a_checkpoint_of_other_settings_is_refused(configure):
    petiole.train(configure(), minutes=0)
    with pytest.raises(UsageError, match="learning_rate has changed"):
        petiole.train(configure(learning_rate=0.1))


def test_training_can_start_from_another_model_with_other_classes(configure, tmp_path):
    old = petiole.train(configure("old"))
    classes = {1: "soil", 2: "stem", 3: "leaf", 9: "flower"}
    petiole.train(configure("new", start_from="old/model", classes=classes, learning_rate=1e-9))
    new = load_package(tmp_path / "new" / "model")
    assert [label.value for label in new.spec.classes] == [1, 2, 3, 9]
    assert np.allclose(new.tensors["network.head.2.weight"][:3], old.tensors["network.head.2.weight"][:3])


@pytest.mark.parametrize("seed", range(4))
def test_all_scans_of_a_plant_fall_on_one_side(scans, seed):
    sides = split(Source(name="mine", train=scans, plant=r"plant\d+", val_share=0.5), seed)
    train, val = ({path.stem.split("_")[0] for path in side} for side in sides)
    assert len(train) == len(val) == 2
    assert not train & val


def test_a_plant_in_both_train_and_val_is_refused(scans):
    source = Source(name="mine", train=scans / "*day0*", val=scans / "*day1*", plant=r"plant\d+")
    with pytest.raises(UsageError, match="plant0 is in both"):
        split(source, 0)


def test_the_cache_notices_a_changed_file(configure, tmp_path):
    config = configure(sources=[{"name": "one", "train": "one.ply"}])
    for points in (800, 800, 900):
        petiole.write(simple_plant(0, points), tmp_path / "one.ply")
        assert len(load_corpus(load_config(config))[0].train[0]) == points
    assert len(list((tmp_path / "run" / "cache").iterdir())) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [({"stepps": 5}, "stepps"), ({"sources": [{"name": "a", "train": "nowhere"}]}, "no clouds at")],
)
def test_a_wrong_configuration_is_named(configure, capsys, change, message):
    assert main(["train", str(configure(**change))]) == 2
    assert message in capsys.readouterr().err


def test_a_partial_label_accepts_any_of_its_classes():
    logits, allowed = 20 * torch.eye(3), torch.tensor([[True, True, False]]).expand(3, 3)
    assert set_loss(logits, allowed).tolist() == pytest.approx([0, 0, 20 - np.log(2)], abs=1e-4)


def test_a_run_inside_its_folder_of_clouds_resumes(configure, tmp_path):
    petiole.write(simple_plant(0, 800), tmp_path / "one.ply")
    config = configure(sources=[{"name": "here", "train": "."}], steps=2, validate_every=1)
    assert petiole.train(config, minutes=0) is None
    assert (tmp_path / "run" / "learning_curve.csv").exists()
    assert petiole.train(config).spec.provenance.data[0].clouds == 1


def test_a_damaged_or_foreign_checkpoint_is_refused(configure, tmp_path):
    petiole.train(configure(), minutes=0)
    path = tmp_path / "run" / "checkpoint.pt"
    whole = path.read_bytes()
    torch.save({"epoch": 3}, path)
    for content in (path.read_bytes(), whole[:5000], b"xx", b""):
        path.write_bytes(content)
        with pytest.raises(UsageError, match="is damaged, or not from"):
            petiole.train(configure())


def test_a_finished_model_is_not_replaced_once_its_checkpoint_is_deleted(configure, tmp_path):
    petiole.train(configure(steps=1))
    (tmp_path / "run" / "checkpoint.pt").unlink()
    with pytest.raises(UsageError, match="would replace"):
        petiole.train(configure(start_from="run/model"))
