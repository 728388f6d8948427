import json
from itertools import product

import numpy as np
import pytest
import torch
from fewshot.plants import TINY_UTONIA, tiny_checkpoint
from huggingface_hub import constants
from torch.nn import functional

from petiole.core.errors import ModelError
from petiole.nets import utonia_grid as grid
from petiole.nets.utonia import Utonia, UtoniaConfig
from petiole.nets.utonia_checkpoint import from_checkpoint, load_utonia, released_checkpoint


@pytest.fixture(scope="module")
def case(shared):
    return np.load(shared / "utonia/tiny_case.npz")


@pytest.fixture
def prepared():
    rng = np.random.default_rng(0)
    return grid.prepare(rng.uniform(0, 9, (300, 3)), rng.random((300, 6)), voxel=1.0)


def test_the_features_match_the_authors_code(shared, case):
    network = load_utonia(shared / "utonia/tiny_checkpoint.pth")
    assert np.abs(network(case["grid_coord"], case["feat"]).numpy() - case["features"]).max() < 1e-3


def test_every_point_falls_in_the_same_voxel_as_in_the_authors_code(case):
    xyz = case["raw_xyz"]
    radius = np.linalg.norm(xyz - xyz.mean(axis=0), axis=1).max()
    appearance = np.hstack([case["raw_rgb"] / 255, case["raw_normal"]])
    ours = grid.prepare(xyz, appearance, grid.CELL * radius / case["scale"])
    assert np.array_equal(ours.cells[ours.inverse], case["grid_coord"][case["inverse"]])
    alone = np.bincount(ours.inverse)[ours.inverse] == 1
    assert np.allclose(ours.inputs[ours.inverse[alone]], case["feat"][case["inverse"][alone]], atol=1e-6)


@pytest.mark.parametrize("curve", TINY_UTONIA["order"])
def test_the_curves_match_the_authors_code(case, curve):
    assert np.array_equal(
        grid.curve_codes(case["grid_coord"], curve), case[f"code_{curve.replace('-', '_')}"]
    )


def test_every_tensor_of_the_full_size_layout_is_accepted(shared):
    layout = json.loads((shared / "utonia/full_size_layout.json").read_text())
    tensors = {name: torch.empty(shape, device="meta") for name, shape in layout["state_dict_shapes"].items()}
    network = from_checkpoint({"config": layout["config"], "state_dict": tensors})
    assert sum(network.config.enc_channels) == 1386


def test_the_hilbert_curve_moves_one_cell_at_a_time():
    cells = np.array(list(product(range(8), repeat=3)))
    walk = cells[np.argsort(grid.curve_codes(cells, "hilbert"))]
    assert (np.abs(np.diff(walk, axis=0)).sum(axis=1) == 1).all()


def test_the_order_of_the_points_does_not_change_the_input():
    rng = np.random.default_rng(0)
    xyz, appearance, order = rng.random((500, 3)), rng.random((500, 6)), rng.permutation(500)
    first, second = grid.prepare(xyz, appearance, 0.2), grid.prepare(xyz[order], appearance[order], 0.2)
    assert np.array_equal(first.inputs, second.inputs)
    assert np.array_equal(first.inverse[order], second.inverse)


