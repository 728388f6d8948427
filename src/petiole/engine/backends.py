"""A package's network, loaded once for a process: in NumPy for the CPU, and in torch for a GPU."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from petiole.geometry.hierarchy import Hierarchy
from petiole.models.package import NETWORK, ModelPackage
from petiole.nets.network import Network
from petiole.nets.numpy_ops import numpy_network, warm_blas
from petiole.nets.ops import Array
from petiole.runtime.store import digest_of

Work = Callable[[Network, Hierarchy, Array | None], list[Array]]
"""What to compute from a network, a crop's inputs and its colours."""

DEVICE_THREAD = ThreadPoolExecutor(1, "petiole-device")
"""Does all work on a torch device, as MPS crashes under several threads."""

_KEPT = 4  # Networks, so that a server that fits model after model does not grow.
_loaded: dict[str, "Backend"] = {}
_loading = threading.Lock()


class Backend:
    """Runs work on the CPU."""

    def __init__(self, package: ModelPackage) -> None:
        self.network = numpy_network(package)

    def run(self, work: Work, inputs: Hierarchy, colours: np.ndarray | None) -> list[np.ndarray]:
        warm_blas()
        return work(self.network, inputs, colours)


class TorchBackend(Backend):
    """Runs work on a torch device."""

    def __init__(self, package: ModelPackage, device: str) -> None:
        from petiole.nets.pointnext import PointNeXt

        super().__init__(package)
        self._device = device
        self._module = DEVICE_THREAD.submit(PointNeXt.of(package).to, device).result()

    def run(self, work: Work, inputs: Hierarchy, colours: np.ndarray | None) -> list[np.ndarray]:
        return DEVICE_THREAD.submit(self._on_device, work, inputs, colours).result()

    def _on_device(self, work: Work, inputs: Hierarchy, colours: np.ndarray | None) -> list[np.ndarray]:
        import torch

        def moved(array: np.ndarray) -> torch.Tensor:
            return torch.tensor(array, device=self._device)

        results = work(
            self._module.definition, inputs.map(moved), None if colours is None else moved(colours)
        )
        return [result.cpu().numpy() for result in results]


def load_backend(package: ModelPackage, device: str) -> Backend:
    """The back end for a package on a chosen device. Packages with the same network share one."""
    shaping = package.spec.model_dump_json(include={"architecture", "network_classes", "channels", "taught"})
    shapes = sorted((name, own.shape) for name, own in package.tensors.items() if name.startswith(NETWORK))
    key = digest_of(shaping, shapes, package.digest(NETWORK), device)
    with _loading:
        if key not in _loaded:
            _loaded[key] = Backend(package) if device == "cpu" else TorchBackend(package, device)
        if len(_loaded) > _KEPT:
            del _loaded[next(iter(_loaded))]
        return _loaded[key]
