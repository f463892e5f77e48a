"""What is not learned of an attribute, since the training maps are too soft, frontal or flat.

`keep` and `paint` are a generator's [B, h, w, 3] outputs in a mirrored window.
"""

import numpy as np
import tensorflow as tf

from tf_pose3d.geometry.layout import GRID_SIZE, Layout, grid_uv
from tf_pose3d.geometry.sampling import smoothstep

Box = tuple[int, int, int, int]  # top, left, bottom, right, in texels

_HINGE = (76, 50, 100, 66)  # where a frame's upper outer corner lies
_EAR = (86.0, 6.0)  # the row and the column at which an arm passes behind the ear
_RISE, _DEPTH = 0.25, 0.08  # of a fringe, in eye distances
_WHISKERS = 0.6  # the spread of a shadow's depth from texel to texel, as a share of that depth


def _texels(window: Box, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    top, left, bottom, right = window
    down, across = ((np.arange(n, dtype=np.float32) + 0.5) / n for n in size)
    return (top + down * (bottom - top))[:, None, None], (left + across * (right - left))[:, None]


def sharpness(scale: tf.Tensor) -> tf.Tensor:
    """Says how far single hairs show, given the pixels between the outer eye corners."""
    return smoothstep(scale, 20.0, 130.0)


def with_arms(
    keep: tf.Tensor, paint: tf.Tensor, window: Box, thickness: float
) -> tuple[tf.Tensor, tf.Tensor]:
    """Carries a frame on from its hinge to the ear, in its own colour and some texels thick."""
    row, column = _texels(window, keep.shape[1:3])
    top, left, bottom, right = _HINGE
    rows = slice(*np.searchsorted(row.ravel(), (top, bottom)).tolist())
    columns = slice(*np.searchsorted(column.ravel(), (left, right)).tolist())
    hinge = row[rows], keep[:, rows, columns], paint[:, rows, columns]
    matte = tf.maximum(1 - tf.reduce_mean(hinge[1], axis=-1, keepdims=True), 0.0)
    weights = (matte**4 + 1e-6) * np.exp((top - hinge[0]) / 5)
    weights /= tf.reduce_sum(weights, axis=(1, 2), keepdims=True)
    start, frame_keep, frame_paint = (
        tf.reduce_sum(weights * x, axis=(1, 2), keepdims=True) for x in hinge
    )
    along = np.clip((left - column) / (left - _EAR[1]), 0, 1)
    middle, half = start + along * (_EAR[0] - start), thickness / 2 * (1 - 0.3 * along)
    arm = smoothstep(tf.abs(row - middle) - half, 0.7, -0.7)
    arm *= smoothstep(column, left + 10.0, left + 2.0)
    return keep + arm * (frame_keep - keep), paint + arm * (frame_paint - paint)


def with_whiskers(keep: tf.Tensor, window: Box, shown: tf.Tensor) -> tf.Tensor:
    """Breaks a smooth shadow into specks of one texel, which are as dark on the whole."""
    top, left, bottom, right = window
    size = bottom - top, right - left
    shadow = 1 - tf.image.resize(tf.nn.avg_pool2d(keep, 3, 1, "SAME"), size)
    specks = tf.random.stateless_uniform([*size, 1], (0, 1)) ** 2  # a mean of 1/3, spread by 0.3
    spread = shown * _WHISKERS * tf.minimum(shadow, 0.25)
    return tf.maximum(1 - shadow - spread * (specks - 1 / 3) / 0.3, 0.1)


def volume(layout: Layout) -> tf.Tensor:
    """Returns the [V, 3] step from the scalp to a fringe, which then reaches a high hairline."""
    across, down = np.split(grid_uv(GRID_SIZE), 2, axis=1)
    outward = tf.math.l2_normalize(layout.mesh(layout.reference) * (1, 0, 1), axis=-1)
    rise = smoothstep(down, 0.3, -0.05) * smoothstep(np.abs(across - 0.5), 0.55, 0.0)
    return _DEPTH * outward * smoothstep(down, 0.44, 0.3) - _RISE * rise * (0, 1, 0)
