"""PatchMatch stereo with slanted, colour-weighted windows: the compiled inner loop.

A pixel's plane is (q, a, b): its inverse depth, and the change of that with a step to the right and down.
Here a pixel's centre has whole coordinates.
"""

import numpy as np
from numba import njit

WORST = 1.0  # The cost of a window that matches nothing.

_SAMPLES = 32
_DISC = [(x, y) for x in range(-4, 5) for y in range(-4, 5) if (x + y) % 2 == 0 or (abs(x), y) == (1, 0)]
_DX, _DY = np.array(sorted(_DISC, key=lambda step: np.hypot(*step))[:_SAMPLES], np.float32).T.copy()
_REACH = np.float32(4.5)
BORDER = 8  # Pixels round a reference picture, which the widest window may reach.
_UNLIKE = 45.0  # A summed difference of red, green and blue that leaves a pixel a third of its weight.
_NOISE = 0.5  # The variance of grey that means nothing.
_FAINT = 6.0  # Below this variance, the window is doubled.
_SMOOTHNESS = 0.04
_STEEPEST = 5.0  # The tangent of the largest angle between a normal and the camera's axis.
_NEAR_TRIALS, _TRIALS = 5, 9
_PROMISING = 0.6  # A random plane that costs more in the first two sources is not put to the rest.

f32 = np.float32
_inlined = njit(inline="always")


def pack_source(grey: np.ndarray) -> np.ndarray:
    """(H, W) uint32 holding each pixel of uint8 `grey` and three neighbours: one load to interpolate."""
    wide = np.pad(grey, ((0, 1), (0, 1)), "edge")
    return np.dstack([wide[:-1, :-1], wide[:-1, 1:], wide[1:, :-1], wide[1:, 1:]]).view(np.uint32)[..., 0]


