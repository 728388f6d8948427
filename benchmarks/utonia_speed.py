"""Time Utonia at its published size on one core. Random weights cost the same as trained ones.

python benchmarks/utonia_speed.py SCAN [--scales 1 2]
"""

import argparse
import resource
import time

import numpy as np
import torch

import petiole
from petiole.nets.utonia import Utonia, UtoniaConfig
from petiole.nets.utonia_grid import CELL, prepare

PUBLISHED = UtoniaConfig(
    in_channels=9,
    order=("z", "z-trans", "hilbert", "hilbert-trans"),
    stride=(2, 2, 2, 2),
    enc_depths=(3, 3, 3, 12, 3),
    enc_channels=(54, 108, 216, 432, 576),
    enc_num_head=(3, 6, 12, 24, 32),
    enc_patch_size=(1024,) * 5,
    mlp_ratio=4,
    rope_base=10,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan")
    parser.add_argument("--scales", type=float, nargs="+", default=[1, 2])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    torch.set_num_threads(1)
    cloud = petiole.read(args.scan)
    xyz = cloud.xyz[cloud.measured]
    radius = np.linalg.norm(xyz - xyz.mean(axis=0), axis=1).max()
    network = Utonia(PUBLISHED).fold().eval()
    for scale in args.scales:
        seconds = []
        for _ in range(args.repeats):
            start = time.process_time()
            prepared = prepare(xyz, np.zeros((len(xyz), 6)), CELL * radius / scale)
            network(prepared.cells, prepared.inputs)
            seconds.append(time.process_time() - start)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"scale {scale:g}: {len(prepared.cells)} voxels, {np.median(seconds):.2f} s, {peak:.2f} GB peak"
        )


if __name__ == "__main__":
    main()
