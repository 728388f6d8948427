"""What a frozen encoder does, and a package's own network as one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from petiole.core.up import Up
from petiole.engine.crops import HERB_MARGIN, Crop, cover
from petiole.engine.fitted.scans import START_SCALE, Scan, outer_radius
from petiole.engine.predictor import Colours, Predictor
from petiole.geometry.cleaning import Frame
from petiole.geometry.points import Points
from petiole.geometry.rotations import random_rotation
from petiole.geometry.voxels import FINEST, point_spacing, voxelise
from petiole.nets.fitted_head import feature_count
from petiole.runtime.threads import in_threads

_PLANT_VOXELS = 40_000  # A scan with more is a scene, and is judged on sample crops.
_TURN_VOXELS = 12_000  # A smaller scan is seen in as many orientations as add up to this.
_MOST_TURNS = 6  # Each has a fixed cost too, however small the scan.
_QUICK = (START_SCALE, 5.0)  # The network's own choice is close, and the scores err toward coarse voxels.
_CROPS_AT_ONCE = 4  # Crops of the size that the network was trained on overlap threefold.


@dataclass(frozen=True, eq=False)
class Encoding:
    """(M, 3) voxel centres, and their features in overlapping pieces, so that few need be held at once."""

    centres: np.ndarray
    pieces: Iterable[tuple[Crop, np.ndarray]]


class Encoder(Protocol):
    """Turns a scan into `features` numbers for each voxel.

    Attributes:
        known: The classes whose logits end the features.
        needs_colour: Whether a scan must have colour.
    """

    features: int
    known: tuple[str, ...]
    needs_colour: bool

    def scan(self, xyz: np.ndarray, voxel: float, colours: Colours = None, up: Up | None = None) -> Scan:
        """Prepare (N, 3) distinct, finite points, for which the package's network chose this voxel."""

    def encode(self, scan: Scan, voxel: float, turn: int) -> Encoding:
        """Features at one granularity. Each ``turn`` is another orientation that the encoder is blind to."""


class NetworkEncoder:
    """The `point_features` of a package's network. Its choice of voxel is the search's start."""

    needs_colour = False

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.features, self.known = feature_count(predictor.spec), predictor.spec.network_classes

    def scan(self, xyz: np.ndarray, voxel: float, colours: Colours = None, up: Up | None = None) -> Scan:
        frame = Frame.of(xyz)
        xyz, voxel = frame.apply(xyz), voxel / frame.scale
        filled, radius = len(voxelise(xyz, voxel)), outer_radius(xyz)
        return Scan(
            xyz / radius,
            colours if "rgb" in self._predictor.spec.channels else None,
            radius * frame.scale,
            start=voxel / radius,
            finest=FINEST * point_spacing(xyz) / radius,
            plants=max(1, filled / _PLANT_VOXELS),
            turns=int(np.clip(_TURN_VOXELS // filled, 1, _MOST_TURNS)),
            quick=_QUICK,
        )

    def encode(self, scan: Scan, voxel: float, turn: int) -> Encoding:
        rotation = random_rotation(np.random.default_rng(turn))
        voxels = Points(scan.xyz @ (rotation / voxel), scan.colour).thinned(1.0)[0]

        def piece(crop: Crop) -> tuple[Crop, np.ndarray]:
            seen = voxels[crop.index]
            return crop, self._predictor.features(seen.xyz, seen.colours)

        crops = cover(voxels.xyz, _CROPS_AT_ONCE * self._predictor.spec.geometry.crop, HERB_MARGIN)
        return Encoding(voxels.xyz @ (voxel * rotation.T), in_threads(piece, crops))
