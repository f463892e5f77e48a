"""Follows faces through a video, so that a still head's fit is still and yet keeps up."""

from collections.abc import Callable

import cv2
import numpy as np
import tensorflow as tf

from tf_pose3d.geometry import landmarks

_SEARCH_EVERY = 15  # frames between searches for faces that have come into view
_CUT = 18.0  # the mean change in a thumbnail's grey levels that marks a new shot
_NOISE = 0.03  # of a face's size: a fit that moves this far is taken as it is
_STILL = 0.08  # the share of a new fit that is taken when nothing moves


def _size(points: np.ndarray) -> float:
    return float(np.linalg.norm(points.std(axis=0)))


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(np.linalg.norm((a - b)[:, :2].mean(axis=0)) < 0.7 * max(_size(a), _size(b)))


def smoothed(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Moves [468, 3] points toward a new fit: a little if they differ as noise does, else wholly.

    A point also moves with its own error, so that lips keep up while the head is still.
    """
    errors = np.linalg.norm((new - old)[:, :2], axis=1, keepdims=True) / (_NOISE * _size(new))
    share = np.minimum(_STILL + np.maximum(errors.mean(), errors / 2) ** 2, 1)
    return old + share * (new - old)


class Tracker:
    """Call it on each frame in turn, for [N, 468, 3] points.

    Faces keep their order within a shot: the largest first, then those that come later.
    """

    def __init__(
        self,
        find: Callable[[tf.Tensor], np.ndarray],
        follow: Callable[[tf.Tensor, np.ndarray], tuple[np.ndarray, np.ndarray]],
    ) -> None:
        self._find, self._follow = find, follow
        self._faces: list[np.ndarray] = []
        self.same_faces = False  # whether the last frame had just the faces of the one before
        self._thumbnail, self._since_search = np.zeros((24, 24, 3), np.float32), 0

    def __call__(self, frame: tf.Tensor) -> np.ndarray:
        thumbnail = cv2.resize(np.asarray(frame), (192, 192))  # Means of every pixel take long.
        thumbnail = cv2.resize(thumbnail, (24, 24), interpolation=cv2.INTER_AREA)
        before = [] if np.abs(thumbnail - self._thumbnail).mean() > _CUT else self._faces
        self._thumbnail, faces = thumbnail.astype(np.float32), list[np.ndarray]()

        def add(points: np.ndarray) -> None:
            if not any(_same(points, other) for other in faces):
                faces.append(points)

        for old in before:
            new, there = self._follow(frame, old)
            if there and _same(old, new):
                add(smoothed(old, new))
        self._since_search += 1
        followed = len(faces)
        if not faces or followed < len(before) or self._since_search >= _SEARCH_EVERY:
            self._since_search = 0
            for points in self._find(frame):
                add(points)
        self._faces, self.same_faces = faces, len(self._faces) == followed == len(faces)
        return np.array(faces, np.float32).reshape(-1, landmarks.POINTS, 3)
