"""Utonia as the frozen encoder. It needs torch."""

import logging
import os
from functools import lru_cache
from pathlib import Path

import numpy as np

from petiole.core.errors import CloudError, ModelError
from petiole.core.extras import needs_extra
from petiole.core.up import Up
from petiole.engine.backends import DEVICE_THREAD
from petiole.engine.crops import Crop
from petiole.engine.fitted.boundaries import even_sample
from petiole.engine.fitted.encoders import Encoding
from petiole.engine.fitted.scans import START_SCALE, Scan, outer_radius
from petiole.engine.predictor import Colours
from petiole.geometry.rotations import turn_about_z
from petiole.models.few_shot_spec import UtoniaReference
from petiole.nets.utonia_grid import CELL, prepare

try:
    from petiole.nets import utonia_checkpoint
    from petiole.nets.utonia import Utonia
except ImportError as error:
    raise ModelError(needs_extra("the Utonia encoder", "utonia")) from error

_POINTS = 200_000  # As in AGS-PlantSeg.


class UtoniaEncoder:
    """Utonia as in the paper: one upright plant in the unit sphere, thinned to 200,000 points."""

    known: tuple[str, ...] = ()

    def __init__(self, reference: UtoniaReference, device: str) -> None:
        self._network = _verified(checkpoint_file(reference.path), reference.sha256, device)
        self.needs_colour = reference.colour
        self.features = sum(self._network.config.enc_channels)

    def scan(self, xyz: np.ndarray, voxel: float, colours: Colours = None, up: Up | None = None) -> Scan:
        if self.needs_colour and colours is None:
            raise CloudError("the cloud has no colour, but this model was fitted on coloured plants")
        xyz = (xyz - xyz.mean(axis=0)) @ (up or Up.given("z")).frame.T
        radius = outer_radius(xyz)
        return Scan(xyz / radius, colours if self.needs_colour else None, radius, CELL / START_SCALE)

    def encode(self, scan: Scan, voxel: float, turn: int) -> Encoding:
        scan = scan.take(even_sample(scan.xyz, _POINTS))
        rotation = turn_about_z(-np.random.default_rng(turn).uniform(0, 2 * np.pi))
        appearance = np.zeros((len(scan.xyz), 6), np.float32)
        if scan.colour is not None:
            appearance[:, :3] = scan.colour
        prepared = prepare(scan.xyz @ rotation, appearance, voxel)
        features = DEVICE_THREAD.submit(lambda: self._network(prepared.cells, prepared.inputs).cpu()).result()
        whole = Crop(np.arange(len(prepared.rows)), np.ones(len(prepared.rows), np.float32))
        return Encoding(scan.xyz[prepared.rows], [(whole, features.numpy())])


def reference_to(path: str | None) -> UtoniaReference:
    """A reference to the checkpoint at `path` or, with None, to the released one."""
    return UtoniaReference(sha256=utonia_checkpoint.checksum(checkpoint_file(path)), path=path)


def checkpoint_file(path: str | None) -> Path:
    """The checkpoint at ``path`` while it is there, else at ``PETIOLE_UTONIA``, else the released one."""
    if path and Path(path).is_file():
        return Path(path)
    if elsewhere := os.environ.get("PETIOLE_UTONIA"):
        return Path(elsewhere)
    if path:
        raise ModelError(f"the Utonia checkpoint {path} is gone; give its new path in PETIOLE_UTONIA")
    return utonia_checkpoint.released_checkpoint()


@lru_cache(maxsize=1)
def _verified(path: Path, sha256: str, device: str) -> Utonia:
    if utonia_checkpoint.checksum(path) != sha256:
        raise ModelError(f"{path} is not the Utonia checkpoint that this model was fitted on")
    network = DEVICE_THREAD.submit(utonia_checkpoint.load_utonia(path).to, device).result()
    logging.getLogger(__name__).warning(utonia_checkpoint.NOTICE)
    return network
