"""The crop that most face recognisers take: five landmarks fitted to ArcFace's places for them."""

from typing import Any

import cv2
import numpy as np

SIZE = 112
EYE_DISTANCE = 0.46  # between the outer corners, as a share of the crop's side

# The eyes, the nose tip and the mouth's corners, as x + iy.
_PLACES = np.array([38.29 + 51.70j, 73.53 + 51.50j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.20j])


def _similarity(marks: np.ndarray, size: int) -> np.ndarray:
    """Returns the complex factor and shift from [68, 2] landmarks to a crop, in OpenCV's pixels."""
    places = (marks - 0.5) @ (1, 1j)
    five = np.array([places[36:42].mean(), places[42:48].mean(), *places[[30, 48, 54]]])
    return np.linalg.lstsq(np.column_stack([five, np.ones(5)]), _PLACES * size / SIZE)[0]


def crop(rgb: np.ndarray, marks: np.ndarray, size: int = SIZE, **warp: Any) -> np.ndarray:
    """Returns the aligned crop. `warp` goes to OpenCV's `warpAffine`."""
    turn, shift = _similarity(marks, size)
    matrix = [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]]
    return cv2.warpAffine(rgb, np.array(matrix), (size, size), **warp)


def upright(angles: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Returns a face's yaw, pitch and roll as its crop shows them."""
    return angles + np.array([0, 0, np.angle(_similarity(marks, SIZE)[0], deg=True)])
