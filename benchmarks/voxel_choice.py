"""Which voxel suits a trained model: the one from its leaf-size head, or the one from prototypes.

python benchmarks/voxel_choice.py TRAIN VAL [--model organs] [--every N]
"""

import argparse
import time
from collections import defaultdict

import numpy as np
from few_shot import read_set

from petiole.engine.predictor import Predictor
from petiole.evaluation.metrics import class_scores
from petiole.fewshot.prototypes import package_prototypes, voxel_by_prototypes
from petiole.geometry.voxels import point_spacing, size_for_count
from petiole.io.inputs import find_inputs
from petiole.models.registry import find_model
from petiole.segmentation.granularity import FINEST, choose_voxel
from petiole.segmentation.views import Views

PROTOTYPE_PLANTS = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("val")
    parser.add_argument("--model", default="organs")
    parser.add_argument("--every", type=int, default=1)
    args = parser.parse_args()
    package = find_model(args.model)
    predictor, classes = Predictor(package), package.spec.network_classes
    step = max(1, len(find_inputs([args.train])) // PROTOTYPE_PLANTS)
    dictionary = package_prototypes(package, read_set(args.train, classes, step))

    def by_count(xyz: np.ndarray) -> float:
        return size_for_count(xyz, 4000, FINEST * point_spacing(xyz))

    choosers = {
        "leaf-size head": lambda xyz: choose_voxel(predictor, xyz),
        "4,000 voxels": by_count,
        "prototypes, from 4,000 voxels": lambda xyz: voxel_by_prototypes(
            package, dictionary, xyz, by_count(xyz)
        ),
        "prototypes, from the head's voxel": lambda xyz: voxel_by_prototypes(package, dictionary, xyz),
    }
    results = defaultdict(list)
    for plant in read_set(args.val, classes, args.every):
        xyz, known = plant.cloud.xyz, plant.labels >= 0
        for name, choose in choosers.items():
            start = time.process_time()
            voxel = choose(xyz)
            seconds = time.process_time() - start
            views = Views(predictor, xyz / voxel, 2)
            predicted = views.probabilities.argmax(axis=1)[views.sites.inverse][known]
            results[name].append((class_scores(plant.labels[known], predicted).miou, seconds))
    for name, rows in results.items():
        miou, seconds = np.mean(rows, axis=0)
        print(f"{name}: mIoU {miou:.3f} on {len(rows)} clouds, {seconds:.2f} CPU seconds a choice")


if __name__ == "__main__":
    main()