def pack_reference(colour: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """uint32 holding each pixel's uint8 colour and then its grey, with a `BORDER`."""
    return np.pad(np.dstack([colour, grey]).view(np.uint32)[..., 0], BORDER, "edge")


@_inlined
def _byte(packed: int, number: int) -> np.float32:
    return f32(np.uint8(packed >> 8 * number))


@_inlined
def _likeness(one: int, other: int) -> np.float32:
    """From 1 to 0 for two pixels of a reference. It is nearly an exponential, which would not vectorise."""
    unlike = abs(_byte(one, 0) - _byte(other, 0)) + abs(_byte(one, 1) - _byte(other, 1))
    unlike += abs(_byte(one, 2) - _byte(other, 2))
    root = max(f32(1) - unlike * f32(1 / (16 * _UNLIKE)), f32(0))
    fourth = root * root * root * root
    return fourth * fourth * fourth * fourth


@_inlined
def _window(pixels: np.ndarray, weights: np.ndarray, centred: np.ndarray) -> tuple[np.float32, np.float32]:
    """Fill in a window's weights and its weighted differences from its mean. Returns mean and variance."""
    total = mean = variance = f32(0)
    middle = pixels[0]  # The samples are in the order of their distance.
    for k in range(len(pixels)):
        weights[k] = _likeness(pixels[k], middle)
        total += weights[k]
        mean += weights[k] * _byte(pixels[k], 3)
    mean, share = mean / total, f32(1) / total
    for k in range(len(pixels)):
        weights[k] *= share
        centred[k] = weights[k] * (_byte(pixels[k], 3) - mean)
        variance += centred[k] * (_byte(pixels[k], 3) - mean)
    return mean, variance


@_inlined
def _roughness(
    planes: np.ndarray, colours: np.ndarray, x: int, y: int, plane: tuple, focal: float
) -> np.float32:
    """From 0 to 1: how far the planes of the like-coloured pixels around lie from this one."""
    q, a, b = plane
    total = f32(0)
    for dx, dy in ((-2, 0), (2, 0), (0, -2), (0, 2)):
        u, v = min(max(x + dx, 0), planes.shape[1] - 1), min(max(y + dy, 0), planes.shape[0] - 1)
        pixels = abs(planes[v, u, 0] - q - a * dx - b * dy) * focal / q
        alike = _likeness(colours[v, u], colours[y, x])
        total += alike * min(pixels / 4, 1)
    return total / 4


@_inlined
def _jitter() -> float:
    return 2 * np.random.random() - 1  # noqa: NPY002


@_inlined
def _propose(
    planes: np.ndarray,
    x: int,
    y: int,
    ahead_x: int,
    ahead_y: int,
    trial: int,
    best: tuple,
    least: float,
    greatest: float,
    focal: float,
) -> tuple:
    """In turn: the pixel's plane, those of the two just visited, two nudged, two from afar and two new."""
    q, a, b = best
    if trial == 3:
        q += 3 * _jitter() ** 3 * q / focal
    elif trial == 4:
        tilt = _jitter() * q / focal
        a, b = a + tilt * _jitter(), b + tilt * _jitter()
    elif trial > 6:
        q = least + (greatest - least) * abs(_jitter())
        a, b = _jitter() * q / focal, _jitter() * q / focal
    elif trial:
        dx, dy = (ahead_x, 0) if trial == 1 else (0, ahead_y)
        if trial > 4:
            dx, dy = int(16 * _jitter()), int(16 * _jitter())
        u, v = min(max(x - dx, 0), planes.shape[1] - 1), min(max(y - dy, 0), planes.shape[0] - 1)
        a, b = planes[v, u, 1], planes[v, u, 2]
        q = planes[v, u, 0] + a * (x - u) + b * (y - v)
    return f32(q), f32(a), f32(b)


@_inlined
def _warp(warps: np.ndarray, s: int, x: int, y: int, plane: tuple, step: int) -> tuple:
    """Where a pixel on a plane lies in source `s`, u and v, and how each moves with a step in x and in y."""
    (q, a, b), at_x, at_y = plane, f32(x), f32(y)
    z = warps[s, 2, 0] * at_x + warps[s, 2, 1] * at_y + warps[s, 2, 2] + warps[s, 2, 3] * q
    shrink = f32(1) / max(z, f32(1e-6))
    u = (warps[s, 0, 0] * at_x + warps[s, 0, 1] * at_y + warps[s, 0, 2] + warps[s, 0, 3] * q) * shrink
    v = (warps[s, 1, 0] * at_x + warps[s, 1, 1] * at_y + warps[s, 1, 2] + warps[s, 1, 3] * q) * shrink
    zx, zy = warps[s, 2, 0] + warps[s, 2, 3] * a, warps[s, 2, 1] + warps[s, 2, 3] * b
    shrink *= f32(step)
    ux = (warps[s, 0, 0] + warps[s, 0, 3] * a - u * zx) * shrink
    uy = (warps[s, 0, 1] + warps[s, 0, 3] * b - u * zy) * shrink
    vx = (warps[s, 1, 0] + warps[s, 1, 3] * a - v * zx) * shrink
    vy = (warps[s, 1, 1] + warps[s, 1, 3] * b - v * zy) * shrink
    return u, v, ux, uy, vx, vy


@_inlined
def _interpolate(texel: int, right: float, down: float) -> np.float32:
    upper = _byte(texel, 0) + right * (_byte(texel, 1) - _byte(texel, 0))
    lower = _byte(texel, 2) + right * (_byte(texel, 3) - _byte(texel, 2))
    return upper + down * (lower - upper)


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def sweep(
    reference: np.ndarray,
    sources: np.ndarray,
    sizes: np.ndarray,
    warps: np.ndarray,
    limits: np.ndarray,
    planes: np.ndarray,
    costs: np.ndarray,
    focal: float,
    search: float,
    turn: int,
) -> None:
    """Visit every pixel once, and try its neighbours' planes and random ones. Updates `planes` and `costs`.

    Args:
        reference: From `pack_reference`. It covers the H by W planes, perhaps with more pixels.
        sources: (S, h, w) other pictures from `pack_source`, padded from their (S, 2) `sizes`.
        warps: (S, 3, 4) from (x, y, 1, q) of the reference to homogeneous pixels of each source.
        limits: (H, W, 2) the least and greatest q. Pixels where they are equal are passed over.
        planes: (H, W, 3) float32.
        costs: (H, W) one minus the correlation, averaged over the two sources that match best.
        search: A pixel whose cost is above this also tries planes from afar and wholly new ones.
        turn: Seeds the random numbers, and sets the direction.
    """
    np.random.seed(turn)  # noqa: NPY002  Numba keeps this state for each thread.
    height, width = costs.shape
    texels, stride, own = sources.ravel(), np.int32(sources.shape[2]), reference.ravel()
    offsets = (_DY * reference.shape[1] + _DX).astype(np.int64)
    samples = _SAMPLES + min(turn, 0)  # Not a constant, or the loops are unrolled instead of vectorised.
    weights, centred = np.empty(samples, np.float32), np.empty(samples, np.float32)
    right, down = np.empty(samples, np.float32), np.empty(samples, np.float32)
    places, loaded = np.empty(samples, np.uint32), np.empty(samples, np.uint32)
    ahead_x, ahead_y = 1 - 2 * (turn % 2), 1 - 2 * ((turn + turn // 2) % 2)
    matches = np.empty(len(sources), np.float32)
    detail = f32((reference.shape[1] - 2 * BORDER) / width)
    columns = ((np.arange(width) + 0.5) * detail).astype(np.int64)
    rows = ((np.arange(height) + 0.5) * (reference.shape[0] - 2 * BORDER) / height).astype(np.int64)
    middles = reference[BORDER + rows][:, BORDER + columns]
    for visit in range(height * width):
        y, x = divmod(visit, width)
        x, y = x if ahead_x > 0 else width - 1 - x, y if ahead_y > 0 else height - 1 - y
        least, greatest = limits[y, x, 0], limits[y, x, 1]
        if least >= greatest:
            continue
        middle = (rows[y] + BORDER) * reference.shape[1] + columns[x] + BORDER
        for step in range(1, 3):
            for k in range(samples):
                loaded[k] = own[np.uint64(middle + step * offsets[k])]
            mean, variance = _window(loaded, weights, centred)
            if variance > _FAINT:
                break
        best = planes[y, x, 0], planes[y, x, 1], planes[y, x, 2]
        best_score, best_cost = f32(2 * WORST), f32(WORST)
        matches[:], worth_asking = WORST, f32(3 * WORST)
        for trial in range(_TRIALS):
            if trial >= _NEAR_TRIALS and best_cost < search:
                break
            q, a, b = plane = _propose(planes, x, y, ahead_x, ahead_y, trial, best, least, greatest, focal)
            if not least <= q <= greatest or max(abs(a), abs(b)) * focal > _STEEPEST * q:
                continue
            if trial and (abs(q - best[0]) + 4 * (abs(a - best[1]) + abs(b - best[2]))) * focal < 0.1 * q:
                continue
            first = second = f32(WORST)
            slanted = q, a / detail, b / detail
            for source in range(len(sources)):
                if trial and matches[source] > worth_asking:
                    continue
                if trial >= _NEAR_TRIALS and source == 2 and first > _PROMISING:
                    break
                u, v, ux, uy, vx, vy = _warp(warps, source, columns[x], rows[y], slanted, step)
                reach_u, reach_v = _REACH * (abs(ux) + abs(uy)), _REACH * (abs(vx) + abs(vy))
                inside = reach_u < u < sizes[source, 0] - 1 - reach_u
                if not (inside and reach_v < v < sizes[source, 1] - 1 - reach_v and ux * vy > uy * vx):
                    continue
                start = np.int32(source * sources.shape[1] * stride)
                for k in range(samples):
                    at_u, at_v = u + ux * _DX[k] + uy * _DY[k], v + vx * _DX[k] + vy * _DY[k]
                    column, row = np.int32(at_u), np.int32(at_v)
                    right[k], down[k] = at_u - f32(column), at_v - f32(row)
                    places[k] = start + row * stride + column
                for k in range(samples):
                    loaded[k] = texels[places[k]]
                total = squares = product = f32(0)
                for k in range(samples):
                    value = _interpolate(loaded[k], right[k], down[k]) - mean
                    total += weights[k] * value
                    squares += weights[k] * value * value
                    product += centred[k] * value
                spread = (variance + f32(_NOISE)) * (max(squares - total * total, f32(0)) + f32(_NOISE))
                cost = f32(1) - product / np.sqrt(spread) + f32(0.2) * abs(total) / (mean + f32(20))
                first, second = min(first, cost), min(second, max(first, cost))
                if not trial:
                    matches[source] = cost
            cost = (first + second) / f32(2)
            if not trial and cost < search:  # The plane is nearly right, so its best sources are known.
                worth_asking = second
            if cost < best_score:
                score = cost + _SMOOTHNESS * _roughness(planes, middles, x, y, plane, focal)
                if score < best_score:
                    best, best_score, best_cost = plane, f32(score), cost
        planes[y, x, 0], planes[y, x, 1], planes[y, x, 2] = best
        costs[y, x] = best_cost
