"""Frozen encoders behind one interface: a package's own network, and Utonia."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from petiole.core.cloud import Cloud
from petiole.core.errors import CloudError, ModelError
from petiole.core.up import Up
from petiole.engine.crops import Crop
from petiole.engine.predictor import Predictor
from petiole.fewshot.boundaries import even_sample
from petiole.fewshot.scans import START_SCALE, Scan
from petiole.geometry.cleaning import Frame
from petiole.geometry.rotations import random_rotation
from petiole.geometry.voxels import point_spacing, voxelise
from petiole.io.colours import unit_colours
from petiole.models.few_shot_spec import UtoniaReference
from petiole.nets import utonia_checkpoint
from petiole.nets.device import choose_device
from petiole.nets.heads import LEVELS, point_features
from petiole.nets.utonia import Utonia
from petiole.nets.utonia_grid import CELL, prepare
from petiole.segmentation.granularity import FINEST, choose_voxel

_PLANT_VOXELS = 40_000
_TURN_VOXELS = 12_000
_MOST_TURNS = 6
_QUICK = (START_SCALE, 5.0)  # The network's own choice is close, and the scores err toward coarse voxels.
_CROPS_AT_ONCE = 4  # Crops of the size that the network was trained on overlap threefold.
_UTONIA_POINTS = 200_000


@dataclass(frozen=True, eq=False)
class Encoding:
    """(M, 3) voxel centres, and their features in overlapping pieces, so that few need be held at once."""

    centres: np.ndarray
    pieces: Iterable[tuple[Crop, Tensor]]


class Encoder(Protocol):
    device: torch.device
    features: int

    def scan(self, cloud: Cloud, up: Up | None, start: float | None = None) -> Scan:
        """Prepare distinct, finite points. ``start`` is the network's own choice of voxel, if it is known."""

    def encode(self, scan: Scan, voxel: float, turn: int) -> Encoding:
        """Features at one granularity. Each ``turn`` is another orientation that the encoder is blind to."""

    def prior(self, names: Sequence[str]) -> np.ndarray:
        """(C, K) map from features to the logits of these classes; zero unless it knows them all."""


class NetworkEncoder:
    """The `point_features` of a package's network. It chooses the search's start."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self.device, spec = predictor, predictor.device, predictor.spec
        self.features = sum(spec.architecture.widths[:LEVELS]) + len(spec.network_classes)

    def scan(self, cloud: Cloud, up: Up | None, start: float | None = None) -> Scan:
        frame = Frame.of(cloud.xyz)
        xyz = frame.apply(cloud.xyz)
        voxel = start / frame.scale if start else choose_voxel(self._predictor, xyz)
        filled = len(voxelise(xyz, voxel))
        plants, turns = max(1, filled / _PLANT_VOXELS), int(np.clip(_TURN_VOXELS // filled, 1, _MOST_TURNS))
        radius, finest = _radius(xyz), FINEST * point_spacing(xyz)
        return Scan(
            xyz / radius, None, radius * frame.scale, voxel / radius, finest / radius, plants, turns, _QUICK
        )

    def encode(self, scan: Scan, voxel: float, turn: int) -> Encoding:
        rotation = random_rotation(np.random.default_rng(turn))
        centres = voxelise(scan.xyz @ rotation, voxel).centres
        return Encoding(centres @ rotation.T, self._pieces(centres / voxel))

    def prior(self, names: Sequence[str]) -> np.ndarray:
        known, prior = self._predictor.spec.network_classes, np.zeros((self.features, len(names)), np.float32)
        if set(names) <= set(known):
            prior[-len(known) :] = np.equal.outer(known, names)
        return prior

    def _pieces(self, xyz: np.ndarray) -> Iterator[tuple[Crop, Tensor]]:
        size = _CROPS_AT_ONCE * self._predictor.spec.geometry.crop
        for crop, pyramid, out in self._predictor.crops(xyz, size):
            yield crop, point_features(pyramid, out)


class UtoniaEncoder:
    """Utonia as in the paper: one upright plant in the unit sphere, thinned to 200,000 points."""

    def __init__(self, reference: UtoniaReference, device: str | torch.device) -> None:
        self.device = choose_device(device)
        self._network = _verified_utonia(utonia_file(reference.path), reference.sha256, self.device)
        self._coloured = reference.colour
        self.features = sum(self._network.config.enc_channels)

    def scan(self, cloud: Cloud, up: Up | None, start: float | None = None) -> Scan:
        colour = unit_colours(cloud) if self._coloured else None
        if self._coloured and colour is None:
            raise CloudError("the cloud has no colour, but this model was fitted on coloured plants")
        xyz = (cloud.xyz - cloud.xyz.mean(axis=0)) @ (up or Up.given("z")).frame.T
        radius = _radius(xyz)
        return Scan(xyz / radius, colour, radius, CELL / START_SCALE)

    def encode(self, scan: Scan, voxel: float, turn: int) -> Encoding:
        scan = scan.take(even_sample(scan.xyz, _UTONIA_POINTS))
        rotation = Rotation.from_euler("z", np.random.default_rng(turn).uniform(0, 2 * np.pi)).as_matrix()
        appearance = np.zeros((len(scan.xyz), 6), np.float32)
        if scan.colour is not None:
            appearance[:, :3] = scan.colour
        prepared = prepare(scan.xyz @ rotation, appearance, voxel)
        whole = Crop(np.arange(len(prepared.rows)), np.ones(len(prepared.rows), np.float32))
        return Encoding(scan.xyz[prepared.rows], [(whole, self._network(prepared.cells, prepared.inputs))])

    def prior(self, names: Sequence[str]) -> np.ndarray:
        return np.zeros((self.features, len(names)), np.float32)


def open_encoder(predictor: Predictor, utonia: UtoniaReference | None) -> Encoder:
    """The referenced Utonia, or else the predictor's own network."""
    return UtoniaEncoder(utonia, predictor.device) if utonia else NetworkEncoder(predictor)


def utonia_file(path: str | None) -> Path:
    """The checkpoint at ``path`` while it is there, else at ``PETIOLE_UTONIA``, else the released one."""
    if path and Path(path).is_file():
        return Path(path)
    if elsewhere := os.environ.get("PETIOLE_UTONIA"):
        return Path(elsewhere)
    if path:
        raise ModelError(f"the Utonia checkpoint {path} is gone; give its new path in PETIOLE_UTONIA")
    return utonia_checkpoint.released_checkpoint()


@lru_cache(maxsize=1)
def _verified_utonia(path: Path, sha256: str, device: torch.device) -> Utonia:
    if utonia_checkpoint.checksum(path) != sha256:
        raise ModelError(f"{path} is not the Utonia checkpoint that this model was fitted on")
    network = utonia_checkpoint.load_utonia(path).to(device)
    logging.getLogger(__name__).warning(utonia_checkpoint.NOTICE)
    return network


def _radius(centred: np.ndarray) -> float:
    return float(np.linalg.norm(centred, axis=1).max())
