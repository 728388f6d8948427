"""Small networks with random weights, made without torch."""

import numpy as np

from petiole.core.classes import ORGAN_CLASSES
from petiole.models.package import NETWORK, ModelPackage
from petiole.models.spec import Architecture, Geometry, ModelSpec
from petiole.nets.network import Network
from petiole.nets.numpy_ops import NumpyOps


class _Drawing(NumpyOps):
    """Draws each tensor as the definition asks for it."""

    def __init__(self):
        self.tensors, self._rng = {}, np.random.default_rng(0)

    def parameter(self, name, shape, mean=0.0, spread=0.0):
        is_gain = name.endswith("norm.weight")
        spread = spread or (0.6 / np.sqrt(shape[1]) if len(shape) == 2 else 0.1)
        values = self._rng.normal(mean + is_gain, spread, shape).astype(np.float32)
        self.tensors[NETWORK + name] = values
        return values


def random_package(crop=8000, **changes):
    """By default it takes colour, and has every head."""
    settings = {
        "name": "tiny",
        "architecture": Architecture(widths=(16, 24, 20), blocks=(1, 2, 1), decoder_blocks=(1, 0)),
        "geometry": Geometry(crop=crop, leafless_voxels=700),
        "channels": ("xyz", "rgb"),
        "classes": ORGAN_CLASSES,
        "network_classes": tuple(label.name for label in ORGAN_CLASSES),
        "taught": ("instances", "up", "plants", "trees"),
    }
    spec, ops = ModelSpec(**settings | changes), _Drawing()
    Network(ops, spec)
    return ModelPackage(spec, ops.tensors)


def sheet(count):
    """Voxel centres on a wavy sheet, and their colours. A tenth are black."""
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, np.sqrt(count), (count, 2))
    colours = rng.random((count, 3), np.float32) * (rng.random((count, 1)) > 0.1)
    return np.column_stack([xy, 3 * np.sin(xy[:, 0] / 5)]), colours
