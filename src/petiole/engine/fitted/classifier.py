"""AGS-PlantSeg's prediction: choose a scan's granularities, and weigh their answers."""

from dataclasses import dataclass

import numpy as np

from petiole.engine.fitted.encoders import Encoder
from petiole.engine.fitted.looks import Look, look
from petiole.engine.fitted.scans import START_SCALE, Scan
from petiole.engine.fitted.scores import aggregate
from petiole.engine.fitted.selection import select_by_predictions
from petiole.models.few_shot_spec import Method
from petiole.nets.fitted_head import FittedHead


@dataclass(frozen=True, eq=False)
class Classifier:
    """A frozen encoder, a head, and a (D, K, C) prototype dictionary."""

    encoder: Encoder
    head: FittedHead
    dictionary: np.ndarray
    method: Method

    def predict(self, scan: Scan, voxel: float | None = None) -> tuple[np.ndarray, list[float]]:
        """(N, K) probabilities, and the voxels behind them. Voxels are in the file's units."""
        scan = scan.under(self.method, voxel)
        first_looks = self._choose(scan)
        answers = []
        for scale, first in first_looks.items():
            turns = range(1 if first else 0, scan.turns)
            looks = [first] if first else []
            looks += [look(self.encoder, scan, scale, turn, head=self.head) for turn in turns]
            answers.append(np.mean([seen.at(scan.xyz) for seen in looks], axis=0))
        voxels = [scan.voxel(scale) * scan.radius for scale in first_looks]
        return aggregate(answers, self.method.weigh_by_confidence), voxels

    def _choose(self, scan: Scan) -> dict[float, Look | None]:
        """The chosen scales, each with the search's look at it if that took in the whole scan."""
        if len(scan.scales(self.method)) == 1:
            return {START_SCALE: None}
        sample = scan.sample()
        chosen = select_by_predictions(self.encoder, sample, self.head, self.dictionary, self.method)
        return {scale: seen if sample is scan else None for scale, seen in chosen.items()}
