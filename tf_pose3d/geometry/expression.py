"""A smile's geometry. In texture alone it barely shows, since the mesh holds the expression."""

import numpy as np
import tensorflow as tf

from tf_pose3d.geometry import landmarks


def mouth_gap(shapes: tf.Tensor) -> tf.Tensor:
    """Returns how far the lips of [..., 468, 3] frontal shapes are apart."""
    upper, lower = landmarks.INNER_LIP_MIDDLES
    return shapes[..., lower, 1] - shapes[..., upper, 1]


def measure(without: np.ndarray, having: np.ndarray) -> np.ndarray:
    """Summarises [N, 468, 3] frontal shapes without and with an expression, as [3, 468, 3].

    The three are the mean with the mouth closed, the mean of the expression, and the motion that
    opens the mouth by one unit.
    """
    gaps = mouth_gap(without)
    spread = gaps - gaps.mean()
    opening = np.tensordot(spread, without - without.mean(axis=0), 1) / max(spread @ spread, 1e-9)
    return np.stack([without.mean(axis=0) - gaps.mean() * opening, having.mean(axis=0), opening])


def offset(shape: tf.Tensor, summary: tf.Tensor, strength: tf.Tensor) -> tf.Tensor:
    """Returns what moves a [468, 3] frontal shape toward the expression, or from it if negative.

    It moves toward a goal and not by a fixed step, which would make an open mouth gape.
    """
    neutral, goal, opening = tf.unstack(summary)
    goal_gap = mouth_gap(goal)
    direction = goal - goal_gap * opening - neutral
    closed = shape - mouth_gap(shape) * opening - neutral
    lips, moved = (tf.gather(x, landmarks.OUTER_LIPS)[:, :2] for x in (closed, direction))
    progress = tf.math.divide_no_nan(tf.reduce_sum(lips * moved), tf.reduce_sum(moved**2))
    # Mouths differ at rest too, so the progress is only half believed.
    amount = tf.clip_by_value(
        tf.where(strength > 0, 1 - progress / 2, 0.5 + progress / 2), 0.4, 1.2
    )
    gap_change = tf.where(strength > 0, goal_gap, 0.0) - mouth_gap(shape)
    return direction * amount * strength + opening * gap_change * tf.minimum(tf.abs(strength), 1.0)
