"""How much of a scan's labelling survives other units, a turn, and the loss of nine points in ten.

python benchmarks/invariance.py data/formats/tomato_cloudcompare.ply
"""

import argparse

import numpy as np
from scipy.spatial.transform import Rotation

import petiole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scan")
    parser.add_argument("--model", default="organs")
    parser.add_argument("--draws", type=int, default=5, help="random turns and tenths")
    arguments = parser.parse_args()
    xyz, rng = petiole.read(arguments.scan).xyz, np.random.default_rng(0)
    base, everything = petiole.segment(xyz, arguments.model), np.arange(len(xyz))
    variants = [("1/1000, at UTM coordinates", everything, xyz / 1000 + [500_000, 5_400_000, 100])]
    for _ in range(arguments.draws):
        tenth = rng.choice(len(xyz), len(xyz) // 10, replace=False)
        turned = Rotation.from_quat(rng.normal(size=4)).apply(xyz)
        variants += [("turned", everything, turned), ("a tenth", tenth, xyz[tenth])]
    print(f"As it is: {len(xyz)} points, {base.instances.max()} leaves")
    for name, rows, points in sorted(variants, key=lambda variant: variant[0]):
        result = petiole.segment(points, arguments.model)
        same = np.mean(result.labels == base.labels[rows])
        print(f"{name}: {same:.2%} same class, {result.instances.max()} leaves")


if __name__ == "__main__":
    main()
