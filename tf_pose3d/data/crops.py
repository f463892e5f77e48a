"""Cutting training crops from photos held as files in memory."""

from typing import Any

import cv2
import numpy as np

from tf_pose3d.geometry import pose
from tf_pose3d.geometry.crop import Crop
from tf_pose3d.geometry.layout import FLIP_X, Layout

_EYE_DISTANCE = 60  # in pixels, as in CelebA


def stored(rgb: np.ndarray, points: np.ndarray, layout: Layout) -> dict[str, Any]:
    """Returns a record's `photo` and `points`, at the size that records of photos have."""
    zoom = _EYE_DISTANCE / float(pose.fit(points, layout.reference).scale)
    photo = cv2.cvtColor(cv2.resize(rgb, None, None, zoom, zoom, cv2.INTER_AREA), cv2.COLOR_RGB2BGR)
    return {"photo": cv2.imencode(".jpg", photo)[1].tobytes(), "points": points * zoom}


def table(squares: Crop) -> np.ndarray:
    """Returns [N, 4]: the x, y, radius and tilt of each of a batch of crops."""
    return np.column_stack([part.numpy() for part in squares])


def axes(radius: float, tilt: float, flip: bool) -> np.ndarray:
    """Returns the [3, 3] matrix from a photo's offsets to a crop's, which run from -1 to 1."""
    cos, sin = np.cos(tilt), np.sin(tilt)
    into = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) / radius
    return into * FLIP_X[:, None] if flip else into


def placed(points: np.ndarray, centre: np.ndarray, into: np.ndarray) -> np.ndarray:
    """Moves a photo's [N, 3] points into a crop, with their mean depth at 0."""
    return ((points - (*centre, points[:, 2].mean())) @ into.T).astype(np.float32)


def cut(
    picture: np.ndarray,
    centre: np.ndarray,
    into: np.ndarray,
    size: int,
    border: int = cv2.BORDER_REPLICATE,
) -> np.ndarray:
    # OpenCV puts a pixel's centre at whole coordinates, half a pixel from ours.
    linear = into[:2, :2] * size / 2
    matrix = np.column_stack([linear, linear @ (0.5 - centre) + (size - 1) / 2])
    return cv2.warpAffine(picture, matrix, (size, size), borderMode=border)
