"""Lay the leaves of a folder of photos over some of them, each in its own colour; stems orange, soil brown.

python benchmarks/photo_overlay.py data/photos/croton/images overlay.png
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from matplotlib.colors import hsv_to_rgb
from PIL import Image

from petiole.photos.apart import reconstruct_apart
from petiole.photos.leaves import find_leaves
from petiole.photos.scene import View
from petiole.photos.settings import Settings
from petiole.photos.workspace import Workspace
from petiole.runtime.store import Cache

HEIGHT = 700
ORGANS = np.array([[0, 0, 0], [110, 80, 50], [255, 150, 0], [255, 255, 255], [255, 0, 0]])


def overlay(view: View, xyz: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The photo above the same with the nearest point's colour over each pixel."""
    camera = view.camera.resized(view.camera.width * HEIGHT // view.camera.height, HEIGHT)
    photo = cv2.resize(view.image, (camera.width, HEIGHT), interpolation=cv2.INTER_AREA)
    coarse = camera.resized(camera.width // 2, HEIGHT // 2)
    at, rows, columns, depth = coarse.pixels(xyz)
    order, paint = np.argsort(-depth), cv2.resize(photo, (coarse.width, coarse.height))
    paint[rows[order], columns[order]] = colours[at[order]]
    paint = cv2.resize(paint, (camera.width, HEIGHT), interpolation=cv2.INTER_NEAREST)
    return np.vstack([photo, cv2.addWeighted(photo, 0.35, paint, 0.65, 0)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--cache", type=Path, help="where a run on this folder kept its stages")
    arguments = parser.parse_args()
    scene, cache = reconstruct_apart(
        Workspace.at(arguments.folder), Settings(), Cache(arguments.cache), warn=print
    )
    result = find_leaves(scene, cache=cache)
    leaves = result.instances
    bright = 255 * hsv_to_rgb(np.column_stack([leaves * 0.618 % 1, 1 - leaves % 3 / 4, np.ones(len(leaves))]))
    colours = np.where(leaves[:, None] > 0, bright, ORGANS[result.labels])
    views = scene.views[:: len(scene.views) // 5 + 1]
    Image.fromarray(np.hstack([overlay(view, scene.cloud.xyz, colours) for view in views])).save(
        arguments.picture
    )
    print(f"{len(scene.views)} views, {len(scene.cloud)} points, {leaves.max()} leaves")


if __name__ == "__main__":
    main()
