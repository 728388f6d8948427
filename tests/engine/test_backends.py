"""The NumPy and torch back ends of the one definition, on random weights that have every head."""

import threading

import numpy as np
import pytest
from networks import random_package, sheet

from petiole.core.errors import UsageError
from petiole.engine import backends, devices
from petiole.engine.predictor import Predictor
from petiole.models.registry import find_model
from petiole.nets.network import crop_hierarchy
from petiole.nets.numpy_ops import NumpyOps, numpy_network

torch = pytest.importorskip("torch")

from petiole.nets.pointnext import PointNeXt  # noqa: E402

XYZ, COLOURS = sheet(2500)
PAIRS = np.random.default_rng(0).integers(len(XYZ), size=(3000, 2))


def everything(network, inputs, colours, pairs):
    out = network(inputs, colours)
    answers = [out.logits, out.log_size, out.up, *out.features]
    for votes, holder in ((out.organ, network), (out.plant, network.plants)):
        if votes:
            answers += [votes.offset, votes.log_radius, holder.linker(votes.link_table(inputs.xyz[0]), pairs)]
    return [*answers, out.tree] if out.plant else answers


@pytest.mark.parametrize("name", ["random", "organs", "wood"])
def test_numpy_and_torch_give_the_same_outputs(name):
    package = random_package() if name == "random" else find_model(name)
    hierarchy = crop_hierarchy(XYZ, package.spec)
    ours = everything(numpy_network(package), hierarchy, COLOURS, PAIRS)
    tensors = hierarchy.map(torch.from_numpy), torch.from_numpy(COLOURS), torch.from_numpy(PAIRS)
    for array, tensor in zip(ours, everything(PointNeXt.of(package), *tensors), strict=True):
        assert array.dtype == np.float32
        np.testing.assert_allclose(array, tensor.numpy(), atol=2e-3 * tensor.abs().max().item())


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
def test_a_crop_in_float32_leaves_no_activation_kernels_of_its_own_shape(capfd):
    package = random_package()
    hierarchy = crop_hierarchy(XYZ[:777], package.spec).map(torch.from_numpy)
    with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
        PointNeXt.of(package)(hierarchy)
        assert "gelu" not in capfd.readouterr().out
        torch.nn.functional.gelu(torch.ones(777, 16))
        assert "gelu" in capfd.readouterr().out, (
            "oneDNN no longer runs the GELU, so it need not be kept from it"
        )


def test_the_looked_up_gelu_is_torchs():
    x = np.append(np.linspace(-9, 9, 100_001), [-3000, 3000]).astype(np.float32)
    exact = torch.nn.functional.gelu(torch.from_numpy(x).double()).numpy()
    np.testing.assert_allclose(NumpyOps(None).gelu(x[:-2]), exact[:-2], atol=1e-4)
    np.testing.assert_allclose(NumpyOps(None).gelu(x[-2:]), exact[-2:], atol=1e-3)


def test_a_torch_device_gives_the_cpus_answers_from_one_thread(monkeypatch):
    package, seen = random_package(crop=256), set()
    on_cpu, through_torch = Predictor(package, "cpu"), Predictor(package, "cpu")
    through_torch._backend = backends.TorchBackend(package, "cpu")
    stem = through_torch._backend._module.get_submodule("stems.0.0")
    stem.register_forward_hook(lambda *_: seen.add(threading.get_ident()))
    monkeypatch.setattr("petiole.runtime.threads.threads", lambda: 3)
    ours, theirs = on_cpu.predict(XYZ, COLOURS), through_torch.predict(XYZ, COLOURS)
    assert len(theirs.organ.link_tables) > 3 and len(seen) == 1
    assert theirs.probabilities == pytest.approx(ours.probabilities, abs=2e-3)
    assert theirs.plant.offset == pytest.approx(ours.plant.offset, abs=0.05)
    assert through_torch.features(XYZ) == pytest.approx(on_cpu.features(XYZ), abs=0.01)


def test_a_gpu_is_taken_only_on_request(monkeypatch):
    monkeypatch.setattr(devices, "_fault", lambda kind: None)
    assert devices.choose_device("auto") == "cpu"
    assert devices.choose_device("mps") == "mps"


def test_a_gpu_that_cannot_run_a_kernel_is_not_trusted(monkeypatch):
    def no_kernel(*shape, device):
        raise RuntimeError("no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    monkeypatch.setattr(devices, "_fault", devices._fault.__wrapped__)
    assert devices.choose_device() == "cpu"
    with pytest.raises(UsageError, match="no kernel image"):
        devices.choose_device("cuda")
