"""Crude things drawn over a training crop, so that the shape network holds still under real ones.

Each takes a uint8 [S, S, 3] crop, its [468, 2] points in pixels, and another crop to take texture
from. The face's labels stay as they were.
"""

import cv2
import numpy as np

from tf_pose3d.geometry import landmarks

_CHEEK = 50
_BEARD = (*landmarks.OUTLINE[9:28], 187, 203, 2, 423, 411)
_LENS = (70, 105, 107, 193, 188, 100, 118, 111)
_OTHER_LENS = (300, 334, 336, 417, 412, 329, 347, 340)


def _fixed(xy: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.round(xy), np.int32)


def _through(crop: np.ndarray, cover: np.ndarray, mask: np.ndarray, opacity: float) -> np.ndarray:
    alpha = cv2.blur(mask, (3, 3)).astype(np.float32) * np.float32(opacity / 255)
    return cv2.blendLinear(cover, crop, alpha, 1 - alpha)


def patch(
    crop: np.ndarray, xy: np.ndarray, other: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    crop = crop.copy()
    height, width = size = random.integers(12, 56, 2)
    (top, left), (from_top, from_left) = random.integers(0, len(crop) - size, (2, 2))
    part = other[::-1][from_top : from_top + height, from_left : from_left + width]
    crop[top : top + height, left : left + width] = part
    return crop


def spectacles(
    crop: np.ndarray, xy: np.ndarray, other: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    lenses = xy[[_LENS, _OTHER_LENS]]
    middles = lenses.mean(axis=1, keepdims=True)
    drop = (xy[2] - xy[168]) * random.uniform(0, 0.2)
    rims = _fixed(middles + drop + (lenses - middles) * random.uniform(0.75, 1.2, 2))
    mask = np.zeros(crop.shape[:2], np.uint8)
    cv2.fillPoly(mask, list(rims), (int(random.choice([0, 160, 235, 255])),))
    arms = np.stack([rims[:, 0], xy[[127, 356]]], axis=1)
    lines = [_fixed(line) for line in (*rims, *arms, rims[:, 3])]
    thickness = int(random.integers(1, 4))
    cv2.polylines(mask, lines, True, (255,), thickness, cv2.LINE_AA)
    return _through(crop, other[::-1] // random.integers(3, 16, dtype=np.uint8), mask, 1.0)


def beard(
    crop: np.ndarray, xy: np.ndarray, other: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    mask = np.zeros(crop.shape[:2], np.uint8)
    cv2.fillPoly(mask, [_fixed(xy[list(_BEARD)]), _fixed(xy[list(landmarks.OUTER_LIPS)])], (255,))
    grain = random.uniform(0.5, 1.5, (*mask.shape, 1)) * random.uniform(15, 110) * (1.15, 1, 0.85)
    return _through(crop, grain.astype(np.uint8), cv2.blur(mask, (5, 5)), random.uniform(0.3, 0.95))


def hand(
    crop: np.ndarray, xy: np.ndarray, other: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Fingers in the person's own skin colour, which reach in from below or from a side."""
    crop, (x, y) = crop.copy(), np.clip(_fixed(xy[_CHEEK]), 0, len(crop) - 1)
    skin = crop[y, x] * random.uniform(0.8, 1.15)
    tip, angle = xy[random.integers(len(xy))], random.normal(np.pi / 2, 0.9)
    along, width = np.array([np.cos(angle), np.sin(angle)]), int(random.integers(7, 12))
    for finger in range(random.integers(1, 5)):
        start = tip + along[::-1] * (1, -1) * width * finger + along * random.uniform(0, 10)
        ends = [tuple(_fixed(end).tolist()) for end in (start, start + along * 80)]
        for shade, inset in ((0.65, 0), (0.88, 2), (1.0, 5)):
            cv2.line(crop, ends[0], ends[1], (skin * shade).tolist(), width - inset, cv2.LINE_AA)
    return crop


ALL = (patch, spectacles, beard, hand)