def dense_block(x, cells, position, weights, heads, curve):
    """One block the slow way: a dense convolution, and one attention matrix with a mask."""

    def linear(name, x):
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(name, x):
        return functional.layer_norm(x, x.shape[1:], weights[f"{name}.weight"], weights[f"{name}.bias"])

    def turn(x):
        u, w = x.reshape(len(x), heads, 3, 2, -1).unbind(3)
        angles = position[:, None, :, None] * weights["attn.rope.inv_freq"]
        turned = torch.complex(u, w) * torch.exp(1j * angles)
        return torch.cat([turned.real, turned.imag], dim=3).flatten(2)

    volume = torch.zeros(x.shape[1], *cells.max(axis=0) + 1)
    volume[:, *cells.T] = x.T
    kernel = weights["cpe.0.weight"].permute(0, 4, 1, 2, 3)
    convolved = functional.conv3d(volume, kernel, weights["cpe.0.bias"], padding=1)[:, *cells.T].T
    x = x + norm("cpe.2", linear("cpe.1", convolved))

    rank, size = grid.curve_codes(cells, curve).argsort().argsort(), TINY_UTONIA["enc_patch_size"][0]
    start = np.minimum(rank // size * size, len(x) - size)[:, None]
    hidden = torch.from_numpy((rank < start) | (rank >= start + size))
    q, k, v = linear("attn.qkv", norm("norm1.0", x)).view(len(x), 3, heads, -1).unbind(1)
    logits = torch.einsum("ihc,jhc->hij", turn(q), turn(k)) / q.shape[2] ** 0.5
    mixed = torch.einsum("hij,jhc->ihc", logits.masked_fill(hidden, -torch.inf).softmax(2), v)
    x = x + linear("attn.proj", mixed.flatten(1))
    return x + linear("mlp.0.fc2", functional.gelu(linear("mlp.0.fc1", norm("norm2.0", x))))


def test_the_first_stage_equals_a_dense_computation(prepared):
    checkpoint = tiny_checkpoint()
    network = from_checkpoint(checkpoint)
    inputs = torch.from_numpy(prepared.inputs * 10)
    x = network.embedding(inputs).detach()
    for block in range(2):
        prefix = f"enc.enc0.block{block}."
        weights = {name.removeprefix(prefix): tensor for name, tensor in checkpoint["state_dict"].items()}
        x = dense_block(x, prepared.cells, inputs[:, :3], weights, 2, TINY_UTONIA["order"][block])
    assert len(x) % TINY_UTONIA["enc_patch_size"][0], "the last patch should be short"
    assert torch.allclose(network(prepared.cells, inputs.numpy())[:, :24], x, atol=1e-4)


def test_folding_keeps_the_answers(prepared):
    network = Utonia(UtoniaConfig(**TINY_UTONIA))
    before = network(prepared.cells, prepared.inputs)
    assert torch.allclose(network.fold()(prepared.cells, prepared.inputs), before, atol=1e-4)


def test_voxels_share_later_features_exactly_when_they_share_a_parent(prepared):
    later = from_checkpoint(tiny_checkpoint())(prepared.cells, prepared.inputs)[:, 24:].numpy()
    same_parent = (prepared.cells[:, None] // 2 == prepared.cells // 2).all(axis=2)
    assert np.array_equal((later[:, None] == later).all(axis=2), same_parent)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda c: c["state_dict"].pop("enc.enc1.down.proj.bias"), "enc.enc1.down.proj.bias is absent"),
        (lambda c: c["state_dict"].update(extra=torch.zeros(2)), "tensor extra"),
        (lambda c: c["state_dict"].update({"embedding.stem.norm.bias": torch.zeros(2)}), r"not \(24,\)"),
        (lambda c: c["config"].update(enable_rpe=True), "config.enable_rpe"),
        (lambda c: c["config"].update(stride=()), "numbers of stages"),
        (lambda c: c.pop("state_dict"), "no state_dict"),
    ],
)
def test_a_damaged_checkpoint_is_refused_by_name(tmp_path, damage, message):
    checkpoint = tiny_checkpoint()
    damage(checkpoint)
    torch.save(checkpoint, tmp_path / "bad.pth")
    with pytest.raises(ModelError, match=message):
        load_utonia(tmp_path / "bad.pth")


def test_a_checkpoint_with_more_than_plain_data_is_refused(tmp_path):
    torch.save({**tiny_checkpoint(), "module": torch.nn.Identity()}, tmp_path / "object.pth")
    with pytest.raises(ModelError, match="plain tensors"):
        load_utonia(tmp_path / "object.pth")


def test_an_unreachable_hub_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(ModelError, match=r"cannot download utonia\.pth .* --encoder"):
        released_checkpoint()
