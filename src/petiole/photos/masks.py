"""The paper's leaf masks in one picture: SAM on a grid of prompts, then three filters (its section 2.3)."""

import cv2
import numpy as np

from petiole.photos.sam import Proposals, Sam

GRID = 32
SCORE, STABILITY = 0.8, 0.85
DUPLICATE = 0.7
SATURATION = 40
OVERLAP = 0.1
FULLNESS = 0.06
_LONGEST_SIDE = 1024  # SAM's masks are far coarser than this.


def leaf_masks(sam: Sam, image: np.ndarray, grid: int = GRID) -> np.ndarray:
    """(h, w) int16 leaves 1..K in an (H, W, 3) picture, which they cover; 0 is none."""
    return filtered(automatic_masks(sam, image, grid), image)


def automatic_masks(sam: Sam, image: np.ndarray, grid: int) -> Proposals:
    """The (K,) masks that SAM is sure of, for `grid` by `grid` prompts, best first and without duplicates."""
    picture, steps = sam.encode(image), (np.arange(grid) + 0.5) / grid
    rows = []
    for height in steps:
        row = sam.propose(picture, np.column_stack([steps, np.full(grid, height)])[:, None])
        sure = (row.scores > SCORE) & (row.stability > STABILITY)
        rows.append((row.logits[sure], row.scores[sure]))
    logits, scores = (np.concatenate(column) for column in zip(*rows, strict=True))
    kept = _unlike(logits > 0, np.argsort(-scores, kind="stable"), DUPLICATE)
    return Proposals(logits[kept], scores[kept])


def filtered(proposals: Proposals, image: np.ndarray) -> np.ndarray:
    """(h, w) int16: the masks that pass the saturation, overlap and shape filters, numbered from 1."""
    scale = min(1.0, _LONGEST_SIDE / max(image.shape))
    image = cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA)
    saturation = cv2.cvtColor(image, cv2.COLOR_RGB2HSV)[..., 1]
    masks = [cv2.resize(logits, saturation.shape[::-1]) > 0 for logits in proposals.logits]
    vivid = [i for i, mask in enumerate(masks) if mask.any() and saturation[mask].mean() > SATURATION]
    finest = _unlike(
        proposals.logits > 0, np.array(sorted(vivid, key=lambda i: masks[i].sum()), int), OVERLAP
    )
    leaves = np.zeros(saturation.shape, np.int16)
    # The smallest are painted last. A mask that passed only because it dwarfs them is of several organs.
    wholes = _wholes(proposals.logits[finest] > 0)
    for number, i in enumerate([i for i in finest[~wholes][::-1] if fullness(masks[i]) > FULLNESS], 1):
        leaves[masks[i]] = number
    return leaves


def fullness(mask: np.ndarray) -> float:
    """A mask's share of the smallest circle round it: near 1 for a round leaf and near 0 for a stem."""
    _, radius = cv2.minEnclosingCircle(cv2.findNonZero(mask.astype(np.uint8)))
    return float(mask.sum() / (np.pi * (radius + 0.5) ** 2))


def _shared(masks: np.ndarray) -> np.ndarray:
    """(K, K) pixels that (K, h, w) masks have in common."""
    flat = masks.reshape(len(masks), masks.shape[1] * masks.shape[2]).astype(np.float32)
    return np.asarray(flat @ flat.T)


def _unlike(masks: np.ndarray, order: np.ndarray, limit: float) -> np.ndarray:
    """The indices in `order` of the masks whose IoU with each one kept before them is under the limit."""
    shared = _shared(masks)
    iou = shared / np.maximum(shared.diagonal() + shared.diagonal()[:, None] - shared, 1)
    kept: list[int] = []
    for index in order:
        if (iou[index, kept] < limit).all():
            kept.append(index)
    return np.array(kept, int)


def _wholes(masks: np.ndarray) -> np.ndarray:
    """(K,) bool: the masks that hold most of two or more others."""
    shared = _shared(masks)
    return np.asarray((shared > 0.5 * shared.diagonal()).sum(axis=1) > 2)
